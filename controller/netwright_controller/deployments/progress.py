"""A target's events, folded into where its last rollout stands."""

from collections import defaultdict
from dataclasses import dataclass, field

from netwright_controller.deployments import events
from netwright_controller.deployments.events import Check, Deployment, Holder, Observation
from netwright_controller.deployments.lease import EXPIRES_AFTER
from netwright_controller.store import Record


@dataclass
class InFlightCommit:
    """A commit whose outcome has not been read yet."""

    name: str
    lease: int
    step: int
    expires: float
    doubtful: bool = True  # it may not have reached the switch yet, and still may
    confirming: bool = False  # a confirmation was announced, so its timer may no longer undo it


@dataclass
class SwitchProgress:
    seen: Observation = field(default_factory=lambda: Observation(""))
    flight: InFlightCommit | None = None
    announced: int = 0  # the step of the last commit
    furthest: int = 0  # the highest step ever announced
    touched: bool = False
    half_applied: str = ""  # digest of the config that a commit of ours left
    backups: dict[int, str] = field(default_factory=dict)  # by step
    fingerprints: dict[int, str] = field(default_factory=dict)
    read_backs: dict[int, str] = field(default_factory=dict)

    @property
    def is_known(self) -> bool:
        return self.flight is None and self.seen.state == "known"

    def at(self, step: int) -> bool:
        return self.is_known and self.seen.step == step

    def likeliest(self) -> list[int]:
        """The steps that it may be on, likeliest first. An undrain can give two steps one config."""
        return list(dict.fromkeys([self.seen.step, self.announced, *range(self.furthest, -1, -1)]))


@dataclass
class Progress:
    started: events.Started
    record: Record
    lease: int
    holder: Holder
    positions: defaultdict[str, SwitchProgress] = field(default_factory=lambda: defaultdict(SwitchProgress))
    wave: int = 0  # the last one started on the way forward
    baselines: dict[int, str] = field(default_factory=dict)
    passed: set[int] = field(default_factory=set)
    cleared: set[int] = field(default_factory=set)  # waves that the rollout has paused before
    checks: dict[int, tuple[Check, ...]] = field(default_factory=dict)
    faults: dict[str, None] = field(default_factory=dict)
    held: dict[str, str] = field(default_factory=dict)  # hosts that are cleared, with their switches
    clearing: dict[str, str] = field(default_factory=dict)  # those that the scheduler has not answered for
    renamed: dict[str, str] = field(default_factory=dict)  # what such hosts are called now
    repair: frozenset[str] = frozenset()
    order: events.WorkOrdered | None = None  # the work that it is waiting for
    ordered: set[tuple[int, bool]] = field(default_factory=set)  # each wave, and whether it is being undone
    done: dict[tuple[int, bool], Check | None] = field(default_factory=dict)  # by the same
    replaced: set[str] = field(default_factory=set)  # switches whose new hardware is in place
    missing: set[tuple[str, str]] = field(default_factory=set)  # as in `events.Resumed`
    pause_asked_by: str = ""
    abort_asked_by: str = ""
    rollback: events.RollbackStarted | None = None
    paused: events.Paused | None = None
    ended: events.Ending | None = None
    _asked_again: dict[str, str] = field(default_factory=dict)
    _last_time: float = 0.0  # of the last event, by its writer's clock

    @property
    def touched(self) -> list[str]:
        return [switch for switch, position in self.positions.items() if position.touched]

    @property
    def in_flight(self) -> dict[str, InFlightCommit]:
        return {switch: position.flight for switch, position in self.positions.items() if position.flight}

    def apply(self, record: Record) -> None:
        earlier, self._last_time = self._last_time, record.time.timestamp()
        # A clock that was ahead also put its commits' deadlines that far ahead.
        if (set_back := earlier - self._last_time) > EXPIRES_AFTER:
            for late in self.in_flight.values():
                late.expires -= set_back
        match happened := record.event:
            case events.Resumed():
                self.lease, self.holder = happened.lease, happened.holder
                self.repair = frozenset(happened.repair)
                self.missing.update(happened.missing)
                self.paused, self.pause_asked_by = None, ""
            case events.PauseRequested():
                self.pause_asked_by = record.actor.name
            case events.AbortRequested():
                self.abort_asked_by, self.pause_asked_by = record.actor.name, ""
            case events.WaveStarted() if not self.rollback:
                self.wave = happened.wave
                self.baselines[happened.wave] = happened.baseline
                self.passed.discard(happened.wave)
                self.faults.update(dict.fromkeys(happened.faults))
            case events.ClearAsked() | events.ClearAnswered() | events.HostsReleased():
                self._schedule(happened)
            case events.HostsRenamed():
                self._rename(happened.names)
            case events.WorkOrdered() | events.SwitchesReplaced() | events.WorkDone():
                self._work(happened)
            case events.CommitAnnounced():
                self._announce(happened)
            case events.CommitAnswered():
                self._answer(happened)
            case events.ConfirmAnnounced():
                for flight in filter(None, (self.positions[switch].flight for switch in happened.switches)):
                    flight.confirming = True
            case events.HealthChecked() if not self.rollback:
                self.checks[happened.wave] = happened.checks
            case events.SwitchesRead():
                self._see(happened)
            case events.WavePassed():
                self.passed.add(happened.wave)
            case events.RollbackStarted():
                self.rollback, self.order = happened, None
            case events.Paused():
                self.paused = happened
                self.cleared.add(happened.before_wave)
            case events.Completed() | events.RolledBack() | events.Withdrawn():
                self.ended = happened

    def _work(self, happened: events.WorkOrdered | events.SwitchesReplaced | events.WorkDone) -> None:
        match happened:
            case events.WorkOrdered():
                self.order = happened
                self.ordered.add((happened.wave, happened.back))
                self.done.pop((happened.wave, happened.back), None)
                # What was written went to the new switch. The old one must not be taken for it.
                for switch in happened.switches if happened.back else ():
                    self.positions[switch] = SwitchProgress()
                    self.replaced.discard(switch)
            case events.SwitchesReplaced():
                self.replaced.update(happened.switches)
            case events.WorkDone():
                self.order, self.done[happened.wave, happened.back] = None, happened.check

    def _schedule(self, happened: events.ClearAsked | events.ClearAnswered | events.HostsReleased) -> None:
        unanswered = {host: self.clearing.pop(host) for host in happened.hosts if host in self.clearing}
        match happened:
            case events.ClearAsked():
                self.clearing |= happened.hosts
                self._asked_again = unanswered
            case events.ClearAnswered(cleared=False):
                # That this request failed says nothing of an earlier one that was cut short.
                self.clearing |= self._asked_again
            case events.ClearAnswered(cleared=True):
                self.held |= happened.hosts
            case events.HostsReleased():
                for host in happened.hosts:
                    del self.held[host]
                    self.renamed.pop(host, None)

    def _rename(self, names: dict[str, str]) -> None:
        """The scheduler may know a host by either name, so both are cleared before they are released."""
        owed = self.clearing | self.held
        self.clearing |= {new: owed[old] for old, new in names.items() if new not in owed}
        self.renamed = {old: names.get(new, new) for old, new in self.renamed.items()} | names

    def _announce(self, announced: events.CommitAnnounced) -> None:
        for write in announced.writes:
            position = self.positions[write.switch]
            if position.seen.state == "known":
                position.backups[position.seen.step] = write.backup
            position.flight = InFlightCommit(announced.name, self.lease, write.step, announced.expires)
            position.announced = write.step
            position.furthest = max(position.furthest, write.step)
            position.touched = True
            # A switch may salt its secrets anew with each commit.
            position.fingerprints[write.step] = ""

    def _answer(self, answered: events.CommitAnswered) -> None:
        doubtful = set(answered.doubtful)
        fingerprints, read_backs = dict(answered.fingerprints), dict(answered.read_backs)
        for switch, flight in self.in_flight.items():
            if flight.name == answered.name:
                flight.doubtful = switch in doubtful
                flight.expires = flight.expires if flight.doubtful else answered.expires
                self.positions[switch].fingerprints[flight.step] = fingerprints.get(switch, "")
                self.positions[switch].read_backs[flight.step] = read_backs.get(switch, "")
        for switch, digest in answered.half_applied:
            self.positions[switch].half_applied = digest

    def _see(self, read: events.SwitchesRead) -> None:
        for observation in read.sightings:
            position = self.positions[observation.switch]
            position.seen = observation
            if observation.state == "half-applied":
                position.half_applied = observation.digest
            if not observation.unsettled:
                position.flight = None


@dataclass
class TargetState:
    version: int = 0  # of the stream
    last_heard: float = 0.0  # from the holder of the lease
    deployment: Deployment = field(default_factory=Deployment)
    rollout: Progress | None = None
    qualifying: events.QualifyStarted | None = None  # until it ends, or a rollout starts after its death
    qualify_lease: int = 0

    @property
    def open(self) -> Progress | None:
        return self.rollout if self.rollout and not self.rollout.ended else None

    def apply(self, record: Record) -> None:
        self.version = record.version
        happened = record.event
        if not isinstance(happened, events.PauseRequested | events.AbortRequested):
            self.last_heard = record.time.timestamp()
        if isinstance(happened, events.Started):
            self.deployment, self.qualifying = happened.before, None
            self.rollout = Progress(happened, record, happened.lease, happened.holder)
            self.rollout.held, self.rollout.clearing = dict(happened.held), dict(happened.clearing)
            self.rollout.renamed = dict(happened.renamed)
        elif isinstance(happened, events.QualifyStarted):
            self.qualifying, self.qualify_lease = happened, happened.lease
        elif isinstance(happened, events.QualifyEnded):
            self.qualifying = None
        elif self.rollout:
            self.rollout.apply(record)
        if isinstance(happened, events.Ending | events.Adopted):
            self.deployment = happened.deployment
