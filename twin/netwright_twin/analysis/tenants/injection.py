"""Whether a host or an external peer of the underlay can send VXLAN to a tunnel endpoint.

The endpoint would put the packet into whichever tenant its VNI names. Only an ACL at the edge prevents that,
so routes and failures play no part.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from netwright_compiler.gsc import ABSENT, BETWEEN_SWITCHES, VXLAN_PORT, Acl, AclRule, family_of
from netwright_compiler.gsc.packets import UDP, Packet
from netwright_twin.engine import acls
from netwright_twin.overlay import Overlay
from netwright_twin.overlay.parts import Access


class Injection(NamedTuple):
    source: Access
    acls: tuple[Acl, ...]  # that let the packet pass
    packet: Packet
    endpoint: str  # the switch that it is sent to


def trusted(overlay: Overlay) -> set[str]:
    """The switches whose edges the intent leaves open."""
    return {each.name for each in overlay.hosts.model.switches if not each.vxlan_guard}


def injections(overlay: Overlay) -> Iterator[Injection]:
    """At most one for each switch."""
    gscs = {name: gsc for name, gsc in overlay.network.gscs.items() if gsc.state not in ABSENT}
    endpoints = {gsc.tunnel.source: name for name, gsc in gscs.items() if gsc.tunnel}
    port, rules = ((VXLAN_PORT, VXLAN_PORT),), []
    for family in dict.fromkeys(map(family_of, endpoints)):
        addresses = tuple(each for each in endpoints if family_of(each) == family)
        rules.append(AclRule("", "deny", family, UDP, (), addresses, destination_ports=port))

    @cache
    def passing(chain: tuple[Acl, ...]) -> Packet | None:
        return next(filter(None, (acls.passing(chain, rule) for rule in rules)), None)

    for name in sorted(gscs.keys() - trusted(overlay)) if rules else ():
        if all(each.kind in BETWEEN_SWITCHES for each in gscs[name].ports):
            continue
        for access in overlay.leaves[name].accesses.values():
            if access.enabled and not access.vrf:
                chain = tuple(filter(None, (access.acl_in, access.bridge.acl_in if access.bridge else None)))
                if packet := passing(chain):
                    yield Injection(access, chain, packet, endpoints[packet.destination])
                    break
