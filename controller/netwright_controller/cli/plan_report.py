"""A plan for people, in a few screens however many switches it moves."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from netwright_compiler.base.listing import counted, folded, some
from netwright_controller.cli.pages import Page
from netwright_controller.rollout import DryRun, PlanView, Rehearsal, WaveView, describe_outages
from netwright_controller.services.history import Diff

DIFFS = 5
_LINES = 30
_WAVES = 40
_CHANGES = 20


@dataclass
class PlanReport:
    page: Page
    whole: bool  # leave nothing out

    def plan(self, view: PlanView, diff: Diff) -> None:
        page = self.page
        where = (
            f"to {view.target} (plan {view.plan[:12]})" if view.target else "from its parent, on no target"
        )
        page.heading(f"Change {view.change} {where}")
        changes = [("carries", each) for each in view.carries] + [("undoes", each) for each in view.drops]
        shown = changes if self.whole else changes[-_CHANGES:]
        rows = [(verb, str(c.change), c.author, c.message.partition("\n")[0]) for verb, c in shown]
        if rows:
            page.table(("", "change", "author", "message"), rows)
        self._omitted(len(changes) - len(shown), "earlier changes")
        if diff.native:
            page.heading("Configs")
            for group in diff.native:
                self._diff(group.switches, group.impact or group.action, group.text)
            self._omitted(diff.totals["native"] - len(diff.native), "more distinct diffs")
        if view.overwrites:
            page.heading("Config that Netwright did not write, and would overwrite")
            self._diffs({each.switch: each.diff for each in view.overwrites})
        self._waves(view)
        self._work(view.waves)
        self._conditions(view)

    def dry_run(self, found: DryRun) -> None:
        self.page.heading("Dry run: each switch's own diff. Nothing was committed")
        self._diffs(found.diffs)
        for error in found.errors.values():
            self.page.line(error, warning=True)

    def rehearsal(self, rehearsal: Rehearsal) -> None:
        outcome = rehearsal.outcome
        self.page.heading(f"Rehearsal on sim: {outcome.state}")
        for sentence in (*(f"Injected: {fault}" for fault in rehearsal.struck), outcome.reason):
            if sentence:
                self.page.line(sentence)

    def _diffs(self, diffs: Mapping[str, str]) -> None:
        alike: dict[str, list[str]] = {}
        for switch, text in diffs.items():
            alike.setdefault(text, []).append(switch)
        groups = sorted(alike.items(), key=lambda group: -len(group[1]))
        shown = groups if self.whole else groups[:DIFFS]
        for text, switches in shown:
            self._diff(switches, "" if text else "no difference", text)
        self._omitted(len(groups) - len(shown), "more distinct diffs")

    def _diff(self, switches: Sequence[str], note: str, text: str) -> None:
        lines = text.splitlines()
        if not self.whole and len(lines) > _LINES:
            lines[_LINES:] = [f"... {len(lines) - _LINES:,} more lines"]
        notes = ", ".join(filter(None, (f"{len(switches):,} switches" if switches[1:] else "", note)))
        self.page.diff(self._names(switches) + (f" ({notes})" if notes else ""), "\n".join(lines))

    def _waves(self, view: PlanView) -> None:
        waves, page = view.waves, self.page
        if not waves:
            page.heading("No switch has to change")
            return
        switches = {name for wave in waves for name in wave.switches}
        page.heading(f"Waves: {len(waves):,}, over {counted(len(switches), 'switch')}")
        rows = [self._wave(wave) for wave in waves]
        if not self.whole and len(rows) > _WAVES:
            hidden = waves[_WAVES - 6 : -5]
            actions = ", ".join(f"{n:,} {action}" for action, n in Counter(w.action for w in hidden).items())
            rows[_WAVES - 6 : -5] = [("...", "", "", f"{len(hidden):,} more waves: {actions}", "", "")]
        page.table(("wave", "step", "count", "switches", "domain", "twin checked"), rows)
        if view.states_checked:
            states = counted(view.states_checked, "state")
            page.line(f"The twin checked {states}. The way back passes through no others.")

    def _wave(self, wave: WaveView) -> tuple[str, ...]:
        step = wave.action + (", recable" if wave.work_order else "") + (" (canary)" if wave.canary else "")
        count, names = f"{len(wave.switches):,}", self._names(wave.switches)
        return str(wave.number), step, count, names, wave.domain, wave.checked

    def _work(self, waves: Sequence[WaveView]) -> None:
        if rows := [(str(wave.number), line) for wave in waves for line in wave.work_order]:
            self.page.heading("Work orders")
            shown = rows if self.whole else rows[:_LINES]
            self.page.table(("wave", "work"), shown)
            self._omitted(len(rows) - len(shown), "more lines")

    def _conditions(self, view: PlanView) -> None:
        target = f"--target {view.target}"
        words = {"Repairs": view.repaired, "Adopts": view.adopted, "Quarantines": view.quarantined}
        notes = [
            *(f"{verb} {self._names(names)}." for verb, names in words.items() if names),
            *([f"Emergency: {view.emergency}"] if view.emergency else []),
            *(f"{loss[0].upper()}{loss[1:]}." for loss in describe_outages(view.outages, self._names)),
            *(f"Caution: {each}" for each in view.cautions),
            *view.unseen,
            *(f"Needs --accept {need.risk}: {need.detail}." for need in view.needs),
            *(
                f"Needs a pass: netwright check {view.change} --engine {name}"
                for name in view.engines_missing
            ),
            *([f"Needs approval: netwright approve {view.change} {target}"] if view.unapproved else []),
        ]
        if notes:
            self.page.heading("Before it runs")
        for note in notes:
            self.page.line(note, warning=True)
        if view.approvers:
            self.page.line(f"Approved by {some(view.approvers)}.")
        if view.target and view.waves:
            accept = "".join(f" --accept {risk}" for risk in dict.fromkeys(need.risk for need in view.needs))
            self.page.line(f"Next: netwright rollout {view.change} {target} --plan {view.plan[:12]}{accept}")

    def _names(self, names: Sequence[str]) -> str:
        return folded(names, len(names)) if self.whole else folded(names)

    def _omitted(self, count: int, what: str) -> None:
        if count:
            self.page.line(f"... and {count:,} {what}; --all shows them.")
