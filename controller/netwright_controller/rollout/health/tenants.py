"""Compares a switch's tunnels, and the routes and sessions of its VRFs, with the twin's prediction."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from netwright_compiler.base.listing import natural, some
from netwright_compiler.gsc import Gsc, Neighbor, Vrf
from netwright_compiler.model import Model
from netwright_controller.rollout.health.state import OperState, SwitchBaseline, Table, session_key
from netwright_twin.engine import Admission, Network
from netwright_twin.engine.prefixes import Key, contains, parse
from netwright_twin.overlay import Overlay, VrfRoute
from netwright_twin.transitions import Separation, lasting, moved, overlay_of


class Fault(NamedTuple):
    check: str
    subject: str  # by which a fault from before the wave is known again
    text: str


class _Sources(NamedTuple):
    """Where one tenant's routes can come from."""

    endpoints: set[str]
    steady: set[Key]  # its stretched subnets and its loopbacks, which no host has a say in
    own: set[Key]
    admitted: list[Admission]


class Tenants:
    """The prediction for one state of the network."""

    def __init__(self, overlay: Overlay) -> None:
        """The external peers of `overlay` announce all that they may."""
        self._overlay, self._gscs = overlay, overlay.network.gscs
        self._known: dict[str, _Sources] = {}

    @cached_property
    def _switches(self) -> dict[str, list[Gsc]]:
        found = defaultdict(list)
        for gsc in self._gscs.values():
            for vrf in gsc.vrfs:
                found[vrf.name].append(gsc)
        return dict(found)

    @cached_property
    def _announced_by_hosts(self) -> set[str]:
        nics = (nic for nics in self._overlay.hosts.interfaces.values() for nic in nics)
        return {prefix for nic in nics if nic.bgp for prefix in nic.bgp.loopbacks}

    def _sources(self, tenant: str) -> _Sources:
        if tenant not in self._known:
            found = _Sources(set(), set(), set(), [])
            for gsc in self._switches.get(tenant, ()):
                if gsc.tunnel and gsc.tunnel.drain != "drained":
                    found.endpoints.add(gsc.tunnel.source)
                found.steady.update(
                    parse(each) for vlan in gsc.vlans if vlan.vrf == tenant for each in vlan.gateways
                )
                found.steady.update(
                    parse(each) for vrf in gsc.vrfs if vrf.name == tenant for each in vrf.loopbacks
                )
                if bgp := gsc.bgp:
                    found.own.update(parse(r.prefix) for r in bgp.origins if r.vrf == tenant)
                    found.own.update(parse(r.prefix) for r in bgp.aggregates if r.vrf == tenant)
                    found.admitted.extend(
                        Admission(gsc, each) for each in bgp.neighbors if each.vrf == tenant
                    )
                    found.admitted.extend(from_hosts(gsc, tenant))
            self._known[tenant] = found
        return self._known[tenant]

    def routes_seen(self, switch: str, seen: OperState) -> dict[str, frozenset[str]]:
        """By VRF, the predicted routes that the switch has."""
        found = {
            vrf: frozenset(
                route.prefix for route in self._overlay.table(switch, vrf) if route.prefix in table
            )
            for vrf, table in (seen.vrf_routes or {}).items()
        }
        return {vrf: prefixes for vrf, prefixes in found.items() if prefixes}

    def faults(self, switch: str, seen: OperState, was: SwitchBaseline) -> Iterator[Fault]:
        gsc = self._gscs[switch]
        yield from self._sessions(gsc, seen, was)
        if seen.tunnels is not None:
            yield from self._tunnels(gsc, seen.tunnels)
        for vrf in gsc.vrfs if seen.vrf_routes is not None else ():
            table, had = (seen.vrf_routes or {}).get(vrf.name, {}), was.vrf_routes.get(vrf.name, frozenset())
            for prefix, text in self._routes(gsc, vrf, table, had):
                yield Fault("vrf-routes", f"{vrf.name} {prefix}", f"{switch}: in {vrf.name}, {text}")

    def _sessions(self, gsc: Gsc, seen: OperState, was: SwitchBaseline) -> Iterator[Fault]:
        ports = {port.name for port in gsc.ports if port.enabled}
        for each in (each for each in (gsc.bgp.neighbors if gsc.bgp else ()) if each.vrf):
            session = each.vrf, session_key(each)
            is_due = session in was.vrf_sessions and each.port.partition(".")[0] in ports
            if is_due and seen.is_established(*session) is False:
                text = f"{gsc.name}: the session with {session[1]} in {each.vrf} is down"
                yield Fault("vrf-sessions", " ".join(session), text)

    def _tunnels(self, gsc: Gsc, seen: dict[int, frozenset[str]]) -> Iterator[Fault]:
        predicted = dict.fromkeys((vrf.vni.id for vrf in gsc.vrfs), frozenset[str]())
        for vni, hops in self._overlay.flood_lists(gsc.name).items():
            predicted[vni] = frozenset(hop.endpoint for hop in hops)
        for vni in sorted(vni for vni in {*predicted, *seen} if predicted.get(vni) != seen.get(vni)):
            if vni not in seen or vni not in predicted:
                text = "is down" if vni in predicted else "is up, and is not in its config"
            else:
                text = f"floods to {_listed(seen[vni])}, expected to {_listed(predicted[vni])}"
            yield Fault("tunnels", str(vni), f"{gsc.name}: VNI {vni} {text}")

    def _routes(self, gsc: Gsc, vrf: Vrf, table: Table, had: frozenset[str]) -> Iterator[tuple[str, str]]:
        sources = [self._sources(name) for name in (vrf.name, *vrf.imports)]
        predicted = {route.prefix: route for route in self._overlay.table(gsc.name, vrf.name)}
        # A switch forgets a host of a stretched subnet that falls silent, though hardly all of them at once.
        spoken = {p for p in had & predicted.keys() if predicted[p].from_host} - self._announced_by_hosts
        if len(spoken) > 1 and spoken.isdisjoint(table):
            yield "hosts", f"the routes to all {len(spoken):,} hosts have gone"
        for prefix, route in predicted.items():
            is_steady = route.protocol == "evpn" and any(parse(prefix) in each.steady for each in sources)
            is_due = is_steady or (
                prefix in had and prefix not in spoken and route.protocol in ("evpn", "bgp")
            )
            if is_due and prefix not in table:
                yield prefix, f"no route to {prefix}"
            elif (
                is_due
                and gsc.bgp
                and not _goes_as(route, table[prefix], gsc.bgp.max_paths if is_steady else 0)
            ):
                meant = _listed(frozenset(hop.endpoint for hop in route.tunnels))
                yield prefix, f"{prefix} goes to {_listed(table[prefix])}, expected to {meant}"
        endpoints = set[str]().union(*(each.endpoints for each in sources))
        for prefix, hops in table.items():
            if not hops <= endpoints or not (prefix in predicted or _may_come_from(sources, parse(prefix))):
                yield prefix, f"an unexpected route to {prefix} goes to {_listed(hops)}"


class TenantPredictions:
    """For the states of one rollout. The twin is told only of the hosts that stay as they are."""

    def __init__(self, model: Model, first: Mapping[str, Gsc], last: Mapping[str, Gsc]) -> None:
        self._model, self._ends = model, (first, last)
        self._overlay: Overlay | None = None

    def of(self, network: Network, switches: Iterable[str]) -> Tenants | None:
        """None if none of the switches has a tenant."""
        if not any(network.gscs[name].vrfs for name in switches if name in network.gscs):
            return None
        if self._overlay is None:
            self._overlay = overlay_of(network, lasting(self._model, *self._ends, Separation(*self._ends)))
        elif self._overlay.network is not network:
            self._overlay = moved(self._overlay, network)
        return Tenants(self._overlay)


def from_hosts(gsc: Gsc, vrf: str = "") -> list[Admission]:
    """What the switch accepts from the dynamic neighbors of one VRF."""
    ranges = (each for each in (gsc.bgp.listen_ranges if gsc.bgp else ()) if each.vrf == vrf)
    return [Admission(gsc, Neighbor("", each.asn, each.group, each.prefix)) for each in ranges]


def _may_come_from(sources: list[_Sources], prefix: Key) -> bool:
    return any(contains(own, prefix) for each in sources for own in each.own) or any(
        admission.admits(prefix) for each in sources for admission in each.admitted
    )


def _goes_as(route: VrfRoute, seen: frozenset[str], paths: int) -> bool:
    """It must use as many of the predicted endpoints as there is room for in `paths`."""
    predicted = {hop.endpoint for hop in route.tunnels}
    if not (paths or route.from_host):
        return True  # which of several external peers announce a prefix is not ours to say
    return seen <= predicted and len(seen) >= min(len(predicted), paths)


def _listed(endpoints: frozenset[str]) -> str:
    return some(sorted(endpoints, key=natural)) or "no tunnel"
