"""The NX-OS BGP router."""

from collections.abc import Iterator, Mapping, Sequence

from netwright_compiler.gsc import Bgp, Family, PeerGroup, Vrf, family_of
from netwright_vendors.api.secrets import placeholder
from netwright_vendors.formats import evpn
from netwright_vendors.formats.matching import PREFIX_RETRY_MINUTES, PREFIX_WARNING_PERCENT, announced, by_vrf
from netwright_vendors.formats.text import routemaps
from netwright_vendors.platforms.nxos.limits import MOST_PATHS

_MOST_EVPN_PATHS = 64
_BEST_PATH = ("bestpath as-path multipath-relax", "bestpath compare-routerid")


def router(bgp: Bgp, vrfs: Sequence[Vrf], names: Mapping[str, str]) -> str:
    parts = by_vrf(bgp) if vrfs else {"": bgp}
    settings = {group.name: group for group in bgp.groups}
    templates: dict[str, list[str]] = {}
    sessions = list(_sessions(parts[""], settings, names, templates))
    for vrf in vrfs:
        own = parts[vrf.name]
        lines = [f"router-id {bgp.router_id}", *_BEST_PATH, *_families(own, vrf.families)]
        sessions += [
            f"vrf {vrf.name}",
            *(f"  {x}" for x in (*lines, *_sessions(own, settings, names, templates))),
        ]
    shared = (line for each in templates.values() for line in each)
    return "\n  ".join([f"router bgp {bgp.asn}", *_process(parts[""]), *shared, *sessions]) + "\n"


def _sessions(
    bgp: Bgp, settings: Mapping[str, PeerGroup], names: Mapping[str, str], templates: dict[str, list[str]]
) -> Iterator[str]:
    """Adds to `templates` those that the sessions inherit."""

    def session(peer: str, asn: int, group: str, families: Sequence[Family], kind: str) -> list[str]:
        if (name := f"{group}-{kind}") not in templates:
            templates[name] = [f"template peer {name}", *_template(settings[group], bgp, families)]
        return [f"neighbor {peer}", f"  inherit peer {name}", f"  remote-as {asn}"]

    for neighbor in bgp.neighbors:
        families = (family_of(neighbor.address),) if neighbor.address else bgp.families
        kind = f"v{families[0]}" if neighbor.address else "ll"
        yield from session(
            neighbor.address or names[neighbor.port], neighbor.asn, neighbor.group, families, kind
        )
        if neighbor.description:
            yield f"  description {neighbor.description}"
        for family in families:
            if own := routemaps.bindings(neighbor.import_policy, neighbor.export_policy, family):
                yield from (f"  address-family ipv{family} unicast", *(f"    {line}" for line in own))
        if neighbor.evpn:
            yield from ("  address-family l2vpn evpn", *_exchange(settings[neighbor.group]))
            yield from ("    send-community extended", f"    route-map {evpn.EXPORT} out")
    for each in bgp.listen_ranges:
        family = family_of(each.prefix)
        yield from session(each.prefix, each.asn, each.group, (family,), f"v{family}")


def _process(bgp: Bgp) -> Iterator[str]:
    yield f"router-id {bgp.router_id}"
    if bgp.confederation:
        yield f"confederation identifier {bgp.confederation.id}"
        if bgp.confederation.members:
            yield f"confederation peers {' '.join(map(str, sorted(bgp.confederation.members)))}"
    yield from _BEST_PATH
    yield from _families(bgp, routemaps.families(bgp))
    if any(neighbor.evpn for neighbor in bgp.neighbors):
        yield "address-family l2vpn evpn"
        if bgp.max_paths > 1:
            yield f"  maximum-paths {min(bgp.max_paths, _MOST_EVPN_PATHS)}"
        if bgp.evpn_transit:
            yield "  retain route-target all"


def _families(bgp: Bgp, families: Sequence[Family]) -> Iterator[str]:
    paths = min(bgp.max_paths, MOST_PATHS)
    for family in families:
        yield f"address-family ipv{family} unicast"
        yield from (f"  {line}" for line in routemaps.announcements(announced(bgp), family))
        if paths > 1:
            yield f"  maximum-paths {paths}"
            if bgp.confederation:  # paths from other members count as internal
                yield f"  maximum-paths ibgp {paths}"


def _exchange(group: PeerGroup) -> Iterator[str]:
    if group.allow_own_as:
        yield f"    allowas-in {group.allow_own_as}"
    yield "    disable-peer-as-check"  # as elsewhere, the receiver decides whether a path is a loop
    yield "    send-community"


def _template(group: PeerGroup, bgp: Bgp, families: Sequence[Family]) -> Iterator[str]:
    """Graceful restart takes no line, since NX-OS offers it to every peer."""
    if group.bfd:
        yield "  bfd"
    if group.local_as:
        yield f"  local-as {group.local_as} no-prepend replace-as"
    if group.remove_private_as:
        yield "  remove-private-as all"
    if group.password:
        yield f"  password 0 {placeholder(group.password)}"
    yield f"  timers {group.keepalive} {group.hold}"
    for family in families:
        yield f"  address-family ipv{family} unicast"
        yield from _exchange(group)
        yield from (
            f"    {line}" for line in routemaps.bindings(group.import_policy, group.export_policy, family)
        )
        if group.default_originate:
            yield "    default-originate"
        if limit := group.max_prefixes:
            yield f"    maximum-prefix {limit} {PREFIX_WARNING_PERCENT} restart {PREFIX_RETRY_MINUTES}"
        if bgp.confederation:  # members pass a next hop on unchanged, and no interior protocol resolves it
            yield "    next-hop-self"
