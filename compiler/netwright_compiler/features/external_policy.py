"""The policies of one external peer: those that its entry names, with guards that always apply."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.features.bgp import NO_ROUTES
from netwright_compiler.features.policy import BUILT_IN_LISTS, BoundPolicy
from netwright_compiler.features.policy_terms import Term, internal_communities
from netwright_compiler.gsc import PrefixRule
from netwright_compiler.gsc.prefix_rules import common_rules, within

if TYPE_CHECKING:
    from netwright_compiler.features.tenants import Tenancy
    from netwright_compiler.intent.sections import Document

Terms = Mapping[str, Term]


def accepted_list(peer: str) -> str:
    """What the list `accepted` is called for one external peer."""
    return f"accepted.{peer}"


class Guards:
    """What holds for one peer whatever the intent's own terms say.

    The first term that matches decides, so a term ahead of an `include` would skip guards that were only
    terms of the default.
    """

    def __init__(self, name: str, document: "Document", tenant: "Tenancy | None", problems: Problems) -> None:
        self._name = name
        self._peer = document.external[name]
        self._document = document
        self._tenant = tenant
        self._problems = problems
        self._internal = internal_communities(document.community_lists)
        self._tag = document.community_lists["external"][:1]
        self.lists = {accepted_list(name): self._peer.accept}

    def bind(self, policies: Mapping[str, Terms], shown_as: int) -> list[BoundPolicy]:
        """The import policy, then the export policy. One that the guards change is named for the peer.

        `shown_as` is the AS number to prepend, where that is not the switch's own.
        """
        name, peer, found = self._name, self._peer, []
        for policy, exporting in ((peer.import_, False), (peer.export, True)):
            if policy not in policies:  # `export: none`
                found.append(BoundPolicy(NO_ROUTES.name, {}, self.lists))
                continue
            written = policies[policy]
            guarded = self.on_export(written, shown_as) if exporting else self.on_import(written)
            terms = {
                label: replace(term, prefixes=own) if (own := self._own_list(term, exporting)) else term
                for label, term in guarded.items()
            }
            # A drain changes this peer's export policy in a way that others sharing it have not asked for.
            shared = terms == written and not (exporting and peer.graceful_shutdown)
            found.append(BoundPolicy(policy if shared else f"{policy}.{name}", terms, self.lists))
        if peer.import_ == peer.export and _permits(policies[peer.export]):
            message = f"`{peer.export}` is both the import and the export of {name}, whose guards differ"
            help = "write a policy for each direction"
            self._problems.add("bad-value", message, peer.where("export"), help)
        return found

    def _own_list(self, term: Term, exporting: bool) -> str:
        """What a built-in list is called for this peer. In a VRF, `pools` are the tenants' prefixes."""
        if term.prefixes == "accepted":
            return accepted_list(self._name)
        if not self._tenant or term.prefixes not in BUILT_IN_LISTS:
            return ""
        owned = [str(each.prefix) for t in (self._tenant, *self._tenant.partners) for each in t.owned()]
        if term.prefixes != "pools":
            name, rules = f"{term.prefixes}.{self._tenant.name}", []
        elif exporting and term.action == "permit":
            name, rules = f"subnets.{self._tenant.name}", [PrefixRule(prefix) for prefix in owned]
        else:
            # A peer's route inside `client_ranges` would outdo the discard that keeps the clients apart.
            owned += map(str, self._tenant.section.client_ranges)
            name, rules = f"pools.{self._tenant.name}", [within(prefix, 0) for prefix in owned]
        if name in self._document.prefix_lists:
            message = f"the peers of the tenant {self._tenant.name} use the name `{name}`"
            at = self._document.where("prefix_lists", name)
            self._problems.add("duplicate-name", message, at, "choose another name")
        self.lists[name] = tuple(sorted(rules, key=lambda rule: rule.prefix))
        return name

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
        return self._honoring_shutdown(terms) if self._peer.graceful_shutdown else terms

    def _honoring_shutdown(self, terms: Terms) -> Terms:
        """Ahead of each term that permits, a copy gives routes that are going away the least preference."""
        found = {}
        for label, term in terms.items():
            if term.action == "permit" and not term.communities:
                found[f"{label}.shutdown"] = replace(term, communities="shutting-down", local_preference=0)
            elif term.action == "permit" and term.local_preference != 0:
                message = f"this term matches `{term.communities}`, so it cannot also match the community "
                message += f"by which {self._name} announces a graceful shutdown"
                help = "match on prefixes or AS paths, or take `graceful_shutdown` from the peer"
                self._problems.add("not-modelled", message, term.where("communities"), help)
            found[label] = term
        return found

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

    def on_export(self, written: Terms, shown_as: int) -> Terms:
        """Transit is allowed, but only by a term that says which routes it matches."""
        for term in written.values():
            if _denies_only(term, communities="external"):
                break
            if term.action == "permit" and not (term.prefixes or term.communities or term.as_paths):
                message = f"this term would send {self._name} every route, those of other external peers too"
                help = "add `prefixes: pools` or a list of your own; for transit, `communities: external`"
                self._problems.add("bad-value", message, term.at, help)
        return {label: self._guard_export(term, shown_as) for label, term in written.items()}

    def _guard_export(self, term: Term, shown_as: int) -> Term:
        if shown_as and term.action == "permit":  # A drain makes any of them prepend.
            term = replace(term, prepend_as=shown_as)
        if term.action == "deny" or {*self._internal} <= {*term.remove}:
            return term
        return replace(term, remove=(*term.remove, *self._internal))


def _permits(terms: Terms) -> list[Term]:
    return [term for term in terms.values() if term.action == "permit"]


def _denies_only(term: Term, prefixes: str = "", communities: str = "") -> bool:
    conditions = term.prefixes, term.communities, term.as_paths, term.backup
    return term.action == "deny" and conditions == (prefixes, communities, "", False)
