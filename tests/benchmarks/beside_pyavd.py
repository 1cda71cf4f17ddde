"""pyavd building the same IPv4 leaf-spine as `netwright compile`, in a process of its own.

NETWRIGHT_PYAVD names a virtual environment that holds pyavd. This file is also the child's program.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

VARIABLE = "NETWRIGHT_PYAVD"


class Usage(NamedTuple):
    cpu_seconds: float
    peak_bytes: int
    sessions: int  # counted in the configs that it wrote


def interpreter():
    """None when the environment names no pyavd."""
    folder = os.environ.get(VARIABLE)
    return Path(folder) / "bin/python" if folder else None


def measure(spines=64, leaves=512):
    """The whole process: imports, validation of the inputs, facts, structured configs, text and files."""
    with tempfile.TemporaryDirectory() as out:
        child = subprocess.Popen([interpreter(), "-I", __file__, str(spines), str(leaves), out])
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            raise RuntimeError(f"pyavd ended with status {child.returncode}")
        sessions = sum(file.read_text().count(" remote-as ") for file in Path(out).iterdir())
    if sessions != 2 * spines * leaves:
        raise RuntimeError(f"pyavd configured {sessions} sessions, not {2 * spines * leaves}")
    return Usage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, sessions)


def _inputs(spines, leaves):
    spine_names = [f"spine{n}" for n in range(1, spines + 1)]
    shared = {
        "fabric_name": "fabric",
        "underlay_routing_protocol": "ebgp",
        "overlay_routing_protocol": "none",
    }
    groups = {
        "spine": {
            "defaults": {"loopback_ipv4_pool": "10.0.0.0/24", "bgp_as": "4200000000"},
            "nodes": [{"name": name, "id": n} for n, name in enumerate(spine_names, 1)],
        },
        "l3leaf": {
            "defaults": {
                "loopback_ipv4_pool": "10.1.0.0/16",
                "uplink_ipv4_pool": "10.64.0.0/10",
                "uplink_switches": spine_names,
                "uplink_interfaces": [f"Ethernet{n}" for n in range(1, spines + 1)],
                "vtep": False,
            },
            "nodes": [
                {
                    "name": f"leaf{n}",
                    "id": n,
                    "bgp_as": str(4200000000 + n),
                    "uplink_switch_interfaces": [f"Ethernet{n}"] * spines,
                }
                for n in range(1, leaves + 1)
            ],
        },
    }
    # Each switch is given only its own entry, which spares pyavd reading the whole fabric once a switch.
    return {
        node["name"]: {**shared, "type": kind, kind: {"defaults": group["defaults"], "nodes": [node]}}
        for kind, group in groups.items()
        for node in group["nodes"]
    }


def _build(spines, leaves, out):
    import pyavd

    inputs = {
        name: pyavd.validate_inputs(each).validated_data for name, each in _inputs(spines, leaves).items()
    }
    facts = pyavd.get_avd_facts(inputs)
    for name, each in inputs.items():
        structured = pyavd.get_device_structured_config(name, each, facts)
        (out / f"{name}.cfg").write_text(pyavd.get_device_config(structured))


if __name__ == "__main__":
    _build(int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))
