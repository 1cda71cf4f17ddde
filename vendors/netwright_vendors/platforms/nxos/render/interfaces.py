"""NX-OS ports, port channels, subinterfaces, VLAN interfaces and loopbacks."""

from collections.abc import Iterator, Mapping

from netwright_compiler.base.listing import ranges
from netwright_compiler.gsc import Bfd, Gsc, Hardware, Lag, Port, Subinterface, Vlan, family_of
from netwright_compiler.gsc.interfaces import Interface, Loopback, loopback
from netwright_vendors.formats.cage_names import Naming
from netwright_vendors.formats.lanes import fec_clause
from netwright_vendors.formats.text.ports import spare_ports
from netwright_vendors.formats.text.routemaps import IP, address_lines
from netwright_vendors.formats.text.tree import Tree
from netwright_vendors.platforms.nxos import ports
from netwright_vendors.platforms.nxos.limits import LARGEST_MTU, is_multihomed, loopback_number, runs_evpn
from netwright_vendors.platforms.nxos.render import acl, roce, tenants

_EDGE = "  spanning-tree port type edge"
_FEC = {"none": "off", "fec74": "fc-fec", "fec91": "rs-fec", "fec108": "rs-ieee"}
_NAMES: dict[type, str] = {Vlan: "Vlan{0.id}", Lag: "port-channel{0.id}", Loopback: "loopback0"}

NAMING = Naming("nxos", r"Ethernet1/(\d+)", lambda _, cage: f"Ethernet1/{cage}")


def port_name(hardware: Hardware, port: Port) -> str:
    cage = NAMING.name(hardware, port.cage, port.speed)
    return f"{cage}/{port.lane}" if port.lane else cage


def native_name(gsc: Gsc, interface: Interface) -> str:
    if isinstance(interface, Port):
        return port_name(gsc.hardware, interface)
    if isinstance(interface, Subinterface):
        parents: tuple[Port | Lag, ...] = (*gsc.ports, *gsc.lags)
        parent = next(each for each in parents if each.name == interface.parent)
        return f"{native_name(gsc, parent)}.{interface.tag}"
    return _NAMES[type(interface)].format(interface)


def _description(interface: Port | Lag | Subinterface) -> str:
    return f"  description {interface.description}\n" if interface.description else ""


def _mtu(mtu: int) -> str:
    return "" if mtu == 1500 else f"  mtu {mtu}\n"


def bfd_timers(gsc: Gsc) -> dict[str, Bfd]:
    """NX-OS sets a session's BFD timers on its interface."""
    if not gsc.bgp:
        return {}
    groups = {group.name: group.bfd for group in gsc.bgp.groups}
    return {each.port: bfd for each in gsc.bgp.neighbors if (bfd := groups[each.group])}


def _ip(interface: Port | Lag | Vlan | Subinterface, bfd: Bfd | None) -> str:
    text = acl.bindings(interface)
    if interface.vrf:
        text += f"  vrf member {interface.vrf}\n"
    if bfd:
        text += f"  bfd interval {bfd.interval_ms} min_rx {bfd.interval_ms} multiplier {bfd.multiplier}\n"
        text += "  no ip redirects\n  no ipv6 redirects\n"
    if interface.unnumbered:
        text += "  ip forward\n  ipv6 address use-link-local-only\n"
    return text + address_lines(interface.addresses, "  ")


def vlans(gsc: Gsc, timers: Mapping[str, Bfd]) -> list[str]:
    sections = {vrf.vlan: tenants.routed_vni(vrf) for vrf in tenants.carried_by_vlans(gsc)}
    loopbacks = {vrf.name: loopback_number(vrf) for vrf in gsc.vrfs}
    for vlan in gsc.vlans:
        text = f"interface Vlan{vlan.id}\n  no shutdown\n{_mtu(vlan.mtu)}{_ip(vlan, timers.get(vlan.name))}"
        # NX-OS sends router advertisements unasked. These flags send the hosts on to DHCPv6.
        if all(6 in map(family_of, each) for each in (vlan.gateways, vlan.dhcp_relays)):
            text += "  ipv6 nd managed-config-flag\n  ipv6 nd other-config-flag\n"
        if vlan.vni:
            text += "  fabric forwarding mode anycast-gateway\n"
        text += "".join(f"  {IP[family_of(each)]} dhcp relay address {each}\n" for each in vlan.dhcp_relays)
        for family in sorted(set(map(family_of, vlan.dhcp_relays))) if vlan.vrf else ():
            text += f"  {IP[family]} dhcp relay source-interface loopback{loopbacks[vlan.vrf]}\n"
        sections[vlan.id] = text
    return [sections[number] for number in sorted(sections)]


def _switching(interface: Port | Lag, stretched: set[int]) -> tuple[str, str]:
    """The lines that a port channel shares with its members, and those that are its own.

    A tenant's port is a trunk even with one untagged VLAN, since changing its mode later would flap it.
    """
    if not (interface.vlan or interface.tagged):
        return "", ""
    filters = acl.bindings(interface, bridged=True)
    if not interface.tagged and interface.vlan not in stretched:
        return f"  switchport\n  switchport access vlan {interface.vlan}\n", f"{filters}{_EDGE}\n"
    native = f"  switchport trunk native vlan {interface.vlan}\n" if interface.vlan else ""
    allowed = f"  switchport trunk allowed vlan {ranges({interface.vlan, *interface.tagged} - {0})}\n"
    return f"  switchport\n  switchport mode trunk\n{native}{allowed}", f"{filters}{_EDGE} trunk\n"


def _link(gsc: Gsc, port: Port, holder: Port | Lag, *, member: bool = False) -> str:
    """`holder` is the port itself or its port channel, whose members must all be alike."""
    text = roce.on_port(gsc, gsc.roce, port, member=member) if port.lossless and gsc.roce else ""
    # A bridged port takes either the default or the largest frame; the VLAN's interface holds the MTU.
    bridged = holder.vlan or holder.tagged
    text += _mtu((LARGEST_MTU if holder.mtu > 1500 else 1500) if bridged else holder.mtu)
    return text + ("" if port.lane else f"  speed {port.speed * 1000}\n")


def channels(gsc: Gsc, timers: Mapping[str, Bfd]) -> Iterator[str]:
    stretched = {vlan.id for vlan in gsc.vlans if vlan.vni}
    members = {port.lag: port for port in gsc.ports}
    for lag in gsc.lags:
        shared, own = _switching(lag, stretched)
        segment = tenants.segment(lag.segment) if lag.segment else ""
        text = f"interface {native_name(gsc, lag)}\n{_description(lag)}{shared}{segment}{own}"
        text += _link(gsc, members[lag.id], lag) if lag.id in members else ""
        yield text if shared else text + _ip(lag, timers.get(lag.name))


def physical(gsc: Gsc, timers: Mapping[str, Bfd]) -> Iterator[str]:
    stretched = {vlan.id for vlan in gsc.vlans if vlan.vni}
    lags, tracked = {lag.id: lag for lag in gsc.lags}, is_multihomed(gsc)
    for port in gsc.ports:
        holder = lags.get(port.lag, port)
        shared, own = _switching(holder, stretched)
        text = f"interface {port_name(gsc.hardware, port)}\n"
        text += _description(port)
        if tracked and port.kind == "network":
            text += "  evpn multihoming core-tracking\n"
        text += f"  lacp rate fast\n{shared}" if port.lag else shared + own
        text += _link(gsc, port, holder, member=bool(port.lag))
        text += f"  fec {_FEC[clause]}\n" if (clause := fec_clause(gsc.hardware, port)) else ""
        if port.lag:
            text += f"  channel-group {port.lag} mode active\n"
        elif not shared:
            text += _ip(port, timers.get(port.name))
        yield text + ("  no shutdown\n" if port.enabled else "  shutdown\n")


def tagged(gsc: Gsc, timers: Mapping[str, Bfd]) -> Iterator[str]:
    for each in gsc.subinterfaces:
        text = f"interface {native_name(gsc, each)}\n{_description(each)}{_mtu(each.mtu)}"
        text += f"  encapsulation dot1q {each.tag}\n"
        yield f"{text}{_ip(each, timers.get(each.name))}  no shutdown\n"


def unused(gsc: Gsc, snippets: Tree) -> str:
    """Shuts the unused ports, except those that a snippet or `unmanaged` names, which are brought up."""
    split, named = ports.breakouts(snippets), ports.named(snippets, gsc.unmanaged)
    spare = spare_ports(gsc, (), NAMING, port_name)
    headers = [f"interface {port_name(gsc.hardware, port)}" for port in spare]
    headers += sorted(each for each in named if each not in split and ports.cage_of(each) in split)
    return "".join(
        f"{header}\n  {'no shutdown' if header in named else 'shutdown'}\n"
        for header in headers
        if header not in split
        and not ports.has_state(snippets.get(header, {}))
        and not ports.is_unmanaged(header, gsc.unmanaged)
    )


def loopbacks(gsc: Gsc) -> Iterator[str]:
    """A tunnel's loopback holds one address. The others move when EVPN is turned on, not with a tenant."""
    addresses = loopback(gsc).addresses
    for number, own in enumerate((addresses[:1], addresses[1:]) if runs_evpn(gsc) else (addresses,)):
        if own:
            yield f"interface loopback{number}\n{address_lines(own, '  ')}"
    for vrf in sorted((each for each in gsc.vrfs if each.loopbacks), key=loopback_number):
        header = f"interface loopback{loopback_number(vrf)}\n  vrf member {vrf.name}\n"
        yield header + address_lines(vrf.loopbacks, "  ")
