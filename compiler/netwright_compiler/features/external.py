"""BGP peers outside the network, each with a port or a subinterface, and a peer group of its own.

A new peer gets defaults that suit another operator's router. A peer that release 0.1.0 set up was sent the
pools, and had the fabric's MTU and timers. Its far end is configured to match, so it keeps those.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from ipaddress import ip_interface
from operator import attrgetter
from typing import TYPE_CHECKING, Annotated

from msgspec import structs

from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.features.acls import Filtering
from netwright_compiler.features.bgp import (
    BORDER_KEYS,
    EXTERNAL,
    TIMERS,
    Seconds,
    Sessions,
    check_timers,
    peer_group,
    record_sessions,
)
from netwright_compiler.features.external_policy import Guards, accepted_list
from netwright_compiler.features.feature import Feature, Switch
from netwright_compiler.features.interfaces import Cabling
from netwright_compiler.features.policy import BoundPolicy, record_policy
from netwright_compiler.features.provenance import Entries, Named, SwitchSources, enabled, given
from netwright_compiler.gsc import Aggregate, Gsc, Neighbor, PrefixRule, Subinterface, family_of
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import key

if TYPE_CHECKING:
    from netwright_compiler.allocation.allocations import Allocations
    from netwright_compiler.features.tenants import Tenancy
    from netwright_compiler.topology.parts import Device, End

TABLE = "/", "standard-peers"  # the holder and the table of the allocations that list the new peers
_OLD_EXPORT = "to-external"


class External(Filtering, Sessions, Cabling):
    switch: v.Selector = key("The one switch that peers with it.")
    asn: v.Asn = key("The peer's AS number.")
    router: v.Hostname = key("The peer's hostname; by default the name of its cable.", "")
    network: v.Label = key("The Netwright network that the peer belongs to.", "")
    tenant: v.TenantName = key("The tenant in whose VRF it peers.", "")
    vlan: Annotated[int, v.whole(1, 4094)] = key("Puts it on a subinterface with this tag.", 0)
    cable: v.Hostname = key("Entries that name the same one share it; by default the entry's name.", "")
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
    local_as: v.Asn = key("The AS number that it is shown in place of the switch's.", 0)
    remove_private_as: v.Flag = key("Takes private AS numbers out of the paths that it is sent.", False)
    default_originate: v.Flag = key("Sends it a default route, whatever `export` says.", False)
    graceful_shutdown: v.Flag = key("Tags routes in a drain, and honors its tag (RFC 8326).", False)
    graceful_restart: v.Flag = key("Keeps its routes while its BGP restarts (RFC 4724).", False)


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
            pinned = peer.addresses or peer.peer_addresses or peer.misread("addresses", "peer_addresses")
            if peer.tenant and not pinned:
                message = "the pool of links is the underlay's, so a peer in a tenant needs its own addresses"
                problems.add("missing-key", message, peer.at, "add `addresses: [198.51.100.2/30]`")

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
        self._policies: dict[str, list[BoundPolicy]] = {}
        for name, peer in peers.items():
            self._bind(name, peer.local_as)

    def _bind(self, name: str, shown_as: int) -> None:
        context = self.context
        guards = Guards(
            name, self.document, context.tenants.get(self.document.external[name].tenant), self.problems
        )
        self._policies[name] = guards.bind(context.policies.terms, shown_as)
        context.policies.of_group[EXTERNAL + name] = self._policies[name]

    def check_topology(self) -> None:
        self._peers: dict[Device, list[tuple[End, External]]] = defaultdict(list)
        for cable in self.context.topology.attachments if self.document.external else ():
            for end in cable.peers_in_place if cable.external else ():
                assert end.external
                self._peers[end.device].append((end, end.external))
                if end.external.tenant:
                    self.context.tenants[end.external.tenant].switches[end.device] = None

    def prepare(self) -> None:
        cables = {peer.cable for peer in self.document.external.values() if peer.cable}
        new = sorted({*self._policies, *cables} - self._legacy)
        self.context.ledger.table(*TABLE).update(dict.fromkeys(new, ""))
        self._check_asns()
        for device, peers in self._peers.items():
            for end, peer in peers:
                self._check_local_as(device, peer)
                if peer.tenant:
                    self._check_link(end, peer, self.context.tenants[peer.tenant])
                if peer.remove_private_as and (block := device.block.confederation):
                    self._bind(end.entry, block.asn)  # A member's own number is private.

    def _check_asns(self) -> None:
        """A route keeps its AS path in EVPN, so a switch in the peer's AS would take it for a loop."""
        in_tenants = {peer.asn: peer for peer in self.document.external.values() if peer.tenant}
        for device in self.context.topology.devices if in_tenants else ():
            if device.settings.evpn and (peer := in_tenants.pop(device.asn, None)):
                message = f"{device.path} is also in AS {peer.asn}, so it would refuse this peer's routes"
                self.problems.add("as-conflict", message, peer.where("asn"), "give the switch another `asn`")

    def _check_local_as(self, device: "Device", peer: External) -> None:
        at = peer.where("local_as")
        if peer.local_as and device.block.confederation:
            message = f"{device.path} is in a confederation, whose number a router always shows"
            help = f"give its block `confederation: {peer.local_as}` under `overrides`, and remove `local_as`"
            self.problems.add("not-modelled", message, at, help)
        elif peer.local_as in (device.asn, peer.asn):
            owner = "the peer" if peer.local_as == peer.asn else device.path
            self.problems.add(
                "as-conflict", f"{owner} is itself in AS {peer.local_as}", at, "remove `local_as`"
            )

    def _check_link(self, end: "End", peer: External, tenant: "Tenancy") -> None:
        links = [ip_interface(address).network for address in end.addresses]
        for prefix, at, owner in (each for t in (tenant, *tenant.partners) for each in t.owned()):
            for link in (each for each in links if each.overlaps(prefix)):
                message = f"the link {link} to {end.entry} overlaps {prefix} of {owner.name} at {at}"
                self.problems.add("duplicate-address", message, peer.at, "give the link other addresses")
        # Some platforms leak a link's route with the rest, and the partner would then have two.
        partners = {each.name for each in tenant.partners}
        for other, theirs in (each for each in self._peers[end.device] if each[1].tenant in partners):
            if any(ip_interface(each).network.overlaps(link) for each in other.addresses for link in links):
                message = f"the links to {end.entry} and to {other.entry} overlap, and {tenant.name} and "
                message += f"{theirs.tenant} exchange routes"
                self.problems.add("tenant-overlap", message, peer.at, "give one of them other addresses")

    def build(self, switch: Switch) -> None:
        """Nothing comes from `routing`, which holds the fabric's own key and timers."""
        if switch.device not in self._peers or not (bgp := switch.fields.get("bgp")):
            return
        groups, neighbors, peers = [*bgp.groups], [*bgp.neighbors], self._peers[switch.device]
        for end, peer in peers:
            imported, exported = self._policies[end.entry]
            groups.append(group := peer_group(EXTERNAL + end.entry, imported.name, exported.name, peer))
            for address in end.peer_addresses or ("",):
                address = address.partition("/")[0]
                neighbors.append(Neighbor(end.interface, peer.asn, group.name, address, vrf=peer.tenant))
            if end.parent:
                self._add_interface(switch, end, peer)
        order = {end.port: index for index, end in enumerate(switch.ends)}
        neighbors.sort(key=lambda neighbor: order[neighbor.port.partition(".")[0]])
        groups.sort(key=attrgetter("name"))
        aggregates = (*bgp.aggregates, *self._aggregates([peer for _, peer in peers]))
        switch.fields["bgp"] = structs.replace(
            bgp, groups=tuple(groups), neighbors=tuple(neighbors), aggregates=aggregates
        )

    def _add_interface(self, switch: Switch, end: "End", peer: External) -> None:
        assert end.parent
        port = next(port for port in switch.fields["ports"] if port.name == end.parent.port)
        if not end.tag:
            switch.change_ports({port.name: {"addresses": end.addresses, "vrf": peer.tenant}})
            return
        if (mtu := peer.mtu or port.mtu) > port.mtu:
            message = f"{end.entry} has an MTU of {mtu}, and its port has {port.mtu}"
            self.problems.add("link-mismatch", message, peer.where("mtu"), "raise the `mtu` of the cable")
        switch.add("subinterfaces", [Subinterface(port.name, end.tag, end.addresses, mtu, peer.tenant)])

    def _aggregates(self, peers: Iterable[External]) -> list[Aggregate]:
        """A peer is told of whole subnets, and only a stretched or a static one has such a route already.

        Each aggregate is in its owner's VRF. In that of a shared exit, other tenants would get a route to it.
        """
        exits = [self.context.tenants[each.tenant] for each in peers if each.tenant and each.export != "none"]
        found = []
        for tenant in sorted({t for each in exits for t in (each, *each.partners)}, key=attrgetter("name")):
            whole = {p for each in tenant.subnets if not each.section.routed for p in each.section.prefixes}
            whole.update(tenant.announced)
            prefixes = (each.prefix for each in tenant.owned() if each.prefix not in whole)
            found += [Aggregate(str(each), vrf=tenant.name) for each in prefixes if each.num_addresses > 1]
        return found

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
            options = {key.replace("_", "-"): key for key in BORDER_KEYS}
            found |= given(peer, {f"{option} {group}": key for option, key in options.items()})
            options |= {"subinterfaces": "vlan", "vrf-sessions": "tenant"}
            found |= enabled(peer, options | {"well-known-communities": "graceful_shutdown"})
        return found

    @staticmethod
    def provenance(gsc: Gsc, sources: SwitchSources) -> Iterator[Named]:
        for group, name in _peers(gsc):
            yield Named(sources.setting(f"accept {group}"), [accepted_list(name)])
        groups = {each.port: each.group for each in gsc.bgp.neighbors} if gsc.bgp else {}
        for each in (each for each in gsc.subinterfaces if each.name in groups):
            yield Named(sources.setting(f"group {groups[each.name]}"), each.addresses)


def _peers(gsc: Gsc) -> list[tuple[str, str]]:
    """The group and the name of each external peer of a switch."""
    groups = [group.name for group in gsc.bgp.groups] if gsc.bgp else []
    return [(group, group.removeprefix(EXTERNAL)) for group in groups if group.startswith(EXTERNAL)]
