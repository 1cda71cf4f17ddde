"""Asking the twin about every state that a wave can leave the network in.

A wave's switches commit in any order, and their timers expire in any order, so any subset of them may be
on the new config. A rollback undoes the waves in reverse and passes through the same states.
A wave whose subsets cannot all be covered is cut into smaller ones.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from netwright_compiler.base.listing import folded
from netwright_compiler.gsc import Gsc
from netwright_compiler.model import Model
from netwright_controller.planning.jobs import in_service
from netwright_controller.planning.plan import Wave
from netwright_twin.engine import Failures, Network
from netwright_twin.transitions import MOST_GROUPS, Declared, Invariant, NotIndependent, combinations

_WATCHED = 8
_FIRST_BUILD = "none: nothing was running"


class Unsafe(Exception):
    """Says which state loses which traffic."""

    help = (
        "split it into changes that each work with the one before: first let both the old and the new "
        "pass (accept both communities, announce both prefixes, add the spare path), then move, then remove "
        "the old"
    )


class Overloaded(Unsafe):
    help = (
        "add capacity in a change of its own first; or pause or slow the job, and lower its `rate` in this "
        "change; or raise `utilization`"
    )


class SafetyCheck:
    """Protects the traffic that `before` delivers, failures and all, and that `after` is meant to.

    `after` has no failures in it: otherwise draining a rack's last working uplink would excuse itself.
    """

    def __init__(
        self,
        before: Network,
        after: Network,
        model: Model,
        steady: Collection[str] = (),
        declared: Declared | None = None,
    ) -> None:
        self._invariant = Invariant(before, after, model, steady, declared)
        self._idle = not any(map(in_service, before.gscs.values()))
        self._ends, self._model, self._declared = (before, after), model, declared
        self.states_checked = 0

    @property
    def sampled_peers(self) -> int:
        return 0 if self._idle else self._invariant.sampled_peers

    def keeping_every_path(self) -> "SafetyCheck":
        """A stricter check, in which a sample of each role also keeps the capacity that both ends have."""
        roles: dict[str, list[str]] = defaultdict(list)
        for switch in self._model.switches:
            roles[switch.role].append(switch.name)
        watched = {name: None for names in roles.values() for name in (*names[:_WATCHED], *names[-_WATCHED:])}
        return SafetyCheck(*self._ends, self._model, watched, self._declared)

    def pieces(self, network: Network, wave: Wave, gscs: Mapping[str, Gsc]) -> tuple[list[Wave], Network]:
        """The wave in as many parts as it takes, and the network after them. Raises `Unsafe`."""
        left, size, pieces = wave.steps, len(wave.steps), list[Wave]()
        while left:
            piece = replace(wave, steps=left[:size])
            try:
                checked, network = self.wave(network, piece, gscs)
            except NotIndependent as entangled:
                size = max(MOST_GROUPS, min(entangled.fitting, len(piece.steps) - 1))
            else:
                pieces.append(checked)
                left, size = left[size:], 2 * size
        return pieces, network

    def wave(self, network: Network, wave: Wave, gscs: Mapping[str, Gsc]) -> tuple[Wave, Network]:
        """The wave with what was checked, and the network after it. Raises `Unsafe` or `NotIndependent`."""
        if self._idle:
            return replace(wave, checked=_FIRST_BUILD), network
        step, invariant = f"the {wave.action} of {folded(wave.switches)}", self._invariant
        done = network.changed({push.switch: gscs[push.gsc] for push in wave.pushes})
        if breach := invariant.separation.breach([network.gscs, done.gscs], network.failures.switches):
            raise Unsafe(f"During {step}: {breach}")
        self._check(done, f"After {step}", wave.outage)
        checked = ["after"]
        disturbances = _Disturbances(wave, [network, done], invariant)
        self._check_disturbed(done, wave.switches, disturbances, step)
        self._check_disturbed(network, (), disturbances, step)

        if wave.links or wave.restarts:
            for side in (network, done):
                disturbed = _without(side, (*wave.restarts, *wave.outage), wave.links)
                self._check(disturbed, f"During {step}", wave.outage)
            checked.append("disturbed parts down")
        if len(wave.steps) > 1:
            count = 0
            for subset, partly in combinations(network, done, wave.switches, invariant):
                self._check(partly, f"With only {folded(subset)} through {step}", wave.outage)
                self._check_disturbed(partly, subset, disturbances, step)
                count += 1
            if len(wave.steps) <= MOST_GROUPS:
                checked.append(f"all {count} partial")
            else:
                checked.append(f"{count} partial, the rest independent" if count else "independent")
        return replace(wave, checked=", ".join(checked)), done

    def restored(self, network: Network, wave: Wave) -> None:
        """The last wave of an outage must end it. Raises `Unsafe`."""
        if wave.outage and not self._idle:
            self._check(network, f"After the outage of {folded(wave.outage)}")

    def _check(self, state: Network, when: str, excused: Collection[str] = ()) -> None:
        self.states_checked += 1
        if counterexample := self._invariant.check(state, excused):
            raise Unsafe(f"{when}: {counterexample}")
        if counterexample := self._invariant.overload(state):
            raise Overloaded(f"{when}: {counterexample}")

    def _check_disturbed(
        self, state: Network, done: Collection[str], parts: "_Disturbances", step: str
    ) -> None:
        for down, disturbed in parts.states(state, done):
            self.states_checked += 1
            if counterexample := self._invariant.overload(disturbed):
                raise Overloaded(f"During {step}, with only {folded(down)} disturbed: {counterexample}")


class _Disturbances:
    """The states in which only some switches of a wave are down, or have their links down.

    Such a state delivers all that one with everything down does, but it may put more on a link: once every
    short path has gone, the traffic spreads over the longer ones, and until then it all takes the last.
    """

    def __init__(self, wave: Wave, ends: Sequence[Network], invariant: Invariant) -> None:
        self._load, self._size = invariant.load, len(wave.steps)
        self._restarts = set(wave.restarts).intersection(wave.switches) if self._load else set()
        self._seen: set[tuple[frozenset[str], frozenset[str]]] = set()
        links: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for name, port in wave.links if self._load else ():
            ports = (end.nodes[name].ports.get(port) for end in ends if name in end.nodes)
            for each in (name, *(own.peer for own in ports if own)):
                links[each].add((name, port))
        self._parts = {
            name: Failures(links=frozenset(links[name])) for name in wave.switches if name in links
        }
        self._parts |= {name: Failures(frozenset([name])) for name in wave.switches if name in self._restarts}

    def states(
        self, state: Network, done: Collection[str], down: frozenset[str] = frozenset()
    ) -> Iterator[tuple[frozenset[str], Network]]:
        """Only parts that carry traffic are taken down, so a wave that was drained first has none."""
        moving = [
            name
            for name, part in self._parts.items()
            if name not in down and self._load.would_move(state, part)
        ]
        if moving and self._size > MOST_GROUPS:
            raise NotIndependent(MOST_GROUPS)
        for name in moving:
            more, part = down | {name}, self._parts[name]
            # It does not matter which config a switch has while it is down.
            if (key := (frozenset(done) - (more & self._restarts), more)) not in self._seen:
                self._seen.add(key)
                yield more, (disturbed := _without(state, part.switches, part.links))
                yield from self.states(disturbed, done, more)


class PreflightCheck:
    """Checks a wave again just before it runs, with what has been seen to fail since it was planned.

    `goal` is where the waves lead: the change's GSCs, or in a rollback those from before it.
    """

    def __init__(self, goal: Mapping[str, Gsc], model: Model, declared: Declared | None = None) -> None:
        self._goal, self._model, self._declared = goal, model, declared
        self._after: Network | None = None

    def check(
        self, parts: Sequence[Wave], state: Mapping[str, Gsc], gscs: Mapping[str, Gsc], failures: Failures
    ) -> list[Wave]:
        """These parts of a wave, starting from `state`, cut further if need be. Raises `Unsafe`."""
        if parts[0].checked == _FIRST_BUILD:
            return list(parts)
        self._after = self._after or Network(self._goal)
        network = self._after.becoming(state, failures)
        safety, pieces = SafetyCheck(network, self._after, self._model, (), self._declared), list[Wave]()
        for part in parts:
            more, network = safety.pieces(network, part, gscs)
            pieces += more
        return pieces


def _without(network: Network, switches: Collection[str], links: Collection[tuple[str, str]] = ()) -> Network:
    known = network.failures
    return network.changed(
        failures=replace(known, switches=known.switches.union(switches), links=known.links.union(links))
    )
