"""Route maps and lists in an FRR config: where they are defined, and which lines refer to them."""

from __future__ import annotations

import re

from netwright_vendors.onbox.outlines import Tree, paths

Name = tuple[str, str]  # the kind of object, and its name

_DEFINITION = re.compile(
    r"(?P<kind>route-map|ip prefix-list|ipv6 prefix-list|access-list|ipv6 access-list|bgp as-path access-list"
    r"|mac access-list|bgp (?:large-|ext)?community-list)(?: standard| expanded)? (?P<name>\S+) "
)
# Each pattern's group is the name. For a neighbor's list, the address family says which kind is meant.
_REFERENCES = [
    (kind, re.compile(pattern))
    for kind, pattern in (
        ("route-map", r"(?:^call|^table-map|\broute-map|\b(?:unsuppress|advertise|exist)-map) (\S+)"),
        ("ip prefix-list", r"^match ip \S+ prefix-list (\S+)"),
        ("ipv6 prefix-list", r"^match ipv6 \S+ prefix-list (\S+)"),
        ("{ip} prefix-list", r"^neighbor \S+ prefix-list (\S+)"),
        ("access-list", r"^match ip address (\S+)$"),
        ("ipv6 access-list", r"^match ipv6 address (\S+)$"),
        ("mac access-list", r"^match mac address (\S+)$"),
        ("bgp as-path access-list", r"^(?:match as-path|neighbor \S+ filter-list) (\S+)"),
        ("bgp community-list", r"^(?:match community|set comm-list) (\S+)"),
        ("bgp large-community-list", r"^(?:match large-community|set large-comm-list) (\S+)"),
        ("bgp extcommunity-list", r"^match extcommunity (\S+)"),
    )
]
_MAY_REFER = re.compile(r"match |call |.*(?:-map|-list) ")
_FREE_TEXT = re.compile(r"(?:neighbor \S+ )?description ")


def defined(line: str) -> Name | None:
    """The object that a top-level line is part of."""
    found = _DEFINITION.match(line)
    return (found["kind"], found["name"]) if found else None


def definition(line: str) -> str:
    """The start of a top-level line, up to the name of the object that it is part of."""
    found = _DEFINITION.match(line)
    return found[0].rstrip() if found else ""


def split(tree: Tree) -> tuple[dict[Name, Tree], Tree]:
    """The objects with their lines, and the rest of the config."""
    objects: dict[Name, Tree] = {}
    rest: Tree = {}
    for line, below in tree.items():
        name = defined(line)
        (objects.setdefault(name, {}) if name else rest)[line] = below
    return objects, rest


def reference(line: str, section: str = "") -> tuple[Name, tuple[int, int]] | None:
    """The object that `line` refers to, and where its name stands."""
    if not _MAY_REFER.match(line) or _FREE_TEXT.match(line) or _DEFINITION.match(line):
        return None
    for kind, pattern in _REFERENCES:
        if found := pattern.search(line):
            return (kind.format(ip="ipv6" if "ipv6" in section else "ip"), found[1]), found.span(1)
    return None


def references(tree: Tree) -> set[Name]:
    found = (reference(path[-1], path[-2]) for path in paths(tree, ("",)))
    return {each[0] for each in found if each}


def renamed(tree: Tree, names: set[Name], suffix: str, section: str = "") -> Tree:
    """`tree` with `suffix` after each of `names`, wherever one is defined or used."""
    result: Tree = {}
    for line, below in tree.items():
        end = 0
        if not section and defined(line) in names:
            end = len(definition(line))
        elif (used := reference(line, section)) and used[0] in names:
            end = used[1][1]
        result[line[:end] + suffix + line[end:] if end else line] = renamed(below, names, suffix, line)
    return result
