"""Routing policy: the policies that a switch's sessions are bound to, and the lists that those match on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from msgspec.structs import replace

from netwright_compiler import gsc
from netwright_compiler.base import limits
from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.base.sources import Location
from netwright_compiler.features.feature import Feature, Switch
from netwright_compiler.features.policy_terms import Tagging, Term
from netwright_compiler.features.provenance import Entries, Named, SwitchSources, Variant, given
from netwright_compiler.gsc import (
    AsPathList,
    Bgp,
    CommunityList,
    Gsc,
    PeerGroup,
    Policy,
    PrefixList,
    PrefixRule,
)
from netwright_compiler.gsc.prefix_rules import within

if TYPE_CHECKING:
    from netwright_compiler.intent.sections import Document

BUILT_IN_LISTS = ("pools", "aggregates", "summarized", "summarized-loopbacks", "accepted")
ACTIONS = ("local_preference", "med", "add", "remove", "prepend")
T = TypeVar("T")
Lists = Mapping[str, tuple[PrefixRule, ...]]
_DRAIN_NAMES = ("-warm", "-drained", "no-routes")
# The class in the GSC of what each section defines. A platform refuses a list by its singular, `prefix-list`.
_LISTS = {"prefix_lists": "PrefixList", "community_lists": "CommunityList", "as_path_lists": "AsPathList"}
_KINDS = _LISTS | {"policies": "Policy"}


class BoundPolicy(NamedTuple):
    """A policy as a peer group is bound to it."""

    name: str
    terms: Mapping[str, Term]
    lists: Lists  # the prefix lists that are made for it


class PolicySet(NamedTuple):
    policies: tuple[Policy, ...]
    prefix_lists: tuple[PrefixList, ...]
    community_lists: tuple[CommunityList, ...]
    as_path_lists: tuple[AsPathList, ...]


class Policies:
    def __init__(self, document: "Document", problems: Problems) -> None:
        self._document = document
        self._problems = problems
        self.terms: dict[str, dict[str, Term]] = {}
        self.of_group: dict[str, list[BoundPolicy]] = {}  # for peer groups that have copies of their own
        # For each term of each policy, the included terms that come after it.
        self._included_after: dict[str, dict[str, list[Term]]] = {}
        self._tagging = Tagging(document.community_lists, problems)
        self._depths = dict.fromkeys(document.policies, 0)  # the longest chain of includes below each
        for name in document.policies:
            self._flatten(name, ())
        imports = {f"from-{way}" for way in ("upper", "lower", "peer")}
        imports |= {name for peering in document.peerings for name in peering.import_.values()}
        for name in sorted(imports | {peer.import_ for peer in document.external.values()}):
            self._check_import(name)

    def _flatten(self, name: str, within: tuple[str, ...]) -> dict[str, Term]:
        if name in self.terms:
            return self.terms[name]
        if name.endswith(_DRAIN_NAMES):
            at = self._document.where("policies", name)
            self._problems.add("duplicate-name", f"drains use the name `{name}`", at, "choose another name")
        found: dict[str, Term] = {}
        after = self._included_after[name] = {}
        for term in self._document.policies[name]:
            added = self._included(term, (*within, name)) if term.include else {term.name: term}
            for earlier in after.values() if term.include else ():
                earlier += added.values()
            for inner, each in added.items():
                label = each.name or f"term{len(found) + 1}"
                if label in found:
                    message = f"`{name}` has a second term named `{label}`; the first is at {found[label].at}"
                    self._problems.add("duplicate-name", message, term.at, "rename one")
                found[label] = each
                after[label] = list(self._included_after[term.include][inner]) if term.include else []
            if len(found) > limits.POLICY_TERMS:
                message = f"`{name}` has over {limits.POLICY_TERMS} terms"
                self._problems.stop("limit", message, term.at, "use lists")
        self.terms[name] = found
        return found

    def _included(self, term: Term, within: tuple[str, ...]) -> dict[str, Term]:
        name, depths = term.include, self._depths
        if name in within:
            self._problems.stop("bad-value", f"`{name}` includes itself", term.at, "remove this term")
        if len(within) + depths[name] > limits.INCLUDE_DEPTH:
            message = f"the includes of `{within[0]}` are nested over {limits.INCLUDE_DEPTH} deep"
            self._problems.stop("limit", message, term.at, "write the terms of some policies in place")
        terms = self._flatten(name, within)
        depths[within[-1]] = max(depths[within[-1]], depths[name] + 1)
        return terms

    def _check_import(self, name: str) -> None:
        for term in self.terms[name].values():
            if term.prepend:
                message = f"the GSC cannot express prepending on import, and `{name}` is an import policy"
                help = "prepend in the sender's export policy, or set `local_preference`"
                self._problems.add("not-modelled", message, term.where("prepend"), help)

    def resolve(self, groups: Sequence[PeerGroup], built_in: Lists, backup: bool) -> PolicySet:
        """The policies of these peer groups. A term that cannot match is left out."""
        document = self._document
        lists = {**document.prefix_lists, **built_in}

        def can_match(term: Term) -> bool:
            return bool(
                (backup or not term.backup)
                and (not term.prefixes or lists.get(term.prefixes))
                and (not term.communities or document.community_lists[term.communities])
            )

        def tagged(name: str) -> Iterator[tuple[str, Term]]:
            for label, term in self.terms[name].items():
                if can_match(term):
                    included = list(filter(can_match, self._included_after[name][label]))
                    yield from self._tagging.ahead_of(label, term, included, lists)

        shared = [group for group in groups if group.name not in self.of_group]
        names = [name for group in shared for name in (group.import_policy, group.export_policy)]
        bound = [BoundPolicy(name, dict(tagged(name)), {}) for name in dict.fromkeys(names)]
        bound += [each for group in groups for each in self.of_group.get(group.name, ())]
        policies: dict[str, Policy] = {}
        for name, written, own_lists in bound:
            lists |= own_lists
            terms = tuple(_term(label, term) for label, term in written.items() if can_match(term))
            policies[name] = Policy(name, terms or (gsc.Term("all", "deny"),))

        def in_use(kind: str) -> list[str]:
            return sorted({getattr(term, kind) for each in policies.values() for term in each.terms} - {""})

        communities, paths = in_use("communities"), in_use("as_paths")
        return PolicySet(
            tuple(policies[name] for name in sorted(policies)),
            tuple(PrefixList(name, _unique(lists[name])) for name in in_use("prefixes")),
            tuple(CommunityList(name, _unique(document.community_lists[name])) for name in communities),
            tuple(document.as_path_lists[name].to_struct(AsPathList, name=name) for name in paths),
        )


def record_policy(name: str, terms: Mapping[str, Term], at: Location) -> Entries:
    found = {f"policy:{name}": at}
    for label, term in terms.items():
        entry = f"term:{name}:{label}"
        found |= {entry: term.at} | given(term, {f"{entry}:{key}": key for key in ("name", *ACTIONS)})
    return found


@lru_cache(maxsize=4096)
def _term(name: str, term: Term) -> gsc.Term:
    add, remove = _unique(term.add), _unique(term.remove)
    return term.to_struct(gsc.Term, name=name, add_communities=add, remove_communities=remove)


def _unique(items: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(items))


class PolicyFeature(Feature):
    def check(self) -> None:
        document, problems = self.document, self.problems
        for name in document.prefix_lists.keys() & BUILT_IN_LISTS:
            at = document.where("prefix_lists", name)
            problems.add("duplicate-key", f"the prefix list `{name}` is built in", at, "choose another name")
        for name, communities in document.community_lists.items():
            if len({each.count(":") for each in communities}) > 1:
                message = f"`{name}` has both standard and large communities, which routers match apart"
                at = self.context.intent.places["community_lists", name]
                problems.add("bad-value", message, at, "write a list and a term for each kind")
        for name, paths in document.as_path_lists.items():
            keys = ("anywhere", "first", "origin")
            if not (any(getattr(paths, key) for key in keys) or paths.misread(*keys)):
                message = f"`{name}` lists no AS number"
                problems.add("missing-key", message, paths.at, "add `anywhere: [65001]`")
        for term in (term for terms in document.policies.values() for term in terms):
            term.check_name("prefixes", "prefix list", [*document.prefix_lists, *BUILT_IN_LISTS], problems)
            term.check_name("communities", "community list", document.community_lists, problems)
            term.check_name("as_paths", "AS path list", document.as_path_lists, problems)
            term.check_name("include", "policy", document.policies, problems)
            if term.include and len(term.given) > 1:
                message = "`include` stands alone in its term"
                problems.add("bad-value", message, term.at, "remove the other keys")
            if term.action == "deny" and any(action in term.given for action in ACTIONS):
                message = "a term that denies a route cannot change it"
                problems.add("bad-value", message, term.at, "remove the changes")

    def prepare(self) -> None:
        self._shared: dict[tuple[tuple[PeerGroup, ...], bool], PolicySet] = {}
        self._pools = tuple(within(str(pool), 0) for pool in self.context.plan.routed)
        self._has_backup = {
            block: any((entry := b.type.aggregate) and entry.when and entry.backup for b in block.lineage())
            for block in self.context.topology.blocks
        }

    def build(self, switch: Switch) -> None:
        """Switches that have the same groups share their policies, unless they aggregate."""
        if not (bgp := switch.fields.get("bgp")):
            return
        device, aggregates = switch.device, switch.device.aggregates
        alike = bgp.groups, self._has_backup[device.block]
        found = None if aggregates else self._shared.get(alike)
        if found is None:
            lists = {
                "pools": self._pools,
                "aggregates": tuple(map(PrefixRule, aggregates)),
                "summarized": tuple(within(prefix, 1) for prefix in aggregates),
                "summarized-loopbacks": tuple(map(PrefixRule, device.loopbacks if aggregates else ())),
            }
            found = self.context.policies.resolve(bgp.groups, lists, alike[1])
            if not aggregates:
                self._shared[alike] = found
        switch.fields.update(zip(found._fields, found, strict=True))

    def record_network(self) -> Entries:
        places = self.context.intent.places
        found: Entries = {}
        for name, terms in self.context.policies.terms.items():
            found |= record_policy(name, terms, places["policies", name])
        for (section, name), at in places.items():
            if section in _KINDS:
                found[f"name:{_KINDS[section]}:{name}"] = at
        for name in self.document.as_path_lists:
            found.setdefault("network:as-path-lists", places["as_path_lists", name])
        for term in (term for written in self.document.policies.values() for term in written):
            for each in (*term.add, *term.remove, *self.document.community_lists.get(term.communities, ())):
                if each.count(":") == 2 or each in gsc.WELL_KNOWN.values():
                    kind = "large" if each.count(":") == 2 else "well-known"
                    found.setdefault(f"network:{kind}-communities", term.at)
        return found

    @staticmethod
    def locate(gsc: Gsc, sources: SwitchSources, name: str, key: str, item: str) -> Location | None:
        if name == "policy":
            policy, _, term = item.partition(" ")
            return sources.network.term(_written_name(policy, sources), term, key)
        kind = _LISTS.get(name.replace("-", "_") + "s")
        return sources.network.definition(kind, item) if kind else None

    @staticmethod
    def provenance(gsc: Gsc, sources: SwitchSources) -> Iterator[Named | Variant]:
        if gsc.bgp is None:
            return
        network = sources.network
        for policy in gsc.policies:
            name = _written_name(policy.name, sources)
            yield Named(network.policy(name), [policy.name])
            yield Variant(network.policy(name), _rebound(gsc, gsc.bgp, policy))
            for index, term in enumerate(policy.terms):
                at, before = network.term(name, term.name), policy.terms[:index]
                # An empty policy may be rendered as a term that denies, so the action is changed too.
                for terms in (before, (*before, replace(term, action="permit"), *policy.terms[index + 1 :])):
                    others = tuple(Policy(p.name, terms) if p is policy else p for p in gsc.policies)
                    yield Variant.of(at, gsc, "policies", others)
                yield Named(network.definition("PrefixList", term.prefixes) or at, [term.prefixes])
                yield Named(network.definition("CommunityList", term.communities) or at, [term.communities])
                yield Named(network.definition("AsPathList", term.as_paths) or at, [term.as_paths])


def _written_name(policy: str, sources: SwitchSources) -> str:
    """A drain binds a copy of a policy, whose name has an ending such as `-warm`."""
    return policy if sources.network.policy(policy) else policy.rpartition("-")[0]


def _rebound(gsc: Gsc, bgp: Bgp, policy: Policy) -> Gsc:
    """The GSC with a copy of `policy` bound in its place, which changes only the lines that bind it."""
    copy = replace(policy, name=f"{policy.name}.copy")
    groups = list(bgp.groups)
    groups = [replace(g, import_policy=copy.name) if g.import_policy == policy.name else g for g in groups]
    groups = [replace(g, export_policy=copy.name) if g.export_policy == policy.name else g for g in groups]
    return replace(gsc, bgp=replace(bgp, groups=tuple(groups)), policies=(*gsc.policies, copy))
