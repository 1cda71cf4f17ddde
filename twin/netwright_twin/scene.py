"""The states of a network that the checks look at, as one engine sees them."""

from collections.abc import Collection
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property

from netwright_compiler.gsc import Family
from netwright_twin import failures
from netwright_twin.causes import Causes
from netwright_twin.engine import Failures, Network
from netwright_twin.engine.prefixes import union
from netwright_twin.expectations import Expectations, out_of_service
from netwright_twin.observer import Observation, Observer, Subject
from netwright_twin.undrain import undrained


@dataclass(frozen=True)
class View:
    network: Network  # with the engine's own routes
    predicted: Network  # with the built-in engine's
    seen: Observation | None = None

    @property
    def converged(self) -> bool:
        return self.seen.settled if self.seen else self.network.converged

    @property
    def away(self) -> set[str]:
        """The switches from and to which nothing is demanded."""
        return out_of_service(self.network.gscs) | self.network.failures.switches


class Scene:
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
        self._classes: dict[Network, dict[str, int]] = {}
        self._narrowed: dict[Network, View] = {}
        self.lifted = undrained(subject.model, subject.gscs)
        self.away = out_of_service(subject.gscs).union(down.switches if down else ())

        network = Network(subject.gscs)
        network.anticipate(self.lifted.values())
        if subject.before:
            network.anticipate(
                [subject.before[1][name] for name in self.changed if name in subject.before[1]]
            )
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
        """Ask after the views that it is to be held against: they may bring prefixes of their own."""
        if self._expected.layout is not self._expected.space.layout:
            self._expected = Expectations(self.model, self._intact, self.families)
        return self._expected

    def look(self, network: Network) -> View:
        if self.observer is None:
            return View(network, network)
        seen = self.observer.observe(network)
        self.views.append(View(network.holding(seen.tables), network, seen))
        return self.views[-1]

    def narrowed(self, view: View) -> View:
        """Without the routes that no demand depends on, if the built-in engine has a choice in it."""
        if self.observer or not view.converged:
            return view
        if view.network not in self._narrowed:
            demands = (*self.expected.declared("reachable"), *self.expected.declared("isolated"))
            wanted = {id(bits): bits for demand in demands for bits in demand.wanted.values()}
            network = view.network.towards(union([self.expected.services, *wanted.values()]))
            self._narrowed[view.network] = View(network, network)
        return self._narrowed[view.network]

    def classes(self, network: Network) -> dict[str, int]:
        if network not in self._classes:
            self._classes[network] = failures.classes(network, set(self.changed))
        return self._classes[network]

    def causes(self, view: View) -> Causes:
        return Causes(view.network, self.expected, self.subject.sources, view.predicted)
