"""Our tables in nftables. Other programs' tables are neither read nor changed."""

from __future__ import annotations

import re
import shutil
from collections.abc import Collection, Iterable, Mapping

from netwright_vendors.onbox import outlines
from netwright_vendors.onbox.system import run

FILTERS = "filters.nft"
FILTERS_TABLE = "netwright-filters"
ESTABLISHED = "tcp flags & (rst | ack) != 0x0"
_OLDER_ESTABLISHED = "tcp flags rst,ack"  # as nft 1.0 prints it
_TABLES = {
    "nftables.conf": ("inet netwright",),
    FILTERS: (f"inet {FILTERS_TABLE}", f"bridge {FILTERS_TABLE}"),
}
_LISTED = re.compile(r"^table (\S+ \S+) \{\n.*?^\}\n", re.MULTILINE | re.DOTALL)


def read(file: str) -> dict[str, str]:
    if not shutil.which("nft"):
        return {}
    # One call, which also succeeds when our tables are not there. Protocols' names come from a local file.
    listing = ["--numeric-protocol", "list", "ruleset"] if file == FILTERS else ["list", "ruleset", "inet"]
    tables = {found[1]: found[0] for found in _LISTED.finditer(run(["nft", *listing]))}
    text = "".join(tables.get(name, "") for name in _TABLES[file])
    return {file: text.replace(_OLDER_ESTABLISHED, ESTABLISHED)} if text else {}


def apply(file: str, old: Mapping[str, str], new: Mapping[str, str]) -> None:
    if outlines.plain(old.get(file, "")) != outlines.plain(new.get(file, "")):
        # Naming a table creates it, which a kernel without bridge filtering would refuse.
        both = old.get(file, "") + new.get(file, "")
        replace([name for name in _TABLES[file] if f"table {name} " in both], new.get(file, ""))


def replace(tables: Iterable[str], text: str) -> None:
    """In one transaction, so that there is no moment without the rules."""
    run(["nft", "-f", "-"], "".join(f"table {name}\ndelete table {name}\n" for name in tables) + text)


def table(name: str, chains: Iterable[str]) -> str:
    return f"table {name} {{\n{''.join(chains)}}}\n"


def named_set(name: str, kind: str, elements: Collection[str]) -> str:
    listed = f"elements = {{ {', '.join(elements)} }}\n" if elements else ""
    return f"set {name} {{\ntype {kind}\n{listed}}}\n"


def change_set(name: str, added: Collection[str], removed: Collection[str]) -> None:
    """`name` starts with the family and the name of the set's table."""
    changes = {"add": added, "delete": removed}
    lines = [f"{verb} element {name} {{ {', '.join(each)} }}\n" for verb, each in changes.items() if each]
    if lines:
        run(["nft", "-f", "-"], "".join(lines))


def chain(hook: str, rules: Iterable[str], device: str = "") -> str:
    """It is named after its `device`, in a table of the family netdev, and otherwise after its hook."""
    place = f'{hook} device "{device}"' if device else hook
    return "\n".join([f"chain {device or hook} {{", f"type filter hook {place} priority 0;", *rules, "}\n"])
