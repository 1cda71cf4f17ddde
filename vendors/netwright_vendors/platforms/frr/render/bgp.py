"""FRR's BGP router and its BFD profiles."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from netwright_compiler.gsc import Bfd, Bgp, Family, ListenRange, PeerGroup, family_of
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.api.secrets import placeholder
from netwright_vendors.formats.matching import PREFIX_RETRY_MINUTES, PREFIX_WARNING_PERCENT
from netwright_vendors.platforms.frr.render.policy import content_name

# FRR's own default, 120 s, would keep a session down long after its peer has been configured.
_CONNECT_RETRY = 3
_MAX_DYNAMIC_NEIGHBORS = 4096  # of a VRF; FRR's own default is 100


def instances(whole: Bgp, parts: Mapping[str, Bgp], vrfs: Iterable[str]) -> dict[str, Bgp]:
    """Each VRF's part of BGP with its own peer groups. The default VRF also has those that nothing uses."""
    groups = {group.name: group for group in whole.groups}
    used = {each.group for each in whole.neighbors} | {each.group for each in whole.listen_ranges}
    found = {}
    for vrf in ("", *vrfs):
        names = dict.fromkeys(each.group for each in parts[vrf].neighbors)
        own = names if vrf else [name for name in groups if name in names or name not in used]
        part = replace(parts[vrf], groups=tuple(groups[name] for name in own))
        found[vrf] = _with_range_groups(_with_uniform_groups(part), groups)
    return found


def _with_range_groups(bgp: Bgp, groups: Mapping[str, PeerGroup]) -> Bgp:
    """A dynamic neighbor has its AS number and its family from its group, so each of these needs one."""
    copies, ranges = {}, []
    for each in bgp.listen_ranges:
        if groups[each.group].graceful_restart:
            message = "FRR cannot turn on graceful restart for dynamic neighbors"
            raise Unrenderable(message, feature="graceful-restart", item=each.group)
        name = f"{each.group}:{each.asn}:ipv{family_of(each.prefix)}"
        copies[name] = replace(groups[each.group], name=name)
        ranges.append(replace(each, group=name))
    return replace(bgp, groups=(*bgp.groups, *copies.values()), listen_ranges=tuple(ranges))


def _with_uniform_groups(bgp: Bgp) -> Bgp:
    """FRR refuses a peer group that holds both members of the confederation and others."""
    if not bgp.confederation:
        return bgp
    members = set(bgp.confederation.members)
    mixed = {each.group for each in bgp.neighbors if each.asn in members}
    mixed &= {each.group for each in bgp.neighbors if each.asn not in members}
    if not mixed:
        return bgp
    copies = (replace(group, name=f"{group.name}:members") for group in bgp.groups if group.name in mixed)
    neighbors = (
        replace(each, group=f"{each.group}:members") if each.group in mixed and each.asn in members else each
        for each in bgp.neighbors
    )
    return replace(bgp, groups=(*bgp.groups, *copies), neighbors=tuple(neighbors))


def router(
    bgp: Bgp,
    names: Mapping[str, str],
    *,
    vrf: str = "",
    families: Sequence[Family] = (),
    imports: Mapping[Family, Sequence[str]] | None = None,
    evpn: Sequence[str] = (),
) -> Iterator[str]:
    """`imports` are further lines of each unicast family, and `evpn` is all of that family."""
    yield f"router bgp {bgp.asn}" + (f" vrf {vrf}" if vrf else "")
    yield f" bgp router-id {bgp.router_id}"
    yield " bgp log-neighbor-changes"
    if bgp.confederation:
        # FRR 8 sees no policy on a session between members, and would let it carry nothing.
        yield " no bgp ebgp-requires-policy"
    # Every update is sent, so that what a peer holds never depends on bgpd's memory of the last one.
    yield " no bgp suppress-duplicates"
    yield " no bgp default ipv4-unicast"
    if bgp.confederation:
        yield f" bgp confederation identifier {bgp.confederation.id}"
        if bgp.confederation.members:
            yield f" bgp confederation peers {' '.join(map(str, bgp.confederation.members))}"
    # With deterministic-med and compare-routerid, the best path does not depend on the order of arrival.
    yield " bgp deterministic-med"
    # This timer starts when a session comes up, and FRR before 10.3 loses withdrawals while it runs.
    yield " coalesce-time 0"
    if bgp.confederation:
        yield " bgp bestpath as-path confed"
    yield " bgp bestpath as-path multipath-relax"
    yield " bgp bestpath compare-routerid"
    ranges = {each.group: each for each in bgp.listen_ranges}
    for group in bgp.groups:
        yield from _group(group, ranges.get(group.name))
    restarting = {group.name for group in bgp.groups if group.graceful_restart}
    for neighbor in bgp.neighbors:
        if neighbor.address:
            yield f" neighbor {neighbor.address} remote-as {neighbor.asn}"
            yield f" neighbor {neighbor.address} peer-group {neighbor.group}"
        else:
            yield f" neighbor {names[neighbor.port]} interface peer-group {neighbor.group}"
            yield f" neighbor {names[neighbor.port]} remote-as {neighbor.asn}"
        if neighbor.description:
            yield f" neighbor {neighbor.address or names[neighbor.port]} description {neighbor.description}"
        if neighbor.group in restarting:  # FRR 8 does not take this for a group
            yield f" neighbor {neighbor.address or names[neighbor.port]} graceful-restart"
    if ranges:
        yield f" bgp listen limit {_MAX_DYNAMIC_NEIGHBORS}"
        yield from (f" bgp listen range {each.prefix} peer-group {each.group}" for each in bgp.listen_ranges)
    for family in families or bgp.families:
        yield " !"
        yield f" address-family ipv{family} unicast"
        yield from _address_family(bgp, family, names, ranges)
        yield from (f"  {line}" for line in (imports[family] if imports else ()))
        yield " exit-address-family"
    if evpn:
        yield from (" !", " address-family l2vpn evpn")
        yield from (f"  {line}" for line in evpn)
        yield " exit-address-family"
    yield "exit"
    yield "!"


def _group(group: PeerGroup, listening: ListenRange | None) -> Iterator[str]:
    start = f" neighbor {group.name}"
    yield f"{start} peer-group"
    if listening:
        yield f"{start} remote-as {listening.asn}"
    if group.local_as:
        yield f"{start} local-as {group.local_as} no-prepend replace-as"
    if group.bfd:
        yield f"{start} bfd"
        yield f"{start} bfd profile {_bfd_name(group.bfd)}"
    if group.password:
        yield f"{start} password {placeholder(group.password)}"
    yield f"{start} timers {group.keepalive} {group.hold}"
    yield f"{start} timers connect {_CONNECT_RETRY}"


def allow_own_as(group: PeerGroup) -> Iterator[str]:
    if count := group.allow_own_as:
        yield f"neighbor {group.name} allowas-in" + ("" if count == 3 else f" {count}")


def _address_family(
    bgp: Bgp, family: Family, names: Mapping[str, str], ranges: Mapping[str, ListenRange]
) -> Iterator[str]:
    for command, routes in (("network", bgp.origins), ("aggregate-address", bgp.aggregates)):
        for route in routes:
            if family_of(route.prefix) == family:
                tagging = f" route-map {content_name('tag', route.communities)}" if route.communities else ""
                yield f"  {command} {route.prefix}{tagging}"
    for group in bgp.groups:
        start = f"  neighbor {group.name}"
        if group.name in ranges:
            if family_of(ranges[group.name].prefix) != family:
                continue
            yield f"{start} activate"
        if group.remove_private_as:
            yield f"{start} remove-private-AS all"
        if group.default_originate:
            yield f"{start} default-originate"
        if bgp.confederation:
            # Between members the next hop is kept by default, and no interior protocol would resolve it.
            yield f"{start} next-hop-self"
        # No `soft-reconfiguration inbound`: while FRR 8.4 has one queued, it loses other peers' updates.
        if limit := group.max_prefixes:
            yield f"{start} maximum-prefix {limit} {PREFIX_WARNING_PERCENT} restart {PREFIX_RETRY_MINUTES}"
        yield from (f"  {line}" for line in allow_own_as(group))
        yield f"{start} route-map {group.import_policy} in"
        yield f"{start} route-map {group.export_policy} out"
    groups = {group.name: group for group in bgp.groups}
    # Activating the group would make a numbered session carry the other family too.
    for neighbor in bgp.neighbors:
        if neighbor.address and family_of(neighbor.address) != family:
            continue
        start = f"  neighbor {neighbor.address or names[neighbor.port]}"
        yield f"{start} activate"
        # FRR ignores a route map that the neighbor already has from its group, and does not print it.
        if neighbor.import_policy not in ("", groups[neighbor.group].import_policy):
            yield f"{start} route-map {neighbor.import_policy} in"
        if neighbor.export_policy not in ("", groups[neighbor.group].export_policy):
            yield f"{start} route-map {neighbor.export_policy} out"
    yield f"  maximum-paths {bgp.max_paths}"


def bfd_profiles(bgp: Bgp) -> Iterator[str]:
    profiles = {_bfd_name(group.bfd): group.bfd for group in bgp.groups if group.bfd}
    if not profiles:
        return
    yield "bfd"
    for name, bfd in profiles.items():
        yield f" profile {name}"
        if bfd.multiplier != 3:
            yield f"  detect-multiplier {bfd.multiplier}"
        if bfd.interval_ms != 300:
            yield f"  transmit-interval {bfd.interval_ms}"
            yield f"  receive-interval {bfd.interval_ms}"
        yield from (" exit", " !")
    yield from ("exit", "!")


def _bfd_name(bfd: Bfd) -> str:
    return f"nw-{bfd.interval_ms}x{bfd.multiplier}"
