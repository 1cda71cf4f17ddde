"""What is recorded about a target. A write to a switch is announced first, and what was seen follows it."""

from typing import Literal

from netwright_compiler.base.frozen import Frozen
from netwright_controller.store import Event, event

ROLLOUTS = "target/"  # + the target's name: one rollout at a time, and its lease
PLANS = "plans/"  # + the target's name: what anyone may add at any time


class Deployment(Frozen):
    """What a target is meant to run while no rollout is under way."""

    change: int = 0  # the last one that completed
    switches: str = ""  # root of the digest tree of `records.SwitchRecord`
    may_run: tuple[int, ...] = ()  # every change whose configs some switch may still have
    rolled_back: tuple[int, ...] = ()


class Holder(Frozen):
    """The process that holds a lease."""

    host: str
    pid: int
    token: str


class Check(Frozen, omit_defaults=False):
    name: str
    result: Literal["pass", "fail", "not-run"]
    detail: str = ""


class Write(Frozen):
    switch: str
    step: int  # which of the switch's configs it is given; 0 is the one from before the rollout
    backup: str  # digest of what it ran until now, encrypted


class Observation(Frozen):
    """One live read of a switch. It is `half-applied` by a commit of ours, and `edited` by someone else."""

    switch: str
    state: Literal["known", "half-applied", "edited", "unreachable"] = "known"
    step: int = 0  # the one that it runs if it is known; otherwise the last that it was seen on
    digest: str = ""  # of a config that is none of its steps
    unsaved: bool = False
    unsettled: bool = False  # a commit of ours may still be pending, or on its way
    detail: str = ""


class OfChange(Event):
    target: str
    change: int


@event("plan.prepared")
class PlanPrepared(OfChange):
    plan: str
    waves: int
    switches: int


@event("plan.approved")
class PlanApproved(OfChange):
    plan: str
    covers: tuple[int, ...]  # the changes that it carries, less the approver's own


@event("rollout.refused")
class Refused(OfChange):
    code: str
    reason: str


@event("target.adopted")
class Adopted(OfChange):
    backups: dict[str, str]  # for each switch, the digest of what it ran, encrypted
    deployment: Deployment


@event("rollout.started")
class Started(OfChange):
    plan: str
    lease: int
    holder: Holder
    before: Deployment  # what a rollback returns to
    origin: str  # root of the digest tree of each switch's record, as read for the plan
    accepted: tuple[str, ...] = ()  # the risks that the operator consented to
    emergency: str = ""  # the reason
    waived: tuple[str, ...] = ()
    supersedes: int = 0  # the change of the paused rollout that this one ends
    held: tuple[tuple[str, str], ...] = ()  # host and switch, of those that the scheduler has not released
    clearing: tuple[tuple[str, str], ...] = ()  # and of those that it was asked to clear, with no answer
    renamed: tuple[tuple[str, str], ...] = ()  # such hosts that have another name now, with that name
    displaces: int = 0  # a lease that the switches knew and the store did not, which an emergency took over


@event("rollout.resumed")
class Resumed(OfChange):
    lease: int
    holder: Holder
    repair: tuple[str, ...] = ()  # switches whose hand edits the operator agreed to lose
    displaces: int = 0  # as in `Started`
    missing: tuple[tuple[str, str], ...] = ()  # switch and port of cables that the operator goes on without


@event("rollout.lease-renewed")
class LeaseRenewed(OfChange):
    pass


@event("rollout.pause-requested")
class PauseRequested(OfChange):
    pass


@event("rollout.abort-requested")
class AbortRequested(OfChange):
    pass


@event("rollout.wave-started")
class WaveStarted(OfChange):
    wave: int  # from 1
    baseline: str
    faults: tuple[str, ...] = ()  # problems that were there before the wave
    back: bool = False  # it is being undone


@event("rollout.clear-asked")
class ClearAsked(OfChange):
    hosts: dict[str, str]  # each with its switch


@event("rollout.clear-answered")
class ClearAnswered(OfChange):
    hosts: dict[str, str]
    cleared: bool


@event("rollout.hosts-renamed")
class HostsRenamed(OfChange):
    names: dict[str, str]  # the new name of each host that the scheduler holds under its old one


@event("rollout.hosts-released")
class HostsReleased(OfChange):
    hosts: tuple[str, ...]


@event("rollout.work-ordered")
class WorkOrdered(OfChange):
    """From here on, people may be doing a wave's work. Only reading the switches tells how far they are."""

    wave: int
    back: bool = False  # the work is to be undone
    switches: tuple[str, ...] = ()  # that are to be replaced


@event("rollout.switches-replaced")
class SwitchesReplaced(OfChange):
    """Each of these was read, and is the new switch with only its management config."""

    switches: tuple[str, ...]


@event("rollout.work-done")
class WorkDone(OfChange):
    wave: int
    back: bool = False
    check: Check | None = None  # of the cables, if the work put any in place


@event("rollout.commit-announced")
class CommitAnnounced(OfChange):
    name: str
    writes: tuple[Write, ...]
    expires: float  # by when, on the switches' clock, every timer has fired even if no reply comes


@event("rollout.commit-answered", version=2, upcasts={1: dict})
class CommitAnswered(OfChange):
    name: str
    expires: float
    doubtful: tuple[str, ...] = ()  # switches that gave no answer, so the commit may yet reach them
    half_applied: tuple[tuple[str, str], ...] = ()  # switch, and the digest of what it runs
    fingerprints: tuple[tuple[str, str], ...] = ()  # of the secrets, as each switch now has them
    errors: tuple[str, ...] = ()
    read_backs: tuple[tuple[str, str], ...] = ()  # switch, and the digest of what it now runs, encrypted


@event("rollout.health-checked")
class HealthChecked(OfChange):
    wave: int
    checks: tuple[Check, ...]


@event("rollout.confirm-announced")
class ConfirmAnnounced(OfChange):
    """Covers the save that follows each confirmation."""

    name: str
    switches: tuple[str, ...]


@event("rollout.revert-announced")
class RevertAnnounced(OfChange):
    switches: tuple[str, ...]


@event("rollout.save-announced")
class SaveAnnounced(OfChange):
    switches: tuple[str, ...]


@event("rollout.switches-read")
class SwitchesRead(OfChange):
    sightings: tuple[Observation, ...]


@event("rollout.wave-passed")
class WavePassed(OfChange):
    wave: int


@event("rollout.turned-back")
class RollbackStarted(OfChange):
    code: str
    reason: str


@event("rollout.paused")
class Paused(OfChange):
    code: str
    reason: str
    help: str = ""
    before_wave: int = 0  # set when resuming is itself the consent to go on with this wave


@event("rollout.completed")
class Completed(OfChange):
    deployment: Deployment


@event("rollout.rolled-back")
class RolledBack(OfChange):
    deployment: Deployment


@event("rollout.withdrawn")
class Withdrawn(OfChange):
    """It could not go on, and had not yet written to any switch."""

    deployment: Deployment
    code: str
    reason: str
    help: str = ""


@event("target.timer-taken")
class TimerTaken(Event):
    target: str
    switch: str
    software: str  # the platform and its release


class OfQualifying(Event):
    """`netwright qualify` holds the target's lease as a rollout does, and leaves the deployment as it is."""

    target: str
    switch: str
    deployment: Deployment


@event("qualify.started")
class QualifyStarted(OfQualifying):
    lease: int
    holder: Holder
    backup: str  # digest of the config that the switch is to be left with, encrypted


@event("qualify.lease-renewed")
class QualifyRenewed(OfQualifying):
    pass


@event("qualify.ended")
class QualifyEnded(OfQualifying):
    passed: bool
    checks: tuple[Check, ...]


Ending = Completed | RolledBack | Withdrawn
