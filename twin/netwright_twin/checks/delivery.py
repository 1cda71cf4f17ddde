"""The data plane: what must arrive does, what must not does not, and nothing is lost on the way."""

from collections.abc import Iterator

from netwright_compiler.listing import counted
from netwright_twin.checks.base import Check, declares
from netwright_twin.engine.prefixes import Bits
from netwright_twin.expectations import leaking
from netwright_twin.observer import Subject
from netwright_twin.report import CheckResult, Counterexample
from netwright_twin.scene import Scene


class Reachability(Check):
    name = "reachability"

    def run(self, scene: Scene) -> CheckResult:
        expected, causes = scene.expected, scene.causes(scene.actual)
        always, gone = scene.actual.network.forwarding.answers("always"), expected.gone_with(scene.away)
        asked: dict[str, Bits] = {}
        faults = {}
        for wanted, requirement in expected.reachable:
            for name, bits in wanted.items():
                if name not in scene.away:
                    asked[name] = asked[name] | bits if name in asked and not asked[name] <= bits else bits
                    if (
                        name not in faults
                        and not bits <= always[name]
                        and (lost := bits - always[name] - gone)
                    ):
                        faults[name] = lost.min(), requirement
        pairs = sum(bits.difference_cardinality(gone) for bits in asked.values())
        if not pairs:
            return self.not_run("no switch in service has a destination that this engine models")
        scope = f"{counted(pairs, 'pair')} of switch and destination, on every equal-cost branch"
        if faults:
            failing = sum(len(asked[name] - always[name] - gone) for name in faults)
            scope = f"{failing:,} lost of {scope}"
        return self.verdict((causes.lost(name, *fault) for name, fault in faults.items()), scope)


class Isolation(Check):
    name = "isolation"

    def applies(self, subject: Subject) -> bool:
        return declares(subject, "isolated")

    def run(self, scene: Scene) -> CheckResult:
        return self.verdict(
            self._faults(scene), counted(len(scene.expected.declared("isolated")), "requirement")
        )

    def _faults(self, scene: Scene) -> Iterator[Counterexample]:
        # A leak that only a drain hides would open when the drain is lifted.
        for view in (scene.actual, scene.design) if scene.lifted else (scene.actual,):
            causes, network = scene.causes(view), view.network
            for wanted, requirement in scene.expected.declared("isolated"):
                for name, forbidden in wanted.items():
                    if leaks := leaking(network, name, forbidden):
                        yield causes.breached(name, leaks.min(), requirement)


class Loops(Check):
    name = "loops"

    def run(self, scene: Scene) -> CheckResult:
        ends, causes = scene.actual.network.forwarding.answers("ends"), scene.causes(scene.actual)
        every = scene.expected.families
        faults = (causes.lost(n, (every - ok).min(), loop=True) for n, ok in ends.items() if not every <= ok)
        return self.verdict(faults, f"{counted(len(every), 'destination')} from every switch")


class BlackHoles(Check):
    """Any switch that has a route for a service, not only the edge, must get the traffic there."""

    name = "black-holes"

    def run(self, scene: Scene) -> CheckResult:
        return self.verdict(self._faults(scene), "every route that any switch has towards a service")

    def _faults(self, scene: Scene) -> Iterator[Counterexample]:
        expected, causes, forwarding = (
            scene.expected,
            scene.causes(scene.actual),
            scene.actual.network.forwarding,
        )
        always = forwarding.answers("always")
        # To drop traffic on its way is one means of isolation; `reachability` still holds the edge to these.
        served = expected.services - expected.gone_with(scene.away) - expected.fenced
        for name, fib in forwarding.fibs.items():
            if name in scene.away or served <= always[name]:
                continue
            if holes := ((fib.forwarded() & served) - always[name]) & expected.cabled_to(name):
                yield causes.lost(name, holes.min())
