"""Junos BGP groups and their neighbors, in the default table or a VRF."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from ipaddress import ip_address, ip_interface

from netwright_compiler.gsc import Bgp, Family, Gsc, Neighbor, PeerGroup, family_of
from netwright_compiler.gsc.interfaces import interfaces
from netwright_vendors.api.accepted import range_check
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.api.secrets import placeholder
from netwright_vendors.formats.matching import (
    PREFIX_RETRY_MINUTES,
    PREFIX_WARNING_PERCENT,
    by_vrf,
    session_policies,
)
from netwright_vendors.formats.text.tree import Tree
from netwright_vendors.platforms.junos.notation import description, leaves, one_or_list, section
from netwright_vendors.platforms.junos.render import export
from netwright_vendors.platforms.junos.render.management import INET


def protocol(gsc: Gsc, names: Mapping[str, str]) -> Tree:
    return Sessions(gsc, gsc.bgp, names).of(by_vrf(gsc.bgp)[""]) if gsc.bgp else {}


def groups_in_use(bgp: Bgp) -> Iterator[tuple[PeerGroup, Family]]:
    """Each group that has a session or a range, with each family that those carry."""
    used = {(each.group, family_of(each.prefix)) for each in bgp.listen_ranges}
    for each in bgp.neighbors:
        used.update((each.group, f) for f in ([family_of(each.address)] if each.address else bgp.families))
    groups = {group.name: group for group in bgp.groups}
    return ((groups[name], family) for name, family in sorted(used))


def restarts_gracefully(bgp: Bgp) -> bool:
    return any(group.graceful_restart for group in bgp.groups) and any(
        group.graceful_restart for group, _ in groups_in_use(bgp)
    )


class Sessions:
    def __init__(self, gsc: Gsc, bgp: Bgp, names: Mapping[str, str]) -> None:
        self._bgp, self._names = bgp, names
        self._groups = {group.name: group for group in bgp.groups}
        self._graceful = restarts_gracefully(bgp)
        carries_evpn = export.runs_evpn(gsc)
        self._addresses = {each.name: each.addresses for each in interfaces(gsc)} if carries_evpn else {}

    def of(self, part: Bgp, vrf: str = "") -> Tree:
        """`part` holds the sessions of that VRF."""
        groups: Tree = {}
        for neighbor in part.neighbors:
            if neighbor.address:
                self._add_numbered(groups, neighbor)
            else:
                groups |= self._unnumbered(neighbor)
        ranges: dict[tuple[str, Family, int], list[str]] = defaultdict(list)
        for each in part.listen_ranges:
            ranges[each.group, family_of(each.prefix), each.asn].append(each.prefix)
        for (name, family, asn), prefixes in ranges.items():
            groups[f"group {name}-v{family}-as{asn}"] = self._dynamic(name, family, asn, prefixes, vrf)
        return section("bgp", leaves("path-selection external-router-id"), groups) if groups else {}

    def _add_numbered(self, groups: Tree, neighbor: Neighbor) -> None:
        group, family = self._groups[neighbor.group], family_of(neighbor.address)
        header = f"group {group.name}-v{family}" + "-evpn" * neighbor.evpn
        if header not in groups:
            shared = self._chains(
                group, group.import_policy, group.export_policy, neighbor.vrf, neighbor.evpn
            )
            groups[header] = self._group(group, (family,), shared, evpn=neighbor.evpn)
        groups[header][f"neighbor {neighbor.address}"] = {
            **leaves(description(neighbor.description)),
            **self._local_address(neighbor),
            **self._chains(
                group, neighbor.import_policy, neighbor.export_policy, neighbor.vrf, neighbor.evpn
            ),
            f"peer-as {neighbor.asn}": {},
        }

    def _local_address(self, neighbor: Neighbor) -> Tree:
        """A multihop session is not tied to its link, and this address is the next hop of its IP routes."""
        own = map(ip_interface, self._addresses[neighbor.port] if neighbor.evpn else ())
        return leaves(*(f"local-address {a.ip}" for a in own if ip_address(neighbor.address) in a.network))

    def _unnumbered(self, neighbor: Neighbor) -> Tree:
        """A discovered neighbor takes its AS number and policy from its group."""
        if neighbor.evpn:
            message = "junos keeps EVPN's next hops only on a multihop session, which cannot be unnumbered"
            raise Unrenderable(message, feature="unnumbered", help="give the links addresses")
        group, port = self._groups[neighbor.group], self._names[neighbor.port]
        _require_no_password(group)
        discovery = {"family inet6": leaves("ipv6-nd"), f"interface {port}.0": {}}
        policies = self._chains(group, *session_policies(neighbor, group), neighbor.vrf)
        body = self._group(group, self._bgp.families, policies, unnumbered=True)
        body = leaves("type external", description(neighbor.description)) | body
        body |= {f"peer-as {neighbor.asn}": {}, "dynamic-neighbor link": {"peer-auto-discovery": discovery}}
        return {f"group {group.name}-{port.replace('/', '-').replace(':', '-')}": body}

    def _dynamic(self, name: str, family: Family, asn: int, prefixes: list[str], vrf: str) -> Tree:
        _require_no_password(group := self._groups[name])
        policies = self._chains(group, group.import_policy, group.export_policy, vrf)
        return self._group(group, (family,), policies) | leaves(
            f"peer-as {asn}", f"allow {one_or_list(prefixes)}"
        )

    def _chains(self, group: PeerGroup, inward: str, outward: str, vrf: str, evpn: bool = False) -> Tree:
        """One chain sees every family of a session, so EVPN routes are decided before the GSC's policy."""
        chains: Tree = {}
        if inward:
            first = [evpn and export.EVPN_IN, vrf and export.in_vrf(export.LEARN, vrf)]
            chains[f"import {one_or_list([*(each for each in first if each), inward])}"] = {}
        if outward:
            first = [evpn and export.EVPN_OUT, group.default_originate and export.DEFAULT]
            last = [export.in_vrf(export.ANNOUNCE, vrf), outward]
            chains[f"export {one_or_list([*(each for each in first if each), *last])}"] = {}
        return chains

    def _group(
        self,
        group: PeerGroup,
        families: Sequence[Family],
        policies: Tree,
        *,
        unnumbered: bool = False,
        evpn: bool = False,
    ) -> Tree:
        _require_settings(group)
        body = leaves("type external")
        if evpn:  # Only a multihop session can leave a next hop as it is.
            body["multihop"] = leaves("ttl 1", "no-nexthop-change")
        body |= leaves(
            f"hold-time {group.hold}",
            "advertise-peer-as",  # as on other platforms, the receiver decides whether a path is a loop
            group.password and f'authentication-key "{placeholder(group.password)}"',
        )
        body |= policies
        # `loops` is the count at which a path is refused.
        loops = leaves(group.allow_own_as and f"loops {group.allow_own_as + 1}")
        for family in families:
            extended = leaves(unnumbered and family == 4 and "extended-nexthop")
            body[f"family {INET[family]}"] = {"unicast": _limit(group) | loops | extended}
        if evpn:
            body["family evpn"] = {"signaling": loops}
        body |= section("remove-private", leaves(group.remove_private_as and "all"))
        body |= leaves(group.local_as and f"local-as {group.local_as} private no-prepend-global-as")
        # Graceful restart can only be turned on for the whole switch.
        body |= section(
            "graceful-restart", leaves(self._graceful and not group.graceful_restart and "disable")
        )
        if self._bgp.max_paths > 1:
            body["multipath"] = leaves("multiple-as")
        if bfd := group.bfd:
            timers = leaves(f"minimum-interval {bfd.interval_ms}", f"multiplier {bfd.multiplier}")
            body["bfd-liveness-detection"] = timers | leaves(evpn and "session-mode single-hop")
        return body | leaves(evpn and "vpn-apply-export")


def _limit(group: PeerGroup) -> Tree:
    if not group.max_prefixes:
        return {}
    teardown = f"teardown {PREFIX_WARNING_PERCENT} idle-timeout {PREFIX_RETRY_MINUTES}"
    return {"accepted-prefix-limit": leaves(f"maximum {group.max_prefixes}", teardown)}


@range_check
def _require_no_password(group: PeerGroup) -> None:
    if group.password:
        message = f"junos takes no password for the dynamic or unnumbered neighbors of {group.name}"
        help = "remove the password, or give the links addresses"
        raise Unrenderable(message, feature="bgp-password", item=group.name, help=help)


def _require_settings(group: PeerGroup) -> None:
    if group.keepalive != group.hold // 3:
        raise Unrenderable(
            f"junos sends keepalives at a third of the hold time, and {group.name} asks for"
            f" {group.keepalive} s and {group.hold} s",
            feature="timers",
            item=group.name,
            help="make the hold time three times the keepalive",
        )
    if group.allow_own_as > 9:
        message = f"junos accepts its own AS number at most 9 times in a path, not {group.allow_own_as}"
        raise Unrenderable(message, feature="allow-own-as", item=group.name, help="lower the count")
