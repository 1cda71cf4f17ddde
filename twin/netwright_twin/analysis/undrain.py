"""The design as it is with no drain in force, recovered from the drained GSCs.

A drain leaves the live policies in the config and binds others, so it can be read backwards. What it does
not keep is a drained link's own policy or Open/R metric; those of its group or its siblings stand in.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import get_args

from msgspec.structs import replace

from netwright_compiler.drain import drained_ports
from netwright_compiler.features.openr import WARM_METRIC
from netwright_compiler.gsc import Adjacency, Bgp, Gsc, Level, Neighbor, OpenR, Port
from netwright_compiler.gsc.interfaces import with_subinterfaces
from netwright_compiler.model import Model

_DRAINS = get_args(Level)


def undrained(model: Model, gscs: Mapping[str, Gsc]) -> dict[str, Gsc]:
    """Only the switches that a drain has touched."""
    ports: dict[str, set[str]] = defaultdict(set)
    for link in model.links:
        if link.state in _DRAINS:
            ports[link.a].add(link.a_port)
            ports[link.b].add(link.b_port)
    unused: dict[str, set[str]] = defaultdict(set)
    for cable in model.attachments:
        if cable.unused or (cable.bond and cable.state == "drained"):
            unused[cable.switch].add(cable.port)
        if cable.kind == "external" and cable.state in _DRAINS:
            ports[cable.switch].add(cable.port)
        for peer in (each for each in cable.peers if each.tag and each.state in _DRAINS):
            ports[cable.switch].add(f"{cable.port}.{peer.tag}")
    touched = (gsc for name, gsc in gscs.items() if gsc.state in _DRAINS or name in ports)
    return {gsc.name: undrain(gsc, ports[gsc.name], unused[gsc.name]) for gsc in touched}


def undrain(gsc: Gsc, ports: Collection[str], unused: Collection[str] = ()) -> Gsc:
    """Lifts the switch's own drain, and that of the links on these ports. The `unused` ports stay shut."""
    whole = gsc.state in _DRAINS
    served = (*gsc.services, *gsc.virtual_ips) if gsc.state == "drained" else ()
    shared = {lag.id for lag in gsc.lags if lag.segment} if gsc.state == "drained" else set()

    def was_shut(port: Port) -> bool:
        return port.name in ports if port.kind == "cell" else port.lag in shared and port.name not in unused

    return replace(
        gsc,
        state="live" if whole else gsc.state,
        ports=tuple(replace(port, enabled=True) if was_shut(port) else port for port in gsc.ports),
        tunnel=gsc.tunnel and (replace(gsc.tunnel, drain=None) if whole else gsc.tunnel),
        bgp=gsc.bgp and _bgp(gsc, gsc.bgp, whole, with_subinterfaces(gsc, ports)),
        openr=gsc.openr and _openr(gsc, gsc.openr, served, ports),
        dsf=gsc.dsf and (replace(gsc.dsf, drained=False) if whole else gsc.dsf),
    )


def _bgp(gsc: Gsc, bgp: Bgp, whole: bool, ports: Collection[str]) -> Bgp:
    policies = {policy.name for policy in gsc.policies}
    silenced = drained_ports(gsc).intersection(ports)

    def live(policy: str) -> str:
        base, _, suffix = policy.rpartition("-")
        return live(base) if suffix in _DRAINS and base in policies else policy

    def neighbor(each: Neighbor) -> Neighbor:
        if each.port in silenced:
            return replace(each, import_policy="", export_policy="")
        return replace(each, export_policy=live(each.export_policy)) if whole or each.port in ports else each

    groups = tuple(replace(g, export_policy=live(g.export_policy)) if whole else g for g in bgp.groups)
    still_drained = drained_ports(gsc) - silenced
    idle = {each.group for each in bgp.neighbors if each.port in still_drained}
    idle |= {group.name for group in groups if gsc.state == "provisioning"}
    groups = tuple(
        replace(g, default_originate=True, default_withheld=False)
        if g.default_withheld and g.name not in idle
        else g
        for g in groups
    )
    return replace(bgp, groups=groups, neighbors=tuple(map(neighbor, bgp.neighbors)))


def _openr(gsc: Gsc, openr: OpenR, served: tuple[str, ...], ports: Collection[str]) -> OpenR:
    usual = min((a.metric for a in openr.adjacencies if a.metric != WARM_METRIC), default=1)
    kept = {a.port: replace(a, metric=usual) if a.metric == WARM_METRIC else a for a in openr.adjacencies}
    in_bgp = {neighbor.port for neighbor in gsc.bgp.neighbors} if gsc.bgp else set()
    for port in gsc.ports:
        if port.name in ports and port.kind == "network" and port.name not in in_bgp and openr.areas:
            kept.setdefault(port.name, Adjacency(port.name, openr.areas[0], usual))
    return replace(
        openr,
        adjacencies=tuple(kept.values()),
        prefixes=tuple(dict.fromkeys((*openr.prefixes, *served))),
        overloaded=openr.overloaded and gsc.state != "drained",
    )
