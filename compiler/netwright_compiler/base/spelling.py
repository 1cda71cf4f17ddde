"""Finds the name that a user most likely meant. A wrong guess is worse than none, as people act on it."""

import difflib
import re
from collections.abc import Iterable

_NUMBER = re.compile(r"[0-9]+")
_INDEX = re.compile(r"(?<=[a-z]{2})[0-9]{1,3}(?=$|[/:])")
_OPTIC = re.compile(r"[0-9]+g-[0-9]*[a-z]r(?![a-z])")  # the speed and the reach, as in `400g-dr4`
_LEAST_LIKENESS, _LEAST_WITH_SAME_START = 0.8, 0.7
_SHORTEST_PART = 4
_LONGEST = 100
_MOST_COMPARED = 5000


def closest(word: str, known: Iterable[str]) -> str:
    """The name of which `word` is a misspelling, or the only one of which it is a part; otherwise nothing."""
    word = word.lower()[:_LONGEST]
    figures = _figures(word)
    names = {name.lower(): name for name in sorted(known) if _agree(figures, _figures(name))}
    if optic := _OPTIC.match(word):  # SR for DR is another fiber, and no slip.
        names = {name: written for name, written in names.items() if name.startswith(optic[0])}
    compared = list(names)[:_MOST_COMPARED]
    alike = difflib.get_close_matches(word, compared, 1, _LEAST_LIKENESS)
    # People seldom get the start of a word wrong, so less will do there: `leafs` for `leaves`.
    same_start = (name for name in compared if name[:3] == word[:3])
    if close := alike or difflib.get_close_matches(word, same_start, 1, _LEAST_WITH_SAME_START):
        return names[close[0]]
    found = [name for name in names if _is_slip(word, name)] or [n for n in names if _is_part(word, n)]
    return names[found[0]] if len(found) == 1 else ""


def _figures(text: str) -> str:
    """Its numbers, less an index such as that of `leaf12`."""
    return "".join(f" {number.lstrip('0')} " for number in _NUMBER.findall(_INDEX.sub("", text)))


def _agree(one: str, other: str) -> bool:
    """Figures may be left out, but not changed: an 800G model is no misspelling of a 100G one."""
    return one in other or other in one


def _is_slip(word: str, name: str) -> bool:
    """Two neighboring letters swapped, or one wrong: in a short word that leaves too little to be alike."""
    if len(word) != len(name):
        return False
    wrong = [index for index, letter in enumerate(word) if letter != name[index]]
    if len(wrong) == 2:
        first, second = wrong
        return second == first + 1 and (word[first], word[second]) == (name[second], name[first])
    return len(wrong) == 1 and wrong[0] > 0 and len(word) >= _SHORTEST_PART


def _is_part(part: str, whole: str) -> bool:
    """As `sn5600` is of `nvidia-sn5600`."""
    return len(part) >= _SHORTEST_PART and bool(re.search(rf"(?<![a-z]){re.escape(part)}(?![a-z])", whole))
