"""startup.yaml, in which NVUE keeps a config: a header that names the release, and the tree under `set`.

NVUE's YAML is not PyYAML's: `on` is a word, and `65000:1` is no number in base 60. So it is read from the
parser's events, which also show a key that is given twice.
"""

import functools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from netwright_vendors.platforms.cumulus.tree import Tree, at, merged, normalized

FILE = "startup.yaml"
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_DEEPEST = 32
_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_PLAIN = re.compile(
    r"(?!(?i:on|off|yes|no|y|n|true|false|null)$)[A-Za-z][\w./-]*( [\w./-]+)*"
    r"|[0-9]+(\.[0-9]+){3}(/[0-9]+)?|[0-9]+G|[1-9]x",
    re.ASCII,
)


class Document(NamedTuple):
    tree: Tree
    release: str = ""  # such as 5.15.0
    model: str = ""


@functools.lru_cache(maxsize=8)
def read(text: str) -> Document:
    """The tree is shared between callers, which must not change it.

    Raises a `ValueError` that quotes nothing of the text, which may hold secrets.
    """
    try:
        documents = _values(yaml.parse(text.lstrip("\ufeff"), _LOADER))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError("it is not YAML" + (f" (line {mark.line + 1})" if mark else "")) from None
    header: Tree = {}
    tree: Tree = {}
    for document in documents:
        for entry in document if isinstance(document, list) else [document]:
            if not isinstance(entry, dict) or not isinstance(entry.get("set", {}), dict):
                raise ValueError("it is not a tree of settings, as `nv config show` prints")
            if "unset" in entry:
                raise ValueError("`unset` means nothing in a whole config")
            header |= at(entry, "header")
            bare = {key: value for key, value in entry.items() if key not in ("header", "set")}
            tree = merged(merged(tree, bare), at(entry, "set"))
    release = str(header.get("version", "")).rpartition(" ")[2]
    return Document(normalized(tree), release, str(header.get("model", "")))


def _values(events: Iterator[Any]) -> list[Any]:
    """Each open mapping or list gathers its members in a row, a mapping's keys between its values."""
    rows: list[list[Any]] = [[]]
    row = rows[0]
    for event in events:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            row.append(event.value if event.style else _plain_value(event.value))
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            rows.append(row := [])
            if len(rows) > _DEEPEST:
                raise ValueError("it is nested too deeply")
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            members, row = rows.pop(), rows[-1]
            row.append(members if kind is yaml.SequenceEndEvent else _mapping(members, event))
        elif kind is yaml.AliasEvent:
            raise ValueError(f"it has an alias (line {event.start_mark.line + 1}); write the value out")
    return row


def _plain_value(text: str) -> Any:
    if text in ("", "~", "null"):
        return {}
    return int(text) if _NUMBER.fullmatch(text) else text


def _mapping(members: list[Any], end: Any) -> Tree:
    mapping = dict(zip(map(str, members[::2]), members[1::2], strict=True))
    if 2 * len(mapping) != len(members):
        raise ValueError(f"a key is given twice, above line {end.start_mark.line + 1}")
    return mapping


def write(document: Document) -> str:
    """PyYAML's writer would take twenty times as long as rendering does."""
    lines = ["- header:"]
    lines += [f"    model: {_scalar(document.model)}"] if document.model else []
    lines += ["    nvue-api-version: nvue_v1", "    rev-id: 1.0"]
    lines += [f"    version: {_scalar(f'Cumulus Linux {document.release}')}"] if document.release else []
    lines.append("- set:")
    _write(dict(sorted(document.tree.items())), "    ", lines)
    return "\n".join(lines) + "\n"


def _write(tree: Tree, indent: str, lines: list[str]) -> None:
    for key, value in tree.items():
        start = f"{indent}{_scalar(key)}:"
        if isinstance(value, dict):
            lines.append(start if value else f"{start} {{}}")
            _write(value, indent + "  ", lines)
        elif isinstance(value, list):
            lines.append(f"{start} [{', '.join(_scalar(str(each)) for each in value)}]")
        elif isinstance(value, str) and _is_paragraph(value):
            lines += [f"{start} |", *(f"{indent}  {line}" for line in value.splitlines())]
        else:
            lines.append(f"{start} {value if type(value) is int else _scalar(str(value))}")


def _is_paragraph(text: str) -> bool:
    """Whether a literal block holds it exactly."""
    if not text.endswith("\n") or text.endswith("\n\n") or text[0].isspace():
        return False
    return text.replace("\n", "").isprintable()


@functools.lru_cache(maxsize=1 << 14)
def _scalar(text: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    if text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return yaml.dump(text, default_style='"', width=2**30).rstrip("\n")
