"""What a target's switches run, for people."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.table import Table
from rich.text import Text

from netwright_compiler.base.listing import counted, folded, some
from netwright_controller.cli.output import printable, say
from netwright_controller.cli.pages import print_table

if TYPE_CHECKING:
    from netwright_controller.rollout import Drift, Status

_ROWS = 60
STYLES = {
    "completed": "green",
    "current": "green",
    "previous": "yellow",
    "paused": "yellow",
    "running": "yellow",
}


def show_status(found: "Status") -> None:
    headline = f"{found.target}: " + (
        f"change {found.deployed} is deployed" if found.deployed else "nothing is deployed"
    )
    if found.rollout in ("running", "interrupted", "paused"):
        headline += f", and the rollout of change {found.change} is {found.rollout}"
    say(headline + ".")
    rows = []
    for name, view in found.switches.items():
        flags = (flag for flag in ("pending", "unsaved", "quarantined") if getattr(view, flag))
        rows.append((name, view, "; ".join(filter(None, [view.step, view.detail, *flags]))))
    if len(rows) > _ROWS:
        rows = [(name, view, notes) for name, view, notes in rows if notes or view.state != "current"]
    table = Table("switch", "state", "change", "notes", box=None, pad_edge=False)
    for name, view, notes in sorted(rows, key=lambda row: not row[2])[:_ROWS]:
        state = Text(view.state, STYLES.get(view.state, "red"))
        table.add_row(name, state, str(view.change or ""), printable(notes))
    if rows:
        print_table(table)
    if len(rows) > _ROWS:
        say(f"... and {len(rows) - _ROWS:,} more, which --json lists")
    _show_releases(found)
    _show_lossless(found)
    counts = Counter(
        "unconfirmed" if view.pending else "part-way and perhaps drained" if view.step else view.state
        for view in found.switches.values()
    )
    tally = ", ".join(f"{count:,} {state}" for state, count in counts.items()) or "no switches"
    say(f"{'Split' if found.split else 'One'} version: {tally}.", "red" if found.split else "green")
    show_work_order("The rollout is waiting for this work:", found.work_order)


def show_work_order(title: str, lines: Sequence[str]) -> None:
    if lines:
        say("\n".join([title, *(f"  {line}" for line in lines)]))


def _show_releases(found: "Status") -> None:
    alike: dict[tuple[str, str], list[str]] = {}
    for name, view in found.switches.items():
        if view.release or view.caution:
            alike.setdefault((view.release, view.caution), []).append(name)
    for (release, caution), names in alike.items():
        line = f"{folded(names)}: " + " ".join(filter(None, [release and f"release {release}.", caution]))
        say(line, "yellow" if caution else "")


def _show_lossless(found: "Status") -> None:
    totals = {name: view.lossless for name, view in found.switches.items() if view.lossless}
    for title, field in (
        (("Lossless drops", "drops"), ("Watchdog events", "watchdog_events")) if totals else ()
    ):
        counts = {name: getattr(each, field) for name, each in totals.items()}
        worst = sorted((name for name in counts if counts[name]), key=lambda name: -counts[name])
        unread = [name for name, count in counts.items() if count is None]
        clean = len(counts) - len(worst) - len(unread)
        parts = [some([f"{counts[name]:,} on {name}" for name in worst])]
        parts += [
            f"none on {counted(clean, 'switch')}" * bool(clean),
            f"not run on {folded(unread)}" * bool(unread),
        ]
        say(f"{title}: {'; '.join(filter(None, parts))}.", "yellow" if worst else "")
    if storms := [f"{name} port {port}" for name, each in totals.items() for port in each.stormed]:
        say(f"The watchdog is acting on a pause storm now: {some(storms)}.", "red")


def show_drift(found: "Drift") -> None:
    cabling = found.cabling
    for switch, diff in found.drifted.items():
        say(f"{switch} has drifted:", "red")
        say("\n".join(f"  {line}" for line in printable(diff).splitlines()))
    for why in found.unreachable.values():
        say(f"not read: {why}", "red")
    for switch in found.unsaved:
        say(f"{switch} has a running config that is not saved", "yellow")
    for fault in cabling.faults:
        say(f"{fault.kind}: {fault.detail}", "red")
    checked = f"LLDP confirms {counted(cabling.cables, 'cable')}"
    if cabling.unchecked:
        first, why = next(iter(cabling.unchecked.items()))
        checked += (
            f"; not run on {counted(len(cabling.unchecked), 'switch')}, such as {first} ({printable(why)})"
        )
    drifted = counted(len(found.drifted), "drifted switch") if found.drifted else "no drifted switches"
    if not found.compared:
        drifted = "not run, as " + ("no switch was read" if found.deployed else "nothing is deployed")
    say(f"{found.target}: {drifted}. {checked}.")
