"""What a check is, and the states of a network that it looks at, as one engine sees them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from netwright_compiler.base.listing import counted
from netwright_compiler.gsc import Family
from netwright_twin.analysis import failures, filters, outside, static_routes
from netwright_twin.analysis.expectations import Expectations, out_of_service
from netwright_twin.analysis.mtu import PathMtu
from netwright_twin.analysis.symmetry.classes import Symmetry
from netwright_twin.analysis.undrain import undrained
from netwright_twin.checks.observer import Observation, Observer
from netwright_twin.engine import Failures, Network, Peer
from netwright_twin.engine.prefixes import Bits, union
from netwright_twin.explain.causes import Causes, line
from netwright_twin.inputs.subject import Subject
from netwright_twin.load import LoadStudy
from netwright_twin.overlay import Overlay
from netwright_twin.report import CheckResult, Counterexample

EXAMPLES = 3


@dataclass(frozen=True)
class View:
    """One state of the network."""

    network: Network  # with the routes of the engine in use
    predicted: Network  # with the built-in engine's
    seen: Observation | None = None

    @property
    def converged(self) -> bool:
        return self.seen.settled if self.seen else self.network.converged

    @cached_property
    def away(self) -> set[str]:
        """The switches from and to which nothing is demanded."""
        return out_of_service(self.network.gscs) | self.network.failures.switches


class CheckContext:
    """`actual` is the network as it will run, and `design` the same with nothing drained or `down`."""

    def __init__(
        self,
        subject: Subject,
        observer: Observer | None = None,
        *,
        exhaustive: bool = False,
        executor: Executor | None = None,
        down: Failures | None = None,
    ) -> None:
        self.subject, self.model, self.observer = subject, subject.model, observer
        self.exhaustive, self.executor = exhaustive, executor
        self.families: Collection[Family] = observer.families if observer else (4, 6)
        self.notes: list[str] = []
        self.views: list[View] = []  # all that an outside engine has given
        self._symmetries: dict[Network, Symmetry] = {}
        self._peer_views: dict[Network, list[View]] = {}
        self._overlays: dict[Network, list[Overlay]] = {}
        self._open: dict[str, Bits] = {}
        self._closed: dict[Peer, Bits] = {}
        self._narrowed: dict[Network, View] = {}
        self.lifted = undrained(subject.model, subject.gscs)
        self.away = out_of_service(subject.gscs).union(down.switches if down else ())

        network = Network(subject.gscs)
        network.anticipate(self.lifted.values())
        if subject.before:
            old = subject.before[1]
            network.anticipate([old[name] for name in self.changed if name in old])
        self._expected = Expectations(self.model, network, self.families)
        self._intact = network
        self.actual = self.look(network.changed(failures=down) if down else network)

    @cached_property
    def changed(self) -> list[str]:
        """The switches that the change adds, alters or removes."""
        if self.subject.before is None:
            return []
        old, new = self.subject.before[1], self.subject.gscs
        return [name for name in {**new, **old} if old.get(name) != new.get(name)]

    @cached_property
    def tiers(self) -> dict[str, int]:
        heights = dict(self.model.tiers)
        return {name: heights.get(gsc.role, 0) for name, gsc in self.subject.gscs.items()}

    @cached_property
    def design(self) -> View:
        if self.lifted:
            return self.look(self._intact.changed(self.lifted))
        return self.actual if self.actual.predicted is self._intact else self.look(self._intact)

    @property
    def expected(self) -> Expectations:
        """Read this after getting a view: an outside engine's tables may add prefixes, which outdate it."""
        if self._expected.layout is not self._expected.space.layout:
            self._expected = Expectations(self.model, self._intact, self.families)
        return self._expected

    @property
    def actual_and_design(self) -> tuple[View, ...]:
        """For faults that a drain may hide, and that would show when it is lifted."""
        return (self.actual, self.design) if self.lifted else (self.actual,)

    def fault(self, summary: str, switch: str, destination: str = "", cause: str = "") -> Counterexample:
        """A counterexample that points at the switch's line in the intent."""
        at = line(self.subject.sources.switch(switch))
        return Counterexample(summary, switch, destination, cause=cause, intent=at)

    def look(self, network: Network) -> View:
        if self.observer is None:
            return View(network, network)
        seen = self.observer.observe(network)
        self.views.append(View(network.holding(seen.tables), network, seen))
        return self.views[-1]

    @cached_property
    def built_in(self) -> "CheckContext":
        """The same subject, as the built-in engine sees it."""
        return CheckContext(self.subject)

    def peer_scenarios(self, view: View) -> list[View]:
        """The view, in which no external peer announces anything, and then those in which some do.

        Those are the built-in engine's, and all peers announce in the last. An outside engine that runs peers
        adds its own view of that state.
        """
        if view.predicted not in self._peer_views:
            view.predicted.forwarding.answers("always")  # so that the others have something to start from
            networks = [view.predicted.with_peers(each) for each in outside.scenarios(view.predicted)[1:]]
            views = self._peer_views[view.predicted] = [view, *(View(each, each) for each in networks)]
            if networks and view is self.actual and self.observer and self.observer.has_peers:
                views.insert(1, self.look(networks[-1]))
        return self._peer_views[view.predicted]

    def overlays(self, view: View) -> list[Overlay]:
        """The view with its hosts: first with all external peers silent, and then with all announcing."""
        if (network := view.predicted) not in self._overlays:
            earlier = next(iter(self._overlays.values()), None)
            silent = earlier[0].on(network) if earlier else Overlay(network, self.model)
            found = self._overlays[network] = [silent]
            if (speakers := outside.speakers(network)) or silent.peers:
                found.append(silent.on(network.with_peers(speakers)).with_peers(silent.peers))
        return self._overlays[network]

    @cached_property
    def load(self) -> LoadStudy:
        """Only for a network that declares traffic. External peers are silent."""
        actual, design = self.overlays(self.actual)[0], lambda: self.overlays(self.design)[0]
        return LoadStudy(actual, design, self.subject.sources, exhaustive=self.exhaustive)

    @property
    def outside_scope(self) -> str:
        """Ends the detail of a check that was judged in every peer scenario."""
        peers = len(self.peer_scenarios(self.actual)[-1].predicted.announcing)
        return f", with {counted(peers, 'external peer')} announcing or not" if peers else ""

    def open_to_peers(self, border: str) -> Bits:
        """The services and virtual IPs that a switch must deliver if it announces them to the outside."""
        if border not in self._open:
            expected, reached = self.expected, self.design.predicted.forwarding.answers("always")[border]
            served = expected.services | expected.virtual
            # A wide prefix may take in another network's services, or some that an isolation hides.
            cabled = expected.cabled_to(border)
            apart = expected.services - cabled if cabled or border in expected.separated else Bits()
            self._open[border] = served - ((apart | expected.hidden_by_policy) - reached)
        return self._open[border]

    def closed_to(self, peer: Peer) -> Bits:
        """Those of `open_to_peers` that the peer's ACL keeps it from altogether."""
        if peer not in self._closed:
            self._closed[peer] = filters.closed_to(self._intact, peer, self.open_to_peers(peer[0]))
        return self._closed[peer]

    @cached_property
    def path_mtu(self) -> PathMtu:
        return PathMtu(self._intact, self.expected)

    def narrowed(self, view: View) -> View:
        """Drops the routes that no demand depends on. An outside engine's view is returned as it is."""
        if self.observer or not view.converged:
            return view
        if view.network not in self._narrowed:
            demands = (*self.expected.declared("reachable"), *self.expected.declared("isolated"))
            wanted = {id(bits): bits for demand in demands for bits in demand.wanted.values()}
            inbound = [self.open_to_peers(name) for name in view.network.borders]
            steered = static_routes.destinations(view.network)
            demanded = union([self.expected.services, steered, *inbound, *wanted.values()])
            network = view.network.towards(demanded)
            self._narrowed[view.network] = View(network, network)
        return self._narrowed[view.network]

    def symmetry(self, view: View) -> Symmetry:
        """The symmetries that keep both the narrowed view and all that the failure checks demand of it."""
        network = self.narrowed(view).network
        if network not in self._symmetries:
            expected = self.expected
            demands = (expected.default, *expected.declared("reachable"), *expected.policy_isolations)
            marks: list[Mapping[str, Hashable]] = [
                *(demand.wanted for demand in demands),
                {name: self.open_to_peers(name) for name in network.borders},
                dict.fromkeys(network.nodes, expected.services),
                expected.lacking,
                dict.fromkeys(view.away, True),
                self.path_mtu.sizes,
            ]
            blocks = failures.every("one-domain", self.model, network.nodes)
            self._symmetries[network] = Symmetry(network, marks, {c.block: c.switches for c in blocks})
        return self._symmetries[network]

    def causes(self, view: View) -> Causes:
        return Causes(view.network, self.expected, self.subject.sources, view.predicted)


class Check(ABC):
    name: str
    requirement = ""  # the kind of requirement without which it does not apply, if any

    def applies(self, subject: Subject) -> bool:
        """A check of something that the network does not have or declare is left out of the report."""
        return not self.requirement or any(r.kind == self.requirement for r in subject.model.requirements)

    @abstractmethod
    def run(self, context: CheckContext) -> CheckResult: ...

    def verdict(self, faults: Iterable[Counterexample], scope: str) -> CheckResult:
        """`scope` says what was looked at, and must read well whichever way it went."""
        examples = tuple(islice(faults, EXAMPLES))
        return CheckResult(self.name, "fail" if examples else "pass", scope, examples)

    def unless_peers_sampled(self, result: CheckResult, network: Network) -> CheckResult:
        """Turns a pass into not-run if only some combinations of announcing peers were tried."""
        if result.result == "pass" and (count := outside.sampled(network)):
            return self.not_run(
                f"only a sample of the combinations of {count} overlapping peers, with no fault"
            )
        return result

    def nothing_declared(self) -> CheckResult:
        return self.not_run("no requirement has a running source and a destination on another switch")

    def not_run(self, reason: str) -> CheckResult:
        return CheckResult(self.name, "not-run", reason)
