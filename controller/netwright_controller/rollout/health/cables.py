"""Whether the cables of a work order are in place, and what the health checks may demand meanwhile."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from netwright_compiler.cabling import Run, named_ends
from netwright_compiler.gsc import Gsc, Port
from netwright_controller.planning import Cables, End, ends_of, interface_of
from netwright_controller.rollout.devices import Switches, far_end
from netwright_controller.rollout.health.collect import observe
from netwright_controller.rollout.health.state import Baseline, OperState, SwitchBaseline, session_key
from netwright_twin.engine import Failures
from netwright_vendors.api.device import DeviceError
from netwright_vendors.api.port_names import port_names


@dataclass
class CableReport:
    faults: dict[Run, str] = field(default_factory=dict)
    down: set[Run] = field(default_factory=set)  # those of the faulty ones that are merely without a link
    unconfirmed: list[Run] = field(default_factory=list)  # they work, and LLDP cannot vouch for them


class CableInspector:
    def __init__(
        self,
        switches: Switches,
        state: Mapping[str, Gsc],
        absent: Collection[str],
        renamed: Mapping[str, str],
    ) -> None:
        """The `absent` switches are not asked. `renamed` is old name to new."""
        self._switches, self._state, self._absent, self._renamed = switches, state, absent, renamed
        self._cables = Cables(state)
        self._seen: dict[str, tuple[OperState, dict[str, End] | None]] = {}

    def inspect(self, runs: Collection[Run], tick: Callable[[], None], *, last_look: bool) -> CableReport:
        """On the `last_look`, an established session stands in for a neighbor that LLDP has not heard."""
        names = dict.fromkeys(name for run in runs for name, _ in self._asked(run))
        self._seen, errors = self._switches.each("reading LLDP", names, self._look, tick)
        report = CableReport()
        for run in runs:
            ends, cable = self._asked(run), " to ".join(named_ends(run))
            if silent := [errors[name].message for name, _ in ends if name in errors]:
                report.faults[run] = f"the cable from {cable} cannot be checked: {silent[0]}"
            elif stray := next(filter(None, (self._stray(run, end) for end in ends)), ""):
                report.faults[run] = stray
            elif not all(map(self._is_up, ends)):
                report.faults[run] = f"the cable from {cable} has no link"
                report.down.add(run)
            elif not any(self._heard(end) == self._expected(run, end) for end in ends):
                if self._works_unheard(run, last_look=last_look):
                    report.unconfirmed.append(run)
                else:
                    report.faults[run] = f"neither end of the cable from {cable} hears the other"
        return report

    def _asked(self, run: Run) -> dict[End, Port]:
        return {end: port for end, port in self._cables.ports(run).items() if end[0] not in self._absent}

    def _look(self, name: str) -> tuple[OperState, dict[str, End] | None]:
        gsc, switches = self._state[name], self._switches
        seen = observe(switches, gsc, routes=False)
        try:
            heard = switches.ask(name, lambda device: device.lldp()) if gsc.management.lldp else None
        except DeviceError as error:
            if error.failure != "unsupported":
                raise
            heard = None
        return seen, None if heard is None else {port: far_end(each) for port, each in heard.items()}

    def _native(self, end: End) -> str:
        gsc = self._state[end[0]]
        return port_names(gsc, self._switches.context.target.adapt(gsc).platform)[end[1]]

    def _heard(self, end: End) -> End | None:
        far = (self._seen[end[0]][1] or {}).get(self._native(end))
        return far and (self._renamed.get(far[0], far[0]), far[1])

    def _expected(self, run: Run, end: End) -> End:
        far = next(each for each in ends_of(run) if each != end)
        return (far[0], self._native(far)) if self._cables.joins_switches(run) else far

    def _stray(self, run: Run, end: End) -> str:
        """Hosts and external routers may name themselves and their ports otherwise than the intent does."""
        heard, expected = self._heard(end), self._expected(run, end)
        if heard is None or heard == expected:
            return ""
        name = run.b.partition(":")[0]  # A management port is heard under the name of its switch.
        if not self._cables.joins_switches(run) and (heard[0] == name or heard[0] not in self._known):
            return ""
        return f"{end[0]} {self._native(end)} leads to {' '.join(heard)}, not to {' '.join(expected).strip()}"

    @cached_property
    def _known(self) -> set[str]:
        return {*self._state, *(port.peer for gsc in self._state.values() for port in gsc.ports)}

    def _is_up(self, end: End) -> bool:
        ports = self._seen[end[0]][0].ports
        return ports is None or (end[1] in ports and ports[end[1]].up)

    def _works_unheard(self, run: Run, *, last_look: bool) -> bool:
        """For a cable that has a link."""
        ends = self._asked(run)
        if not self._cables.joins_switches(run):
            return True
        is_deaf = any(self._seen[name][1] is None or port.kind == "cell" for (name, _), port in ends.items())
        sessions = [
            self._seen[name][0].is_established("", key)
            for (name, _), port in ends.items()
            for key in _sessions_on(self._state[name], port)
        ]
        return False not in sessions if is_deaf else last_look and bool(sessions) and all(sessions)


def failures_of(runs: Iterable[Run], state: Mapping[str, Gsc]) -> Failures:
    """What is down without these cables."""
    cables = Cables(state)
    ports = {end: port for run in runs for end, port in cables.ports(run).items()}
    sessions = ((name, key) for (name, _), port in ports.items() for key in _sessions_on(state[name], port))
    return Failures(links=frozenset(ports), sessions=frozenset(sessions))


def awaiting(baseline: Baseline, runs: Collection[Run], state: Mapping[str, Gsc]) -> Baseline:
    """For a wave whose cables may not be in place yet."""
    cables, dark, down = Cables(state), failures_of(runs, state), baseline.down
    switches = dict(baseline.switches)
    if edge := {run.a for run in runs if not cables.joins_switches(run)}:
        # Whatever was learned from those hosts and peers is gone from every switch.
        switches = {name: _with_edge_of(was, SwitchBaseline()) for name, was in switches.items()}
        for name in switches.keys() & edge:
            others = (port for port in baseline.switches[name].ports_up if (name, port) not in dark.links)
            switches[name] = replace(switches[name], ports_up=frozenset(others))
    down = replace(down, links=down.links | dark.links, sessions=down.sessions | dark.sessions)
    return replace(baseline, down=down, switches=switches)


def after_waiting(then: Baseline, now: Baseline, runs: Iterable[Run], state: Mapping[str, Gsc]) -> Baseline:
    """People take hours. What has failed meanwhile is not the change's fault, except on its own cables."""
    own, none = failures_of(runs, state), SwitchBaseline()
    links, sessions = now.down.links - own.links, now.down.sessions - own.sessions
    down = replace(then.down, links=then.down.links | links, sessions=then.down.sessions | sessions)
    switches = {
        name: _with_edge_of(then.switches.get(name, none), now.switches.get(name, none))
        for name in {**then.switches, **now.switches}
    }
    return Baseline(down, switches, now.from_peers)


def _with_edge_of(was: SwitchBaseline, other: SwitchBaseline) -> SwitchBaseline:
    """With what `other` knows of hosts and external peers."""
    fields = ("external", "external_bfd", "ports_up", "host_sessions", "vrf_sessions", "vrf_routes", "bonded")
    edge = {name: getattr(other, name) for name in fields}
    return replace(was, kept=was.kept & other.kept, noisy=was.noisy | other.noisy, **edge)


def _sessions_on(gsc: Gsc, port: Port) -> list[str]:
    neighbors = gsc.bgp.neighbors if gsc.bgp else ()
    return [session_key(each) for each in neighbors if each.port == interface_of(port) and not each.vrf]
