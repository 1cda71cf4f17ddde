"""A VRF's table, written out."""

from collections.abc import Iterator
from typing import Literal

from netwright_compiler.base.frozen import Frozen
from netwright_compiler.base.listing import natural
from netwright_twin.engine.prefixes import Key, text_of
from netwright_twin.overlay.parts import Table
from netwright_twin.overlay.sessions import Policies, Session
from netwright_twin.overlay.state import Choice, OverlayState


class TunnelHop(Frozen):
    switch: str
    endpoint: str  # its tunnel address
    vni: int


class VrfRoute(Frozen):
    """With neither interfaces nor tunnels, a connected route is the switch's address, and others discard."""

    prefix: str
    protocol: Literal["connected", "static", "aggregate", "bgp", "evpn"]
    interfaces: tuple[str, ...] = ()
    tunnels: tuple[TunnelHop, ...] = ()
    leaked_from: str = ""  # another VRF of the switch
    from_host: bool = False  # it lasts only while a host speaks: a route of type 2, or a dynamic neighbor's


def installed(state: OverlayState, table: Table) -> Iterator[tuple[Key, list[Choice]]]:
    """In order of address."""
    for prefix in sorted({*table.routes.exact, *state.leaves.imported(table).exact}):
        if choices := state.best(table, prefix):
            yield prefix, choices


def written(state: OverlayState, table: Table) -> Iterator[VrfRoute]:
    for prefix, choices in installed(state, table):
        local = [route for route, importer in choices if not importer]
        ports = {r.bridge.vlan.name if r.bridge else r.access.interface if r.access else "" for r in local}
        tunnels = {
            TunnelHop(route.switch, tunnel.source, route.table.vrf.vni.id)
            for route, importer in choices
            if importer and route.table.vrf and (tunnel := route.table.gsc.tunnel)
        }
        route, importer = choices[0]
        origin = importer.name if importer else route.table.name
        kind = "bgp" if origin != table.name or route.kind == "host" else route.kind
        yield VrfRoute(
            text_of(prefix),
            "evpn" if importer else kind,
            tuple(sorted(ports - {""}, key=natural)),
            tuple(sorted(tunnels, key=lambda hop: (natural(hop.switch), hop.vni))),
            "" if origin == table.name else origin,
            all(
                r.kind == "host" or (r.kind == "bgp" and bool(r.access and r.access.nic)) for r, _ in choices
            ),
        )


def told(state: OverlayState, session: Session) -> list[Key]:
    """The prefixes that a switch announces to an external peer in a VRF."""
    leaf, neighbor = state.leaves[session.access.switch], session.neighbor
    assert leaf.gsc.bgp
    group = next(group for group in leaf.gsc.bgp.groups if group.name == neighbor.group)
    widths = {128 if ":" in neighbor.address else 32} if neighbor.address else {32, 128}
    routes = {
        text_of(prefix): route
        for prefix, ((route, importer), *_) in installed(state, leaf.tables[neighbor.vrf])
        if prefix[0] in widths and (importer or route.in_bgp) and not route.stays
    }
    policies, policy = Policies(leaf.gsc, routes), neighbor.export_policy or group.export_policy
    sent = [
        key for text, route in routes.items() for key, _ in policies.apply(policy, route.attributes, [text])
    ]
    return sent + [(width, 0, 0) for width in sorted(widths) if group.default_originate]
