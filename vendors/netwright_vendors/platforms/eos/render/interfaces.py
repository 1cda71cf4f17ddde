"""EOS ports, port channels, subinterfaces, VLAN interfaces and the loopback."""

import functools
from collections.abc import Collection, Iterator

from netwright_compiler.base.listing import ranges
from netwright_compiler.gsc import Gsc, Hardware, Lag, Port, Subinterface, Vlan
from netwright_compiler.gsc.interfaces import Interface, Loopback, loopback
from netwright_vendors.api.platform import require_mtu
from netwright_vendors.formats.lanes import is_twisted_pair, lanes_used, require_link
from netwright_vendors.formats.text.ports import spare_ports
from netwright_vendors.formats.text.routemaps import address_lines
from netwright_vendors.formats.text.tree import Tree
from netwright_vendors.platforms.eos import ports
from netwright_vendors.platforms.eos.render import acls, bonds, management, tenants

_FEC = {
    "rs": "error-correction encoding reed-solomon",
    "fc": "error-correction encoding fire-code",
    "none": "no error-correction encoding",
}
_NAMES: dict[type, str] = {Lag: "Port-Channel{0.id}", Vlan: "Vlan{0.id}", Loopback: "Loopback0"}
_SPEEDS = (1, 5, 10, 25, 40, 50, 100, 200, 400, 800, 1600)


def native_name(gsc: Gsc, interface: Interface) -> str:
    if isinstance(interface, Port):
        return ports.port_name(gsc.hardware, interface)
    if isinstance(interface, Subinterface):
        parents: tuple[Port | Lag, ...] = (*gsc.ports, *gsc.lags)
        parent = next(each for each in parents if each.name == interface.parent)
        return f"{native_name(gsc, parent)}.{interface.tag}"
    return _NAMES[type(interface)].format(interface)


def physical(gsc: Gsc, snippets: Tree) -> list[str]:
    """Port channels and then ports, each followed by its subinterfaces."""
    hardware = gsc.hardware
    name = functools.partial(ports.port_name, hardware)
    spare = spare_ports(gsc, ports.operator_ports(snippets, gsc.unmanaged), ports.NAMING, ports.port_name)
    sections = {(port.cage, port.lane): _shut(hardware, port) for port in spare}
    stretched = {vlan.id for vlan in gsc.vlans if vlan.vni}
    upstream = bonds.UPSTREAM if bonds.is_multihomed(gsc) else ""
    profile = f"   service-profile {gsc.roce.name}\n" if gsc.roce else ""
    tags: dict[str, list[Subinterface]] = {}
    for each in gsc.subinterfaces:
        tags.setdefault(each.parent, []).append(each)
    for port in gsc.ports:
        require_link("eos", hardware, port, _SPEEDS)
        lines = _description(port) + ("" if port.enabled else "   shutdown\n")
        link = "" if is_twisted_pair(hardware, port) else f"{_speed(hardware, port)}   {_FEC[port.fec]}\n"
        lines += link + bonds.member(port.lag) if port.lag else _forwarding(port, link, stretched)
        lines += (profile if port.lossless else "") + (upstream if port.kind == "network" else "")
        sections[port.cage, port.lane] = _with_subinterfaces(name(port), lines, tags.get(port.name, ()))
    channels = []
    lossless = {port.lag for port in gsc.ports if port.lossless} if gsc.lags else ()
    for lag in gsc.lags:
        lines = _description(lag) + _forwarding(lag, "", stretched) + (profile if lag.id in lossless else "")
        lines += bonds.segment(lag.segment) if lag.segment else ""
        channels.append(_with_subinterfaces(native_name(gsc, lag), lines, tags.get(lag.name, ())))
    return channels + [sections[place] for place in sorted(sections)]


def _with_subinterfaces(name: str, lines: str, subinterfaces: Collection[Subinterface]) -> str:
    text = f"interface {name}\n{lines}"
    for each in subinterfaces:
        # Its MTU is always given, as it would otherwise be the parent's.
        text += f"!\ninterface {name}.{each.tag}\n{_description(each)}   mtu {each.mtu}\n"
        text += f"   encapsulation dot1q vlan {each.tag}\n{_ip(each)}{acls.bindings(each)}"
    return text


def _description(interface: Port | Lag | Subinterface) -> str:
    return f"   description {interface.description}\n" if interface.description else ""


@functools.lru_cache(4096)
def _shut(hardware: Hardware, port: Port) -> str:
    # The speed of its first lane is what breaks a cage out, even when that lane is unused.
    speed = _speed(hardware, port) if port.speed else ""
    return f"interface {ports.port_name(hardware, port)}\n   shutdown\n{speed}"


def _speed(hardware: Hardware, port: Port) -> str:
    lanes = f"-{lanes_used(hardware, port)}" if port.speed >= 50 else ""
    return f"   speed {port.speed}g{lanes}\n"


def _forwarding(interface: Port | Lag, link: str, stretched: Collection[int]) -> str:
    """A bridged interface takes the largest frame; the VLAN's interface holds the MTU."""
    if not (interface.vlan or interface.tagged):
        return f"{_mtu(interface.mtu)}{link}   no switchport\n{_ip(interface)}{acls.bindings(interface)}"
    # A tenant's port is a trunk from the start, so that giving it a tagged VLAN does not change its mode.
    if interface.tagged or interface.vlan in stretched:
        mode = f"   switchport trunk native vlan {interface.vlan}\n" if interface.vlan > 1 else ""
        allowed = ranges({interface.vlan, *interface.tagged} - {0})
        mode += f"   switchport trunk allowed vlan {allowed}\n   switchport mode trunk\n"
    else:
        mode = f"   switchport access vlan {interface.vlan}\n"
    return f"{link}{mode}{acls.bindings(interface)}   spanning-tree portfast\n"


def _mtu(mtu: int) -> str:
    require_mtu("eos", mtu, 9214)
    return "" if mtu == 1500 else f"   mtu {mtu}\n"


def _ip(interface: Interface) -> str:
    """The VRF comes first, as entering one removes an interface's addresses."""
    vrf = f"   vrf {interface.vrf}\n" if interface.vrf else ""
    if isinstance(interface, Vlan) and interface.vni:
        return vrf + tenants.anycast(interface)
    return (
        vrf + ("   ipv6 enable\n" if interface.unnumbered else "") + address_lines(interface.addresses, "   ")
    )


def logical(gsc: Gsc) -> Iterator[str]:
    if addresses := _ip(loopback(gsc)):
        yield f"interface Loopback0\n{addresses}"
    yield from tenants.loopbacks(gsc)
    yield management.port(gsc.management)
    vrfs = {vrf.name: vrf for vrf in gsc.vrfs}
    for vlan in gsc.vlans:
        if vlan.vrf:
            relays = "".join(tenants.dhcp_relays(vlan, vrfs[vlan.vrf]))
        else:
            relays = "".join(management.dhcp_relay(gsc.management, server) for server in vlan.dhcp_relays)
        # EOS sends router advertisements unasked. These flags send the hosts on to DHCPv6.
        managed = any(":" in server for server in vlan.dhcp_relays)
        flags = "   ipv6 nd managed-config-flag\n   ipv6 nd other-config-flag\n" if managed else ""
        yield f"interface Vlan{vlan.id}\n{_mtu(vlan.mtu)}{_ip(vlan)}{relays}{flags}{acls.bindings(vlan)}"
    if gsc.tunnel:
        yield from tenants.tunnel(gsc, gsc.tunnel)
