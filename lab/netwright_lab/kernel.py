"""What a network needs of the kernel that runs it, and whether this machine's has that."""

import os
from collections.abc import Collection, Iterable
from functools import cache

from netwright_compiler.gsc import Gsc
from netwright_compiler.gsc.interfaces import routing_instances
from netwright_lab.namespaces.backend import unshare_command
from netwright_lab.processes import ENVIRONMENT, run

# Each feature, with the `ip` commands that fail without it.
FEATURES = {
    "VRFs": "link add type vrf table 1\nlink add type vxlan id 1 dstport 4789\n",
    "VLANs": "link add trial type bridge vlan_filtering 1\nlink add link trial type vlan id 1\n",
    "bonds": "link add type bond mode 802.3ad\n",
}


def needed(gscs: Iterable[Gsc]) -> set[str]:
    found = set()
    for gsc in gscs:
        if len(routing_instances(gsc)) > 1:
            found.add("VRFs")
        if gsc.subinterfaces or gsc.tunnel or any(each.tagged for each in gsc.ports + gsc.lags):
            found.add("VLANs")
        if gsc.lags:
            found.add("bonds")
    return found


def lacking(features: Collection[str] = FEATURES) -> list[str]:
    """Those of `features` that this machine's kernel does not have."""
    return [name for name in FEATURES if name in features and not works(FEATURES[name])]


@cache
def works(commands: str) -> bool:
    """Tries `ip` commands in namespaces that are then thrown away."""
    trial = [*unshare_command(rootless=os.geteuid() != 0), "ip", "-batch", "-"]
    return run(trial, stdin=commands, check=False, environment=ENVIRONMENT).returncode == 0
