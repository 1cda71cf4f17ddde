"""What the external peers of tenants are no longer told after a change."""

from collections import defaultdict
from collections.abc import Iterator

from netwright_compiler.model import Model
from netwright_twin.engine import Network
from netwright_twin.overlay import Overlay
from netwright_twin.overlay.parts import Access
from netwright_twin.overlay.prefix_map import PrefixMap
from netwright_twin.overlay.sessions import Session
from netwright_twin.overlay.tables import told
from netwright_twin.transitions.hosts import connected_in, lasting, moved, overlay_of
from netwright_twin.transitions.separation import Separation


def unserved_peers(
    before: Network, after: Network, deployed: Model, separation: Separation
) -> Iterator[Access]:
    """Those that were told of a lasting host or peer, of which no peer of their tenant is told any more."""
    borders = (gsc for gsc in before.gscs.values() if gsc.bgp and any(n.vrf for n in gsc.bgp.neighbors))
    if all(gsc == after.gscs.get(gsc.name) for gsc in borders):
        return
    model = connected_in(lasting(deployed, before.gscs, after.gscs, separation), (before, after))
    start = overlay_of(before, model)
    will = _told(moved(start, after))
    for tenant, sessions in _told(start).items():
        circle = start.hosts.circle(tenant)
        hosts = [each.key for name in circle for each in start.hosts.of_tenant.get(name, ())]
        peers = [session for name in circle for session, _ in will.get(name, ())]
        heirs = [prefixes for _, prefixes in will.get(tenant, ())]
        for session, known in sessions:
            beyond = (key for p in peers if p.access.jack != session.access.jack for key, _ in p.accepted)
            if any(known.covering(k) and not any(h.covering(k) for h in heirs) for k in (*hosts, *beyond)):
                yield session.access


def _told(overlay: Overlay) -> dict[str, list[tuple[Session, PrefixMap[None]]]]:
    """By tenant, each session that is up, with the prefixes that it is sent."""
    found = defaultdict(list)
    for session in (each for leaf in overlay.leaves.speaking.values() for each in leaf.peer_sessions):
        if overlay.is_up(session.access):
            prefixes = PrefixMap[None]()
            for prefix in told(overlay, session):
                prefixes.add(prefix, None)
            found[session.access.owner or ""].append((session, prefixes))
    return found
