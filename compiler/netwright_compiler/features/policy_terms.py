"""The terms of a routing policy, and the fabric's own tagging, which a term must not skip."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Literal

from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.gsc import (
    PrefixRule,
)
from netwright_compiler.gsc.prefix_rules import common_rules
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import Section, key

_INTERNAL = ("descending", "backup", "in-block", "from-above")  # the library's community lists
Metric = Annotated[int, v.whole(0, 2**32 - 1)]


class AsPaths(Section):
    anywhere: tuple[v.Asn, ...] = key("Matches a path that holds one of these.", ())
    first: tuple[v.Asn, ...] = key("Matches a path that starts with one of these.", ())
    origin: tuple[v.Asn, ...] = key("Matches a path that ends with one of these.", ())


class Term(Section):
    name: v.Name = key("By default, `term` and its position.", "")
    action: Literal["permit", "deny"] = key("What happens to a route that matches.", "permit")
    prefixes: v.Name = key("A prefix list that must match.", "")
    communities: v.Name = key("A community list that must match.", "")
    as_paths: v.Name = key("An AS path list that must match.", "")
    local_preference: Metric | None = key("Sets it.", None)
    med: Metric | None = key("Sets it.", None)
    add: tuple[v.Community, ...] = key("Communities to add.", ())
    remove: tuple[v.Community, ...] = key("Communities to remove first.", ())
    prepend: Annotated[int, v.whole(0, 7)] = key("Extra copies of the local AS number; export only.", 0)
    backup: v.Flag = key("Keeps the term only in blocks whose aggregate has backup paths.", False)
    include: v.Name = key("Stands for all the terms of another policy.", "")
    prepend_as: int = 0  # not a key: `external` sets it for a peer that is shown another AS number


def internal_communities(lists: Mapping[str, tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(each for name in _INTERNAL for each in lists[name])


class Tagging:
    """Keeps the communities that the fabric depends on when a term stands ahead of an `include`.

    The first term that matches decides, so a route that such a term permits never reaches the included terms.
    The term therefore takes over their tagging.
    """

    def __init__(self, community_lists: Mapping[str, tuple[str, ...]], problems: Problems) -> None:
        self._tags = frozenset(internal_communities(community_lists))
        self._problems = problems

    def ahead_of(
        self, label: str, term: Term, included: Sequence[Term], lists: dict[str, tuple[PrefixRule, ...]]
    ) -> Iterator[tuple[str, Term]]:
        """`term`, after a narrower copy for each included term that tags some routes. Adds to `lists`."""
        permits = [each for each in included if each.action == "permit"]
        if term.action == "deny" or not permits:
            yield label, term
            return
        edits = [(self._tags.intersection(t.add), self._tags.intersection(t.remove)) for t in permits]
        usual = tuple(frozenset.intersection(*each) for each in zip(*edits, strict=True))
        last = max((index for index, each in enumerate(edits) if each != usual), default=-1)
        for index, other in enumerate(permits[: last + 1]):
            if both := self._both(term, other, lists):
                yield f"{label}.{other.name or index + 1}", _edited(both, *edits[index])
        yield label, _edited(term, *usual)

    def _both(self, term: Term, other: Term, lists: dict[str, tuple[PrefixRule, ...]]) -> Term | None:
        """`term`, for just the routes that `other` matches too. None if there are none."""
        prefixes = term.prefixes or other.prefixes
        if term.prefixes and other.prefixes:
            rules = tuple(dict.fromkeys(common_rules(lists[term.prefixes], lists[other.prefixes])))
            if not rules:
                return None
            if rules != lists[prefixes]:
                lists[prefixes := f"{term.prefixes}.{other.prefixes}"] = rules
        for ours, theirs in ((term.communities, other.communities), (term.as_paths, other.as_paths)):
            if ours and theirs and ours != theirs:
                self._problems.add_unless_excused(
                    "not-modelled",
                    f"a term cannot match both `{ours}` and `{theirs}`, so this one would hide"
                    f" routes from the included term `{other.name}`, which tags them",
                    term.at,
                    "match on prefixes, or give the block's `aggregate` `backup: false`",
                )
                return None
        # A backup path must stay less preferred than the routes that it stands in for.
        preference = term.local_preference if other.local_preference is None else other.local_preference
        return dataclasses.replace(
            term,
            prefixes=prefixes,
            communities=term.communities or other.communities,
            as_paths=term.as_paths or other.as_paths,
            local_preference=preference,
        )


def _edited(term: Term, add: frozenset[str], remove: frozenset[str]) -> Term:
    """A community that the term itself adds or removes is left as the term has it."""
    said = {*term.add, *term.remove}
    return dataclasses.replace(
        term, add=(*term.add, *sorted(add - said)), remove=(*term.remove, *sorted(remove - said))
    )
