"""Telling the operator's scheduler which hosts are about to lose the network, and which have it again.

Each request is on record, and a new rollout inherits what the last one left. So a host that was cleared is
released by whichever rollout brings it back.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from netwright_compiler.base.listing import some
from netwright_compiler.gsc import Gsc
from netwright_compiler.model import Model
from netwright_controller.deployments import events
from netwright_controller.deployments.events import Check
from netwright_controller.planning import connected
from netwright_controller.rollout.execute.run import Run, Stop
from netwright_controller.rollout.health import run_command
from netwright_controller.rollout.sequence import StepSequence
from netwright_twin.analysis.ports import is_up
from netwright_twin.engine import Network
from netwright_twin.transitions import Attached, Homes

_SECONDS = 3600.0

Hosts = Mapping[str, str]
"""Each host, with the switch whose outage it is asked about for."""


def unrecorded(sequence: StepSequence) -> dict[str, str]:
    """The hosts that a rollout of plan format 1 may have had cleared, since it kept no record of that."""
    progress = sequence.progress
    is_open = sequence.proposal.format == 1 and progress.wave not in progress.passed
    return _hosts_of(sequence, progress.wave) if is_open else {}


def _hosts_of(sequence: StepSequence, wave: int) -> dict[str, str]:
    outages = sequence.proposal.plan.outages_in(wave)
    return {host: each.switch for each in outages if each.kind == "hosts" for host in each.hosts}


class Scheduler:
    def __init__(self, run: Run, look: Callable[[], tuple[Network, Model]]) -> None:
        """`look` reads the switches, and gives the network as it is now."""
        self._run, self._look, self._needed = run, look, partial(_hosts_of, run.sequence)
        self._cleared: set[str] = set()  # by this controller; what an earlier one was told may have lapsed
        self._unrecorded = unrecorded(run.sequence)

    def clear(self, wave: int) -> bool:
        """Has the hosts cleared that a wave cuts off, in either direction. False if there were none."""
        hosts = {host: switch for host, switch in self._needed(wave).items() if host not in self._cleared}
        if not hosts or not self._run.rules.scheduler:
            return False
        self._require(self._ask_to_clear(wave, hosts), "clear", hosts)
        return True

    def release_after(self, wave: int, upcoming: int) -> None:
        """Releases the hosts of a wave, unless the upcoming one cuts them off too."""
        self._release(wave, self._needed(wave).keys() - self._needed(upcoming).keys())

    def release_all(self) -> None:
        """Releases every host when the rollout ends. Those that are still cut off stay held."""
        progress = self._run.progress
        if names := self._new_names():
            self._run.record(events.HostsRenamed(*self._run.about, names))
        self._release(progress.wave, {*progress.held, *progress.clearing, *self._unrecorded})

    def _new_names(self) -> dict[str, str]:
        """A held host counts as renamed if its port now has a host that is new to the network."""
        run, progress = self._run, self._run.progress
        if not (owed := {*progress.held, *progress.clearing}):
            return {}
        was = _host_ports(run.gscs(0))
        now = _host_ports({s: run.gsc(s, run.positions[s].seen.step) for s in run.sequence.versions})
        gone, new = (owed & {*was.values()}) - {*now.values()}, {*now.values()} - {*was.values()}
        return {host: now[port] for port, host in was.items() if host in gone and now.get(port) in new}

    def _release(self, wave: int, candidates: Iterable[str]) -> None:
        run, progress = self._run, self._run.progress
        unanswered = {**self._unrecorded, **progress.clearing}
        owed = {*progress.held, *unanswered}.intersection(candidates)
        if not owed or not run.rules.scheduler:
            return
        reachable = self._reachable()
        back = {host for host in owed if host in reachable or progress.renamed.get(host) in reachable}
        # A request that was cut short may or may not have cleared its hosts. Only asking again can tell.
        if doubtful := {host: unanswered[host] for host in sorted(back - progress.held.keys())}:
            self._ask_to_clear(wave, doubtful)
        if hosts := {host: switch for host, switch in progress.held.items() if host in back}:
            self._cleared -= hosts.keys()
            self._require(self._ask("release", wave, hosts), "release", hosts)
            run.record(events.HostsReleased(*run.about, tuple(hosts)))

    def _reachable(self) -> set[str]:
        """The hosts all of whose NICs and bonds in use work, and the prefixes that stand for hosts."""
        network, model = self._look()
        positions, sequence = self._run.positions, self._run.sequence
        working = {
            name for name in connected(network, model) - sequence.quarantined if positions[name].is_known
        }
        ports: dict[str, list[bool]] = defaultdict(list)
        homes = Homes(network.gscs, model)
        for name in network.nodes:
            attached = Attached(network.gscs[name])
            for port in (port for port in attached.ports.values() if port.enabled or attached.gateways(port)):
                cables = homes.of(name, port.name)
                ports[port.peer].append(any(end[0] in working and is_up(network, *end) for end in cables))
        prefixes = {prefix for name in working for prefix in network.gscs[name].services}
        return prefixes | {host for host, up in ports.items() if all(up)}

    def _ask_to_clear(self, wave: int, hosts: Hosts) -> Check:
        run = self._run
        run.announce(events.ClearAsked(*run.about, dict(hosts)))
        self._unrecorded = {host: switch for host, switch in self._unrecorded.items() if host not in hosts}
        answer = self._ask("clear", wave, hosts)
        run.record(events.ClearAnswered(*run.about, dict(hosts), answer.result == "pass"))
        if answer.result == "pass":
            self._cleared.update(hosts)
        return answer

    def _ask(self, phase: str, wave: int, hosts: Hosts) -> Check:
        run, context = self._run, self._run.context
        facts = run.hook_input(wave, phase, _switches(hosts)) | {"hosts": list(hosts), "lease": run.lease}
        # A controller that has been replaced would clear or release hosts behind its successor's back.
        run.journal.refresh()
        run.journal.require_lease(run.lease)
        return run_command(context.rules.scheduler, facts, context.folder, _SECONDS, run.tick)

    def _require(self, answer: Check, phase: str, hosts: Hosts) -> None:
        if answer.result != "pass":
            reason = f"the scheduler did not {phase} the hosts of {some(_switches(hosts))}: {answer.detail}"
            raise Stop("scheduler", self._run.switches.redact(reason))


def _host_ports(gscs: Mapping[str, Gsc]) -> dict[tuple[str, str], str]:
    return {
        (name, p.name): p.peer for name, gsc in gscs.items() for p in gsc.ports if p.kind == "host" and p.peer
    }


def _switches(hosts: Hosts) -> list[str]:
    return list(dict.fromkeys(hosts.values()))
