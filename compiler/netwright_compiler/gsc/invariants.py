"""The compiler's last check: what must hold across switches. It reads only the GSCs, as the switches will."""

from collections import Counter
from collections.abc import Iterable, Mapping
from operator import attrgetter

from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.base.sources import Sources
from netwright_compiler.gsc import VXLAN_HEADER, Bgp, Gsc, Port, family_of
from netwright_compiler.gsc.interfaces import interfaces, member_ports

# What both ends of a lossless link must share. The watchdog and load balancing are each switch's own affair.
_AGREED = (
    "dscp",
    "priority",
    "cnp_dscp",
    "cnp_priority",
    "ecn_min_kb",
    "ecn_max_kb",
    "ecn_probability",
    "headroom_kb",
)
_lossless_class = attrgetter(*_AGREED)


def check_invariants(gscs: Mapping[str, Gsc], sources: Sources, problems: Problems) -> None:
    invariants = _Invariants(gscs, sources, problems)
    for gsc in gscs.values():
        invariants.check_links(gsc)
        invariants.check_servers(gsc)
        if gsc.bgp:
            invariants.check_sessions(gsc, gsc.bgp)
    invariants.check_addresses()
    invariants.check_tunnel_mtu()


class _Invariants:
    def __init__(self, gscs: Mapping[str, Gsc], sources: Sources, problems: Problems) -> None:
        self._gscs = gscs
        self._ports = {name: {port.name: port for port in gsc.ports} for name, gsc in gscs.items()}
        self._sources = sources
        self._problems = problems

    def check_links(self, gsc: Gsc) -> None:
        name, ports = gsc.name, self._ports
        if len(ports[name]) != len(gsc.ports):
            self._problems.add("duplicate-port", f"{name} uses a port twice", self._sources.switch(name))
        for port in gsc.ports:
            if port.kind in ("host", "external"):
                continue
            far = ports[port.peer].get(port.peer_port) if port.peer in ports else None
            if far is None or far.peer != name or far.peer_port != port.name:
                message = (
                    f"port {port.name} of {name} leads to {port.peer}, which has no port that leads back"
                )
                self._problems.add("link-mismatch", message, self._sources.link(name, port.peer))
            elif name < port.peer:
                if (port.speed, port.mtu, port.fec, port.kind) != (far.speed, far.mtu, far.fec, far.kind):
                    field, ours, theirs = _difference(port, far, ("speed", "mtu", "fec", "kind"))
                    message = f"{name} has {field} {ours} toward {port.peer}, which has {theirs}"
                    help = f"give both switches the same `{field}`, or set it on the link"
                    self._problems.add("link-mismatch", message, self._sources.link(name, port.peer), help)
                if port.lossless or far.lossless:
                    self._check_roce(gsc, port, far)

    def _check_roce(self, gsc: Gsc, port: Port, far: Port) -> None:
        ours = gsc.roce if port.lossless else None
        theirs = self._gscs[port.peer].roce if far.lossless else None
        if ours and theirs and (ours == theirs or _lossless_class(ours) == _lossless_class(theirs)):
            return
        if ours and theirs:
            field, here, there = _difference(ours, theirs, _AGREED)
            cause = f"{field} is {here} on {gsc.name} and {there} on {port.peer}"
        else:
            cause = f"of {gsc.name} and {port.peer}, only {gsc.name if ours else port.peer} has one"
        help = "give both the same `roce` profile, or give the link `lossless: false`"
        at = self._sources.link(gsc.name, port.peer)
        self._problems.add("roce-mismatch", f"the RoCE profiles at a link's ends differ: {cause}", at, help)

    def check_sessions(self, gsc: Gsc, bgp: Bgp) -> None:
        ports = self._ports[gsc.name]
        own = {bgp.asn, bgp.confederation.id} if bgp.confederation else {bgp.asn}
        if bgp.confederation and len(own) == 1:
            message = f"{gsc.name} has the AS number {bgp.asn} of its own confederation"
            self._problems.add("as-conflict", message, self._sources.switch(gsc.name), "pin another number")
        sessions = {(each.port, each.asn): each.address for each in bgp.neighbors}
        for (interface, asn), address in sessions.items():
            port = ports.get(interface) or _first_member(gsc, interface)
            if asn in own:
                far = port.peer if port else address
                message = f"{gsc.name} and {far} are both in AS {asn}, and the GSC has only eBGP"
                at = self._sources.link(gsc.name, far) or self._sources.switch(gsc.name)
                self._problems.add("as-conflict", message, at, "give one of them `asn: per-switch`")
            elif port and port.kind == "network":
                peer = self._gscs[port.peer].bgp if port.peer in self._gscs else None
                if not peer or asn not in (peer.asn, peer.confederation and peer.confederation.id):
                    message = f"{gsc.name} expects AS {asn} of {port.peer}, which does not speak BGP with it"
                    self._problems.add("link-mismatch", message, self._sources.link(gsc.name, port.peer))

    def check_servers(self, gsc: Gsc) -> None:
        """A switch keeps one entry for a server that is listed twice, so its config would never read back."""
        management = gsc.management
        lists = {name: getattr(management, name) for name in ("gateways", "ntp", "dns", "syslog")}
        lists["dhcp-relay"] = gsc.vlans[0].dhcp_relays if gsc.vlans else ()
        for protocol in ("tacacs", "radius"):
            lists[protocol] = tuple(each.address for each in management.aaa if each.protocol == protocol)
        for feature, servers in lists.items():
            if len(set(servers)) < len(servers):
                [(server, _)] = Counter(servers).most_common(1)
                at = self._sources.setting(gsc.name, f"{feature} {server}")
                at = at or self._sources.feature(gsc.name, feature)
                self._problems.add_unless_excused("bad-value", f"{server} is listed twice", at, "keep one")

    def check_addresses(self) -> None:
        held = {name: _addresses(gsc) for name, gsc in self._gscs.items()}
        if len(set().union(*held.values())) == sum(map(len, held.values())):
            return
        owners: dict[str, str] = {}
        for name, addresses in held.items():
            for address in addresses:
                if address in owners:
                    message = f"{address} is on {owners[address]} and again on {name}"
                    at = self._sources.switch(name)
                    self._problems.add("duplicate-address", message, at, "change one pin")
                owners[address] = name

    def check_tunnel_mtu(self) -> None:
        """A tunnel endpoint never fragments, so every link of the overlay must take the largest packet."""
        sizes = [
            (mtu + VXLAN_HEADER[family_of(gsc.tunnel.source)], mtu, each.vrf)
            for gsc in self._gscs.values()
            if gsc.tunnel
            for each in interfaces(gsc)
            if each.vrf and (mtu := getattr(each, "mtu", 0))
        ]
        needed, mtu, tenant = max(sizes, default=(0, 0, ""))
        for gsc in self._gscs.values() if sizes else ():
            overlay = {each.port for each in gsc.bgp.neighbors if each.evpn} if gsc.bgp else ()
            for port in gsc.ports:
                if port.mtu < needed and port.name in overlay and gsc.name < port.peer:
                    message = (
                        f"the link from {gsc.name} to {port.peer} has an MTU of {port.mtu}, and the "
                        f"{mtu}-byte packets of the tenant {tenant} take {needed} in VXLAN"
                    )
                    fits = port.mtu - needed + mtu
                    help = f"raise the link's `mtu` to {needed}, or give the tenant `mtu: {fits}`"
                    self._problems.add("overlay-mtu", message, self._sources.link(gsc.name, port.peer), help)


def _difference(one: object, other: object, fields: Iterable[str]) -> tuple[str, object, object]:
    """The first of `fields` in which the two differ, and their values."""
    field = next(each for each in fields if getattr(one, each) != getattr(other, each))
    return field, getattr(one, field), getattr(other, field)


def _first_member(gsc: Gsc, interface: str) -> Port | None:
    """The members of a LAG all lead to one peer. No port tells who is at the far end of other interfaces."""
    return next((port for lag in gsc.lags if lag.name == interface for port in member_ports(gsc, lag)), None)


def _addresses(gsc: Gsc) -> list[str]:
    """The addresses that no other switch may hold in the VRF. Virtual IPs and anycast gateways are shared."""
    vlans = tuple(vlan for vlan in gsc.vlans if not vlan.vni)
    held = [
        address.replace("/", f" in {each.vrf}/") if each.vrf else address
        for each in gsc.ports + gsc.lags + vlans + gsc.subinterfaces
        for address in each.addresses
    ]
    held += gsc.loopbacks + gsc.management.addresses
    # Each has exactly one slash, so one split drops all the lengths at once.
    return "/".join(held).split("/")[::2] if held else []
