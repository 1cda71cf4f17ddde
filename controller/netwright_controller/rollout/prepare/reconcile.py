"""Compares what each switch runs with the record, to find the point that a plan starts from.

A switch that runs something unexpected stops the plan, unless the operator has chosen to repair it (overwrite
its config), adopt it (start from its config) or quarantine it (leave it alone and route around it).
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from netwright_compiler.base.errors import BadInput
from netwright_compiler.base.listing import some
from netwright_compiler.gsc import Gsc
from netwright_controller.changes import Snapshot
from netwright_controller.deployments import SwitchRecord, Version
from netwright_controller.planning import in_service, other_hardware
from netwright_controller.rollout import devices
from netwright_controller.rollout.devices import Configs, Finding, on_record, spare_ports, timer_support
from netwright_controller.rollout.health import if_supported
from netwright_controller.rollout.keys import comparable
from netwright_controller.rollout.plans import Decisions, Refusal, last_planned_records
from netwright_twin.sim.fleet import blank
from netwright_vendors.api import secrets
from netwright_vendors.api.accepted import already_accepted
from netwright_vendors.api.platform import Config, Impact

_EXCERPT = 8  # lines of a diff in a refusal
_ADVICE = {
    "unreachable": "mend the access, or route around a dead switch with --quarantine SWITCH",
    "commit-pending": "wait until whoever made it has confirmed it, or its timer has fired",
    "split": "`netwright drift` shows how; name each switch with --repair (overwrite it), "
    "--adopt (start from what it runs) or --quarantine (route around it)",
    "not-adopted": "`netwright plan` with --adopt SWITCH shows all that would go; "
    "roll out with the same option to agree",
}


@dataclass(repr=False)
class StartingPoint:
    decisions: Decisions  # with patterns resolved to names
    records: dict[str, SwitchRecord] = field(default_factory=dict)
    rewrite: dict[str, Impact] = field(default_factory=dict)  # to be written even if their GSC is unchanged
    foreign: dict[str, Config] = field(default_factory=dict)  # running configs that Netwright did not write
    edits: dict[str, Impact] = field(default_factory=dict)  # hand edits that stay, and what undoing would do
    swapped: dict[str, str] = field(default_factory=dict)  # hardware to be replaced, with its GSC's digest

    def running(self) -> dict[str, str]:
        """The digest of the GSC of each switch that is in place now."""
        return {name: each.runs.gsc for name, each in self.records.items()} | self.swapped

    def quarantined(self) -> list[str]:
        return sorted(name for name, each in self.records.items() if each.quarantined)

    def stable_records(self) -> dict[str, SwitchRecord]:
        """The records without the fields that can differ between two readings of an unchanged switch."""
        return {
            name: replace(each, runs=replace(each.runs, form="", backup=""))
            for name, each in self.records.items()
        }


class _UnexpectedError(Exception):
    """A switch that no plan can start from. The arguments are a key of `_ADVICE` and the reason."""


class Reconciler:
    def __init__(self, configs: Configs, snapshot: Snapshot, decisions: Decisions) -> None:
        self._switches = switches = configs.switches
        self._matcher = switches.matcher
        self._context = switches.context
        self._configs = configs
        self._snapshot = snapshot
        self._start = StartingPoint(decisions)
        self._repair = set(decisions.repair)
        self._decided = {*decisions.repair, *decisions.adopt}
        self._renderers: dict[int, Mapping[str, str]] = {}  # by change

    def reconcile(self, names: Collection[str], records: Mapping[str, SwitchRecord]) -> StartingPoint:
        """Raises `Refusal` if a switch does not run what is on record and the operator has not named it."""
        start, problems = self._start, defaultdict[str, list[str]](list)
        undecided = {name: record for name, record in records.items() if name not in self._decided}
        quarantined = {*start.decisions.quarantine, *(n for n, each in undecided.items() if each.quarantined)}
        active = [name for name in names if name not in quarantined]
        start.swapped = {
            n: records[n].runs.gsc for n in active if n in undecided and self._is_swapped(n, records[n])
        }
        if idle := [name for name in start.decisions.replace if name not in start.swapped]:
            raise BadInput(
                "usage",
                f"{some(idle)} cannot be replaced by a rollout, being in quarantine or not in service",
                help="put the new switch in place, and roll out with --repair SWITCH",
            )
        expected = {name: on_record(records.get(name)) for name in active if name not in start.swapped}
        findings = devices.inspect(self._switches, expected, ports=True)
        untried = timer_support.untried(self._switches, expected)
        for name in names:
            if name in quarantined:
                record = records.get(name) or SwitchRecord(Version(self._blank_gsc(name), ""), "blank")
                start.records[name] = replace(record, quarantined=True)
            elif name in start.swapped:
                start.records[name] = self._blank(name, Finding(blank=True))
            else:
                try:
                    record = self._classify(name, records.get(name), findings[name])
                except _UnexpectedError as error:
                    problems[error.args[0]].append(error.args[1])
                    continue
                identity = self._switches.identities.get(name)
                start.records[name] = replace(
                    self._with_planned_digests(name, record, findings[name]),
                    spare_ports_up=self._spare_ports_up(name, record, findings[name]),
                    untried=untried.get(name, ""),
                    caution=identity.caution if identity else "",
                )
        if codes := [code for code in _ADVICE if code in problems]:
            reasons = "".join("\n  " + some(problems[code], "\n  ") for code in codes)
            message = f"not every switch of {self._context.name} is known to run what is on record:{reasons}"
            raise Refusal(codes[0], message, help="; ".join(_ADVICE[code] for code in codes))
        return start

    def _is_swapped(self, name: str, record: SwitchRecord) -> bool:
        """Whether other hardware is to take the switch's place. A lab runs any config as it is."""
        target = self._context.target
        old, new = self._context.gscs[record.runs.gsc], self._switches.gsc(name)
        if not (in_service(old) and in_service(new)):
            return False
        was, now = target.adapt(old), target.adapt(new)
        # A serial that `replace-switch` has recorded wins over the intent's, until the intent names a third.
        if new.serial != old.serial:
            now = replace(now, serial=new.serial)
        is_needed = not (target.grows and self._context.rules.hands == "auto" and target.has(new))
        return name in self._start.decisions.replace or (other_hardware(was, now) and is_needed)

    def _classify(self, name: str, record: SwitchRecord | None, found: Finding) -> SwitchRecord:
        """The record that the switch starts with: it is blank, ours, adopted or edited by hand."""
        decided = name in self._decided
        if found.error:
            raise _UnexpectedError("unreachable", found.error)
        if found.pending:
            raise _UnexpectedError("commit-pending", f"{name}: the commit {found.pending} is pending")
        if devices.is_blank(record, found):
            # A lab that was restarted has blank switches, and nobody's work was lost with their configs.
            if record and record.kind != "blank" and not decided and not self._context.target.grows:
                raise _UnexpectedError("split", f"{name} has lost its config")
            return self._blank(name, found)
        if record is None or (record.kind in ("blank", "adopted") and found.match is None):
            return self._if_up_to_date(name, found) or self._foreign(name, found)
        if found.match is None:
            if not decided:
                raise _UnexpectedError("split", f"{name} runs a config that is not on record")
            base = self._edited_from(record, found)
            edited = self._version_read(name, found, base.gsc)
            return self._edited(name, replace(edited, change=base.change), found)
        version = on_record(record)[found.match]
        if not version.config:
            version = replace(self._version_read(name, found, version.gsc), change=version.change)
        elif not comparable(version.fingerprint, found.fingerprint):
            version = replace(version, fingerprint=found.fingerprint)
        # Any match but the first is an older config, or a step of a rollout that did not finish.
        if found.match and not decided and not self._start.decisions.emergency:
            step = f", {version.step}" if version.step else ""
            raise _UnexpectedError("split", f"{name} is on change {version.change}{step}")
        if version.config:
            self._rewrite_if_rendered_differently(name, version)
            return SwitchRecord(version, previous=None if found.match else record.previous)
        if record.kind == "adopted":
            return self._if_up_to_date(name, found) or self._adopted(name, version, found)
        return self._edited(name, version, found)

    def _blank(self, name: str, found: Finding) -> SwitchRecord:
        return SwitchRecord(self._version_read(name, found, self._blank_gsc(name)), "blank")

    def _blank_gsc(self, name: str) -> str:
        return self._configs.add_gsc(blank(self._switches.gsc(name)))

    def _foreign(self, name: str, found: Finding) -> SwitchRecord:
        """For a switch that was configured before Netwright came to it."""
        assert found.config is not None
        gsc = self._switches.gsc(name)
        version = self._version_read(name, found, self._configs.add_gsc(gsc))
        if name not in self._decided:
            diff = self._configs.diff(gsc, found.config)
            removed = [line for line in diff.text.splitlines() if line.lstrip().startswith("-")]
            lines = "".join(f"\n    {line}" for line in removed[:_EXCERPT])
            reason = f"{name} has other config, and would lose {diff.removed} lines{lines}"
            raise _UnexpectedError("not-adopted", reason)
        # A switch that has learned no routes carries no traffic, so the twin can treat it as blank.
        if self._switches.ask(name, lambda device: if_supported(device.routes, "routes", set())) == {}:
            version = replace(version, gsc=self._blank_gsc(name))
        return self._adopted(name, version, found)

    def _if_up_to_date(self, name: str, found: Finding) -> SwitchRecord | None:
        """A record if the switch already runs the change's config, secrets included."""
        assert found.config is not None
        gsc = self._switches.gsc(name)
        digest = self._configs.add_gsc(gsc)
        artifact = self._configs.digest(gsc, digest)
        wanted = secrets.resolve(self._configs.load(artifact), self._switches.secret)
        if self._matcher.measure(wanted, gsc) != self._matcher.measure(found.config, gsc):
            return None
        version = self._version_read(name, found, digest)
        return SwitchRecord(replace(version, config=artifact, change=self._snapshot.number))

    def _adopted(self, name: str, version: Version, found: Finding) -> SwitchRecord:
        self._start.rewrite[name] = self._overwrite_impact(name, self._switches.gsc(name), found)
        return SwitchRecord(version, "adopted")

    def _edited(self, name: str, version: Version, found: Finding) -> SwitchRecord:
        impact = self._overwrite_impact(name, self._context.gscs[version.gsc], found)
        (self._start.rewrite if name in self._repair else self._start.edits)[name] = impact
        return SwitchRecord(version, "edited")

    def _edited_from(self, record: SwitchRecord, found: Finding) -> Version:
        """An edit may have been made on any step of an unfinished rollout. The nearest one stands for it."""

        def distance(version: Version) -> int:
            diff = self._configs.diff(self._context.gscs[version.gsc], found.config or {})
            return diff.added + diff.removed

        return min(record.runs, *steps, key=distance) if (steps := record.unfinished_steps) else record.runs

    def _overwrite_impact(self, name: str, gsc: Gsc, found: Finding) -> Impact:
        """Notes the running config as foreign, and tells what replacing it with `gsc`'s does to traffic."""
        assert found.config is not None
        self._start.foreign[name] = found.config
        # The diff masks secrets. If it is empty, a secret differs, and changing one can reset sessions.
        return self._configs.diff(gsc, found.config).impact or Impact.SESSION_RESET

    def _rewrite_if_rendered_differently(self, name: str, version: Version) -> None:
        """A newer renderer may write the same GSC differently, which the planner cannot see in the GSCs."""
        gsc, configs, platform = self._context.gscs[version.gsc], self._configs, self._switches.platform(name)
        if self._snapshot.gscs.digests.get(name) == version.gsc:
            artifact = configs.digest(gsc, version.gsc)
            if artifact == version.config:
                return
            new = configs.load(artifact)
        elif name in self._snapshot.gscs and self._is_from_another_renderer(version):
            with already_accepted():
                new = platform.render(self._context.target.adapt(gsc))
        else:
            return
        if not self._matcher.has_digest(version, self._matcher.measure(new, gsc)[0]):
            unmanaged = self._context.target.adapt(gsc).unmanaged
            self._start.rewrite[name] = platform.diff(configs.load(version.config), new, unmanaged).impact

    def _is_from_another_renderer(self, version: Version) -> bool:
        gsc = self._context.gscs[version.gsc]
        if version.change not in self._renderers:
            self._renderers[version.change] = self._context.changes.accepted(version.change).lineage.renderers
        return {version.form, self._renderers[version.change].get(gsc.platform)} != {self._matcher.form(gsc)}

    def _spare_ports_up(self, name: str, record: SwitchRecord, found: Finding) -> tuple[str, ...]:
        if record.kind == "blank" or not found.ports_up:
            return ()
        gsc, digest = self._switches.gsc(name), self._snapshot.gscs.digests.get(name)
        # A generator, because most switches have no spare port up and need no config loaded.
        stored = (self._configs.load(self._configs.digest(gsc, each)) for each in filter(None, [digest]))
        running = self._context.gscs[record.runs.gsc]
        return spare_ports.may_be_shut(self._switches, name, running, found.ports_up, stored)

    def _version_read(self, name: str, found: Finding, gsc_digest: str) -> Version:
        version = self._matcher.version_of(self._running(name, found), gsc_digest, self._configs.parts)
        # A switch that is yet to be added has no secrets to fingerprint.
        return version if found.config else replace(version, fingerprint="")

    def _running(self, name: str, found: Finding) -> Config:
        """A switch that the target has yet to add will come with its bootstrap config."""
        return found.config or self._matcher.bootstrap(self._switches.gsc(name))

    def _with_planned_digests(self, name: str, record: SwitchRecord, found: Finding) -> SwitchRecord:
        """Reuses the digests in the change's last plan if the switch still runs that config.

        An upgrade of Netwright can give an unchanged config another digest, which would make the plan stale.
        """
        if not (found.config or found.blank) or name not in self._last_planned:
            return record
        planned, now = self._last_planned[name], record.runs
        was = planned.runs
        kept = replace(now, digest=was.digest, fingerprint=was.fingerprint, form=was.form)
        if (planned.kind, planned.quarantined, was.gsc) != (record.kind, False, now.gsc) or kept == now:
            return record
        same_key = was.fingerprint == now.fingerprint or comparable(was.fingerprint, now.fingerprint)
        unchanged = same_key and self._matcher.runs(self._running(name, found), was)
        return replace(record, runs=kept) if unchanged else record

    @cached_property
    def _last_planned(self) -> dict[str, SwitchRecord]:
        return last_planned_records(self._context.store, self._context.name, self._snapshot.number)
