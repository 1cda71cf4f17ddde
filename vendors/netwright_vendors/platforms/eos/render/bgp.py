"""The EOS BGP router."""

from collections.abc import Iterable, Iterator, Mapping

from netwright_compiler.gsc import Bgp, Family, Gsc, Neighbor, PeerGroup, family_of
from netwright_vendors.api.secrets import placeholder
from netwright_vendors.formats.matching import PREFIX_RETRY_MINUTES, by_vrf, session_policies
from netwright_vendors.formats.text import routemaps
from netwright_vendors.platforms.eos.render import evpn
from netwright_vendors.platforms.eos.render.policy import as_number

# `maximum-routes` also counts what the import policy refuses, which may be the whole Internet table.
_REFUSED_ROUTES = 2_000_000
_DYNAMIC_PEERS = 1000  # the default is 100, which 51 dual-stack hosts exceed


def router(gsc: Gsc, bgp: Bgp, names: Mapping[str, str]) -> str:
    parts, groups = by_vrf(bgp), _Groups(bgp)
    default = _Instance(parts[""], groups, names)
    tenants = [(vrf, _Instance(parts[vrf.name], groups, names)) for vrf in gsc.vrfs]
    lines = [f"router bgp {as_number(bgp, bgp.asn)}", *_process(bgp)]
    for name, group in groups.used.items():
        lines += [f"neighbor {name} {option}" for option in _group_options(group, bgp)]
    lines += groups.policies + default.lines
    for vlan in gsc.vlans:
        lines += _section(f"vlan {vlan.id}", evpn.vlan(vlan.vni)) if vlan.vni else ()
    if default.evpn:
        lines += _section("address-family evpn", evpn.address_family(default.evpn, transit=bgp.evpn_transit))
    for family in routemaps.families(bgp):
        lines += _section(
            f"address-family ipv{family}", groups.activations[family] + default.families[family]
        )
    vrfs = {vrf.name: vrf for vrf in gsc.vrfs}
    for vrf, instance in tenants:
        own = [*evpn.vrf(vrf, vrfs), f"router-id {bgp.router_id}", f"maximum-paths {bgp.max_paths}"]
        own += instance.lines
        for family, members in instance.families.items():
            own += _section(f"address-family ipv{family}", members) if members else ()
        lines += _section(f"vrf {vrf.name}", own)
    return "\n   ".join(lines) + "\n"


def _section(header: str, lines: Iterable[str]) -> list[str]:
    return ["!", header, *(f"   {line}" for line in lines)]


class _Groups:
    """The peer groups as EOS gets them. They are the router's, and serve every VRF."""

    def __init__(self, bgp: Bgp) -> None:
        self.settings = {group.name: group for group in bgp.groups}
        self.used: dict[str, PeerGroup] = {}
        self.activations: dict[Family, list[str]] = {4: [], 6: []}
        # Arista's own designs bind a group's route maps outside the address families when a VRF uses it.
        self._in_vrfs = {each.group for each in bgp.neighbors if each.vrf}
        self._in_vrfs |= {each.group for each in bgp.listen_ranges if each.vrf}
        self.policies: list[str] = []

    def of_family(self, name: str, family: Family) -> str:
        native = f"{name}-v{family}"
        if native not in self.used:
            group = self.used[native] = self.settings[name]
            self.activations[family].append(f"neighbor {native} activate")
            place = self.policies if name in self._in_vrfs else self.activations[family]
            place += _bindings(native, group.import_policy, group.export_policy, family)
        return native

    def of_interface(self, neighbor: Neighbor, interface: str, families: Iterable[Family]) -> str:
        """An interface neighbor takes no policy of its own, and moving it to another group resets it."""
        native = f"{neighbor.group}-{interface.replace('Ethernet', 'Et').replace('/', '-')}"
        group = self.used[native] = self.settings[neighbor.group]
        for family in families:
            self.activations[family].append(f"neighbor {native} activate")
            self.activations[family] += _bindings(native, *session_policies(neighbor, group), family)
            if family == 4:
                self.activations[4].append(f"neighbor {native} next-hop address-family ipv6 originate")
        return native


class _Instance:
    """One VRF's lines: its own, those of each address family, and the peers that also carry EVPN."""

    def __init__(self, bgp: Bgp, groups: _Groups, names: Mapping[str, str]) -> None:
        self.lines: list[str] = []
        self.families: dict[Family, list[str]] = {4: [], 6: []}
        self.evpn: list[str] = []
        for each in bgp.listen_ranges:
            group, asn = groups.of_family(each.group, family_of(each.prefix)), as_number(bgp, each.asn)
            self.lines.append(f"bgp listen range {each.prefix} peer-group {group} remote-as {asn}")
        for neighbor in bgp.neighbors:
            asn = as_number(bgp, neighbor.asn)
            if peer := neighbor.address:
                family = family_of(peer)
                group = groups.of_family(neighbor.group, family)
                self.lines += (f"neighbor {peer} peer group {group}", f"neighbor {peer} remote-as {asn}")
                if neighbor.import_policy or neighbor.export_policy:
                    self.families[family] += _bindings(
                        peer, neighbor.import_policy, neighbor.export_policy, family
                    )
            else:
                interface = names[neighbor.port]
                peer = groups.of_interface(neighbor, interface, bgp.families)
                self.lines.append(f"neighbor interface {interface} peer-group {peer} remote-as {asn}")
            if neighbor.description:  # For an interface neighbor, it is that of its own peer group.
                self.lines.append(f"neighbor {peer} description {neighbor.description}")
            if neighbor.evpn:
                self.evpn.append(peer)
        for family, members in self.families.items():
            self.lines += routemaps.announcements(bgp.aggregates, family)
            members += routemaps.announcements(bgp.origins, family)


def _process(bgp: Bgp) -> Iterator[str]:
    if bgp.dotted:
        yield "bgp asn notation asdot"
    yield f"router-id {bgp.router_id}"
    yield "no bgp default ipv4-unicast"
    yield "bgp bestpath tie-break router-id"
    if bgp.confederation:
        yield f"bgp confederation identifier {as_number(bgp, bgp.confederation.id)}"
        yield from (
            f"bgp confederation peers {as_number(bgp, asn)}" for asn in sorted(bgp.confederation.members)
        )
    yield f"maximum-paths {bgp.max_paths}"
    if bgp.listen_ranges:
        yield f"dynamic peer max {_DYNAMIC_PEERS}"


def _group_options(group: PeerGroup, bgp: Bgp) -> Iterator[str]:
    yield "peer group"
    if bgp.confederation:  # members pass a next hop on unchanged, and no interior protocol resolves it
        yield "next-hop-self"
    if group.remove_private_as:
        yield "remove-private-as all"
    if group.local_as:
        yield f"local-as {as_number(bgp, group.local_as)} no-prepend replace-as"
    if group.graceful_restart:
        yield "graceful-restart"
    if bfd := group.bfd:
        yield "bfd"
        yield f"bfd interval {bfd.interval_ms} min-rx {bfd.interval_ms} multiplier {bfd.multiplier}"
    if group.allow_own_as:
        yield f"allowas-in {group.allow_own_as}"
    yield f"timers {group.keepalive} {group.hold}"
    if group.password:
        yield f"password 0 {placeholder(group.password)}"
    if group.default_originate:
        yield "default-originate always"
    yield "send-community"
    if limit := group.max_prefixes:
        yield f"idle-restart-timer {60 * PREFIX_RETRY_MINUTES}"
        yield f"maximum-routes {limit + _REFUSED_ROUTES}"
        yield f"maximum-accepted-routes {limit}"
    else:
        yield "maximum-routes 0"


def _bindings(peer: str, inward: str, outward: str, family: Family) -> list[str]:
    return [f"neighbor {peer} {line}" for line in routemaps.bindings(inward, outward, family)]
