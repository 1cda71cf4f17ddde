"""A platform's facts stay in its folder, and the agent is packed from what runs on a switch."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

from netwright_vendors.api import registry
from netwright_vendors.onbox import archive

ROOT = Path(__file__).parents[2]
# A platform's name alone, or as the name of a config file.
NAMED = re.compile(rf"({'|'.join(registry.BUILT_IN)})(\.\w+)?")
JUSTIFIED = {
    "vendors/netwright_vendors/platforms/": set(registry.BUILT_IN),
    "vendors/netwright_vendors/api/registry.py": set(registry.BUILT_IN),
    # It runs on a switch, to tell which system that is even when the wrong driver has logged in.
    "vendors/netwright_vendors/onbox/probes.py": {"frr", "sonic", "fboss"},
    # The lab's routers are FRR, and `doctor` reports its release.
    "lab/": {"frr"},
    "controller/netwright_controller/cli/commands/doctor.py": {"frr"},
    # A host that speaks BGP is given a config for FRR, whatever its switches run.
    "compiler/netwright_compiler/host_files.py": {"frr"},
    # A NetBox device type has the port names of one system, and does not say which.
    "compiler/netwright_compiler/intent/device_types.py": {"cumulus", "eos", "junos", "nxos"},
    # A model's `names` for plain Linux stand under this key.
    "vendors/netwright_vendors/formats/linux/names.py": {"frr"},
    # An intent's default platform.
    "compiler/netwright_compiler/intent/": {"frr"},
}


def named_platforms(source):
    strings = (node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant))
    return {found[1] for each in strings if (found := NAMED.fullmatch(str(each)))}


def test_the_search_finds_a_comparison_a_table_and_a_file():
    source = 'if p == "eos" or {"nxos": 1}[p] or "junos.conf" in config:\n    say("sonic boom")'
    assert named_platforms(source) == {"eos", "nxos", "junos"}


def test_no_platform_is_named_outside_its_folder():
    found = {}
    for package in ("compiler", "vendors", "lab", "twin", "controller"):
        for file in (ROOT / package).rglob("*.py"):
            path = file.relative_to(ROOT).as_posix()
            allowed = {name for start, names in JUSTIFIED.items() if path.startswith(start) for name in names}
            if names := named_platforms(file.read_text()) - allowed:
                found[path] = names
    assert not found, "put the fact in the platform's profile"


def test_the_registry_lists_every_folder():
    folders = (ROOT / "vendors/netwright_vendors/platforms").glob("*/profile.py")
    assert {file.parent.name for file in folders} == set(registry.BUILT_IN)


@pytest.mark.parametrize("backend", ["frr.switch.linux", "sonic.switch.image", "fboss.switch.image"])
def test_the_agent_starts_with_nothing_but_the_standard_library(backend, tmp_path):
    (tmp_path / "agent.py").write_bytes(archive.build(f"netwright_vendors.platforms.{backend}"))
    done = subprocess.run([sys.executable, "-I", "-S", tmp_path / "agent.py"], capture_output=True, text=True)
    assert done.stderr == "usage: load FOLDER | save | boot\n"
