"""NVUE's object model as nested dictionaries, and what is done with whole trees.

A key is always text. A value is text, a number, a list of words, or another tree. An empty tree is a value
too: `{"up": {}}` says that `up` is set.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

Tree = dict[str, Any]
Path = tuple[str, ...]
Part = Mapping[Any, Any]
"""What a renderer gives. `True` stands for an empty tree, and whatever is empty or `False` is left out."""

# NVUE folds the keys under these into ranges, such as `swp1-4,6` or `10,20`.
_FOLDED = frozenset(
    {
        "interface",
        "member",
        "neighbor",
        "upstream",
        "downstream",
        "upstream-interface",
        "downstream-interface",
    }
    | {"vlan", "vni", "switch-priority", "traffic-class", "dscp", "pcp", "member-as", "listen"}
)
_RUN = re.compile(r"((?:[a-z]+(?:\d+[s.])*)?)(\d{1,10})(?:-(\d{1,10}))?")
_LONGEST_RUN = 4096
_TYPES = {
    "sub": r".+\.\d+",
    "swp": r"swp\d+(s\d+)?",
    "bond": r"bond.+",
    "svi": r"vlan\d+",
    "eth": r"eth\d+",
    "loopback": "lo",
}


def add(tree: Tree, part: Part) -> Tree:
    """Merges a renderer's part into `tree`, in place."""
    for key, value in part.items():
        if value is True:
            tree.setdefault(str(key), {})
        elif isinstance(value, dict):
            if below := add(tree.get(str(key), {}), value):
                tree[str(key)] = below
        elif value or type(value) is int:
            tree[str(key)] = value
    return tree


def each_of(keys: Iterable[object]) -> Part:
    """NVUE writes a set as keys with nothing below them."""
    return dict.fromkeys(keys, True)


def at(tree: Any, *path: str) -> Tree:
    """The tree at `path`, or an empty one."""
    for key in path:
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree if isinstance(tree, dict) else {}


def nested(path: Sequence[str], value: Any) -> Tree:
    return {path[0]: nested(path[1:], value) if path[1:] else value}


def leaves(tree: Tree, above: Path = ()) -> Iterator[tuple[Path, Any]]:
    for key, value in tree.items():
        if value and isinstance(value, dict):
            yield from leaves(value, (*above, key))
        else:
            yield (*above, key), value


def merged(base: Tree, extra: Tree) -> Tree:
    return base | {key: _merged_value(base.get(key), value) for key, value in extra.items()}


def _merged_value(base: Any, extra: Any) -> Any:
    return merged(base, extra) if isinstance(base, dict) and isinstance(extra, dict) else extra


def split(tree: Tree, sections: Sequence[Sequence[str]]) -> tuple[Tree, Tree]:
    """What lies outside `sections`, and what lies inside. In a section, `*` stands for any one key."""
    outside: Tree = {}
    inside: Tree = {}
    for key, value in tree.items():
        rests = [section[1:] for section in sections if section[0] in ("*", key)]
        if not rests:
            outside[key] = value
        elif not all(rests):
            inside[key] = value
        elif not isinstance(value, dict):
            is_named = any(" ".join(rest) in ("*", text(value)) for rest in rests)
            (inside if is_named else outside)[key] = value
        else:
            stays, goes = split(value, rests)
            if goes:
                inside[key] = goes
            # A parent that is there only for the section's sake goes with it.
            if stays or not goes:
                outside[key] = stays
    return outside, inside


def sections(entries: Iterable[str]) -> list[Path]:
    """The paths that `unmanaged` entries name, with each range of ports or numbers unfolded."""
    found: list[Path] = []
    for words in filter(None, map(str.split, entries)):
        paths: list[Path] = [(words[0],)]
        for parent, word in pairwise(words):
            keys = unfolded(parent, word)
            paths = [(*path, key) for path in paths for key in keys][:_LONGEST_RUN]
        found += paths
    return found


def text(value: Any) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)


def unfolded(parent: str, key: str) -> list[str]:
    if parent not in _FOLDED or not ("," in key or "-" in key):
        return [key]
    found, stem = [], ""
    for item in key.split(","):
        if run := _RUN.fullmatch(item):
            stem, first, last = run[1] or stem, int(run[2]), int(run[3] or run[2])
            if not 0 <= last - first < _LONGEST_RUN:
                return [key]
            found += [f"{stem}{number}" for number in range(first, last + 1)]
        else:
            found.append(item)
    return found


def normalized(tree: Tree) -> Tree:
    """As NVUE holds it: with no ranges, no empty branch at the top, and a type for each interface."""
    result = {key: value for key, value in _unfold(tree, "").items() if value != {}}
    for name, interface in at(result, "interface").items():
        if isinstance(interface, dict) and "type" not in interface:
            kinds = (kind for kind, pattern in _TYPES.items() if re.fullmatch(pattern, name))
            if kind := next(kinds, ""):
                result["interface"][name] = interface | {"type": kind}
    return result


def _unfold(tree: Tree, parent: str) -> Tree:
    result: Tree = {}
    for key, value in tree.items():
        below = _unfold(value, key) if value and isinstance(value, dict) else value
        for each in unfolded(parent, key) if parent in _FOLDED else (key,):
            result[each] = _merged_value(result[each], below) if each in result else below
    return result


def removals(old: Tree, new: Tree) -> Tree:
    """The patch that unsets what only `old` has."""
    patch: Tree = {}
    for key, value in old.items():
        if key not in new or isinstance(value, dict) != isinstance(new[key], dict):
            patch[key] = None
        elif isinstance(value, dict) and (below := removals(value, new[key])):
            patch[key] = below
    return patch


def additions(old: Tree, new: Tree) -> Tree:
    """The patch that sets what `new` has otherwise than `old`."""
    patch: Tree = {}
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            if below := additions(old[key], value):
                patch[key] = below
        elif key not in old or text(old[key]) != text(value):
            patch[key] = value
    return patch
