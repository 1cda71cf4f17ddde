"""The declared utilization, in every state between two networks."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from netwright_compiler.base.sources import Sources
from netwright_compiler.gsc import Gsc
from netwright_compiler.model import Model
from netwright_twin.engine import Failures, Network
from netwright_twin.engine.prefixes import Bits
from netwright_twin.load import LoadMeter, Loads, overload
from netwright_twin.overlay import Overlay
from netwright_twin.report import Counterexample


class Declared(NamedTuple):
    """The models whose traffic a rollout must carry, whichever way it goes."""

    model: Model  # of the change, which gives the jobs and the limit
    deployed: Model | None = None
    undoing: bool = False


class _Watch:
    """One model's traffic. A link that is over the limit at one of the `ends` may be just as full."""

    def __init__(self, model: Model, ends: Sequence[Network]) -> None:
        self._ends, self._last = ends, Overlay(ends[0], model)
        self.meter = LoadMeter(self._last.hosts)
        self._loads: Loads | None = None

    def loads(self, state: Network) -> Loads:
        if self._loads is None or self._last.network is not state:
            self._last = self._last.on(state)
            self._loads = self.meter.measure(self._last)
        return self._loads

    @cached_property
    def at_ends(self) -> list[Loads]:
        return [self.loads(end) for end in self._ends]


class KeptLoad:
    """Without a limit, nothing is computed.

    Where the change removes, moves or renumbers members, their traffic counts for as long as it can flow.
    """

    def __init__(self, before: Network, after: Network, declared: Declared) -> None:
        self._before, self._after = before, after
        self._model, self._deployed, self._undoing = declared

    def __bool__(self) -> bool:
        return bool(self._model.traffic and self._model.traffic.limit)

    @cached_property
    def _watches(self) -> list[_Watch]:
        if not self:
            return []
        # Where a rollback leads, the new traffic need not fit, and nor need the old where the change leads.
        ends = [self._before, self._after]
        found = [_Watch(self._model, ends if self._undoing else ends[:1])]
        if self._deployed and (old := _lasting(self._deployed, self._model)):
            found.append(_Watch(old, ends))
        return found

    def breaches(self, state: Network) -> Iterator[Counterexample]:
        for watch in self._watches:
            assert self._model.traffic
            loads = watch.loads(state)
            for hop, percent, limit in loads.above(
                self._model.traffic.limit, self._model.traffic.host_cables
            ):
                if all(percent > end.percent(hop) for end in watch.at_ends):
                    yield overload(loads, hop, limit, Sources())

    def would_move(self, state: Network, down: Failures) -> bool:
        """Whether traffic would take other links without these parts. The rest is only taken away."""
        ends = set(down.links)
        for name, port in down.links:
            if name in state.nodes and (own := state.nodes[name].ports.get(port)):
                ends.add((own.peer, own.peer_port))
        for loads in (watch.loads(state) for watch in self._watches):
            if down.switches & loads.transit or any((*end, False) in loads.hops for end in ends):
                return True
        shared = down.switches & self._sharing_members
        return any(state.gscs[name].state in ("live", "warm") for name in shared if name in state.nodes)

    @cached_property
    def _sharing_members(self) -> set[str]:
        """The switches whose members have another."""
        members = (m for watch in self._watches for demand in watch.meter.demands for m in demand.members)
        return {switch for member in members if len(set(member.switches)) > 1 for switch in member.switches}

    def pairs(self) -> Iterator[tuple[str, Bits]]:
        """Each switch at which traffic of the underlay starts, with its destinations."""
        for watch in self._watches:
            for demand, wanted in watch.meter.destinations(self._before).wanted.items():
                yield from ((switch, wanted) for switch in demand.switches)

    @cached_property
    def tenants(self) -> frozenset[str]:
        """Those that have traffic. The underlay counts as one, if hosts that speak BGP send or get some."""
        members = (m for watch in self._watches for demand in watch.meter.demands for m in demand.members)
        return frozenset(
            m.endpoint.tenant for m in members if m.endpoint and (m.endpoint.tenant or m.speaks_bgp)
        )

    @cached_property
    def _member_switches(self) -> Collection[str]:
        return {name for watch in self._watches for demand in watch.meter.demands for name in demand.switches}

    def changes_members(self, old: Gsc | None, new: Gsc) -> bool:
        """Whether the edit of a switch may change who sends or receives there, or by which cables."""
        return new.name in self._member_switches and (old is None or _edge(old) != _edge(new))


def _edge(gsc: Gsc) -> object:
    ports = [replace(port, description="") for port in gsc.ports if port.kind == "host"]
    return gsc.state, ports, gsc.lags, gsc.vlans, gsc.subinterfaces


def _lasting(old: Model, new: Model) -> Model | None:
    """The old model with the jobs that stay, at the lower of their rates. None if the new one has it all."""
    if not (old.traffic and new.traffic):
        return None
    rates = {job.name: {flows.name: flows.rate for flows in job.flows} for job in new.traffic.jobs}
    jobs = []
    for job in (job for job in old.traffic.jobs if job.name in rates):
        lowered = (
            replace(each, rate=min(each.rate, rates[job.name].get(each.name, each.rate)))
            for each in job.flows
        )
        jobs.append(replace(job, flows=tuple(lowered)))
    lasting = replace(old, traffic=replace(old.traffic, jobs=tuple(jobs)))
    return lasting if jobs and not _members(lasting) <= _members(new) else None


def _members(model: Model) -> set[object]:
    """Who sends to whom, and from where."""
    assert model.traffic
    jobs = (
        (job.name, job.pattern, each.sources, each.targets)
        for job in model.traffic.jobs
        for each in job.flows
    )
    cables = (
        (c.switch, c.port, c.peer, c.peer_port, c.peer_addresses, c.memberships) for c in model.attachments
    )
    return {*jobs, *cables, *model.prefixes}
