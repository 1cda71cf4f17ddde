"""How many routes each switch needs for its tenants."""

from collections.abc import Iterable

from netwright_twin.engine import Admission
from netwright_twin.engine.prefixes import Key
from netwright_twin.overlay import Overlay
from netwright_twin.overlay.parts import Access, Route

_Unseen = dict[frozenset[Key], int]
"""For the few routes that stand for a peer's, how many more its route limit lets in."""


def tenant_routes(overlay: Overlay) -> dict[str, int]:
    """Counts every prefix that a VRF has or imports, and all that the external peers may send."""
    leaves, of_peer = overlay.leaves, dict[Access, _Unseen]()
    for leaf in leaves.speaking.values():
        limits = {group.name: group.max_prefixes for group in leaf.gsc.bgp.groups} if leaf.gsc.bgp else {}
        for access, neighbor, _, accepted in leaf.peer_sessions:
            most = min(limits[neighbor.group], Admission(leaf.gsc, neighbor).at_most())
            of_peer.setdefault(access, {})[frozenset(dict(accepted))] = max(0, most - len(accepted))

    def unseen(routes: Iterable[Route], known: _Unseen) -> _Unseen:
        """Peers that may send the same prefixes are taken to do so."""
        found = dict(known)
        for route in routes if of_peer else ():
            for shown, count in of_peer.get(route.access, {}).items() if route.access else ():
                if route.kind == "bgp":
                    found[shown] = max(found.get(shown, 0), count)
        return found

    sizes, remote = dict.fromkeys(leaves.speaking, 0), dict[int, _Unseen]()
    for name, leaf in leaves.speaking.items():
        for table in (each for each in leaf.tables.values() if each.vrf):
            own, imported = table.routes.exact, leaves.imported(table).exact
            if table.imports not in remote:
                remote[table.imports] = unseen((route for each in imported.values() for route, _ in each), {})
            more = unseen((route for each in own.values() for route in each), remote[table.imports])
            sizes[name] += len(imported) + sum(prefix not in imported for prefix in own) + sum(more.values())
    return sizes
