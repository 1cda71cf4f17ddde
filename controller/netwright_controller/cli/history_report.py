"""Changes, networks and diffs, for people."""

import sys
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from rich.text import Text

from netwright_compiler.base.listing import counted, folded, some
from netwright_controller.cli.output import printable, say, warn
from netwright_controller.cli.pages import Terminal

if TYPE_CHECKING:
    from netwright_controller.services.history import Details, Diff, NetworkView

_STYLES = {"+": "green", "-": "red", "~": "yellow", "@": "cyan", "=": "cyan"}
_SIGNS = {"added": "+", "removed": "-", "changed": "~"}


def print_details(details: "Details") -> None:
    change, author = details.change, details.change.author
    say(f"Change {change.number}: {change.state}{', the head' if details.is_head else ''}", "bold")
    counts, lineage = change.counts, details.lineage
    facts = {
        "kind": change.kind,
        "author": f"{author.name} ({author.identified_by})",
        "ticket": author.ticket,
        "time": f"{moment(change.time)} UTC",
        "parent": change.parent,
        "repeats": change.repeats,
        "restores": change.restores,
        "--set": " ".join(f"{name}={value}" for name, value in change.params.items()),
        "network": counts and f"{counted(counts.switches, 'switch')}, {counted(counts.links, 'link')}",
        "switches": counts
        and f"{counts.added:,} added, {counts.removed:,} removed, {counts.changed:,} changed",
        "drains": ", ".join(map(str, change.drains)),
        "checks": ", ".join(f"{each.engine} {each.result}" for each in details.checks),
        "waived": "; ".join(
            f"{w.engine} for {w.target} by {w.actor.name}: {w.reason}" for w in details.waivers
        ),
        "deployed": ", ".join(details.deployed_on),
        "built by": lineage
        and f"compiler {lineage.compiler}, schema {lineage.schema}, catalog {lineage.catalog}",
        "renderers": lineage
        and ", ".join(f"{name} {version}" for name, version in lineage.renderers.items()),
        "hash": details.hash,
    }
    for label, value in facts.items():
        if value:
            say(f"  {label:<10}{value}")
    for text in filter(None, (change.message, change.reason)):
        say(f"\n{text}")


def print_network(view: "NetworkView") -> None:
    roles = ", ".join(f"{count:,} {role}" for role, count in view.roles.items())
    gpus = f", {view.gpus:,} GPUs" if view.gpus else ""
    say(f"{view.network} as of change {view.change}: {roles}; {counted(view.links, 'link')}{gpus}", "bold")
    rows = [
        (s.name, s.role, s.platform, s.hardware, s.state, s.asn, " ".join(s.loopbacks)) for s in view.switches
    ]
    table(("switch", "role", "platform", "hardware", "state", "AS", "loopbacks"), rows)
    if view.tenants:
        say("")
        tenants = [(t.name, t.vni, len(t.hosts), " ".join(t.prefixes), some(t.reaches)) for t in view.tenants]
        table(("tenant", "VNI", "hosts", "prefixes", "reaches"), tenants)


def print_files(files: dict[str, str], absent: str) -> None:
    """One file is printed bare, so that it can be redirected and used."""
    for name, text in files.items():
        if len(files) > 1:
            say(f"=== {name}", "cyan")
        sys.stdout.write((printable(text) if sys.stdout.isatty() else text).removesuffix("\n") + "\n")
    if not files:
        warn(absent)


def print_diff(found: "Diff") -> None:
    say(f"From {f'change {found.old}' if found.old else 'nothing'} to change {found.new}", "bold")
    blocks: dict[str, list[tuple[str, str]]] = {
        "intent": [(each.file, each.text) for each in found.intent or ()],
        "model": [
            ("", "\n    ".join([f"{_SIGNS[each.action]} {each.kind} {each.name}", *each.details]))
            for each in found.model or ()
        ],
    }
    for level, entries in (("gsc", found.gsc), ("native", found.native)):
        blocks[level] = [
            (f"{folded(each.switches)}: {each.action}{f', {each.impact}' if each.impact else ''}", each.text)
            for each in entries or ()
        ]
    for level, total in found.totals.items():
        say(f"\n[{level}]{'' if total else ' no difference'}", "bold magenta")
        for title, text in blocks[level]:
            if title:
                say(title, "bold")
            lines = (Text(line, _STYLES.get(line[:1], "")) for line in printable(text).splitlines())
            say(Text("\n").join(lines))
        if hidden := total - len(blocks[level]):
            say(f"and {hidden:,} more; --limit 0 shows all")


def table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        Terminal().table(headings, [[str(cell) for cell in row] for row in rows])
    else:
        say("Nothing to list.")


def moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S}"
