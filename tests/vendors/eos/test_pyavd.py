"""Our EOS text beside what Arista's own templates give for the same switch."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.benchmarks import beside_pyavd
from tests.vendors import samples
from tests.vendors.eos.samples import LEAF, OVER_IPV6
from tests.vendors.test_roce import config, fabric

pytestmark = pytest.mark.skipif(not beside_pyavd.interpreter(), reason=f"{beside_pyavd.VARIABLE} is not set")

PROGRAM = """
import json, sys, pyavd
checked = pyavd.validate_structured_config(json.load(sys.stdin))
faults = [(each.path, each.message) for each in checked.validation_result.violations]
assert not faults, faults
print(pyavd.get_device_config(checked.validated_data))
"""
BGP = "router bgp 64086.59905 > "
# pyavd has no model for these.
ONLY_OURS = {
    "end",
    "username guest role network-operator secret *",
    BGP + "bgp bestpath tie-break router-id",
    BGP + "bgp confederation identifier 64999",
    BGP + "bgp confederation peers 64086.59906",
    BGP + "bgp confederation peers 64086.59907",
}
# An empty section that it writes for any VRF with an ACL, and its form of a user with no password.
ONLY_THEIRS = {"management ssh > vrf MGMT", "username guest role network-operator"}


def lines(text):
    """Each with its parents."""
    found, parents = set(), []
    for line in text.splitlines():
        if line.strip() and not line.lstrip().startswith("!"):
            parents[(len(line) - len(line.lstrip())) // 3 :] = [line.strip()]
            found.add(" > ".join(parents))
    return found


def by_pyavd(structured):
    done = subprocess.run(
        [beside_pyavd.interpreter(), "-I", "-c", PROGRAM],
        input=json.dumps(structured),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return lines(done.stdout)


def described(name):
    return yaml.safe_load(Path(__file__).with_name(name).read_text())


def test_every_line_is_as_pyavd_writes_it():
    structured = described("structured.yaml")
    structured["ethernet_interfaces"] += [{"name": f"Ethernet{n}/1", "shutdown": True} for n in range(5, 33)]
    text = samples.text_of(samples.render(samples.confederate(samples.switch("eos"))))
    # pyavd takes these two keys only in their encrypted form.
    text = text.replace("password 0 ", "password 7 ").replace("key 0 <secret:radius", "key 7 <secret:radius")
    ours, theirs = lines(text), by_pyavd(structured)
    assert (ours - theirs, theirs - ours) == (ONLY_OURS, ONLY_THEIRS)


def test_tenants_bonds_acls_and_borders_are_as_pyavd_writes_them():
    structured = described("tenants.yaml")
    structured["vxlan_interface"]["vxlan1"]["vxlan"]["encapsulations"] = {"ipv6": True}
    ours, theirs = lines(samples.text_of(samples.render(LEAF))), by_pyavd(structured)
    ours |= {line for line in lines(samples.text_of(samples.render(OVER_IPV6))) if "Vxlan1" in line}
    assert theirs - ours == set()
    assert ours - theirs == {
        "end",
        # pyavd has no model for these. It sets graceful restart only for a whole router or VRF.
        "router bgp 4200000001 > bgp bestpath tie-break router-id",
        "router bgp 4200000001 > dynamic peer max 1000",
        "router bgp 4200000001 > neighbor isp-v4 graceful-restart",
    }


def test_headroom_the_watchdog_and_load_balancing_are_as_pyavd_writes_them():
    tuned = (
        "load_balancing: dynamic, headroom_by_cable: true, watchdog: {detection_ms: 50, recovery_ms: 1500}"
    )
    ours, plain = (lines(samples.text_of(config(fabric(each), "eos"))) for each in (tuned, "watchdog: false"))
    buffers = {"name": "ai", "ingress": {"headroom": {"unit": "bytes", "memory": 188 * 1024}}}
    structured = {
        "ip_hardware": {"fib": {"load_balance_distribution": {"dynamic": {"enabled": True}}}},
        "platform": {"trident": {"mmu": {"active_profile": "ai", "queue_profiles": [buffers]}}},
        "priority_flow_control": {"watchdog": {"action": "drop", "timeout": "0.05", "recovery_time": "1.50"}},
    }
    assert ours - plain == by_pyavd(structured) - by_pyavd({})
