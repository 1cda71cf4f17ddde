"""The policy statements of bgpcpp.conf."""

from collections.abc import Iterator

from netwright_compiler.gsc import Gsc, Policy, PrefixRule, Term
from netwright_vendors.formats.matching import path_patterns
from netwright_vendors.onbox.documents import Document

# BgpPolicyAtomicMatchType
_AS_PATH, _COMMUNITIES, _PREFIXES, _ALWAYS = 2, 3, 5, 20
# BgpPolicyActionType
_PREPEND, _EDIT_COMMUNITIES, _LOCAL_PREFERENCE, _PERMIT, _DENY, _MED = 1, 2, 3, 5, 6, 10
_ADD, _REMOVE = 1, 3
_AT_LEAST, _AT_MOST = 2, 3
_ANY = 2
_DENY_THE_REST = 2
# These match the whole AS path, whatever separates its numbers and encloses its segments.
_PATH_FORMS = ("^(.*[^0-9])?{}([^0-9].*)?$", "^[^0-9]*{}([^0-9].*)?$", "^(.*[^0-9])?{}[^0-9]*$")


def statement(gsc: Gsc, policy: Policy, asn: int) -> Document:
    entries = [
        {
            "name": term.name,
            "policy_match_entries": {"match_entries": matches or [{"type": _ALWAYS}]},
            "policy_action_entries": list(_actions(term, asn)),
        }
        for term in policy.terms
        # A list with no entry matches no route in the GSC, and a term that uses one can never apply.
        if (matches := _matches(gsc, term)) is not None
    ]
    return {"name": policy.name, "policy_version": "1", "policy_entries": entries, "result": _DENY_THE_REST}


def _matches(gsc: Gsc, term: Term) -> list[Document] | None:
    wanted: list[tuple[int, str, str, list[object]]] = []
    if term.prefixes:
        rules = next(each.rules for each in gsc.prefix_lists if each.name == term.prefixes)
        wanted.append((_PREFIXES, "prefix_filters", "prefixes", [_prefix(rule) for rule in rules]))
    if term.communities:
        members = next(each.communities for each in gsc.community_lists if each.name == term.communities)
        wanted.append((_COMMUNITIES, "communities_filter", "communities", list(members)))
    if term.as_paths:
        paths = next(each for each in gsc.as_path_lists if each.name == term.as_paths)
        wanted.append((_AS_PATH, "as_path_filters", "as_paths", [*path_patterns(paths, *_PATH_FORMS)]))
    if not all(items for *_, items in wanted):
        return None
    return [
        {"type": kind, field: {key: items, "boolean_operator": _ANY}} for kind, field, key, items in wanted
    ]


def _prefix(rule: PrefixRule) -> Document:
    length = int(rule.prefix.rpartition("/")[2])
    low, high = rule.lengths or (length, length)
    limits = [{"compare_operator": _AT_LEAST, "value": low}, {"compare_operator": _AT_MOST, "value": high}]
    return {"base_prefix": rule.prefix, "prefix_len_ranges": limits}


def _actions(term: Term, asn: int) -> Iterator[Document]:
    if term.action == "deny":
        yield {"type": _DENY}
        return
    for edit, communities in ((_REMOVE, term.remove_communities), (_ADD, term.add_communities)):
        if communities:
            action = {"action_type": edit, "communities": communities}
            yield {"type": _EDIT_COMMUNITIES, "community_action": action}
    if term.local_preference is not None:
        yield {"type": _LOCAL_PREFERENCE, "set_local_pref": {"local_pref": term.local_preference}}
    if term.med is not None:
        yield {"type": _MED, "med_action": {"med_action_type": 1, "med_value": term.med}}
    if term.prepend:
        copies = {"asn": term.prepend_as or asn, "repeat_times": term.prepend}
        yield {"type": _PREPEND, "set_as_path_prepend": copies}
    yield {"type": _PERMIT}
