"""The routes that a host hears over BGP, and so the cables by which it sends to an address."""

from collections.abc import Iterator

from netwright_compiler.gsc.prefix_rules import matches
from netwright_twin.engine.policy import Route as Attributes
from netwright_twin.engine.prefixes import Key, text_of
from netwright_twin.overlay.hosts import Endpoint
from netwright_twin.overlay.parts import Access, Table
from netwright_twin.overlay.state import OverlayState

_Held = tuple[Key, Attributes, int]
"""A route in a switch's BGP table, and the length of its AS path."""


def uplinks_to(state: OverlayState, source: Endpoint, address: Key) -> list[Access]:
    """Those with the best route. If none has a route, all are returned, and each says why it has none."""
    uplinks = state.uplinks(source)
    ranks = {access: rank for access in uplinks if (rank := route_rank(state, access, address))}
    best = min(ranks.values(), default=None)
    return [access for access, rank in ranks.items() if rank == best] or uplinks


def route_rank(state: OverlayState, access: Access, address: Key) -> tuple[int, int] | None:
    """Of the route to an address that one session sends: its length negated, then that of its AS path."""
    if (export := access.exports.get(address[0])) is None:
        return None
    table = state.leaves[access.switch].tables.get(access.vrf)
    held = _in_vrf if access.vrf else _in_underlay
    for prefix, attributes, length in held(state, table, address) if table else ():
        if export.default_originate and not prefix[2]:
            break
        for clause in filter(lambda each: each.admits(attributes), export.clauses):
            if clause.rules is None or any(matches(rule, text_of(prefix)) for rule in clause.rules):
                if clause.term.action == "permit":
                    return -prefix[2], length + clause.term.prepend
                break
    return (0, 0) if export.default_originate else None


def _in_vrf(state: OverlayState, table: Table, address: Key) -> Iterator[_Held]:
    for prefix in state.covering(table, address):
        for route, importer in state.best(table, prefix)[:1]:
            if (importer or route.in_bgp) and not route.stays:
                distance = state.transport.distance(table.switch, route.switch) if importer else 0
                yield prefix, route.attributes, distance + len(route.attributes.path)


def _in_underlay(state: OverlayState, table: Table, address: Key) -> Iterator[_Held]:
    space, rib = state.underlay.space, state.underlay.routings["bgp"].ribs.get(table.switch)
    if rib is None or (destination := space.destination(text_of(address))) is None:
        return
    for prefix in space.layout.around(destination):
        if prefix in rib.originated or prefix in rib.aggregated:
            yield space.keys[prefix], Attributes(), 0
        elif offers := rib.equal(prefix):
            yield space.keys[prefix], offers[0].route, len(offers[0].route.path)
