"""Whether the switches have the sessions that the intent gives the tenants' external peers.

All other claims about a peer start from its session, so without this a peer that has none would be excused.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from netwright_compiler.gsc import ABSENT, Neighbor, family_of
from netwright_compiler.model import ExternalPeer
from netwright_twin.overlay import Overlay
from netwright_twin.overlay.parts import Access


class MissingSession(NamedTuple):
    switch: str
    peer: ExternalPeer
    cause: str


def missing_sessions(overlay: Overlay, away: Collection[str]) -> Iterator[MissingSession]:
    """At most one for each peer."""
    for cable in overlay.hosts.model.attachments:
        if (
            cable.state in ABSENT
            or cable.switch in away
            or not (cable.peers and overlay.is_running(cable.switch))
        ):
            continue
        leaf = overlay.leaves[cable.switch]
        neighbors = leaf.gsc.bgp.neighbors if leaf.gsc.bgp else ()
        for peer in (each for each in cable.peers if each.tenant and each.state not in ABSENT):
            access = leaf.accesses.get((cable.switch, cable.port, peer.tag))
            if access is None:
                tag = f" with the tag {peer.tag}" if peer.tag else ""
                yield MissingSession(
                    cable.switch, peer, f"{cable.switch} port {cable.port} has no address{tag}"
                )
            elif cause := next(_causes(peer, access, neighbors), ""):
                yield MissingSession(cable.switch, peer, cause)


def _causes(peer: ExternalPeer, access: Access, neighbors: Collection[Neighbor]) -> Iterator[str]:
    if access.vrf != peer.tenant:
        yield f"{access} is in {access.vrf or 'the underlay'}"
    if not access.enabled:
        yield f"{access} is shut"
    own = {family_of(each): each.partition("/")[0] for each in peer.addresses}
    asns = {
        each.address: each.asn
        for each in neighbors
        if (each.port, each.vrf) == (access.interface, access.vrf)
    }
    for address in (each.partition("/")[0] for each in peer.peer_addresses):
        if own[family_of(address)] not in access.addresses:
            yield f"{access} does not have the address {own[family_of(address)]}"
        elif address not in asns:
            yield f"{access} has no neighbor {address}"
        elif asns[address] != peer.asn:
            yield f"{access.switch} expects AS {asns[address]}, and the peer is AS {peer.asn}"
