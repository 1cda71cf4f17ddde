"""The width and speed of each source's next hops, against the intent's floors."""

from collections.abc import Iterator

from netwright_compiler.listing import counted
from netwright_twin import capacity
from netwright_twin.causes import line
from netwright_twin.checks.base import Check, declares
from netwright_twin.observer import Subject
from netwright_twin.report import CheckResult, Counterexample
from netwright_twin.scene import Scene


class EcmpWidth(Check):
    """Width is redundancy, so it is judged with drains lifted."""

    name = "ecmp-width"

    def applies(self, subject: Subject) -> bool:
        return declares(subject, "paths")

    def run(self, scene: Scene) -> CheckResult:
        return self.verdict(
            self._faults(scene), counted(len(scene.expected.declared("paths")), "requirement")
        )

    def _faults(self, scene: Scene) -> Iterator[Counterexample]:
        network = scene.design.network
        expected, causes, away = scene.expected, scene.causes(scene.design), scene.design.away
        gone = expected.gone_with(away)
        for wanted, requirement in expected.declared("paths"):
            assert requirement
            for name in (name for name in wanted if name not in away):
                fib = network.forwarding.fibs[name]
                remote = wanted[name] - fib.delivered - gone
                widths = [(0, remote - fib.forwarded()), *((n, bits) for n, _, bits in fib.widths(remote))]
                narrow = [
                    (count, bits.min()) for count, bits in widths if bits and count < requirement.minimum
                ]
                if narrow:
                    count, towards = min(narrow)
                    bgp = fib.node.gsc.bgp
                    capped = (
                        f"{name} allows {counted(count, 'path')}" if bgp and bgp.max_paths == count else ""
                    )
                    yield Counterexample(
                        f"{name} has {counted(count, 'next hop')} towards {causes.named(towards)}, "
                        f"and must have {requirement.minimum}",
                        name,
                        network.space.text(towards),
                        cause=capped or next((cause.text for cause in causes.unused(name, towards)), ""),
                        intent=line(causes.required_at(requirement)),
                    )


class Capacity(Check):
    name = "capacity"

    def applies(self, subject: Subject) -> bool:
        return declares(subject, "capacity")

    def run(self, scene: Scene) -> CheckResult:
        scope = f"{counted(len(scene.expected.declared('capacity')), 'floor')}, against the undrained design"
        return self.verdict(self._faults(scene), scope)

    def _faults(self, scene: Scene) -> Iterator[Counterexample]:
        view = scene.actual
        design, fibs = scene.design.network.forwarding.fibs, view.network.forwarding.fibs
        away = view.away
        causes, gone = scene.causes(view), scene.expected.gone_with(away)
        for wanted, requirement in scene.expected.declared("capacity"):
            assert requirement
            for name in (name for name in wanted if name not in away):
                floors = capacity.share(
                    capacity.speeds(design[name], wanted[name] - gone), requirement.minimum
                )
                for have, floor, destinations in capacity.shortfalls(fibs[name], floors):
                    yield causes.short(name, destinations.min(), have, floor, requirement)
                    break
