"""From a line of a switch's config to the change that wrote it, its author, and the intent's entry."""

import re
from collections.abc import Iterator, Sequence

from netwright_compiler.base.errors import BadInput
from netwright_compiler.base.frozen import Frozen
from netwright_compiler.base.secret_text import masked, secret_spans, without_secrets
from netwright_compiler.base.sources import Location, Sources
from netwright_compiler.features.provenance import Named
from netwright_compiler.gsc import Gsc
from netwright_compiler.locating import provenance
from netwright_compiler.succession import successors
from netwright_controller.changes import Change, Changes, Snapshot, decode_config
from netwright_controller.changes.artifacts import model_parts
from netwright_controller.history.lines import edits, enclosing, kept
from netwright_controller.history.showing import find_switch
from netwright_controller.store import Store, trees
from netwright_vendors.api import registry
from netwright_vendors.api.accepted import already_accepted
from netwright_vendors.api.port_names import port_names

_Lines = dict[str, list[str]]  # by file
_WORD = re.compile(r"[\w.:/@-]*(?:[\w./@-]|::)")  # without the colon that ends a key in YAML


class BlamedLine(Frozen, omit_defaults=False):
    file: str
    line: int  # from 1
    text: str
    change: int
    author: str
    intent: str  # file:line in the intent of the change that was asked about; empty for a drain's lines
    entry: str  # the text of that line
    exact: bool  # False where `intent` is empty, or is only the entry that creates the switch


class Blame(Frozen, omit_defaults=False):
    switch: str
    change: int
    lines: tuple[BlamedLine, ...]
    changes: tuple[Change, ...]  # that wrote them, newest first


def blame(store: Store, number: int, switch: str, containing: str = "") -> Blame:
    """Walks back through the change's ancestors, until every line that holds `containing` has an author."""
    changes = Changes(store)
    snapshot = changes.snapshot(number)
    place = find_switch(snapshot, switch)
    name = model_parts.name_of(place)
    if name not in snapshot.configs:
        raise BadInput("not-in-service", f"{name} is planned or decommissioned, and has no config")
    files = {file: text.splitlines() for file, text in snapshot.configs[name].items()}
    wanted = [
        (file, index)
        for file, lines in files.items()
        for index, line in enumerate(lines)
        if containing.strip().lower() in line.lower()
    ]
    if not wanted:
        raise BadInput("unknown-line", f"no line of {name} holds {containing!r} as of change {number}")
    writers = _writers(wanted, files, _versions(changes, number, place))
    described = {each: changes.change(each) for each in sorted(set(writers.values()), reverse=True)}
    sources = _LineSources(snapshot.gscs[name], snapshot.sources, files)
    intent = {file: text.split("\n") for file, text in snapshot.inputs.files.items()}

    def blamed(file: str, index: int) -> BlamedLine:
        writer = described[writers[file, index]]
        exact = None if writer.kind == "drain" else sources.of(file, index)
        at = None if writer.kind == "drain" else exact or snapshot.sources.creator(name)
        where = f"{at.file}:{at.line}" if at else ""
        entry = "".join(intent.get(at.file, [])[at.line - 1 : at.line]).strip() if at else ""
        text, entry = without_secrets(files[file][index]), masked(entry, secret_spans(entry, is_config=False))
        return BlamedLine(file, index + 1, text, writer.number, writer.author.name, where, entry, bool(exact))

    return Blame(name, number, tuple(blamed(*line) for line in wanted), tuple(described.values()))


def _writers(
    wanted: list[tuple[str, int]], files: _Lines, versions: Iterator[tuple[int, _Lines]]
) -> dict[tuple[str, int], int]:
    writers: dict[tuple[str, int], int] = {}
    places = {line: line[1] for line in wanted}  # where each line stands in the version being looked at
    for number, earlier in versions:
        before = {file: kept(earlier.get(file, []), lines) for file, lines in files.items()}
        writers |= {line: number for line, index in places.items() if index not in before[line[0]]}
        places = {line: before[line[0]][index] for line, index in places.items() if line not in writers}
        if not places:
            break
        files = earlier
    return writers


def _versions(changes: Changes, number: int, place: str) -> Iterator[tuple[int, _Lines]]:
    """Each change that altered the switch, newest first, with the config from before it."""
    store = changes.store
    later = changes.snapshot(number)
    digest = trees.lookup(store, later.roots.configs, place)
    while digest and later.accepted:
        earlier = changes.snapshot(later.accepted.parent)
        name, before = model_parts.name_of(place), trees.lookup(store, earlier.roots.configs, place)
        if before is None and (old_name := successors(later.model, earlier.model)[name]):
            place = find_switch(earlier, old_name)
            before = trees.lookup(store, earlier.roots.configs, place)
        if before != digest:
            config = decode_config(store.get(before)) if before else {}
            toggled = _ports_in_use(later, name) ^ _ports_in_use(earlier, model_parts.name_of(place))
            yield later.number, {file: _without(toggled, text.splitlines()) for file, text in config.items()}
        later, digest = earlier, before


def _ports_in_use(snapshot: Snapshot, switch: str) -> set[str]:
    return set(port_names(gsc).values()) if (gsc := snapshot.gscs.get(switch)) else set()


def _without(ports: set[str], lines: list[str]) -> list[str]:
    """An unused port has a stanza too, whose header must not count as older than the port's use."""
    return ["" if ports.intersection(_WORD.findall(line)) else line for line in lines] if ports else lines


class _LineSources:
    """Finds the entry of the intent behind each line, from the features' provenance.

    This knows no platform's grammar. A line comes from a setting if changing that setting in the GSC changes
    the line. Otherwise it comes from the port, peer group, list or address that it, or a line around it,
    names.
    """

    def __init__(self, gsc: Gsc, sources: Sources, stored: _Lines) -> None:
        self._stored = stored
        self._named: dict[str, Location] = {}
        rendered, native = _render(gsc) or {}, port_names(gsc)
        claims: list[tuple[list[tuple[str, int]], Location]] = []
        for each in provenance(gsc, sources):
            if each.at is None:
                continue
            if isinstance(each, Named):
                for name in filter(None, (*each.names, *(native[port] for port in each.ports))):
                    self._named.setdefault(name, each.at)
                    self._named.setdefault(name.replace(".", "_"), each.at)  # where names take no dot
            elif each.gsc != gsc and (other := _render(each.gsc)):
                claims.append(([*_lacking(rendered, other)], each.at))
        # Where two variants change a line, the one that changes fewer lines is the more specific.
        claims.sort(key=lambda claim: -len(claim[0]))
        places = {line: at for lines, at in claims for line in lines}
        # The stored config may have been rendered by an earlier release.
        self._set = {
            (file, index): places[file, today]
            for file, lines in stored.items()
            for index, today in kept(rendered.get(file, []), _bare(lines)).items()
            if (file, today) in places
        }

    def of(self, file: str, index: int) -> Location | None:
        if at := self._set.get((file, index)):
            return at
        lines = self._stored[file]
        # A line that mentions a name, as a neighbor's `peer-group` does, belongs to the section around it.
        around = enclosing(lines, index)[::-1]
        is_heading = index + 1 < len(lines) and index in enclosing(lines, index + 1)
        for line in [index, *around] if is_heading else [*around, index]:
            for word in _WORD.findall(lines[line]):
                # Renderers add an ending to a name, as in `pod-out-v6`.
                if at := self._named.get(word) or self._named.get(word.rpartition("-")[0]):
                    return at
        return None


def _render(gsc: Gsc) -> _Lines | None:
    try:
        with already_accepted():
            config = registry.platform(gsc.platform).render(gsc)
    except Exception:  # No intent need lead to a variant, so a renderer may fail on it in any way.
        return None
    return {file: _bare(text.splitlines()) for file, text in config.items()}


def _bare(lines: Sequence[str]) -> list[str]:
    """In JSON, removing the last member of a list would otherwise change the line before it too."""
    return [line.removesuffix(",") for line in lines]


def _lacking(files: _Lines, other: _Lines) -> Iterator[tuple[str, int]]:
    """The lines of `files` that `other` does not have."""
    for file, lines in files.items():
        for edit in edits(lines, other.get(file, [])):
            yield from ((file, index) for index in range(edit.old_start, edit.old_end))
