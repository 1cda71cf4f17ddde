"""Sorting a change into jobs: what can simply be applied, and what must be drained first."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from netwright_compiler.drain import drained_ports
from netwright_compiler.gsc import ABSENT, BETWEEN_SWITCHES, Gsc, Port, managed_switch
from netwright_controller.planning.cables import End, new_ports
from netwright_controller.planning.impact import Restarts
from netwright_controller.planning.variants import (
    all_fields_but,
    interface_of,
    next_hops,
    retired,
    with_ports_from,
)
from netwright_twin.transitions import Attached, Homes
from netwright_vendors.api.platform import Impact

Kind = Literal["bring-up", "hitless", "disruptive", "undrain", "remove"]
KINDS: tuple[Kind, ...] = get_args(Kind)  # in the order in which they are tried
_port_settings = all_fields_but(Port, "name cage lane kind description cable_m")


class Job(NamedTuple):
    """The work on one switch, of one of these kinds.

    bring-up: configure a blank switch, drained if it will carry others' traffic. undrain: put it in service.
    hitless: apply all that disturbs nothing. disruptive: drain, apply the rest, and undrain.
    remove: drain, and leave only the management config.
    """

    kind: Kind
    switch: str


@dataclass
class Work:
    daemons: Restarts
    homes: Homes
    jobs: list[Job] = field(default_factory=list)
    # Each link that the change disturbs belongs to the job of one of its ends: (own end, far end).
    links: dict[str, list[tuple[End, End]]] = field(default_factory=lambda: defaultdict(list))
    # The ports of those links keep the old settings until that job comes.
    deferred_ports: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # A link that moves to a free port takes that port in the same job, since it has only one cable.
    new_ports: dict[End, str] = field(default_factory=dict)
    restarts: set[str] = field(default_factory=set)  # disturbed as a whole
    drained_whole: set[str] = field(default_factory=set)  # the others have only their links drained
    # Any write to a switch with a disruptive hand edit undoes the edit, so its neighbors drain it instead.
    drained_by: dict[str, list[End]] = field(default_factory=dict)
    # Neighbors cannot move a switch's dual-homed hosts, so those fail over by themselves when it restarts.
    undrained: set[str] = field(default_factory=set)
    # Static routes ignore a switch's drain, so the neighbors that have some through it drain these ports.
    static_users: dict[str, list[End]] = field(default_factory=dict)
    stranded: dict[str, list[str]] = field(default_factory=dict)  # whose hosts each job cuts off
    carries_others: set[str] = field(default_factory=set)  # jobs that also disturb switches not stranded
    single_points_of_failure: set[str] = field(default_factory=set)  # for a host, an address or a peer
    drain_is_outage: set[str] = field(default_factory=set)  # since a peer or a virtual IP needs them

    def with_new_ports(self, ends: Iterable[End]) -> list[End]:
        ends = list(ends)
        return ends + [(end[0], self.new_ports[end]) for end in ends if end in self.new_ports]


def in_service(gsc: Gsc | None) -> bool:
    return gsc is not None and gsc.state not in ABSENT


def has_hosts(gsc: Gsc) -> bool:
    return bool(gsc.services) or any(port.kind == "host" for port in gsc.ports)


def faces_outside(gsc: Gsc) -> bool:
    return any(port.kind == "external" for port in gsc.ports)


def carries_traffic(gsc: Gsc) -> bool:
    return gsc.state in ("live", "warm")


def managed_by(gsc: Gsc) -> Iterator[str]:
    """The switches whose management ports it serves."""
    ports = gsc.ports if gsc.vlans and carries_traffic(gsc) else ()
    return filter(None, (managed_switch(port) for port in ports if port.enabled))


def classify(
    running: Mapping[str, Gsc],
    wanted: Mapping[str, Gsc],
    tier: Mapping[str, int],
    impact: Callable[[Gsc, Gsc], Impact],
    rewrite: Mapping[str, Impact],
    only_exits: Collection[str],
    homes: Homes,
) -> Work:
    """`only_exits` have an external peer or a static route that no other switch stands in for."""
    work = Work(Restarts(impact), homes)
    live = {name: gsc for name, gsc in running.items() if in_service(gsc)}
    changed = [name for name, gsc in wanted.items() if running.get(name) != gsc or name in rewrite]
    removed = {name for name in changed if name in live and not in_service(wanted[name])}
    cabling = _Cabling(live)

    altered: dict[str, set[str]] = {}
    for name in changed:
        if name not in live:
            continue
        old, new = live[name], wanted[name]
        altered[name] = _altered_ports(old, new)
        if (
            name in removed
            or rewrite.get(name, Impact.NONE) > Impact.HITLESS
            or _as_numbers(old) != _as_numbers(new)
            or work.daemons.of_routing(old, new)
            or _disturbs_whole(old, new, altered[name], impact)
        ):
            work.restarts.add(name)

    def priority(name: str) -> tuple[bool, bool, bool, int, str]:
        renumbered = name in altered and _as_numbers(live[name]) != _as_numbers(wanted[name])
        return rewrite.get(name) == Impact.RELOAD, name in removed, renumbered, tier[name], name

    seen: set[End] = set()
    for name, ports in altered.items():
        for port in sorted(ports):
            near, far = (name, port), cabling.far_end(name, port)
            if far and near not in seen:
                seen.update((near, far))
                own, other = (near, far) if priority(name) > priority(far[0]) else (far, near)
                work.links[own[0]].append((own, other))
                work.deferred_ports[name].add(port)
                work.deferred_ports[far[0]].add(far[1])

    moves = new_ports(live, {**live, **wanted}) if seen else {}
    work.new_ports = {end: port for end, port in moves.items() if end in seen}
    for (name, _), port in work.new_ports.items():
        work.deferred_ports[name].add(port)

    serving = filter(carries_traffic, live.values())
    servers = Counter(prefix for gsc in serving for prefix in (*gsc.services, *gsc.virtual_ips))
    work.single_points_of_failure.update(
        name
        for name, gsc in live.items()
        if name in only_exits
        or _only_server(gsc, servers, homes, {name})
        or any(servers[ip] == 1 for ip in gsc.virtual_ips)
    )
    static_ports = {end for gsc in (*live.values(), *wanted.values()) for end in _static_ports(gsc)}
    for name in dict.fromkeys((*changed, *work.links)):
        if name not in live:
            work.jobs.append(Job("bring-up", name))
            if live and wanted[name].state == "live" and not has_hosts(wanted[name]):
                work.jobs.append(Job("undrain", name))
            continue
        old, new = live[name], wanted.get(name, live[name])
        links = work.links.get(name, [])
        # A drain that the intent asks for goes through warm as well.
        leaving = carries_traffic(old) and new.state in ("drained", "provisioning")
        draining = leaving and old.state == "live" and (not has_hosts(old) or homes.shares_hosts(name))
        if name in altered and name not in work.restarts and not draining:
            work.jobs.append(Job("hitless", name))
        if name in work.restarts or links or draining:
            work.jobs.append(Job("remove" if name in removed else "disruptive", name))
            if rewrite.get(name, Impact.NONE) > Impact.HITLESS and homes.shares_hosts(name):
                work.undrained.add(name)
                work.drained_whole.add(name)
            elif rewrite.get(name, Impact.NONE) > Impact.HITLESS:
                work.drained_by[name] = cabling.far_ends(name)
            elif (
                name in work.restarts
                or draining
                or (len(links) == cabling.count(name) and not has_hosts(old))
            ):
                work.drained_whole.add(name)
                if name in work.restarts or links:
                    work.static_users[name] = [end for end in cabling.far_ends(name) if end in static_ports]
            if name not in removed and (name in work.restarts or links):
                work.stranded[name] = stranded = _stranded(name, work, live, cabling, servers)
                ends = cabling.far_ends(name) if name in work.restarts else [far for _, far in links]
                passes_on = name not in stranded and any(peer not in stranded for peer, _ in ends)
                if passes_on or homes.shares_hosts(name, stranded):
                    work.carries_others.add(name)
            leaves_service = name in work.restarts or name in work.drained_whole
            if leaves_service and carries_traffic(old) and carries_traffic(new):
                # A switch that only its neighbors drain still attracts its external peers' traffic.
                has_peers = name in only_exits or (name in work.drained_by and faces_outside(old))
                if has_peers or any(servers[ip] == 1 for ip in old.virtual_ips if ip in new.virtual_ips):
                    work.drain_is_outage.add(name)
    return work


def _static_ports(gsc: Gsc) -> list[End]:
    used = {interface for _, _, interface in next_hops(gsc)}
    return [(gsc.name, port.name) for port in gsc.ports if interface_of(port) in used] if used else []


def _as_numbers(gsc: Gsc) -> tuple[int, int]:
    """The AS numbers by which its neighbors know the switch."""
    if gsc.bgp is None:
        return 0, 0
    return gsc.bgp.asn, gsc.bgp.confederation.id if gsc.bgp.confederation else 0


def _link_settings(gsc: Gsc) -> dict[str, tuple[object, ...]]:
    """For each port to another switch, all that cannot change without the link or its sessions going down."""
    routed: dict[str, set[object]] = defaultdict(set, {each.name: {each} for each in gsc.lags + gsc.vlans})
    for neighbor in gsc.bgp.neighbors if gsc.bgp else ():
        routed[neighbor.port].add((neighbor.address, neighbor.asn, neighbor.group, neighbor.evpn))
    return {
        p.name: (_port_settings(p), routed[interface_of(p)]) for p in gsc.ports if p.kind in BETWEEN_SWITCHES
    }


def _altered_ports(old: Gsc, new: Gsc) -> set[str]:
    same_sessions = (old.bgp and old.bgp.neighbors) == (new.bgp and new.bgp.neighbors)
    if same_sessions and (old.ports, old.lags, old.vlans) == (new.ports, new.lags, new.vlans):
        return set()
    before, after = _link_settings(old), _link_settings(new)
    altered = {port for port in before.keys() | after.keys() if before.get(port) != after.get(port)}
    # A link that the change drains goes through warm as well.
    draining = drained_ports(new) - drained_ports(old)
    return altered | {p.name for p in old.ports if p.name in before and interface_of(p) in draining}


def _disturbs_whole(old: Gsc, new: Gsc, ports: set[str], impact: Callable[[Gsc, Gsc], Impact]) -> bool:
    whole = impact(old, new)
    if whole <= Impact.HITLESS or whole == Impact.RELOAD:
        return whole > Impact.HITLESS
    # Nothing is lost with a session that carries no routes, or with the port of a host that is taken away.
    ports = ports | drained_ports(old) - drained_ports(new)
    gone = {p.name for p in old.ports if p.kind in ("host", "external")} - {p.name for p in new.ports}
    idle = _idle_interfaces(old, new)
    if not (ports or gone or idle):
        return True
    sides = with_ports_from(old, new, gone), with_ports_from(new, old, ports)
    return impact(*(with_ports_from(side, retired(side), idle) for side in sides)) > Impact.HITLESS


def _idle_interfaces(old: Gsc, new: Gsc) -> set[str]:
    """Those to hosts and peers that have no traffic to keep: shut on one config, or in other subnets."""
    was, now = Attached(old), Attached(new)

    def is_idle(one: Port, other: Port) -> bool:
        places = was.gateways(one), now.gateways(other)
        moves = any(places) and places[0].keys().isdisjoint(places[1])
        return one.split == other.split and (moves or not (one.enabled and other.enabled))

    tags = {(each.name, each.vrf) for each in new.subinterfaces}
    ended = {each.name for each in old.subinterfaces if (each.name, each.vrf) not in tags}
    return ended | {
        name for name in was.ports.keys() & now.ports.keys() if is_idle(was.ports[name], now.ports[name])
    }


class _Cabling:
    """The links that may carry traffic now: both ends are enabled and name each other."""

    def __init__(self, gscs: Mapping[str, Gsc]) -> None:
        self._gscs = gscs
        self._ports: dict[str, dict[str, Port]] = {}

    def _enabled(self, name: str) -> dict[str, Port]:
        if name not in self._ports:
            ports = self._gscs[name].ports if name in self._gscs else ()
            self._ports[name] = {p.name: p for p in ports if p.enabled and p.kind in BETWEEN_SWITCHES}
        return self._ports[name]

    def far_end(self, name: str, port: str) -> End | None:
        near = self._enabled(name).get(port)
        far = near and self._enabled(near.peer).get(near.peer_port)
        leads_back = far and (far.peer, far.peer_port) == (name, port)
        return (near.peer, near.peer_port) if near and leads_back else None

    def far_ends(self, name: str) -> list[End]:
        return [end for port in self._enabled(name) if (end := self.far_end(name, port))]

    def count(self, name: str) -> int:
        return len(self.far_ends(name))


def _stranded(
    name: str, work: Work, live: Mapping[str, Gsc], cabling: _Cabling, servers: Counter[str]
) -> list[str]:
    """The switches whose hosts have no way around the disruptive job of `name`."""
    whole = name in work.restarts
    links = work.links.get(name, [])
    lost = Counter(peer for peer, _ in (cabling.far_ends(name) if whole else [far for _, far in links]))
    lost[name] = cabling.count(name) if whole else len(links)
    cut = dict.fromkeys(switch for switch, count in lost.items() if count == cabling.count(switch))
    return [switch for switch in cut if _only_server(live[switch], servers, work.homes, cut)]


def _only_server(gsc: Gsc, servers: Counter[str], homes: Homes, away: Collection[str]) -> bool:
    """Whether it has a prefix of its own, or a host whose cables all lead to switches that are `away`."""
    hosts = (port.name for port in gsc.ports if port.kind == "host" and port.enabled)
    return carries_traffic(gsc) and (
        any(servers[prefix] == 1 for prefix in gsc.services)
        or any(not homes.leads_beyond(gsc.name, port, away) for port in hosts)
    )
