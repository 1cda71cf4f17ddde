"""The lab as an engine of the twin. It starts a lab of its own, and leaves the workspace's alone."""

import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from netwright_compiler.base.listing import counted, some
from netwright_compiler.gsc import Family
from netwright_compiler.hosts import host_interfaces
from netwright_lab import hosts, prerequisites, probes, standin
from netwright_lab.errors import LabError
from netwright_lab.lab import Lab
from netwright_lab.record import Options
from netwright_twin.analysis import outside, snippets
from netwright_twin.backends.lab import peers, slices, tenants, traffic
from netwright_twin.backends.lab.routers import Routers
from netwright_twin.checks.observer import Findings, Observation, Unavailable
from netwright_twin.engine import Network
from netwright_twin.explain.causes import line
from netwright_twin.inputs.subject import Subject
from netwright_twin.overlay import Overlay
from netwright_twin.report import CheckResult, Counterexample
from netwright_vendors.api.registry import STAND_IN

_PHYSICAL = "link speed, FEC, optics, queues and the size of hardware tables"


class LabObserver:
    families: Collection[Family] = (4, 6)
    has_peers = True

    def __init__(self, lab: Lab, subject: Subject, cut: slices.Slice, scenarios: int) -> None:
        self.switches: Collection[str] = cut.real
        self.scenarios = scenarios
        self._lab, self._gscs, self._cut = lab, subject.gscs, cut
        self._sources = subject.sources
        self._model = subject.model
        interfaces = [each for own in host_interfaces(subject.model).values() for each in own]
        self._host_count = len({each.host for each in interfaces if hosts.is_active([each])})
        # The checks of the underlay know nothing of the hosts' own routes, which `host-traffic` tries.
        announced = {to for each in interfaces if each.bgp and not each.tenant for to in each.bgp.loopbacks}
        self._routers = Routers(lab, ignoring=announced)
        self._comparisons: list[tenants.Comparison] = []
        self._checks: list[CheckResult] = []
        self._peers: list[CheckResult] = []

    def observe(self, network: Network) -> Observation:
        seen = self._routers.observe(network) if self._checks else self._first(network)
        # Peers are judged once: while they announce, or in the first state if they have nothing to announce.
        due = network.announcing or not outside.speakers(network)
        if due and not self._peers and any(peers.sessions(network, self.switches)):
            self._peers = [peers.check(self._lab, network, seen)]
        if self._runs_hosts:
            self._comparisons.append(tenants.compare(self._lab, Overlay(network, self._model)))
        return seen

    @property
    def _runs_hosts(self) -> bool:
        """Speakers carry no tunnels, and a vendor's image cannot be asked for its kernel's tables."""
        whole = not self._cut.speakers and not self._lab.record.platforms
        return 0 < self._host_count <= hosts.MAX_HOSTS and whole and hosts.can_run(self._lab)

    def _first(self, network: Network) -> Observation:
        if self._runs_hosts:
            hosts.run(self._lab, self._model, self._gscs)
        self._routers.become(network)
        if wrong := probes.miswired(self._lab):
            raise LabError("lab-miswired", "the lab is not cabled as the model is: " + some(wrong, "; "))
        seen = self._routers.observe(network)
        wiring = CheckResult("wiring", "pass", "each cable between two FRR switches leads where it should")
        self._checks = [wiring, traffic.check(self._lab, network)]
        return seen

    def findings(self) -> Findings:
        checks = [
            self._configs(),
            *snippets.ran_in_lab(self._gscs, self.switches),
            *self._checks,
            *self._peers,
        ]
        if self._host_count:
            checks += tenants.checks(self._comparisons, has_vrfs=bool(self._model.tenants))
        return Findings(
            tuple(checks),
            tuple(self._not_modelled()),
            tuple(self._notes()),
        )

    def _configs(self) -> CheckResult:
        refused = tuple(
            Counterexample(reason, source=name, intent=line(self._sources.switch(name)))
            for name, reason in sorted(self._routers.refusals.items())
        )
        total = len(self.switches)
        detail = f"{total - len(refused)} of {counted(total, 'router')} took the config"
        return CheckResult("configs", "fail" if refused else "pass", detail, refused)

    def _notes(self) -> Iterator[str]:
        cut = self._cut
        yield f"real routers ({len(cut.real)} of {counted(len(self._gscs), 'switch')}): {' '.join(cut.real)}"
        if cut.speakers:
            names = " ".join(cut.speakers)
            yield f"speakers ({len(cut.speakers)}), announcing what the built-in engine predicts: {names}"
        for platform in sorted({self._gscs[name].platform for name in cut.real} - {STAND_IN}):
            gscs = [self._gscs[name] for name in cut.real if self._gscs[name].platform == platform]
            has_image = self._lab.has_image(gscs[0])
            runs = f"the {platform} image runs on" if has_image else f"FRR stands in for {platform} on"
            yield f"{runs}: {' '.join(gsc.name for gsc in gscs)}"

    def _not_modelled(self) -> Iterator[str]:
        yield _PHYSICAL
        real = [self._gscs[name] for name in self.switches]
        on_frr = [gsc for gsc in real if not self._lab.has_image(gsc)]
        stripped = Counter(what for gsc in on_frr for what in standin.stand_in(gsc).stripped)
        yield from (f"{what}, left out of {counted(n, 'config')}" for what, n in sorted(stripped.items()))
        if len(on_frr) < len(self.switches):
            yield "management settings, DHCP relays and snippets, left out on vendors' images"
        if any(gsc.static_routes and self._lab.has_image(gsc) for gsc in real):
            yield "static routes on vendors' images, for which the built-in engine stands in"
        if self._cut.speakers:
            yield "forwarding through speakers, and passwords and BFD on sessions to them"
        if left := self._cut.left_out:
            yield f"{counted(len(left), 'changed switch')} that did not run: {some(left, ' ', 20)}"


@contextmanager
def open_observer(
    subject: Subject, options: Options | None = None, *, limit: int = slices.MAX_ROUTERS, scenarios: int = 1
) -> Iterator[LabObserver]:
    """A fault of the lab says nothing about the network, so it makes the checks not run, and never fail."""
    chosen = replace(options or prerequisites.configured(), managed=False, tied=True)
    cut = slices.cut(subject.gscs, subject.before[1] if subject.before else None, limit)
    if not cut.real or (cut.changed and len(cut.left_out) == len(cut.changed)):
        raise Unavailable(
            "lab-unsupported",
            "FRR cannot stand in for switches that run Open/R or a scheduled fabric",
            help="the built-in engine checks these",
        )
    try:
        with (
            tempfile.TemporaryDirectory(prefix="netwright-lab-") as folder,
            Lab.start(Path(folder), {name: subject.gscs[name] for name in cut.real}, chosen) as lab,
        ):
            yield LabObserver(lab, subject, cut, scenarios)
    except LabError as error:
        raise Unavailable(error.code, error.message, help=error.help) from error
