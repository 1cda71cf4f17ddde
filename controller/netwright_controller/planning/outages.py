"""What hosts, addresses and external peers lose to a plan, worked out from its states."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from netwright_compiler.gsc import BETWEEN_SWITCHES, Gsc, Port
from netwright_compiler.model import Model
from netwright_controller.planning.jobs import carries_traffic, has_hosts, in_service
from netwright_controller.planning.plan import Outage, OutageKind, Wave
from netwright_controller.planning.port_losses import keeps_link, keeps_service, lowers_mtu
from netwright_controller.planning.tenant_losses import Exits, closed_peers, leavers, shut_out, unaccepted
from netwright_twin.analysis import outside, static_routes
from netwright_twin.analysis.exchanges import combined, exchanges
from netwright_twin.analysis.expectations import Expectations, out_of_service
from netwright_twin.engine import Network
from netwright_twin.engine.prefixes import NOTHING, Bits, packed
from netwright_twin.transitions import Attached, Homes, Separation, lost_traffic, unserved_peers, works

_ATTACHED: dict[str, OutageKind] = {"host": "hosts", "external": "peers"}
_attachments = attrgetter("ports", "lags", "vlans", "subinterfaces", "vrfs", "bgp")


class _Affected(NamedTuple):
    switch: str
    kind: OutageKind
    name: str
    tenant: str = ""


def find_outages(
    before: Network,
    after: Network,
    models: tuple[Model, Model],
    waves: Sequence[Wave],
    gscs: Mapping[str, Gsc],
) -> tuple[Outage, ...]:
    """The twin guards only what both ends deliver, so any other loss counts from the first wave on."""
    if not waves or not before.nodes:
        return ()
    losses = _Losses(*_with_peers_announcing(before, after), models, len(waves))
    losses.compare_ends()
    losses.compare_tenants(before, after, Separation(before.gscs, after.gscs))
    state = dict(before.gscs)
    for number, wave in enumerate(waves, 1):
        losses.cut_off(wave.outage, number, number)
        replaced = [state[push.switch] for push in wave.pushes if push.switch in state]
        state.update((push.switch, gscs[push.gsc]) for push in wave.pushes)
        for old in replaced:
            losses.compare_ports(old, state, number)
    return losses.outages()


def only_exits(before: Network, after: Network) -> set[str]:
    """The switches with an external peer or a static route that no other backs up for the whole rollout."""
    was, will = map(exchanges, _with_peers_announcing(before, after))
    lasting = {
        peer: each for peer, each in was.items() if peer in will and carries_traffic(after.gscs[peer[0]])
    }
    routers = (name for name in before.static.tables if not has_hosts(before.gscs[name]))
    alone = {name for name in routers if static_routes.gone_with(before, [name])}
    alone.update(
        peer.switch for end in (before, after) for peer in Exits(before).unmatched(Exits(end), elsewhere=True)
    )
    return alone | {
        name
        for (name, _), each in was.items()
        if not each.lies_within(combined(other for peer, other in lasting.items() if peer[0] != name))
    }


def _with_peers_announcing(before: Network, after: Network) -> tuple[Network, Network]:
    peers = outside.speakers(before, after)
    return before.with_peers(peers), after.with_peers(peers)


def connected(network: Network, model: Model) -> set[str]:
    """The switches in service whose hosts exchange traffic with the others that cables lead to."""
    expected = Expectations(replace(model, prefixes=()), network)
    always, fibs = network.forwarding.answers("always"), network.forwarding.fibs
    reached = NOTHING
    for name in expected.edge:
        if not always[name] <= reached:
            reached = packed(reached | (always[name] - fibs[name].delivered))
    away = out_of_service(network.gscs)
    gone = expected.gone_with(away)

    def is_connected(gsc: Gsc) -> bool:
        others = expected.cabled_to(gsc.name) - fibs[gsc.name].delivered if gsc.services else NOTHING
        if not others:
            learns = any(entry.group.offers for entry in fibs[gsc.name].entries)
            return learns or not any(port.kind in BETWEEN_SWITCHES for port in gsc.ports)
        reaches = others <= gone or always[gsc.name].intersect(others)
        return reaches and reached.intersect(expected.targets([gsc.name]))

    return {name for name, node in network.nodes.items() if name not in away and is_connected(node.gsc)}


class _Losses:
    def __init__(self, before: Network, after: Network, models: tuple[Model, Model], last: int) -> None:
        self._before, self._after, self._model, self._last = before, after, models[1], last
        self._deployed, self._homes = models[0], Homes(before.gscs, models[0])
        self._leaves: dict[tuple[str, str], set[str]] = defaultdict(set)  # the tenants that each port leaves
        self._spans: dict[_Affected, list[tuple[int, int]]] = defaultdict(list)
        self._removed: set[_Affected] = set()
        self._servers: dict[str, set[str]] = defaultdict(set)
        for name, gsc in before.gscs.items():
            for prefix in (*gsc.services, *gsc.virtual_ips) if carries_traffic(gsc) else ():
                self._servers[prefix].add(name)
        self._cables = {
            (port.peer, port.peer_port)
            for name in after.nodes
            for port in after.gscs[name].ports
            if port.kind in _ATTACHED
        }

    def cut_off(self, switches: Iterable[str], first: int, last: int, *, for_good: bool = False) -> None:
        """Records the loss of all that only these switches serve. Prefixes stand in for unnamed hosts."""
        away, kinds = dict.fromkeys(switches), ("host",) if for_good else _ATTACHED
        ends = (self._after,) if for_good else (self._before, self._after)

        def is_backed_up(switch: str, port: Port) -> bool:
            # A switch in quarantine that still has a link goes on taking its share of its hosts' traffic.
            if switch not in self._after.gscs and self._has_a_link(switch):
                return False
            others = (cable for cable in self._homes.of(switch, port.name) if cable[0] not in away)
            return any(works(cable, end.gscs, end.failures) for cable in others for end in ends)

        for prefix in static_routes.gone_with(self._before, away):
            self._spans[_Affected("", "routes", self._before.space.text(prefix))].append((first, last))
        for name in away:
            gsc = self._before.gscs[name]
            if not carries_traffic(gsc):
                continue
            ports = (p for p in gsc.ports if p.enabled and p.kind in kinds and not is_backed_up(name, p))
            prefixes = gsc.virtual_ips if _names_hosts(gsc) else (*gsc.services, *gsc.virtual_ips)
            alone = (_prefix_at(gsc, prefix) for prefix in prefixes if self._servers[prefix] <= away.keys())
            for victim in (*(_attached(gsc, port) for port in ports), *alone):
                self._spans[victim].append((first, last))

    def _has_a_link(self, switch: str) -> bool:
        links = (port.name for port in self._before.gscs[switch].ports if port.kind in BETWEEN_SWITCHES)
        return any(self._before.link_up(switch, name) for name in links)

    def _compare_states(self) -> None:
        """Deleting a switch in `provisioning` needs no consent, so entering that state is the removal."""
        for name in self._before.nodes:
            gsc, later = self._before.gscs[name], self._after.gscs.get(name)
            if later and later.state == "provisioning" != gsc.state:
                affected = [_attached(gsc, port) for port in gsc.ports if port.kind in _ATTACHED]
                affected += [_prefix_at(gsc, prefix) for prefix in gsc.services if not _names_hosts(gsc)]
                for victim in affected:
                    self._removed.add(victim)
                    self._spans[victim].append((1, self._last))

    def compare_tenants(self, before: Network, after: Network, separation: Separation) -> None:
        victims = []
        for each in leavers(before, after, separation):
            self._leaves[each.switch, each.port].add(each.tenant)
            victims.append(_Affected(each.switch, "members", each.name, each.tenant))
        self._removed.update(victims)
        peers = (*Exits(before).unmatched(Exits(after)), *closed_peers(before, self._deployed, separation))
        victims += (_Affected(each.switch, "peers", each.name) for each in peers)
        for access in unserved_peers(before, after, self._deployed, separation):
            victims.append(_Affected(access.switch, "peers", access.peer))
        for each in shut_out(before, self._deployed, separation):
            victims.append(_Affected("", "routes", each.name, each.tenant))
        victims += (_Affected("", "routes", prefix, tenant) for tenant, prefix in unaccepted(before, after))
        for loss in lost_traffic(before, after, self._deployed, separation):
            victims.append(_Affected("", "routes", loss.target.host or "the outside", loss.target.tenant))
        for victim in dict.fromkeys(victims):
            self._spans[victim].append((1, self._last))

    def _has_another_cable(self, switch: str, port: str, state: Mapping[str, Gsc]) -> bool:
        others = (end for end in self._homes.of(switch, port) if end != (switch, port))
        return any(works(end, state, self._before.failures) for end in others)

    def compare_ports(self, old: Gsc, state: Mapping[str, Gsc], wave: int) -> None:
        """Records what a step does to the hosts and peers of its switch. `state` is that after its wave."""
        new = state[old.name]
        if old.state == "provisioning" or _attachments(old) == _attachments(new):
            return
        ports = {port.name: port for port in new.ports} if in_service(new) else {}
        earlier, later = Attached(old), Attached(new)
        was_serving = old.name in self._before.gscs and carries_traffic(self._before.gscs[old.name])
        for port in (port for port in old.ports if port.kind in _ATTACHED):
            victim, now = _attached(old, port), ports.get(port.name)
            serves = now and keeps_service(
                earlier, port, later, now, self._leaves.get((old.name, port.name), ())
            )
            is_backed_up = self._has_another_cable(old.name, port.name, state)
            if (now and serves and keeps_link(port, now)) or (is_backed_up and (serves or not now)):
                continue
            if (port.peer, port.peer_port) not in self._cables:
                self._removed.add(victim)
            elif not (port.enabled and was_serving) and not is_backed_up:
                continue
            # What a tenant's host or a dual-homed one is set up for depends on other switches too, which
            # may change sooner or later than this one.
            throughout = not serves and (is_backed_up or bool(old.vrfs))
            returns = now and now.enabled and now.peer == port.peer and not throughout
            # The links may get a smaller MTU before the hosts' own ports do.
            first = 1 if throughout or (now and lowers_mtu(earlier, port, later, now)) else wave
            self._spans[victim].append((first, wave if returns else self._last))

    def compare_ends(self) -> None:
        self._compare_states()
        before, after = self._before, self._after
        old = Expectations(replace(self._model, prefixes=()), before)
        was, will = (end.forwarding.answers("always") for end in (before, after))
        stopped = [n for n, node in before.nodes.items() if carries_traffic(node.gsc) and not self._serves(n)]
        senders = (name for name in (*old.edge, *before.static.tables) if name in will)
        sources = [name for name in senders if not was[name] <= will[name]]
        left: set[str] = set()
        if stopped or sources:
            left = connected(before, self._model) - connected(after, self._model)
            self.cut_off((name for name in before.nodes if name in left), 1, self._last, for_good=True)
        taken = self._compare_prefixes(old, left) | old.gone_with(left)
        taken |= self._compare_peers(taken, left)

        lost = NOTHING
        for name in (name for name in sources if name not in left):
            lost = packed(lost | (was[name] - will[name]))
        # Traffic that a static route takes away does not come back, whatever else becomes of its hosts.
        taken -= after.space.bits(prefix for table in after.static.tables.values() for prefix in table)
        in_use = old.services | old.virtual | outside.destinations(before)
        for destination in (lost & (in_use | static_routes.destinations(before))) - taken:
            owner = next(iter(old.owners(destination)), "")
            self._spans[_Affected(owner, "routes", old.space.text(destination))].append((1, self._last))

    def _compare_peers(self, gone: Bits, left: Collection[str]) -> Bits:
        """Finds the peers that lose what no other takes over, and returns the outside that goes with them."""
        layout, will = self._before.space.layout, exchanges(self._after)
        kept, lost = combined(each for peer, each in will.items() if peer[0] not in left), NOTHING
        for (name, port), each in exchanges(self._before).items():
            each = each._replace(delivered=each.delivered - gone)
            if name in self._after.gscs:
                dropped = will[name, port].dropped if (name, port) in will else NOTHING
            elif name not in left:
                continue
            else:
                # In quarantine, it goes on announcing what it can no longer deliver.
                dropped = each.delivered
            if dropped.intersect(each.delivered) or not each.lies_within(kept):
                node = self._before.nodes[name]
                self._spans[_attached(node.gsc, node.ports[port])].append((1, self._last))
                lost |= layout.under(each.offered - kept.offered) - layout.ours
        return lost

    def _serves(self, name: str) -> bool:
        return name in self._after.nodes and carries_traffic(self._after.gscs[name])

    def _compare_prefixes(self, old: Expectations, left: Collection[str]) -> Bits:
        """Finds the prefixes that their switches give up, and returns their destinations."""
        after, fibs = self._after, self._after.forwarding.fibs
        taken: list[int] = []
        holders: dict[str, list[str]] = defaultdict(list)
        for name, node in after.nodes.items():
            for prefix in (*node.gsc.services, *node.gsc.virtual_ips):
                holders[prefix].append(name)

        for name, node in self._before.nodes.items():
            gsc = node.gsc
            # Nothing is written to a switch in quarantine, so it gives nothing up.
            if gsc.state == "provisioning" or name not in after.gscs:
                continue
            for prefix in (*gsc.services, *gsc.virtual_ips):
                victim, is_virtual = _prefix_at(gsc, prefix), prefix in gsc.virtual_ips
                # Hosts stay where they are cabled, while a virtual IP may be served from anywhere.
                candidates = holders[prefix] if is_virtual else self._servers[prefix] or [name]
                destinations = old.layout.traffic(old.space.bits([prefix]))
                delivering = [n for n in candidates if n in fibs and destinations <= fibs[n].delivered]
                if any(self._serves(n) and n not in left for n in delivering):
                    if is_virtual:
                        self._spans.pop(victim, None)
                    continue
                taken += destinations
                if not delivering and not holders[prefix]:
                    self._removed.add(victim)
                elif not carries_traffic(gsc) or (delivering and not is_virtual and _names_hosts(gsc)):
                    continue
                self._spans[victim].append((1, self._last))
        return Bits(taken)

    def outages(self) -> tuple[Outage, ...]:
        grouped: dict[Outage, list[str]] = defaultdict(list)
        for victim, spans in self._spans.items():
            for first, last in _joined(spans):
                alike = Outage(
                    victim.switch, (), victim.kind, victim in self._removed, first, last, victim.tenant
                )
                grouped[alike].append(victim.name)
        return tuple(replace(alike, hosts=tuple(names)) for alike, names in grouped.items())


def _attached(gsc: Gsc, port: Port) -> _Affected:
    return _Affected(gsc.name, _ATTACHED[port.kind], port.peer or f"{gsc.name}:{port.name}")


def _names_hosts(gsc: Gsc) -> bool:
    return any(port.kind == "host" for port in gsc.ports)


def _prefix_at(gsc: Gsc, prefix: str) -> _Affected:
    stands_for_hosts = prefix in gsc.services and not _names_hosts(gsc)
    return _Affected(gsc.name, "hosts" if stands_for_hosts else "addresses", prefix)


def _joined(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for first, last in sorted(spans):
        if joined and first <= joined[-1][1] + 1:
            joined[-1] = joined[-1][0], max(last, joined[-1][1])
        else:
            joined.append((first, last))
    return joined
