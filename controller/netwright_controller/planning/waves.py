"""Turning a batch of jobs into waves, and keeping track of how far each switch has come."""

import operator
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from netwright_compiler.drain import drain_ports, drain_switch, drained_ports
from netwright_compiler.gsc import Gsc, Level, digest
from netwright_controller.planning.cables import End
from netwright_controller.planning.domains import Domains
from netwright_controller.planning.jobs import Job, Work, has_hosts
from netwright_controller.planning.plan import Action, PushConfig, Wave
from netwright_controller.planning.variants import equivalent, with_ports_from
from netwright_twin.transitions import MOST_GROUPS

_FEW_NEIGHBORS = 4


@dataclass
class PlanState:
    state: dict[str, Gsc]  # what each switch runs
    updated: set[str]  # on its new GSC, apart from the ports that are still deferred
    updated_ports: dict[str, frozenset[str]]  # deferred ports that have their new settings
    waves: list[Wave] = field(default_factory=list)  # that led here from the state that this is a copy of

    def copy(self) -> "PlanState":
        return PlanState(dict(self.state), set(self.updated), dict(self.updated_ports))


@dataclass
class WaveBuilder:
    running: Mapping[str, Gsc]
    wanted: Mapping[str, Gsc]
    work: Work
    domains: Domains
    rewrite: frozenset[str]
    gscs: dict[str, Gsc]  # by digest; gains each GSC that a step names

    def __post_init__(self) -> None:
        self._starts_drained = {job.switch for job in self.work.jobs if job.kind == "undrain"}
        self._hitless = {job.switch for job in self.work.jobs if job.kind == "hitless"}
        # Where the whole change lies in deferred ports, the hitless job has nothing to write.
        self.idle = {
            name
            for name in self._hitless & self.work.deferred_ports.keys() - self.rewrite
            if _differ_only_in(self.running[name], self.wanted[name], self.work.deferred_ports[name])
        }

    def waves(self, batch: Sequence[Job], current: PlanState, *, canary: bool) -> list[Wave]:
        """The waves of jobs of one kind. `current` is advanced past them."""
        kind, names = batch[0].kind, [job.switch for job in batch]
        if kind == "bring-up":
            arriving = {name: self.wanted[name] for name in names}
            arriving |= {
                name: drain_switch(arriving[name], "drained") for name in self._starts_drained & {*names}
            }
            self._add(current, "bring-up", arriving, forced=names)
        elif kind == "undrain":
            self._add(current, "undrain", {name: self.wanted[name] for name in names})
        elif kind == "hitless":
            current.updated.update(names)
            variants = {name: self._variant(name, current) for name in names if name not in self.idle}
            self._add(current, "change", variants, forced=self.rewrite.intersection(names))
        else:
            self._disrupt(names, current, removing=kind == "remove", canary=canary)
        domain, building = self.domains.describe(names), self.domains.building[names[0]]
        return [replace(wave, domain=domain, building=building, canary=canary) for wave in current.waves]

    def _add(
        self,
        current: PlanState,
        action: Action,
        gscs: Mapping[str, Gsc],
        *,
        forced: Iterable[str] = (),
        links: tuple[End, ...] = (),
        restarts: tuple[str, ...] = (),
        outage: tuple[str, ...] = (),
    ) -> None:
        """Adds a wave, without the steps that would change nothing unless they are `forced`."""
        steps, always, work, state = [], set(forced), self.work, current.state
        for name, gsc in gscs.items():
            # A switch must end on exactly its own GSC, since its stored config was rendered from that.
            same = operator.eq if gsc is self.wanted.get(name) else equivalent
            if name in always or not same(gsc, state[name]):
                steps.append(PushConfig(name, digest(gsc)))
                # Even a drain restarts the routing of some platforms, and a link has a far end.
                if name in state and work.daemons.of_routing(state[name], gsc):
                    restarts += () if name in restarts else (name,)
                    outage += (name,) if name in work.single_points_of_failure and name not in outage else ()
                state[name] = self.gscs[steps[-1].gsc] = gsc
        if steps:
            together = bool(links) and action != "warm"
            current.waves.append(Wave(action, tuple(steps), "", "", False, together, links, restarts, outage))

    def _variant(self, name: str, current: PlanState) -> Gsc:
        old = self.running[name]
        new, updated_ports = self.wanted.get(name, old), current.updated_ports.get(name, frozenset())
        if name in current.updated:
            return with_ports_from(new, old, self.work.deferred_ports.get(name, set()) - updated_ports)
        return with_ports_from(old, new, updated_ports)

    def _disrupt(self, owners: list[str], current: PlanState, *, removing: bool, canary: bool) -> None:
        work, add = self.work, partial(self._add, current)
        outage = tuple(dict.fromkeys(name for owner in owners for name in work.stranded.get(owner, ())))
        # Where all traffic is cut off anyway, a drain would only make that last longer.
        spared = [owner for owner in owners if not work.stranded.get(owner) or owner in work.carries_others]
        whole = work.drained_whole.intersection(spared)
        to_drain: dict[str, set[str]] = defaultdict(set)
        for owner in spared:
            ends = work.drained_by.get(owner) or _ends(work.links.get(owner, ()))
            for name, port in work.with_new_ports(
                work.static_users.get(owner, ()) if owner in whole else ends
            ):
                to_drain[name].add(port)

        def drained(name: str, level: Level) -> Gsc:
            gsc = self._variant(name, current)
            if name in whole:
                has_no_other_way = has_hosts(gsc) and not work.homes.shares_hosts(name)
                return gsc if level == "warm" and has_no_other_way else drain_switch(gsc, level)
            if name not in to_drain:
                return gsc
            gsc, final = drain_ports(gsc, to_drain[name], level), self.wanted.get(name, gsc)
            # Where the drain is itself the change, nothing is left to undrain.
            return final if drained_ports(final) and equivalent(gsc, final) else gsc

        cut_off = tuple(dict.fromkeys((*outage, *filter(work.drain_is_outage.__contains__, owners))))
        groups = list(self.domains.spread(whole | to_drain.keys()))
        if any(len(group) > MOST_GROUPS for group in groups):
            # Once one end has drained a link, nothing depends on the other, so many can follow at once.
            near = (whole | to_drain.keys()).intersection(owners)
            groups = [*self.domains.spread(near), *self.domains.spread(to_drain.keys() - near)]
        draining = [[name for name in group if name not in work.undrained] for group in groups]
        for group in draining:
            resetting = (s for s in group if work.daemons.of_sessions(current.state[s], to_drain.get(s, ())))
            reset = tuple((name, port) for name in resetting for port in sorted(to_drain[name]))
            add("warm", {name: drained(name, "warm") for name in group}, links=reset)
        for group in draining:
            add("drain", {name: drained(name, "drained") for name in group}, outage=cut_off)

        links = [link for owner in owners for link in work.links.get(owner, ())]
        restarts = tuple(owner for owner in owners if owner in work.restarts)
        parts = [links]
        if links and (removing or not restarts) and not outage:
            parts = self._by_far_end(links, canary=canary)
        elif not outage and self.domains.kept_apart(far[0] for _, far in links):
            parts = self._by_far_end(links, canary=False)
        updating = [owner for owner in owners if owner not in self._hitless]
        for part in parts:
            # A switch that is being removed keeps the rest of its config until its last links go.
            last = part is parts[-1]
            if last or not removing:
                current.updated.update(updating)
            for name, port in work.with_new_ports(_ends(part)):
                current.updated_ports[name] = current.updated_ports.get(name, frozenset()) | {port}
            touched = dict.fromkeys((*updating, *(name for name, _ in _ends(part))))
            add(
                "remove" if removing and last else "change",
                {name: drained(name, "drained") for name in touched},
                forced=self.rewrite.intersection(restarts),
                links=tuple(work.with_new_ports(own for own, _ in part)),
                restarts=restarts,
                outage=cut_off,
            )
        for group in sorted(groups, key=lambda group: set(group) <= set(owners)):
            add("undrain", {name: self._variant(name, current) for name in group}, outage=cut_off)

    def _by_far_end(self, links: list[tuple[End, End]], *, canary: bool) -> list[list[tuple[End, End]]]:
        """Links in groups whose far ends may be written at once. Many far ends get canaries of their own."""
        domains = self.domains
        far_ends = sorted({far[0] for _, far in links}, key=domains.order.__getitem__)
        first: dict[tuple[str, str], str] = {}
        for name in far_ends if canary and len(far_ends) > _FEW_NEIGHBORS else ():
            first.setdefault((domains.role[name], domains.platform[name]), name)
        groups = [{name} for name in first.values()]
        groups += map(set, domains.spread({*far_ends} - {*first.values()}))
        return [[link for link in links if link[1][0] in group] for group in groups]


def _differ_only_in(old: Gsc, new: Gsc, ports: set[str]) -> bool:
    return any(equivalent(one, with_ports_from(other, one, ports)) for one, other in ((old, new), (new, old)))


def _ends(links: Iterable[tuple[End, End]]) -> list[End]:
    return [end for link in links for end in link]
