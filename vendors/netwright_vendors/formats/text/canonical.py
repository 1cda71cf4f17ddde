"""A config reduced to what it means, and the difference between two such configs.

What is left has no defaults, no secrets, and an order only where order counts.
"""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse
from typing import NamedTuple

from netwright_vendors.api.platform import ConfigDiff, Impact
from netwright_vendors.api.secrets import MASK
from netwright_vendors.formats.text.tree import Tree

URL_PASSWORD = re.compile(r"://[^\s/:@]+:(?P<value>[^\s/]+)@")
_HASH_SCHEME = re.compile(r"\$\w+\$")


@dataclass(frozen=True)
class Dialect:
    """A platform's quirks. Unless it says otherwise, a pattern sees a line with its parents before it."""

    respell: Callable[[Tree], Tree]  # to one spelling of whatever the switch has several for
    defaults: re.Pattern[str]  # lines that say nothing while they have no children
    ordered: re.Pattern[str]  # group 1 is a list whose order counts, group 2 one member of it
    secret_hint: re.Pattern[str]  # a quick test for lines on which `secrets` need be tried
    secrets: Sequence[re.Pattern[str]]  # on the line alone: the group `value`, after an optional `form`
    impacts: Sequence[tuple[re.Pattern[str], Impact]]  # the first that matches decides
    subject: re.Pattern[str]  # its groups name the port or session that a line is about; a new one is hitless
    single: re.Pattern[str]  # group 1 is a setting that holds one value
    # A port is unused if all its lines match, and the group `shut` does in one of them.
    unused_port: re.Pattern[str] | None = None
    enables_port: re.Pattern[str] | None = None  # brings up a port that was down, which is hitless
    # A subject with such a line serves only its own tenant or hosts, so removing all of it is hitless.
    removable: re.Pattern[str] | None = None
    free_text: re.Pattern[str] | None = None  # on the line alone: a line of free text, which holds no secret
    # Further subjects whose changes disturb nothing, given the old config and the new one.
    idle: "Callable[[Sequence[Statement], Sequence[Statement]], Callable[[str], bool]] | None" = None


class Secret(NamedTuple):
    form: str  # how it is written; only values in the same form can be compared
    value: str


class Statement(NamedTuple):
    parents: tuple[str, ...]
    line: str  # masked
    secrets: tuple[Secret, ...]

    @property
    def path(self) -> str:
        return " ".join((*self.parents, self.line))


def mask(line: str, dialect: Dialect) -> tuple[str, tuple[Secret, ...]]:
    if not dialect.secret_hint.search(line) or line.startswith(("description ", "banner ")):
        return line, ()
    if dialect.free_text and dialect.free_text.match(line):
        return line, ()
    found = []
    for pattern in dialect.secrets:
        for match in reversed(list(pattern.finditer(line))):
            if match["value"] != MASK:
                form = match.groupdict().get("form")
                found.append(_secret(form or "", match["value"].strip('"')))
                line = line[: match.start("form" if form else "value")] + MASK + line[match.end("value") :]
    return line, tuple(found)


def _secret(form: str, value: str) -> Secret:
    if value.startswith("<secret:"):
        return Secret("name", value)
    scheme = _HASH_SCHEME.match(value)
    return Secret(scheme[0] if scheme else form.strip().lstrip("0"), value)


def statements(tree: Tree, dialect: Dialect) -> list[Statement]:
    return _arrange(dialect.respell(tree), dialect, (), "")


def _arrange(tree: Tree, dialect: Dialect, parents: tuple[str, ...], lead: str) -> list[Statement]:
    entries = []
    ranks: dict[str, int] = {}
    for written, children in tree.items():
        line, secrets = mask(written, dialect)
        path = lead + line
        below = _arrange(children, dialect, (*parents, line), path + " ") if children else []
        if not below and dialect.defaults.fullmatch(path):
            continue
        member = dialect.ordered.match(path)
        place = (member[1], ranks.setdefault(member[0], len(ranks))) if member else (path, 0)
        entries.append((place, line, below, secrets))
    entries.sort()
    arranged = []
    for _, line, below, secrets in entries:
        arranged.append(Statement(parents, line, secrets))
        arranged += below
    return arranged


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


WELL_KNOWN_COMMUNITIES = {
    "gshut": "65535:0",
    "graceful-shutdown": "65535:0",
    "blackhole": "65535:666",
    "no-export": "65535:65281",
    "no-advertise": "65535:65282",
    "local-as": "65535:65283",
    "no-export-subconfed": "65535:65283",
}


# Two lines may be equal once their secrets are masked, so each is told by its occurrence too.
_Key = tuple[tuple[str, ...], str, int]


def diff(old: Sequence[Statement], new: Sequence[Statement], dialect: Dialect) -> ConfigDiff:
    changes = list(_changes(_keyed(old), _keyed(new)))
    if not changes:
        return ConfigDiff("", Impact.NONE)
    known = _in_use(old, dialect)
    if dialect.removable:
        leaving = (each for sign, each in changes if sign == "-" and dialect.removable.match(each.path))
        if subjects := {_subject(each, dialect) for each in leaving}:
            known -= subjects - {_subject(each, dialect) for each in new}
    if dialect.idle:
        known = set(filterfalse(dialect.idle(old, new), known))
    # A bare Junos statement goes from the text when it gains a statement below it, and stays in force.
    above = {(sign, start) for sign, statement in changes for start in _starts(statement.path)}
    lines = []
    shown: tuple[str, ...] = ()
    impact = Impact.HITLESS
    for sign, statement in changes:
        for depth, parent in enumerate(statement.parents):
            if shown[: depth + 1] != statement.parents[: depth + 1]:
                lines.append(f"  {'  ' * depth}{parent}")
        lines += [f"{sign} {'  ' * len(statement.parents)}{part}" for part in statement.line.split("\n")]
        shown = (*statement.parents, statement.line)
        subject = _subject(statement, dialect)
        in_force = ("+" if sign == "-" else "-", statement.path) in above
        opens = sign == "+" and dialect.enables_port and dialect.enables_port.fullmatch(statement.path)
        if not in_force and not opens and (not subject or subject in known):
            rules = (each for pattern, each in dialect.impacts if pattern.match(statement.path))
            impact = max(impact, next(rules, Impact.LINK_FLAP))
    signs = Counter(sign for sign, _ in changes)
    return ConfigDiff("\n".join(lines) + "\n", impact, signs["+"], signs["-"])


def _starts(path: str) -> Iterator[str]:
    while path := path.rpartition(" ")[0]:
        yield path


def _in_use(config: Sequence[Statement], dialect: Dialect) -> set[str]:
    """The ports and sessions that a config has, less the ports that it only keeps shut."""
    named, shut, used = set(), set(), set()
    for statement in config:
        named.add(subject := _subject(statement, dialect))
        if not (unused := dialect.unused_port and dialect.unused_port.fullmatch(statement.path)):
            used.add(subject)
        elif unused["shut"]:
            shut.add(subject)
    return used | (named - shut)


def _subject(statement: Statement, dialect: Dialect) -> str:
    """The port or session that a line is about, whichever section holds the line."""
    found = dialect.subject.match(statement.path)
    return " ".join(filter(None, found.groups())) if found else ""


def _keyed(config: Sequence[Statement]) -> dict[_Key, Statement]:
    keyed: dict[_Key, Statement] = {}
    for statement in config:
        occurrence = 0
        while (key := (statement.parents, statement.line, occurrence)) in keyed:
            occurrence += 1
        keyed[key] = statement
    return keyed


def _changes(old: dict[_Key, Statement], new: dict[_Key, Statement]) -> Iterator[tuple[str, Statement]]:
    before = [key for key in old if key in new and not _secret_differs(old[key], new[key])]
    kept = set(before)
    after = [key for key in new if key in kept]
    if before != after:  # members of an ordered list moved: each is shown as removed and added
        blocks = difflib.SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks()
        kept = {key for block in blocks for key in before[block.a : block.a + block.size]}
    remaining = iter(new)
    for key in old:
        if key not in kept:
            yield "-", old[key]
            continue
        while (added := next(remaining)) != key:
            yield "+", new[added]
    for added in remaining:
        yield "+", new[added]


def _secret_differs(old: Statement, new: Statement) -> bool:
    """Only secrets in one form can be compared: not a name with a value, or clear with encrypted text."""
    return old.secrets != new.secrets and any(
        a.form == b.form and a.value != b.value for a, b in zip(old.secrets, new.secrets, strict=False)
    )
