"""Binds ACLs to hosts' ports, subnets and external peers.

An ACL must not cut the BGP, BFD or DHCP that the intent sets up on its interface. Such an interface gets a
copy of the ACL that begins with rules for just those packets. So does an edge of the underlay, for the rules
of `vxlan_guard`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from ipaddress import ip_network
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from netwright_compiler.base.sources import Location
from netwright_compiler.features.acls import check_rule, compile_acl
from netwright_compiler.features.feature import Feature, Switch
from netwright_compiler.features.provenance import Entries, SwitchSources, Variant
from netwright_compiler.features.vxlan_guard import GUARD, Guard
from netwright_compiler.gsc import Acl, AclRule, Family, Gsc, Vlan, family_of
from netwright_compiler.gsc.packets import PERMIT_ALL, TCP, UDP
from netwright_compiler.intent.decoding import Section
from netwright_compiler.model import Direction, Filter

if TYPE_CHECKING:
    from netwright_compiler.topology.parts import End

_DIRECTIONS: tuple[Direction, ...] = ("in", "out")
_FAMILIES: tuple[Family, ...] = (4, 6)
_FILTERED = ("ports", "lags", "subinterfaces", "vlans")  # the GSC's lists of interfaces that take an ACL
_BGP, _BFD, _UNPRIVILEGED = ((179, 179),), ((3784, 3784),), ((1024, 65_535),)
# The client's port, the server's, and where a client that has no address yet sends to.
_DHCP = {4: (68, 67, "255.255.255.255"), 6: (546, 547, "ff02::1:2")}


class _Flow(NamedTuple):
    """Packets that must pass, as the switch receives or sends them."""

    direction: Direction
    rule: AclRule


class AclFeature(Feature):
    def check(self) -> None:
        for name, rules in self.document.acls.items():
            if name == "none":
                at = self.context.intent.places["acls", name]
                self.problems.add("duplicate-name", "`none` stands for no ACL", at, "choose another name")
            for rule in rules:
                check_rule(rule, self.problems)
        subnets = [subnet for tenant in self.document.tenants.values() for subnet in tenant.subnets.values()]
        self._check_names([*subnets, *self.document.external.values(), *self.context.intent.links])
        self._check_names(self.context.intent.all_settings(), "vlan_")

    def _check_names(self, sections: Iterable[Section], start: str = "") -> None:
        known = {*self.document.acls, "none"}
        for section in sections:
            for direction in _DIRECTIONS:
                section.check_name(f"{start}acl_{direction}", "ACL", known, self.problems)

    def resolve(self) -> None:
        places = self.context.intent.places
        self.context.acls = {
            name: compile_acl(name, rules, places["acls", name], self.problems)
            for name, rules in sorted(self.document.acls.items())
        }

    def check_topology(self) -> None:
        self._check_names(self.context.hosts.entries)
        if not self.document.acls:
            return
        self._subnets = {(t.name, s.name): s for t in self.context.tenants.values() for s in t.subnets}
        for settings in dict.fromkeys(device.settings for device in self.context.topology.devices):
            for name in ("vlan_acl_in", "vlan_acl_out"):
                if _named(settings, name) and not settings.vlan:
                    help = "add `vlan: 100`, or bind the ACL in the hosts' `attach` entry"
                    self.problems.add("missing-key", f"`{name}` needs a `vlan`", settings.where(name), help)
        for link in self.context.hosts.links:
            for name in ("acl_in", "acl_out") if link.ends[1:] else ():
                if len({_named(end.spec, name) for end in link.ends}) > 1:
                    at = next(end.spec.where(name) for end in link.ends if _named(end.spec, name))
                    message = f"the cables of the bond {link} differ in `{name}`"
                    self.problems.add("acl-conflict", message, at, "give them all the same ACL")

    def prepare(self) -> None:
        self._guard = Guard(self.context) if self.context.has_overlay else None

    def build(self, switch: Switch) -> None:
        guarded = self._guard.edges(switch) if self._guard and switch.device.settings.vxlan_guard else {}
        wanted: dict[tuple[str, Direction], str] = {(interface, "in"): "" for interface in guarded}
        wanted |= self._wanted(switch) if self.context.acls else {}
        if not wanted:
            return
        fields, changes, acls, filters = switch.fields, defaultdict[str, dict[str, str]](dict), {}, []
        needs = _Needs(switch)
        for (interface, direction), name in wanted.items():
            scope, flows = needs.of(interface) if name else (interface, ())
            kept = tuple(flow.rule for flow in flows if flow.direction == direction)
            if self._guard and direction == "in" and interface in guarded:
                kept = guarded[interface] + kept
                bound = (f"{name}.edge" if name else GUARD) + (f".{scope}" if kept else "")
                kept = self._guard.rules + kept
            else:
                bound = f"{name}.{direction}.{scope}" if kept else name
            if (bound := bound.replace("/", "-")) not in acls:
                acls[bound] = Acl(bound, kept + (self.context.acls[name].rules if name else PERMIT_ALL))
            changes[interface][f"acl_{direction}"] = bound
            filters.append(Filter(interface, direction, name, kept))
        for kind in (each for each in _FILTERED if each in fields):
            fields[kind] = tuple(replace(each, **changes.get(each.name, {})) for each in fields[kind])
        fields["acls"] = tuple(acls[name] for name in sorted(acls))
        self.context.filters[switch.device.name] = tuple(filters)

    def _wanted(self, switch: Switch) -> dict[tuple[str, Direction], str]:
        found: dict[tuple[str, Direction], tuple[str, Location]] = {}
        for interface, section, start in self._bindings(switch):
            for direction in _DIRECTIONS:
                if name := _named(section, key := f"{start}acl_{direction}"):
                    other, at = found.setdefault((interface, direction), (name, section.where(key)))
                    if other != name:
                        message = (
                            f"interface {interface} of {switch.device.path} is routed and takes one ACL,"
                        )
                        message += f" and it also has `{other}` from {at}"
                        help = "bind one ACL that has the rules of both, to the subnet or to the ports"
                        self.problems.add("acl-conflict", message, section.where(key), help)
        return {place: name for place, (name, _) in found.items()}

    def _bindings(self, switch: Switch) -> Iterator[tuple[str, Section, str]]:
        """Each interface with a section that may name its ACLs, and how those keys start."""
        device, lags = switch.device, {port.name: port.lag for port in switch.fields["ports"]}
        if device.vlan_gateways:
            yield f"vlan{device.settings.vlan}", device.settings, "vlan_"
        for end in switch.ends:
            for peer in end.peers_in_place:
                assert peer.external
                yield peer.interface, peer.external, ""
            if end.attach and (end.in_underlay or end.memberships):
                link = f"lag{lags[end.port]}" if lags[end.port] else end.port
                yield from ((name, section, "") for name, section in self._of_host(end, link))

    def _of_host(self, end: "End", link: str) -> Iterator[tuple[str, Section]]:
        if end.in_underlay:
            yield link, end.spec
        for each in (each for each in end.memberships if each.tenant):
            subnet = self._subnets[each.tenant, each.subnet]
            if subnet.section.routed:
                name = f"{link}.{each.tag}" if each.tag else link
                yield from ((name, end.spec), (name, subnet.section))
            else:
                yield from ((link, end.spec), (f"vlan{subnet.vlan}", subnet.section))

    def record_network(self) -> Entries:
        found = {f"name:Acl:{name}": self.context.intent.places["acls", name] for name in self.document.acls}
        if found:
            found["network:acls"] = self.document.where("acls")
        if self._guard:
            at = self.document.where("overlay" if self.document.overlay else "tenants")
            found = {"network:acls": at, f"name:Acl:{GUARD}": at} | found
        return found

    @staticmethod
    def locate(gsc: Gsc, sources: SwitchSources, name: str, key: str, item: str) -> Location | None:
        return sources.network.definition("Acl", _written(item)) if name in ("acl", "acls") else None

    @staticmethod
    def provenance(gsc: Gsc, sources: SwitchSources) -> Iterator[Variant]:
        for name in sorted({_written(acl.name) for acl in gsc.acls}):
            yield Variant(sources.network.definition("Acl", name), _without(gsc, name))


def _without(gsc: Gsc, name: str) -> Gsc:
    """Without an ACL, its copies and their bindings."""

    def unbound(interface: Any) -> Any:
        keys = (key for key in ("acl_in", "acl_out") if _written(getattr(interface, key)) == name)
        return replace(interface, **dict.fromkeys(keys, ""))

    interfaces = {kind: tuple(map(unbound, getattr(gsc, kind))) for kind in _FILTERED}
    return replace(gsc, acls=tuple(acl for acl in gsc.acls if _written(acl.name) != name), **interfaces)


def _written(bound: str) -> str:
    name = bound.partition(" ")[0]
    return GUARD if name.startswith(GUARD) else name.partition(".")[0]


def _named(section: Section, key: str) -> str:
    name: str = getattr(section, key)
    return "" if name == "none" else name


class _Needs:
    """What the intent runs on each interface of one switch."""

    def __init__(self, switch: Switch) -> None:
        fields = switch.fields
        self._interfaces: dict[str, Any] = {i.name: i for kind in _FILTERED for i in fields.get(kind, ())}
        self._vrfs = {vrf.name: vrf for vrf in fields.get("vrfs", ())}
        self._relays = {vlan.id: vlan for vlan in fields.get("vlans", ()) if vlan.dhcp_relays}
        self._peers = {peer.interface: peer for end in switch.ends for peer in end.peers_in_place}
        self._listening: dict[str, tuple[str, list[_Flow]]] = {}
        for vrf, names in _bgp_hosts(switch).items():
            scope = f"bgp{self._vrfs[vrf].vlan}" if vrf else "bgp"
            own = [address for name in names for address in self._interfaces[name].addresses]
            self._listening |= dict.fromkeys(names, (scope, list(_sessions(own, ()))))

    def of(self, name: str) -> tuple[str, Sequence[_Flow]]:
        """With a name that is the same for interfaces which have the same flows."""
        if peer := self._peers.get(name):
            bfd = peer.external and peer.external.bfd
            return name, list(_sessions(peer.addresses, peer.peer_addresses, bool(bfd and bfd.enabled)))
        if name in self._listening:
            return self._listening[name]
        interface = self._interfaces[name]
        if isinstance(interface, Vlan):
            ids = [interface.id]
        else:
            ids = [getattr(interface, "vlan", 0), *getattr(interface, "tagged", ())]
        vlans = [self._relays[each] for each in ids if each in self._relays]
        loopbacks = [each for vlan in vlans if vlan.vrf for each in self._vrfs[vlan.vrf].loopbacks]
        return vlans[0].name if len(vlans) == 1 else name, list(_dhcp(vlans, loopbacks))


def _bgp_hosts(switch: Switch) -> dict[str, dict[str, None]]:
    """The interfaces to hosts that speak BGP, by VRF."""
    found: dict[str, dict[str, None]] = defaultdict(dict)
    lags = {port.name: port.lag for port in switch.fields["ports"]}
    for end in switch.ends:
        link = f"lag{lags[end.port]}" if lags[end.port] else end.port
        for each in (each for each in end.memberships if each.bgp):
            found[each.tenant][f"{link}.{each.tag}" if each.tag else link] = None
    return found


def _hosts(addresses: Iterable[str], family: int) -> tuple[str, ...]:
    found = {ip_network(each.partition("/")[0]) for each in addresses if family_of(each) == family}
    return tuple(map(str, sorted(found, key=lambda each: int(each[0]))))


def _sessions(own: Sequence[str], peers: Sequence[str], bfd: bool = False) -> Iterator[_Flow]:
    """Without `peers`, the sessions are dynamic, and only the far end opens them."""
    for family in _FAMILIES:
        near, far = _hosts(own, family), _hosts(peers, family)
        ways: dict[Direction, tuple[tuple[str, ...], ...]] = {"in": (far, near), "out": (near, far)}
        for direction, (source, target) in ways.items() if near else ():
            rule = AclRule("keep.bgp", "permit", family, TCP, source, target, destination_ports=_BGP)
            if peers or direction == "in":
                yield _Flow(direction, rule)
            if peers or direction == "out":
                ports = {"source_ports": _BGP, "destination_ports": _UNPRIVILEGED}
                yield _Flow(direction, replace(rule, name="keep.bgp-reply", established=True, **ports))
            if bfd:
                yield _Flow(direction, replace(rule, name="keep.bfd", protocol=UDP, destination_ports=_BFD))


def _dhcp(vlans: Sequence[Vlan], loopbacks: Sequence[str]) -> Iterator[_Flow]:
    """A client renews its lease with the server itself, and not through the relay."""
    servers = [server for vlan in vlans for server in vlan.dhcp_relays]
    answering = [*servers, *loopbacks, *(gateway for vlan in vlans for gateway in vlan.gateways)]
    for family in (each for each in _FAMILIES if each in map(family_of, servers)):
        client, server, everyone = _DHCP[family]
        ports = ((client, client),), ((server, server),)
        targets = _hosts([*answering, everyone], family)
        sources = _hosts(answering, family) + (("fe80::/10",) if family == 6 else ())
        yield _Flow("in", AclRule("keep.dhcp", "permit", family, UDP, (), targets, ports[0], ports[1]))
        yield _Flow("out", AclRule("keep.dhcp", "permit", family, UDP, sources, (), ports[1], ports[0]))
