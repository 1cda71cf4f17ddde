"""A started rollout's plan, as the numbered steps that each switch goes through."""

from functools import cached_property

from msgspec.structs import replace

from netwright_compiler.cabling import WorkItem
from netwright_compiler.gsc import Gsc
from netwright_controller.deployments import Progress, SwitchProgress, SwitchRecord, Version, read_records
from netwright_controller.planning.plan import PushConfig, Step
from netwright_controller.rollout.plans import load_proposal
from netwright_controller.store import Store


class StepSequence:
    """Step 0 is what a switch ran when the rollout started. Waves count from 1."""

    def __init__(self, store: Store, progress: Progress) -> None:
        self.progress = progress
        self.proposal = load_proposal(store, progress.started.plan)
        self.initial = read_records(store, progress.started.origin)
        # Filled now, since threads that read it must never make it grow.
        progress.positions.update({s: SwitchProgress() for s in self.initial if s not in progress.positions})
        self.former = {new: old for old, new in self.proposal.plan.renamed}
        self.quarantined = frozenset(self.proposal.quarantined)
        self.swapped = {old.switch: old.gsc for old in self.proposal.plan.swapped}
        self.waves = dict(enumerate(self.proposal.plan.waves, 1))
        self.versions = {switch: [record.runs] for switch, record in self.initial.items()}  # by step
        self.steps: dict[str, dict[int, Step]] = {switch: {} for switch in self.initial}  # by their numbers
        self.step_numbers: dict[int, dict[str, int]] = {}  # by wave, then by switch
        self.changed_at: dict[str, int] = {}  # the first step that is more than a drain
        for number, wave in self.waves.items():
            self.step_numbers[number] = {s: len(self.versions[s]) for s in wave.switches}
            for step in wave.steps:
                versions = self.versions[step.switch]
                self.steps[step.switch][len(versions)] = step
                if wave.action not in ("warm", "drain"):
                    self.changed_at.setdefault(step.switch, len(versions))
                versions.append(self._after(step, f"wave {number} ({wave.action})"))

    def _after(self, step: Step, label: str) -> Version:
        if not isinstance(step, PushConfig):
            return replace(self.versions[step.switch][-1], step=label)
        rendered, change = self.proposal.configs[step.gsc], self.proposal.change
        return Version(step.gsc, rendered.digest, "", rendered.config, change, label, rendered.form)

    @property
    def outgoing(self) -> dict[str, str]:
        """The switches whose new hardware is not known to be in place, with the old one's GSC."""
        progress = self.progress
        untouched = (s for s in self.swapped if not progress.positions[s].touched)
        return {switch: self.swapped[switch] for switch in untouched if switch not in progress.replaced}

    def work(self, number: int, *, back: bool) -> tuple[WorkItem, ...]:
        return self.waves[number].undo_work if back else self.waves[number].work

    def to_replace(self, number: int) -> tuple[str, ...]:
        return tuple(i.after.a for i in self.waves[number].work if i.action == "replace" and i.after)

    @property
    def awaited(self) -> tuple[WorkItem, ...]:
        """The work that has been ordered, and not yet seen to be done."""
        order = self.progress.order
        return self.work(order.wave, back=order.back) if order and not self.progress.ended else ()

    def last(self, switch: str) -> int:
        return len(self.versions[switch]) - 1

    def moves_version(self, switch: str) -> bool:
        """A switch without steps counts as on both versions, unless an unfinished rollout split the fleet."""
        return bool(self.last(switch)) or self._began_split

    @cached_property
    def _began_split(self) -> bool:
        started = self.progress.started
        unfinished = {record.runs.change for record in self.initial.values()} - {0, started.before.change}
        return any(change > started.before.change or change == started.supersedes for change in unfinished)

    def is_within(self, number: int) -> bool:
        """Whether the waves before `number` are wholly applied, and those after it not at all."""
        positions = self.progress.positions
        return all(
            positions[switch].is_known
            and (wave == number or (positions[switch].seen.step >= step) == (wave < number))
            for wave, steps in self.step_numbers.items()
            for switch, step in steps.items()
        )

    def version(self, switch: str, step: int) -> Version:
        """The step's config, with the secrets that were read back when the switch last took that step."""
        version, position = self.versions[switch][step], self.progress.positions[switch]
        if step in position.fingerprints:
            backup = position.read_backs.get(step) or version.backup
            version = replace(version, fingerprint=position.fingerprints[step], backup=backup)
        if not (version.form or version.backup):
            # Release 0.1.0 kept a switch's config only when it was about to replace it.
            return replace(version, backup=position.backups.get(step, ""))
        return version

    def if_completed(self, gscs: dict[str, Gsc], wanted: set[str]) -> dict[str, SwitchRecord]:
        """`wanted` are the switches that the change has. Others are forgotten once out of service."""
        records, pushed = {}, self.proposal.plan.final_gscs()
        for switch, record in self.initial.items():
            final = replace(self.version(switch, self.last(switch)), step="")
            if switch not in wanted and (record.quarantined or gscs[final.gsc].state == "decommissioned"):
                continue
            if record.quarantined:
                records[switch] = record
            elif switch in pushed:
                records[switch] = SwitchRecord(final, previous=record.runs)
            else:
                records[switch] = SwitchRecord(record.runs, record.kind, previous=record.previous)
        return records

    def if_undone(self, store: Store) -> dict[str, SwitchRecord]:
        """The record from before. A switch may have salted its secrets anew during the rollback."""
        records = read_records(store, self.progress.started.before.switches)
        for switch in self.progress.touched:
            name, restored = self.former.get(switch, switch), self.version(switch, 0)
            if name in records and records[name].runs == self.initial[switch].runs:
                records[name] = replace(records[name], runs=restored)
        return records

    def if_abandoned(self, store: Store) -> dict[str, SwitchRecord]:
        """The record from before the rollout, with the steps that it may have left each switch on."""
        records = read_records(store, self.progress.started.before.switches)
        for switch in self.progress.touched:
            name = self.former.get(switch, switch)
            record = records.get(name, self.initial[switch])
            reached = (self.version(switch, n + 1) for n in range(self.progress.positions[switch].furthest))
            records[name] = replace(record, unfinished_steps=(*record.unfinished_steps, *reached))
        return records
