"""The stanzas of ports, bonds, VLANs, VRFs and tunnels, in ifupdown2's syntax.

A rack's VLAN is a bridge of its own. Stretched and tagged VLANs share one VLAN-aware bridge, as FRR's
multihoming needs. A VRF's VNI has a bridge to itself, which no host's port can join.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from netwright_compiler.gsc import Gsc, Lag, Port, Subinterface, Tunnel, Vlan, Vni, Vrf
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.formats.linux.switch import devices, vrfs

_FEC = {"none": "off", "fc": "baser", "rs": "rs"}
# Of the devices that only carry other interfaces' packets. It is fixed, so that no tenant changes it.
_CARRIER_MTU = 9216
_BOND = (
    "bond-mode 802.3ad",
    "bond-lacp-rate fast",
    "bond-miimon 100",
    "bond-min-links 1",
    "bond-xmit-hash-policy layer3+4",
)


def stanza(name: str, lines: Iterable[str]) -> str:
    return f"\nauto {name}\niface {name}" + "".join(f"\n    {line}" for line in lines)


class Interfaces:
    """`names` are those of the ports, LAGs and subinterfaces."""

    def __init__(self, gsc: Gsc, names: Mapping[str, str]) -> None:
        self._gsc, self._names = gsc, names
        self._links: list[Port | Lag] = [*gsc.ports, *gsc.lags]
        self._shared = {vlan.id for vlan in gsc.vlans if vlan.vni}
        self._shared.update(vlan for each in self._links if each.tagged for vlan in (each.vlan, *each.tagged))
        self._shared.discard(0)
        self._members: dict[int, list[str]] = defaultdict(list)
        for port in gsc.ports:
            self._members[port.lag].append(names[port.name])
        self._mtu = max([_CARRIER_MTU, *(each.mtu for each in self._links)])
        self.closed = self._closed()

    def _closed(self) -> set[str]:
        """The ports and LAGs that lead to tenants, are in the default VRF, and must never be routed there."""
        gsc = self._gsc
        vlans = {vlan.id for vlan in gsc.vlans if vlan.vrf} | self._shared
        parents = {each.parent for each in gsc.subinterfaces}
        closed = {
            each.name
            for each in self._links
            if each.tagged
            or each.vlan in vlans
            or (each.name in parents and not (each.vrf or each.addresses or each.unnumbered))
        }
        lags = {lag.id for lag in gsc.lags if lag.name in closed or lag.vrf}
        return closed | {port.name for port in gsc.ports if port.lag in lags}

    def stanzas(self) -> Iterator[str]:
        gsc, names = self._gsc, self._names
        yield from (stanza(names[port.name], self._port(port)) for port in gsc.ports)
        yield from (stanza(names[lag.name], self._bond(lag)) for lag in gsc.lags)
        for each in gsc.subinterfaces:
            tag = (f"vlan-raw-device {names[each.parent]}", f"vlan-id {each.tag}")
            yield stanza(names[each.name], (*_alias(each), *tag, *_routed(each, names[each.name])))
        if self._shared:
            yield stanza(devices.BRIDGE, self._bridge())
        for vlan in gsc.vlans:
            yield stanza(vlan.name, self._vlan(vlan))
            if vlan.vni:
                bridged = (f"bridge-access {vlan.id}", "bridge-arp-nd-suppress on")
                yield self._vxlan(vlan.vni, bridged)
        for vrf in gsc.vrfs:
            yield from self._vrf(vrf)

    def _port(self, port: Port) -> Iterator[str]:
        yield from _alias(port)
        yield from _routed(port, self._names[port.name])
        yield from (f"link-speed {port.speed * 1000}", f"link-fec {_FEC[port.fec]}")
        yield from self._bridged(port)
        if not port.enabled:
            yield "link-down yes"

    def _bond(self, lag: Lag) -> Iterator[str]:
        yield from _alias(lag)
        if members := self._members[lag.id]:
            yield f"bond-slaves {' '.join(members)}"
        yield from _BOND
        if lag.segment:
            if not (lag.vlan in self._shared or lag.tagged):
                message = f"FRR multihomes a bond only in a stretched subnet, and {lag.name} is in none"
                raise Unrenderable(message, feature="multihoming", help="use routed hosts that speak BGP")
            yield f"es-sys-mac {lag.segment.system_id}"
        yield from _routed(lag, self._names[lag.name])
        yield from self._bridged(lag)

    def _bridged(self, link: Port | Lag) -> Iterator[str]:
        if link.vlan in self._shared:
            yield f"bridge-pvid {link.vlan}" if link.tagged else f"bridge-access {link.vlan}"
        if link.tagged:
            yield f"bridge-vids {' '.join(map(str, link.tagged))}"
            if not link.vlan:
                yield "bridge-allow-untagged no"
        if link.name in self.closed:
            yield devices.group_line(self._names[link.name], devices.CLOSED_GROUP)

    def _bridge(self) -> Iterator[str]:
        gsc = self._gsc
        ports = [self._names[each.name] for each in self._links if each.tagged or each.vlan in self._shared]
        ports += [f"vni{vlan.vni.id}" for vlan in gsc.vlans if vlan.vni]
        yield from ("bridge-vlan-aware yes", f"bridge-ports {' '.join(ports) or 'none'}")
        yield f"bridge-vids {' '.join(map(str, sorted(self._shared)))}"
        # Longer than a neighbor stays reachable, so that a quiet host's MAC address outlasts its IP address.
        yield "bridge-ageing 1800"
        if any(vlan.vni for vlan in gsc.vlans):
            yield f"hwaddress {self._tunnel.gateway_mac}"
        yield from (f"mtu {self._mtu}", devices.group_line(devices.BRIDGE, devices.CLOSED_GROUP))

    def _vlan(self, vlan: Vlan) -> Iterator[str]:
        if vlan.id in self._shared:
            yield from (f"vlan-raw-device {devices.BRIDGE}", f"vlan-id {vlan.id}")
        else:
            members = [self._names[each.name] for each in self._links if each.vlan == vlan.id]
            yield f"bridge-ports {' '.join(members) or 'none'}"
        yield from _routed(vlan, vlan.name)
        if vlan.vni:
            yield from devices.gateway_lines(vlan.name)

    def _vrf(self, vrf: Vrf) -> Iterator[str]:
        table, bridge = vrfs.FIRST_TABLE + vrf.vlan, f"vlan{vrf.vlan}"
        lines = [f"vrf-table {table}", *(f"address {each}" for each in vrf.loopbacks)]
        lines += [devices.group_line(vrf.name, devices.TENANT_GROUP), *vrfs.route_lines(table)]
        yield stanza(vrf.name, lines)
        lines = [f"bridge-ports vni{vrf.vni.id}", f"hwaddress {self._tunnel.router_mac}", f"mtu {self._mtu}"]
        yield stanza(bridge, [*lines, f"vrf {vrf.name}", devices.group_line(bridge, devices.TENANT_GROUP)])
        yield self._vxlan(vrf.vni, ())

    def _vxlan(self, vni: Vni, bridged: Iterable[str]) -> str:
        name = f"vni{vni.id}"
        tunnel = (f"vxlan-id {vni.id}", f"vxlan-local-tunnelip {self._tunnel.source}", "vxlan-port 4789")
        # BGP tells where each MAC address is. ECN is copied whatever `vxlan-tos` says.
        fixed = ("vxlan-learning no", "vxlan-tos inherit", "bridge-learning off", f"mtu {self._mtu}")
        return stanza(name, (*tunnel, *fixed, *bridged, devices.group_line(name, devices.CLOSED_GROUP)))

    @property
    def _tunnel(self) -> Tunnel:
        assert self._gsc.tunnel, "a GSC with a VNI has a tunnel"
        return self._gsc.tunnel


def _alias(interface: Port | Lag | Subinterface) -> Iterator[str]:
    if words := interface.description.split():
        yield f"alias {' '.join(words)}"


def _routed(interface: Port | Lag | Subinterface | Vlan, name: str) -> Iterator[str]:
    yield from (f"address {address}" for address in interface.addresses)
    yield f"mtu {interface.mtu}"
    if interface.vrf:
        yield from (f"vrf {interface.vrf}", devices.group_line(name, devices.TENANT_GROUP))
