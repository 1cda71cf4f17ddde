"""BGP peers outside the network, each with one cable, a peer group of its own and guarded policies.

A new peer gets defaults that suit another operator's router. A peer that release 0.1.0 set up was sent the
pools, and had the fabric's MTU and timers. Its far end is configured to match, so it keeps those.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import TYPE_CHECKING, Annotated

from msgspec import structs

from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.features.bgp import (
    EXTERNAL,
    NO_ROUTES,
    TIMERS,
    Seconds,
    Sessions,
    check_timers,
    peer_group,
    record_sessions,
)
from netwright_compiler.features.feature import Feature, Switch
from netwright_compiler.features.interfaces import Cabling
from netwright_compiler.features.policy import BoundPolicy, Term, internal_communities, record_policy
from netwright_compiler.features.provenance import Entries, Named, SwitchSources, given
from netwright_compiler.gsc import Gsc, Neighbor, PrefixRule, family_of
from netwright_compiler.gsc.prefix_rules import common_rules
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import key

if TYPE_CHECKING:
    from netwright_compiler.allocation.allocations import Allocations
    from netwright_compiler.intent.sections import Document

TABLE = "/", "standard-peers"  # the holder and the table of the allocations that list the new peers
_OLD_EXPORT = "to-external"
Terms = Mapping[str, Term]


class External(Sessions, Cabling):
    switch: v.Selector = key("The one switch that peers with it.")
    asn: v.Asn = key("The peer's AS number.")
    router: v.Hostname = key("The peer's hostname; by default the entry's name.", "")
    network: v.Label = key("The Netwright network that the peer belongs to.", "")
    tenant: v.TenantName = key("The tenant in whose VRF it peers.", "")
    port: v.PortName | None = key("Pins the switch's port.", None)
    peer_port: v.PeerPort = key("The peer's port.", "")
    addresses: tuple[v.PortAddress, ...] = key("Pins the switch's addresses.", ())
    peer_addresses: tuple[v.PortAddress, ...] = key("By default, the other address of a /31 or /127.", ())
    accept: tuple[v.Rule, ...] = key("The prefixes to take from it; the list `accepted`.", ())
    import_: v.Name = key("The policy on what it sends us.", "from-external")
    export: v.Name = key("The policy on what we send it, or `none`.", "none")
    max_prefixes: Annotated[int, v.whole(1, 10**7)] = key("The most routes of one family to accept.", 12_000)
    keepalive: Seconds = key("Seconds; a third of `hold` if only that is given.", 30)
    hold: Annotated[int, v.whole(3, 3600)] = key("Seconds; three keepalives if only that is given.", 90)
    mtu: v.Mtu | None = key("Of the IP packet.", 1500)


def legacy_peers(names: Iterable[str], earlier: Sequence["Allocations"]) -> set[str]:
    """The peers that have a port in these allocations, and that `TABLE` does not list there."""
    undecided, found = set(names), set()
    for allocations in earlier:
        holders = dict(allocations.holders()) if undecided else {}
        ports = [tables.get("ports", {}) for tables in holders.values()]
        known = {name for name in undecided if any(f"@{name}" in table for table in ports)}
        found |= known - holders.get(TABLE[0], {}).get(TABLE[1], {}).keys()
        undecided -= known
    return found


def _with_timers(peer: External) -> External:
    """One timer gives the other, as a keepalive is a third of the hold time."""
    if "hold" in peer.given and "keepalive" not in peer.given:
        return replace(peer, keepalive=peer.hold // 3)
    if "keepalive" in peer.given and "hold" not in peer.given:
        return replace(peer, hold=3 * peer.keepalive)
    return peer


def _with_old_defaults(name: str, peer: External, problems: Problems) -> External:
    given, fabric = peer.given, Sessions()
    keepalive = peer.keepalive if "keepalive" in given else min(fabric.keepalive, peer.hold // 3)
    hold = peer.hold if "hold" in given else max(fabric.hold, 3 * keepalive)
    peer = replace(peer, keepalive=keepalive, hold=hold, mtu=peer.mtu if "mtu" in given else None)
    if "export" not in given:
        message = f"the external peer {name} is sent the pools, and its entry does not say what to export"
        help = f"add `export: {_OLD_EXPORT}` to keep things as they are, or name a policy of your own"
        help += "; `export: none` sends it nothing"
        problems.add_unless_excused("export-needed", message, peer.at, help)
        peer = replace(peer, export=_OLD_EXPORT)
    if "max_prefixes" not in given and _most_prefixes(peer.accept) > peer.max_prefixes:
        problems.add_unless_excused(
            "limit-needed",
            f"the external peer {name} may be sending over {peer.max_prefixes:,} routes, the default limit",
            peer.where("accept"),
            "add `max_prefixes: N`, where N is well above the routes of one family that it sends today",
        )
        peer = replace(peer, max_prefixes=0)
    return peer


def _most_prefixes(rules: Sequence[PrefixRule]) -> int:
    """How many prefixes of one family the rules can match, at most."""
    counts = {4: 0, 6: 0}
    for rule in rules:
        length = int(rule.prefix.rpartition("/")[2])
        low, high = rule.lengths or (length, length)
        counts[family_of(rule.prefix)] += sum(1 << (each - length) for each in range(low, high + 1))
    return max(counts.values())


class ExternalFeature(Feature):
    def check(self) -> None:
        document, problems = self.document, self.problems
        for peer in document.external.values():
            peer.check_name("medium", "medium", document.media, problems)
            peer.check_name("import_", "policy", document.policies, problems)
            peer.check_name("export", "policy", [*document.policies, "none"], problems)
            if {*TIMERS} <= {*peer.given}:  # Otherwise one timer is derived from the other.
                check_timers(peer, document.routing, problems)

    def resolve(self) -> None:
        context = self.context
        self._legacy = legacy_peers(self.document.external, context.earlier)
        peers = {
            name: _with_old_defaults(name, peer, self.problems)
            if name in self._legacy
            else _with_timers(peer)
            for name, peer in self.document.external.items()
        }
        context.intent.document = replace(self.document, external=peers)
        terms = context.policies.terms
        self._policies = {name: _Guards(name, self.document, self.problems).bind(terms) for name in peers}
        context.policies.of_group |= {EXTERNAL + name: bound for name, bound in self._policies.items()}

    def prepare(self) -> None:
        new = self._policies.keys() - self._legacy
        self.context.ledger.table(*TABLE).update(dict.fromkeys(new, ""))
        self._borders = {end.device for end in self.context.topology.attachments if end.external}

    def build(self, switch: Switch) -> None:
        """Nothing comes from `routing`, which holds the fabric's own key and timers."""
        if switch.device not in self._borders or not (bgp := switch.fields.get("bgp")):
            return
        groups, neighbors = [*bgp.groups], [*bgp.neighbors]
        for end in switch.ends:
            if peer := end.external:
                name = end.key.removeprefix("@")
                imported, exported = self._policies[name]
                group = peer_group(EXTERNAL + name, imported.name, exported.name, peer)
                groups.append(group)
                for address in end.peer_addresses or ("",):
                    neighbors.append(Neighbor(end.port, peer.asn, group.name, address.partition("/")[0]))
        order = {end.port: index for index, end in enumerate(switch.ends)}
        neighbors.sort(key=lambda neighbor: order[neighbor.port])
        groups.sort(key=attrgetter("name"))
        switch.fields["bgp"] = structs.replace(bgp, groups=tuple(groups), neighbors=tuple(neighbors))

    def record_network(self) -> Entries:
        places, found = self.context.intent.places, {}
        for name, peer in self.document.external.items():
            at = found[f"name:PeerGroup:{EXTERNAL}{name}"] = places["external", name]
            for policy, bound in zip((peer.import_, peer.export), self._policies[name], strict=True):
                defined = places.get(("policies", policy)) or self.document.where("external")
                found |= record_policy(bound.name, bound.terms, defined)
                found |= {f"name:PrefixList:{each}": at for each in bound.lists}
                # A peer's copy of a policy bears both names, and the longer one is the one to shorten.
                if len(policy) < len(name) and bound.name != policy:
                    found[f"name:Policy:{bound.name}"] = at
        return found

    def record_switch(self, switch: Switch, gsc: Gsc) -> Entries:
        found: Entries = {}
        for group, name in _peers(gsc):
            peer = self.document.external[name]
            keys = {f"{key.replace('_', '-')} {group}": key for key in ("asn", "accept", "max_prefixes")}
            found |= record_sessions(peer, group) | given(peer, keys)
            found |= {f"group {group}": peer.at, "max-prefixes": peer.where("max_prefixes")}
        return found

    @staticmethod
    def provenance(gsc: Gsc, sources: SwitchSources) -> Iterator[Named]:
        for group, name in _peers(gsc):
            yield Named(sources.setting(f"accept {group}"), [accepted_list(name)])


def _peers(gsc: Gsc) -> list[tuple[str, str]]:
    """The group and the name of each external peer of a switch."""
    groups = [group.name for group in gsc.bgp.groups] if gsc.bgp else []
    return [(group, group.removeprefix(EXTERNAL)) for group in groups if group.startswith(EXTERNAL)]


def accepted_list(peer: str) -> str:
    """What the list `accepted` is called for one external peer."""
    return f"accepted.{peer}"


class _Guards:
    """What holds for one peer whatever the intent's own terms say.

    The first term that matches decides, so a term ahead of an `include` would skip guards that were only
    terms of the default.
    """

    def __init__(self, name: str, document: "Document", problems: Problems) -> None:
        self._name = name
        self._peer = document.external[name]
        self._document = document
        self._problems = problems
        self._internal = internal_communities(document.community_lists)
        self._tag = document.community_lists["external"][:1]
        self.lists = {accepted_list(name): self._peer.accept}

    def bind(self, policies: Mapping[str, Terms]) -> list[BoundPolicy]:
        """The import policy, then the export policy. One that the guards change is named for the peer."""
        name, peer, found = self._name, self._peer, []
        for policy, guard in ((peer.import_, self.on_import), (peer.export, self.on_export)):
            if policy not in policies:  # `export: none`
                found.append(BoundPolicy(NO_ROUTES.name, {}, self.lists))
                continue
            terms = {
                label: replace(term, prefixes=accepted_list(name)) if term.prefixes == "accepted" else term
                for label, term in guard(policies[policy]).items()
            }
            bound_name = policy if terms == policies[policy] else f"{policy}.{name}"
            found.append(BoundPolicy(bound_name, terms, self.lists))
        if peer.import_ == peer.export and _permits(policies[peer.export]):
            message = f"`{peer.export}` is both the import and the export of {name}, whose guards differ"
            help = "write a policy for each direction"
            self._problems.add("bad-value", message, peer.where("export"), help)
        return found

    def on_import(self, written: Terms) -> Terms:
        if not _permits(written):
            return written
        label, refusal = next(
            ((label, term) for label, term in written.items() if _denies_only(term, prefixes="pools")),
            ("not-ours", Term(node=self._peer.node, action="deny", prefixes="pools")),
        )
        while written.get(label, refusal) is not refusal:
            label += "-first"
        terms = {label: refusal} | {
            label: self._guard_import(term) if term.action == "permit" else term
            for label, term in written.items()
        }
        own = [term for term in _permits(written) if term.prefixes != "accepted"]
        if own and not any(self._rules(term.prefixes) for term in _permits(terms)):
            message = f"`{self._peer.import_}` permits nothing that lies in the `accept` of {self._name}"
            help = "list under `accept` all that the peer may send; a policy can only narrow that"
            self._problems.add("bad-value", message, self._peer.where("import"), help)
        return terms

    def _guard_import(self, term: Term) -> Term:
        remove = tuple(each for each in (*term.remove, *self._internal) if each not in self._tag)
        return replace(term, prefixes=self._narrowed(term), remove=remove, add=(*term.add, *self._tag))

    def _narrowed(self, term: Term) -> str:
        """A term has one prefix list, so one of the intent's is cut down to what lies in `accept`."""
        if term.prefixes in ("", "accepted"):
            return "accepted"
        if term.prefixes not in self._document.prefix_lists:
            message = f"`{term.prefixes}` holds the network's own routes, which {self._name} may not send"
            self._problems.add("bad-value", message, term.where("prefixes"), "write `prefixes: accepted`")
            return "accepted"
        rules = self._document.prefix_lists[term.prefixes]
        common = tuple(dict.fromkeys(common_rules(rules, self._peer.accept)))
        if common == rules:
            return term.prefixes
        self.lists[name := f"{accepted_list(self._name)}.{term.prefixes}"] = common
        return name

    def _rules(self, name: str) -> tuple[PrefixRule, ...]:
        name = accepted_list(self._name) if name == "accepted" else name
        return self.lists[name] if name in self.lists else self._document.prefix_lists[name]

    def on_export(self, written: Terms) -> Terms:
        """Transit is allowed, but only by a term that says which routes it matches."""
        for term in written.values():
            if _denies_only(term, communities="external"):
                break
            if term.action == "permit" and not (term.prefixes or term.communities or term.as_paths):
                message = f"this term would send {self._name} every route, those of other external peers too"
                help = "add `prefixes: pools` or a list of your own; for transit, `communities: external`"
                self._problems.add("bad-value", message, term.at, help)
        return {label: self._guard_export(term) for label, term in written.items()}

    def _guard_export(self, term: Term) -> Term:
        if term.action == "deny" or {*self._internal} <= {*term.remove}:
            return term
        return replace(term, remove=(*term.remove, *self._internal))


def _permits(terms: Terms) -> list[Term]:
    return [term for term in terms.values() if term.action == "permit"]


def _denies_only(term: Term, prefixes: str = "", communities: str = "") -> bool:
    conditions = term.prefixes, term.communities, term.as_paths, term.backup
    return term.action == "deny" and conditions == (prefixes, communities, "", False)
