"""The allocations of earlier compiles, with renames applied, and those that this compile makes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from netwright_compiler.allocation.allocations import Allocations, Tables
from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.intent.intent import Intent
from netwright_compiler.topology.parts import Topology, pair_of

Holders = dict[str, Tables]
_NOTHING: dict[str, str] = {}
_PINNED = "pinned"
_RENAMED = "renamed"


class Ledger:
    """A holder is a switch's path, or a block's with a slash at the end.

    `previous` values are kept. `held` ones may still be running on a target, so only their own holders
    get them back. `restored` ones come back where nothing else has or holds them.
    """

    def __init__(
        self,
        topology: Topology,
        renames: Mapping[str, str],
        previous: Allocations | None,
        restore: Allocations | None,
        held: Sequence[Allocations],
    ) -> None:
        self._written: dict[str, Tables] = defaultdict(lambda: defaultdict(dict))
        self.restored = _followed(restore, renames, topology)[0]
        self.running = [_followed(each, renames, topology)[0] for each in held]
        self.held = [self._unpinned(each) for each in self.running]
        followed, moves = _followed(previous, renames, topology)
        self.previous = self._unpinned(followed)
        self.moves = {new: old for old, new in moves.items()}  # since `previous`, by the new path
        blocks = {block.path for block in topology.blocks}
        for old, new in renames.items():
            self.table(f"{new}/" if new in blocks else new, _RENAMED)["from"] = old

    def before(self, holder: str, table: str) -> Mapping[str, str]:
        return entries(self.previous, holder, table)

    def moved_from(self, path: str) -> str:
        """The path that it had in the previous compile, or nothing if that is the same."""
        new = next((prefix for prefix in _prefixes(path) if prefix in self.moves), None)
        return "" if new is None else self.moves[new] + path[len(new) :]

    def sources(self) -> list[Holders]:
        """In the order in which they give a value back to what had it."""
        return [self.previous, *self.held, self.restored]

    def table(self, holder: str, table: str) -> dict[str, str]:
        return self._written[holder][table]

    def mark_pinned(self, holder: str, table: str, key: str) -> None:
        self.table(holder, _PINNED)[f"{table} {key}"] = ""

    def was_pinned(self, holder: str, table: str, key: str) -> bool:
        return f"{table} {key}" in self.before(holder, _PINNED)

    def allocations(self) -> Allocations:
        return Allocations.of(self._written)

    def _unpinned(self, holders: Holders) -> Holders:
        """Removing a pin leaves its value in place, but reverting one brings the earlier value back."""
        found = dict(holders)
        for holder, tables in holders.items() if self.restored else ():
            for table, _, key in (mark.partition(" ") for mark in tables.get(_PINNED, ())):
                value = tables.get(table, _NOTHING).get(key)
                if entries(self.restored, holder, table).get(key, value) != value:
                    if found[holder] is tables:
                        found[holder] = {name: dict(each) for name, each in tables.items()}
                    found[holder][table].pop(key, None)
        return found


def entries(holders: Holders, holder: str, table: str) -> Mapping[str, str]:
    tables = holders.get(holder)
    return tables.get(table, _NOTHING) if tables else _NOTHING


def gathered(holders: Holders, table: str) -> dict[str, str]:
    """One table of all holders together, for keys that are unique in the network."""
    return {key: value for tables in holders.values() for key, value in tables.get(table, _NOTHING).items()}


def renames_of(intent: Intent, topology: Topology, problems: Problems) -> dict[str, str]:
    """Each old path with its new one. A step without an index stands for every member of its group."""
    found: dict[str, str] = {}
    paths = topology.paths()
    for old, new in intent.document.renames.items():
        at = intent.places["renames", old]
        old_form, new_form = (re.sub(r"(?<![0-9])(?=/|$)", "{}", path) for path in (old, new))
        if old_form.count("{}") != new_form.count("{}"):
            message = f"`{old}` and `{new}` do not name as many groups as each other"
            problems.add("bad-rename", message, at, "rename one member to one member, or a group to a group")
            continue
        pattern = re.compile(new_form.replace("{}", "([0-9]+)"))
        matches = [match for path in paths if (match := pattern.fullmatch(path))]
        if not matches:
            help = "give the block or switch its new name too, or remove this entry"
            problems.add("bad-rename", f"nothing has the new path `{new}`", at, help)
        earlier = set(found.values())
        for match in matches:
            if match[0] in earlier:
                problems.add("bad-rename", f"two paths are renamed to `{match[0]}`", at, "keep one")
            found[old_form.format(*match.groups())] = match[0]
    return dict(sorted(found.items()))


def _followed(
    allocations: Allocations | None, renames: Mapping[str, str], topology: Topology
) -> tuple[Holders, dict[str, str]]:
    """Also returns each old path that moved, with its new one."""
    if not allocations:
        return {}, {}
    holders, paths = dict(allocations.holders()), set(topology.paths())
    known = {path for holder in holders for path in _prefixes(holder.rstrip("/"))}
    # A rename that the intent no longer has, while the old path is back, has been taken back.
    undone = {
        holder.rstrip("/"): tables[_RENAMED].get("from", "")
        for holder, tables in holders.items()
        if _RENAMED in tables and holder.rstrip("/") not in paths and tables[_RENAMED].get("from") in paths
    }
    moves = {old: new for old, new in (undone | dict(renames)).items() if old in known and new not in known}
    if not moves:
        return holders, {}
    moves |= dict(_hosts_of_pairs(moves, topology))

    def moved(path: str) -> str:
        old = next((prefix for prefix in _prefixes(path) if prefix in moves), None)
        return path if old is None else moves[old] + path[len(old) :]

    def rekeyed(table: Mapping[str, str]) -> Iterable[tuple[str, str]]:
        for key, value in table.items():
            head, space, rest = key.rpartition(" ")
            path, mark, tail = rest.partition("#")
            yield (head + space + moved(path) + mark + tail if mark else key), value

    return {
        moved(holder): {name: dict(rekeyed(table)) for name, table in tables.items()}
        for holder, tables in holders.items()
    }, moves


def _hosts_of_pairs(moves: Mapping[str, str], topology: Topology) -> Iterator[tuple[str, str]]:
    """The old and new paths of hosts whose pair has another number, as both its switches were renamed."""
    old_paths = {new: old for old, new in moves.items()}
    for device in topology.devices:
        if not (device.path in old_paths and device.partner and device.partner.path in old_paths):
            continue
        old, new = pair_of(old_paths[device.path]), pair_of(device.path)
        groups = device.block.type.hosts if old == pair_of(old_paths[device.partner.path]) else {}
        for name, group in groups.items():
            for index in group.count.indices() if group.per_pair == device.group else ():
                yield f"{old}/{name}{index}", f"{new}/{name}{index}"


def _prefixes(path: str) -> Iterator[str]:
    """Longest first."""
    while path:
        yield path
        path = path.rpartition("/")[0]
