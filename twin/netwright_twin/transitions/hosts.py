"""What hosts keep in every state between two networks: a working cable, and the way to one another."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

from msgspec.structs import replace

from netwright_compiler.base.sources import Sources
from netwright_compiler.gsc import Gsc, family_of
from netwright_compiler.model import Attachment, Membership, Model
from netwright_twin.analysis.tenants import Loss, losses
from netwright_twin.analysis.tenants.cabling import Cabling
from netwright_twin.analysis.tenants.routed_hosts import underlay_losses
from netwright_twin.engine import Network
from netwright_twin.explain.tenants import TenantCauses
from netwright_twin.overlay import Endpoint, Overlay
from netwright_twin.report import Counterexample
from netwright_twin.transitions.attachments import Attached, Homes, works
from netwright_twin.transitions.separation import Separation
from netwright_twin.transitions.tenant_scope import TenantScope


class KeptHosts:
    def __init__(self, before: Network, after: Network, model: Model, separation: Separation) -> None:
        self._ends, self._separation = (before, after), separation
        self._homes = Homes(before.gscs, model)
        self._model = lasting(model, before.gscs, after.gscs, separation) if has_members(model) else None
        self._last: Overlay | None = None

    @cached_property
    def _start(self) -> Overlay | None:
        """With the hosts that are connected at both ends, and the partners that both ends have."""
        if (model := self._model) is None:
            return None
        allowance = self._separation.ends[0]
        tenants = (
            replace(t, partners=tuple(other for other in t.partners if allowance.joins(t.name, other)))
            for t in model.tenants
        )
        return overlay_of(self._ends[0], connected_in(replace(model, tenants=tuple(tenants)), self._ends))

    @cached_property
    def _end(self) -> Overlay:
        assert self._start
        return moved(self._start, self._ends[1])

    @cached_property
    def scope(self) -> TenantScope:
        return TenantScope(gsc for end in self._ends for gsc in end.gscs.values())

    @cached_property
    def tenants(self) -> frozenset[str]:
        """Those that have traffic to keep. The underlay counts as one, if it has hosts that speak BGP."""
        if (start := self._start) is None:
            return frozenset()
        hosts = (each.tenant for each in start.hosts.endpoints if each.tenant or _speaks(each))
        return frozenset(hosts).union(start.hosts.peer_tenants.values())

    def breaches(self, state: Network, excused: Collection[str]) -> Iterator[Counterexample]:
        """Nothing is demanded for a host all of whose switches are `excused`."""
        yield from self._cut_off(state, excused)
        if (start := self._start) is None:
            return
        tenants = self.scope.between(start.network, state)
        if tenants is not None and tenants.isdisjoint(self.tenants):
            return
        self._last = overlay = moved(self._last or start, state)
        for loss in _losses(overlay, tenants or self.scope.across(start, overlay), excused):
            if all(end.delivers(loss.source, loss.target, None) for end in (start, self._end)):
                yield TenantCauses(overlay, Sources()).lost(loss)

    def _cut_off(self, state: Network, excused: Collection[str]) -> Iterator[Counterexample]:
        """The hosts with several switches that have lost them all."""
        before, failed = self._ends[0], state.failures.switches
        for name, ports in self._homes.on.items():
            if state.gscs.get(name) is before.gscs[name] and name not in failed:
                continue
            for cables in ports.values():
                switches = sorted({switch for switch, _ in cables})
                if not switches[1:] or all(switch in excused for switch in switches):
                    continue
                now, *ends = (any(works(c, n.gscs, n.failures) for c in cables) for n in (state, *self._ends))
                if not now and all(ends) and self._stays(cables[0]):
                    host = self._homes.host(cables[0])
                    yield Counterexample(f"{host} has no working cable to {' or '.join(switches)}", name)

    def _stays(self, cable: tuple[str, str]) -> bool:
        """A host that moves to another tenant leaves the old one on all its switches first."""
        leaving = self._separation.leaving({cable[0]: self._ends[0].gscs[cable[0]]}).get(cable[0])
        return not (leaving and any(port.name == cable[1] for port in leaving.places))


def has_members(model: Model) -> bool:
    return any(cable.memberships for cable in model.attachments)


def overlay_of(network: Network, model: Model) -> Overlay:
    """With every external peer announcing whose sessions are not known to be down."""
    return _with_peers(Overlay(network, model))


def moved(overlay: Overlay, network: Network) -> Overlay:
    return _with_peers(overlay.on(network))


def _with_peers(overlay: Overlay) -> Overlay:
    return overlay.with_peers(peer for peer in overlay.peers if peer not in overlay.failures.sessions)


def lasting(
    model: Model, before: Mapping[str, Gsc], after: Mapping[str, Gsc], separation: Separation
) -> Model:
    """The model of either end, with only the memberships that both ends have, under the same numbers."""
    changing = {
        (name, port.name, place.tag)
        for found in (separation.leaving(before), separation.joining(after))
        for name, excess in found.items()
        for port, places in excess.places.items()
        for place in places
    }
    sides = [{name: Attached(gsc) for name, gsc in side.items()} for side in (before, after)]
    links: dict[tuple[str, str], list[Attachment]] = {}
    for cable in (cable for cable in model.attachments if cable.kind == "host"):
        links.setdefault((cable.peer, cable.bond or cable.peer_port), []).append(cable)

    # Nobody knows at which moment a host is told its switch's new AS number.
    renumbered = {name for name, gsc in after.items() if (old := before.get(name)) and _asn(old) != _asn(gsc)}
    unsettled = {cable.peer for cable in model.attachments if cable.switch in renumbered}

    def kept(member: Membership, cables: list[Attachment]) -> Iterator[Membership]:
        """With the addresses whose gateway both ends have."""
        if any((cable.switch, cable.port, member.tag) in changing for cable in cables):
            return
        if member.bgp and cables[0].peer in unsettled:
            return
        pairs = list(zip(member.addresses, member.gateways, strict=True))
        if any(before.get(cable.switch) is not after.get(cable.switch) for cable in cables):
            if any(_is_rebonded(cable, sides) for cable in cables):
                return
            for side in sides:
                held = {own for cable in cables for own in _gateways(side.get(cable.switch), cable, member)}
                pairs = [pair for pair in pairs if pair[1] in held]
        if pairs:
            addresses, gateways = zip(*pairs, strict=True)
            bgp, families = member.bgp, set(map(family_of, gateways))
            if bgp:
                bgp = replace(bgp, loopbacks=tuple(p for p in bgp.loopbacks if family_of(p) in families))
            yield replace(member, addresses=addresses, gateways=gateways, bgp=bgp)

    attachments = [cable for cable in model.attachments if cable.kind != "host"]
    for cables in links.values():
        members = tuple(each for member in cables[0].memberships for each in kept(member, cables))
        if members or not cables[0].memberships:
            attachments += (replace(cable, memberships=members) for cable in cables)
    return replace(model, attachments=tuple(attachments))


def _is_rebonded(cable: Attachment, sides: Collection[Mapping[str, Attached]]) -> bool:
    found = (side[cable.switch] for side in sides if cable.switch in side)
    return len({each.bond(each.ports[cable.port]) for each in found if cable.port in each.ports}) > 1


def _asn(gsc: Gsc) -> int:
    return gsc.bgp.asn if gsc.bgp else 0


def _gateways(attached: Attached | None, cable: Attachment, member: Membership) -> Iterator[str]:
    if attached and (port := attached.ports.get(cable.port)):
        for place, gateway in attached.gateways(port).items():
            if (place.tag, place.tenant) == (member.tag, member.tenant):
                yield from (address.partition("/")[0] for address in gateway.addresses)


def connected_in(model: Model, networks: Collection[Network]) -> Model:
    """Without the NICs and bonds that have no working cable in one of the networks."""

    def link(cable: Attachment) -> tuple[str, str]:
        speaks = any(each.bgp for each in cable.memberships)
        return cable.peer, "" if speaks else cable.bond or cable.peer_port

    working = (
        {link(c) for c in model.attachments if works((c.switch, c.port), network.gscs, network.failures)}
        for network in networks
    )
    kept = set.intersection(*working)
    return replace(
        model, attachments=tuple(c for c in model.attachments if link(c) in kept or c.kind != "host")
    )


def lost_traffic(before: Network, after: Network, deployed: Model, separation: Separation) -> Iterator[Loss]:
    """The traffic that a change takes from hosts that stay as they are, and connected."""
    if not has_members(deployed):
        return
    scope = TenantScope((*before.gscs.values(), *after.gscs.values()))
    tenants = scope.between(before, after)
    if tenants is not None and tenants.isdisjoint(tenant.name for tenant in deployed.tenants):
        return
    model = connected_in(lasting(deployed, before.gscs, after.gscs, separation), (before, after))
    end = moved(start := overlay_of(before, model), after)
    found = _losses(end, tenants or scope.across(start, end), ())
    yield from (loss for loss in found if start.delivers(loss.source, loss.target, None))


def _losses(overlay: Overlay, tenants: Collection[str] | None, away: Collection[str]) -> Iterator[Loss]:
    yield from (
        loss for loss in losses(overlay, tenants, away) if not _goes_with_its_link(loss.target, overlay)
    )
    if (tenants is None or "" in tenants) and overlay.underlay is not overlay.network:
        cabling, hosts = Cabling(overlay, away), overlay.hosts.of_tenant.get("", ())
        yield from underlay_losses(
            overlay, [each for each in hosts if _speaks(each) and cabling.switches(each)]
        )


def _goes_with_its_link(endpoint: Endpoint, overlay: Overlay) -> bool:
    """A host that speaks BGP and has no loopback is reached at what it announces, and not at an idle link."""
    if not (endpoint.interfaces and endpoint.interfaces[0].bgp) or _speaks(endpoint):
        return False
    return not any(works(jack[:2], overlay.network.gscs, overlay.failures) for jack in endpoint.jacks)


def _speaks(endpoint: Endpoint) -> bool:
    """From an address that outlives any one of its cables."""
    bgp = endpoint.interfaces[0].bgp
    return bool(bgp and any(each.startswith(f"{endpoint.address}/") for each in bgp.loopbacks))
