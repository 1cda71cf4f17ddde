"""The lines that need a later release of NX-OS than the oldest that the driver changes."""

from collections.abc import Iterator
from typing import NamedTuple

from netwright_vendors.formats.text.tree import Tree

MULTIHOMING = (10, 6)
LOAD_BALANCING = (10, 5)


class Need(NamedTuple):
    release: tuple[int, ...]
    feature: str
    help: str


def needs(config: Tree) -> Iterator[Need]:
    if "hardware profile dlb" in config:
        yield Need(LOAD_BALANCING, "dynamic load balancing", "upgrade it to 10.5(1) or later, or use `hash`")
    if "evpn multihoming" in config:
        help = "upgrade it to 10.6(1) or later, or use routed hosts with `bgp`; Netwright does not use vPC"
        yield Need(MULTIHOMING, "EVPN multihoming", help)
    vrfs = [lines for header, lines in config.items() if header.startswith("vrf context ")]
    if any(line.startswith("vni ") and line.endswith(" l3") for lines in vrfs for line in lines):
        help = "upgrade it, or state its `release` in the intent, so that its VNIs get VLANs"
        yield Need((10, 2, 3), "routed VNI without a VLAN", help)
    if any(map(_leaks, vrfs)):
        help = "upgrade it to 9.3(5) or later, or remove the tenants' `reaches`"
        yield Need((9, 3, 5), "way to send one VRF's packets in another's VNI", help)
    source = config.get("interface loopback0", {})
    if "interface nve1" in config and source and not any(line.startswith("ip address ") for line in source):
        yield Need((9, 3), "VXLAN over IPv6", "upgrade it to 9.3 or later, or give it an IPv4 loopback")
    if any(line.startswith("neighbor Ethernet") for section in config.values() for line in section):
        yield Need((9, 3), "unnumbered BGP", "upgrade it to 9.3 or later, or number its links")


def _leaks(vrf: Tree) -> bool:
    """Whether it imports from EVPN a target that is not its own."""
    return any(
        line.endswith(" evpn") and line.replace(" import ", " export ") not in family
        for family in vrf.values()
        for line in family
        if line.startswith("route-target import ")
    )
