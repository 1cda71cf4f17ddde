"""Watching the network during a wave: a baseline before it, and health checks against that and the twin."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from netwright_compiler.base.listing import counted, some
from netwright_compiler.gsc import Gsc
from netwright_compiler.model import Model
from netwright_controller.deployments.events import Check
from netwright_controller.planning import in_service, managed_by
from netwright_controller.planning.plan import Wave
from netwright_controller.rollout import health
from netwright_controller.rollout.devices import has_lossless_ports, lossless_totals
from netwright_controller.rollout.execute.other_routes import OtherRoutes
from netwright_controller.rollout.execute.run import Run, Stop, reasons
from netwright_controller.rollout.health import Baseline, OperState, SwitchBaseline
from netwright_controller.targets import Simulated
from netwright_twin.engine import Failures, Network
from netwright_vendors.api.device import Device, PortState

_POLL = 0.5
_NOISE_WINDOW = 2.0
_COMMAND_SECONDS = 60.0
_BUILT_IN = (
    *("reachable", "sessions", "bfd", "routes", "interfaces", "lossless", "pfc-watchdog"),
    *("vrf-sessions", "vrf-routes", "tunnels", "bonds", "probes"),
)
_CHECK_OF = {
    "errors": "interfaces",
    "lossless drops": "lossless",
    "PFC frames": "lossless",
    "watchdog events": "pfc-watchdog",
}

Batches = Sequence[Mapping[str, int]]  # in each batch, the step of each switch


class _Watch(NamedTuple):
    switches: dict[str, None]  # in order
    routes: set[str]  # those of them whose routes are compared
    probing: set[str]  # those that ping


class Monitor:
    def __init__(self, run: Run, model: Model) -> None:
        self._run = run
        self._network = Network({})
        self._finals = run.gscs(-1)
        self._partners = health.probe_partners(self._finals)
        self._others = OtherRoutes(run, model)
        self._tenants = health.TenantPredictions(model, run.gscs(0), self._finals)
        self._simulated = run.context.target if isinstance(run.context.target, Simulated) else None
        self._mark = 0
        self._down: Failures | None = None  # as of the last survey
        self._counters: dict[str, Mapping[str, PortState]] = {}

    def state(self, steps: Mapping[str, int] | None = None) -> dict[str, Gsc]:
        """What each switch was last seen to run, or for those in `steps` the GSC of that step."""
        run, steps = self._run, steps or {}
        state = {s: run.gsc(s, steps.get(s, run.positions[s].seen.step)) for s in run.sequence.versions}
        return state | {switch: run.context.gscs[gsc] for switch, gsc in run.sequence.outgoing.items()}

    def survey(self) -> tuple[Failures, dict[str, str]]:
        """The links, sessions and switches that are down anywhere, and why each such switch is silent."""
        run, state = self._run, self.state()
        self._mark, changed = self._simulated.changed_since(self._mark) if self._simulated else (0, None)
        serving = {name for name, gsc in state.items() if in_service(gsc)} - self._absent()

        def ask(names: Collection[str]) -> tuple[Failures, dict[str, str]]:
            asked = [gsc for name, gsc in state.items() if name in names and name in serving]
            predict = partial(self._predict, state)
            down, silent = health.survey(run.switches, asked, predict, run.tick, self._counters)
            expected = self._behind_replacements(state)
            silent = {name: reason for name, reason in silent.items() if name not in expected}
            return replace(down, switches=down.switches - expected), silent

        last, self._down = self._down, None
        if changed is None or last is None:
            down, silent = ask(serving)
        else:
            # While all is well, a simulation need only be asked about the switches that have changed.
            down, silent = ask(changed) if last == Failures() else (last, {})
            if down != Failures() or not serving.issuperset(changed):
                down, silent = ask(serving)
        self._down = down
        return down, silent

    def network(self) -> Network:
        """The network with the failures that the switches report now."""
        down, _ = self.survey()
        return _with(self._predict(self.state()), down)

    def describe(self, down: Failures) -> list[str]:
        return health.describe_down(self._predict(self.state()), down)

    def baseline(self, batches: Batches, down: Failures) -> tuple[Baseline, list[str]]:
        """The present state of the switches that a wave will watch, and their faults in words."""
        run = self._run
        clean = self._predict(self.state())
        network = _with(clean, down)
        watch = self._watch(batches, down)
        switches = [switch for switch in watch.switches if switch in network.nodes]
        if any(_counting(self._counters.get(switch, {})) for switch in switches):
            run.wait(_NOISE_WINDOW)
        unsupported: list[str] = []
        tenants = self._tenants.of(network, switches)

        def look(switch: str) -> SwitchBaseline:
            seen = self._observe(network, switch, routes=switch in watch.routes)
            if switch in watch.probing:
                self._probe(network, switch, seen)
            unsupported.extend(
                f"{switch} cannot report its {what}" for what in self._required(seen.unsupported)
            )
            rises = health.rising(self._counters.get(switch, {}), seen.ports or {}, run.rules)
            noisy = [port for port, _, _ in rises]
            self._counters[switch] = seen.ports or {}
            was = health.switch_baseline(network, switch, seen, noisy)
            return health.with_tenants(was, tenants, switch, seen) if tenants else was

        found, errors = run.switches.each("taking a baseline", switches, look, run.tick)
        # Routes that are still converging are not a standing fault, and must not be excused as one.
        unsettled = [
            s
            for s, was in found.items()
            if was.mispredicted - was.unknown or was.dead_probes or was.tenant_faults
        ]
        if run.rules.settle and unsettled:
            run.wait(_NOISE_WINDOW)
            again, _ = run.switches.each("taking a baseline", unsettled, look, run.tick)
            found.update({s: replace(was, noisy=was.noisy | found[s].noisy) for s, was in again.items()})
        if not run.progress.rollback:
            expected = self._behind_replacements(clean.gscs)
            if errors := {name: error for name, error in errors.items() if name not in expected}:
                raise Stop("no-baseline", reasons(errors))
            if unsupported:
                help = "list that check under `optional` in the target's rules to go on without it"
                raise Stop("not-measurable", some(sorted(set(unsupported)), "; "), help)
        faults = health.describe_down(clean, down)
        faults += [fault for switch, was in found.items() for fault in health.describe_before(switch, was)]
        deviations = {switch: was for switch, was in found.items() if was != SwitchBaseline()}
        has_unknown = any(was.unknown for was in found.values())
        tables = self._tables(network, network.borders - self._absent() if has_unknown else ())
        from_peers = {name: health.from_peers(network.gscs[name], table) for name, table in tables.items()}
        return Baseline(down, deviations, from_peers), faults

    def _tables(self, network: Network, switches: Collection[str]) -> dict[str, health.Table]:
        """The route tables of those switches that answer and can report them."""
        if not switches:
            return {}
        run = self._run
        seen, _ = run.switches.each(
            "reading routes", sorted(switches), lambda s: self._observe(network, s, routes=True), run.tick
        )
        return {switch: each.routes for switch, each in seen.items() if each.routes is not None}

    def _withdrawn(self, wave: Wave, network: Network, baseline: Baseline) -> set[str]:
        """What external peers have stopped sending. Borders in the wave do not count: it may be the cause."""
        borders = baseline.from_peers.keys() & network.nodes.keys()
        tables = self._tables(network, borders.difference(wave.switches))
        gone: set[str] = set()
        doubtful: set[str] = set()
        for border, prefixes in baseline.from_peers.items():
            gone |= prefixes
            doubtful |= prefixes.intersection(tables.get(border, prefixes))
        return gone - doubtful

    def check(
        self, wave: Wave, batches: Batches, baseline: Baseline, until: float
    ) -> tuple[list[Check], bool]:
        """Polls until the network is as predicted, or the switches' clock reaches `until`."""
        run, clock = self._run, self._run.clock
        clean = self._predict(self.state({s: step for batch in batches for s, step in batch.items()}))
        watch = self._watch(batches, baseline.down)
        self._others.note(baseline)
        doubtful = self._with_quarantined(clean, baseline.down)
        until = min(until, clock.now() + run.rules.settle)
        while True:
            last_look = clock.now() >= until
            checks = self._judge(wave, _with(clean, self._still_down(clean, doubtful)), watch, baseline)
            unmeasured = self._required({check.name for check in checks if check.result == "not-run"})
            healthy = not unmeasured and all(check.result != "fail" for check in checks)
            if healthy or last_look:
                return checks, healthy
            run.wait(_POLL)

    def commands(
        self, phase: str, wave: int, switches: Collection[str], seconds: float = _COMMAND_SECONDS
    ) -> list[Check]:
        run, folder, seconds = self._run, self._run.context.folder, min(seconds, _COMMAND_SECONDS)
        facts = run.hook_input(wave, phase, switches)
        checks = [health.run_command(argv, facts, folder, seconds, run.tick) for argv in run.rules.checks]
        # Without their arguments, several checks may have one name.
        return [
            replace(
                check,
                name=f"{check.name} ({number})" if len(checks) > 1 else check.name,
                detail=run.switches.redact(check.detail),
            )
            for number, check in enumerate(checks, 1)
        ]

    def _required(self, checks: Collection[str]) -> list[str]:
        return [
            name for name in ("sessions", "routes") if name in checks and name not in self._run.rules.optional
        ]

    def _absent(self) -> frozenset[str]:
        """The switches that are never asked: those in quarantine, and hardware that waits to be replaced."""
        return self._run.sequence.quarantined.union(self._run.sequence.outgoing)

    def _behind_replacements(self, state: Mapping[str, Gsc]) -> set[str]:
        """The switches that may be silent, as their out-of-band switch is being replaced."""
        sequence = self._run.sequence
        away = (s for s in sequence.swapped if s in sequence.outgoing or not in_service(state[s]))
        return {managed for name in away for managed in managed_by(self._finals[name])}

    def _predict(self, state: Mapping[str, Gsc]) -> Network:
        start = self._simulated.network() if self._simulated else self._network
        self._network = start.becoming(state, Failures())
        return self._network

    def _watch(self, batches: Batches, down: Failures) -> _Watch:
        watch, sample = _Watch({}, set(), set()), self._run.rules.sample
        for batch in batches:
            own, near = _spread(list(batch), sample), _spread(self._neighbors(batch, down), sample)
            watch.switches.update(dict.fromkeys((*batch, *near)))
            watch.routes.update(own, near)
            watch.probing.update(health.probing_switches([*own, *near], self._finals))
        return watch

    def _neighbors(self, batch: Mapping[str, int], down: Failures) -> list[str]:
        """The batch's peers, as it is cabled on its step and on the steps before and after that."""
        run = self._run
        peers = dict.fromkeys(
            port.peer
            for switch, step in batch.items()
            for near in {max(step - 1, 0), step, min(step + 1, run.sequence.last(switch))}
            for port in run.gsc(switch, near).ports
        )
        silent = down.switches | self._absent()
        return [p for p in peers if p in run.sequence.versions and p not in batch and p not in silent]

    def _with_quarantined(self, clean: Network, down: Failures) -> Failures:
        """Nobody knows what a quarantined switch runs, so a session with one may go down at any step."""
        out = self._run.sequence.quarantined
        near = {port.peer for switch in out & clean.gscs.keys() for port in clean.gscs[switch].ports}
        facing = [
            (n, s) for n in (near & clean.nodes.keys()) - out for s in clean.sessions(n) if s.peer in out
        ]
        links = {(switch, session.port) for switch, session in facing}
        sessions = {(switch, health.session_key(session)) for switch, session in facing}
        return replace(down, links=down.links | links, sessions=down.sessions | sessions)

    def _still_down(self, clean: Network, down: Failures) -> Failures:
        """A fault from before the wave may have healed since, or been mended by it."""
        ends = sorted({switch for switch, _ in down.links | down.sessions} & clean.nodes.keys())
        if not ends:
            return Failures()
        run = self._run
        seen, silent = run.switches.each(
            "checking", ends, lambda s: self._observe(clean, s, routes=False), run.tick
        )
        now = health.seen_down(clean, seen)
        return Failures(
            links=frozenset(link for link in down.links if link in now.links or link[0] in silent),
            sessions=frozenset(each for each in down.sessions if each in now.sessions or each[0] in silent),
        )

    def _judge(self, wave: Wave, network: Network, watch: _Watch, baseline: Baseline) -> list[Check]:
        run = self._run
        flapping = {*wave.restarts, *(switch for switch, _ in wave.links)}
        withdrawn = self._withdrawn(wave, network, baseline)
        tenants = self._tenants.of(network, watch.switches)

        def look(switch: str) -> dict[str, list[str] | None]:
            """For each check that applies to the switch, its faults; None if it cannot be run there."""
            was = baseline.switches.get(switch, SwitchBaseline())
            seen = self._observe(network, switch, routes=switch in watch.routes)
            found: dict[str, list[str] | None] = {"reachable": [], **dict.fromkeys(seen.unsupported)}
            if seen.established is not None:
                found["sessions"] = list(health.session_faults(network, switch, seen, was))
                found.update(health.bfd_check(network, switch, seen, was))
            if seen.routes is not None:
                excused = withdrawn.union(self._others.may_go(network.gscs[switch], was))
                faults = health.route_faults(
                    network, switch, seen, was, expected=self._others.is_expected, excused=excused
                )
                found["routes"] = list(faults)
            if seen.ports is not None:
                found.update(self._port_faults(network, switch, seen, was, flapping))
            found.update(health.tenant_checks(network.gscs[switch], tenants, seen, was))
            # A lost ping is slow, and says nothing new while routes are still wrong.
            if switch in watch.probing and not any(found.values()):
                self._probe(network, switch, seen)
                found.update(dict.fromkeys(seen.unsupported))
                lost = (p for p, answered in seen.probes.items() if not answered and p not in was.dead_probes)
                if seen.probes:
                    found["probes"] = [f"{switch}: no reply from {far} to {source}" for far, source in lost]
            return found

        moved = set(wave.switches)
        running = [switch for switch in watch.switches if switch in network.nodes or switch in moved]
        results, errors = run.switches.each("checking", running, look, run.tick)
        outcomes: dict[str, dict[str, list[str] | None]] = defaultdict(dict)  # by check, then by switch
        outcomes["reachable"] = {switch: [error.message] for switch, error in errors.items()}
        for switch, found in results.items():
            for name, faults in found.items():
                outcomes[name][switch] = faults
        return [_verdict(name, outcomes[name]) for name in _BUILT_IN if outcomes[name]]

    def _port_faults(
        self, network: Network, switch: str, seen: OperState, was: SwitchBaseline, flapping: Collection[str]
    ) -> dict[str, list[str] | None]:
        gsc, ports = network.gscs[switch], seen.ports or {}
        faults = {"interfaces": list(health.link_faults(network, switch, seen, was))}
        peers = {port.name: port.peer for port in gsc.ports}
        for port, counter, rise in health.rising(self._counters.get(switch, {}), ports, self._run.rules):
            # A link that the wave takes down and up may count errors while it trains.
            if port not in was.noisy and switch not in flapping and peers[port] not in flapping:
                fault = f"{switch}: {rise:,} new {counter} on port {port}"
                faults.setdefault(_CHECK_OF[counter], []).append(fault)
        found: dict[str, list[str] | None] = {"interfaces": faults["interfaces"]}
        if gsc.roce and has_lossless_ports(gsc):
            totals = lossless_totals(gsc, ports)
            found["lossless"] = faults.get("lossless") or (None if totals.drops is None else [])
            if not gsc.roce.watchdog or gsc.roce.watchdog.enabled:
                unread = totals.watchdog_events is None
                found["pfc-watchdog"] = faults.get("pfc-watchdog") or (None if unread else [])
        return found

    def _observe(self, network: Network, switch: str, *, routes: bool) -> OperState:
        return health.observe(self._run.switches, network.gscs[switch], routes=routes)

    def _probe(self, network: Network, switch: str, seen: OperState) -> None:
        def send(device: Device) -> None:
            for probe in health.probes_between(network, switch, self._partners[switch]):
                answered = health.if_supported(partial(device.ping, *probe), "probes", seen.unsupported)
                if answered is not None:
                    seen.probes[probe] = answered

        if self._partners[switch] not in self._run.sequence.quarantined:
            self._run.switches.ask(switch, send)


def _spread(switches: Sequence[str], most: int) -> Sequence[str]:
    return switches[:: -(-len(switches) // most)] if 0 < most < len(switches) else switches


def _verdict(name: str, by_switch: Mapping[str, list[str] | None]) -> Check:
    if faults := [fault for found in by_switch.values() for fault in found or ()]:
        return Check(name, "fail", some(faults, "; "))
    if unable := [switch for switch, found in by_switch.items() if found is None]:
        return Check(name, "not-run", f"not reported by {some(unable)}")
    return Check(name, "pass", counted(len(by_switch), "switch"))


def _with(network: Network, down: Failures) -> Network:
    """A switch that does not answer is assumed to forward wherever its neighbors see it up."""
    seen = Failures(links=down.links, sessions=down.sessions)
    return network.changed(failures=seen) if seen != Failures() else network


def _counting(ports: Mapping[str, PortState]) -> bool:
    return any(p.errors or p.lossless_drops or p.pfc_frames or p.watchdog_events for p in ports.values())
