"""Which version each switch of a target runs, from live reads, and how it differs from the record."""

from collections.abc import Mapping

from msgspec.structs import replace

from netwright_compiler.base.frozen import Frozen
from netwright_compiler.base.secret_text import without_secrets
from netwright_compiler.cabling import in_words
from netwright_controller.deployments import SwitchRecord, Version, read_records
from netwright_controller.rollout import devices, technician
from netwright_controller.rollout.context import RolloutContext
from netwright_controller.rollout.devices import Cabling, Finding, Switches, is_blank, on_record
from netwright_controller.rollout.sequence import StepSequence
from netwright_controller.rollout.status.views import State, SwitchView, on_step, state_of
from netwright_twin.report import Result
from netwright_vendors.api import secrets
from netwright_vendors.api.accepted import already_accepted


class Status(Frozen, omit_defaults=False):
    """`current` is `change`: that of an open rollout, and otherwise the deployed one."""

    target: str
    change: int
    deployed: int
    rollout: State  # of the last one
    split: bool  # false only when every switch was read, and all are on one version
    switches: dict[str, SwitchView]
    work_order: tuple[str, ...] = ()  # what the open rollout is waiting for people to do


class Drift(Frozen, omit_defaults=False):
    target: str
    deployed: int
    drifted: dict[str, str]  # each switch's diff from the record to what it runs, with secrets masked
    unreachable: dict[str, str]
    unsaved: tuple[str, ...]
    cabling: Cabling
    compared: int  # how many switches were compared with a recorded config
    result: Result

    @property
    def clean(self) -> bool:
        return self.result == "pass"


def read_status(context: RolloutContext) -> Status:
    fleet = _Fleet(context)
    with fleet.switches:
        return fleet.status(fleet.inspect(lossless=True))


def drift(context: RolloutContext) -> Drift:
    """A step of an open rollout is not drift."""
    fleet = _Fleet(context)
    with fleet.switches:
        found = fleet.inspect()
        drifted = {
            name: fleet.diff(name, each) for name, each in found.items() if fleet.has_drifted(name, each)
        }
        running = {
            name: context.gscs[fleet.versions[name][each.match or 0].gsc]
            for name, each in found.items()
            if fleet.versions[name] and not (each.error or each.blank)
        }
        cabling = devices.check_cabling(fleet.switches, running)
    unreachable = {name: each.error for name, each in found.items() if each.error}
    unsaved = tuple(name for name, each in found.items() if each.unsaved and not each.pending)
    compared = len(running.keys() | drifted.keys())
    result: Result = "pass" if compared else "not-run"
    if drifted or unreachable or unsaved or cabling.faults:
        result = "fail"
    deployed = fleet.state.deployment.change
    return Drift(context.name, deployed, drifted, unreachable, unsaved, cabling, compared, result)


class _Fleet:
    """The versions that each switch may run: the steps of the open rollout, or else what is on record."""

    def __init__(self, context: RolloutContext) -> None:
        self._context = context
        self.state = context.journal().state
        self._sequence = sequence = StepSequence(context.store, self.state.open) if self.state.open else None
        self._steps: dict[str, list[int]] = {}
        self.versions: dict[str, list[Version]]
        if sequence:
            self._records = sequence.initial
            self._steps = {name: sequence.progress.positions[name].likeliest() for name in sequence.versions}
            self.versions = {
                n: [sequence.version(n, step) for step in steps] for n, steps in self._steps.items()
            }
            digests = {name: steps[-1].gsc for name, steps in sequence.versions.items()}
        else:
            self._records = read_records(context.store, self.state.deployment.switches)
            changes = context.changes
            new = {} if self.state.deployment.change else changes.snapshot(changes.head()).gscs.digests
            digests = {**new, **{name: record.runs.gsc for name, record in self._records.items()}}
            self.versions = {name: on_record(self._records.get(name)) for name in digests}
        self.switches = Switches(context, context.gscs_of(digests), sequence.former if sequence else None)

    def inspect(self, *, lossless: bool = False) -> dict[str, Finding]:
        """Leaves out the switches that are to be replaced, and are still there as they were."""
        there: set[str] = set()
        if (sequence := self._sequence) and (outgoing := sequence.outgoing):
            there = (
                outgoing.keys() - technician.old_switches_missing(self._context, sequence, outgoing).keys()
            )
        others = {n: each for n, each in self.versions.items() if n not in there}
        return devices.inspect(self.switches, others, lossless=lossless)

    def status(self, found: Mapping[str, Finding]) -> Status:
        sequence, deployed = self._sequence, self.state.deployment.change
        views = {
            name: on_step(sequence, name, 0)
            if sequence and name not in found
            else self._view(name, found[name])
            for name in self.versions
        }
        moved = {view.state for name, view in views.items() if not sequence or sequence.moves_version(name)}
        unsure = any(v.state in ("other", "unreachable") or v.step or v.pending for v in views.values())
        behind = not sequence and bool(deployed) and "previous" in moved
        last = state_of(self.state, at_work=self._context.is_running(self.state))
        change = sequence.proposal.change if sequence else deployed
        order = tuple(map(in_words, sequence.awaited)) if sequence else ()
        split = unsure or behind or len(moved) > 1 or bool(order)
        return Status(self._context.name, change, deployed, last, split, views, order)

    def has_drifted(self, name: str, found: Finding) -> bool:
        if found.error or self._is_new(name, found):
            return False
        if self._sequence:
            return found.match is None
        return name in self._records and (found.match != 0 or self._records[name].kind == "edited")

    def diff(self, name: str, found: Finding) -> str:
        context, switches, version = self._context, self.switches, self.versions[name][0]
        if found.config is None:
            return self._view(name, found).detail or "it has management config only"
        gsc = context.target.adapt(context.gscs[version.gsc])
        platform = switches.platform(name)
        with already_accepted():
            stored = context.config(version.config) if version.config else platform.render(gsc)
        text = platform.diff(secrets.resolve(stored, switches.secret), found.config, gsc.unmanaged).text
        return without_secrets(switches.redact(text)) or "a secret has another value"

    def _is_new(self, name: str, found: Finding) -> bool:
        """Whether it is blank because it has not been given a config yet."""
        record = self._records.get(name)
        untouched = not self._sequence or not self._sequence.progress.positions[name].seen.step
        return is_blank(record, found) and untouched and (record is None or record.kind == "blank")

    def _view(self, name: str, found: Finding) -> SwitchView:
        record = self._records.get(name)
        if found.error:
            view = SwitchView("unreachable", detail=found.error)
        elif self._is_new(name, found):
            view = SwitchView("previous", 0, detail="blank")
        elif found.match is None:
            view = SwitchView("other", detail=self._why_unknown(name, found))
        elif self._sequence:
            view = on_step(self._sequence, name, self._steps[name][found.match])
        else:
            view = self._on_record(self._records[name], found.match)
        quarantined = bool(record and record.quarantined)
        if identity := self.switches.identities.get(name):
            view = replace(view, release=identity.release, caution=identity.caution)
        view = replace(view, lossless=found.lossless)
        return replace(view, unsaved=found.unsaved, pending=bool(found.pending), quarantined=quarantined)

    def _why_unknown(self, name: str, found: Finding) -> str:
        if found.blank:
            return "it has management config only"
        if self._sequence and self._sequence.progress.positions[name].half_applied == found.digest:
            return "half-applied"
        if self.state.qualifying and self.state.qualifying.switch == name:
            return "`netwright qualify` has not restored it yet"
        return "edited" if self.versions[name] else "not adopted"

    def _on_record(self, record: SwitchRecord, match: int) -> SwitchView:
        version = on_record(record)[match]
        if not match:
            notes = {"adopted": "adopted as it was", "edited": "with a hand edit that was adopted"}
            behind = record.quarantined and version.change != self.state.deployment.change
            detail = notes.get(record.kind, "")
            return SwitchView("previous" if behind else "current", version.change, detail=detail)
        if version is record.previous:
            return SwitchView("previous", version.change, detail="it went back to its config from before")
        return SwitchView("other", version.change, version.step, "left there by an unfinished rollout")
