"""An EOS config, in the order and the form of `show running-config`."""

import functools
from collections.abc import Iterator
from operator import attrgetter

from netwright_compiler.gsc import Gsc, Hardware, Port, Roce, family_of
from netwright_vendors.eos import management, routing
from netwright_vendors.lanes import lanes_used
from netwright_vendors.platform import Unrenderable, require_mtu
from netwright_vendors.text.routemaps import IP, address_lines, policies_of

_INDENT = "   "
_FEC = {
    "rs": "error-correction encoding reed-solomon",
    "fc": "error-correction encoding fire-code",
    "none": "no error-correction encoding",
}
_DEFAULT_CLASS = (1, 0, 2, 3, 4, 5, 6, 7)  # of each run of eight DSCP values


def port_name(hardware: Hardware, port: Port) -> str:
    """EOS numbers a port by its first lane."""
    if hardware.lanes == 1:
        return f"Ethernet{port.cage}"
    if port.lane < 2:
        return f"Ethernet{port.cage}/1"
    return f"Ethernet{port.cage}/{(port.lane - 1) * (hardware.lanes // port.split) + 1}"


def whole(gsc: Gsc) -> str:
    unnumbered = any(map(attrgetter("unnumbered"), gsc.ports))
    names = {port.name: port_name(gsc.hardware, port) for port in gsc.ports} if unnumbered else {}
    lists, route_maps = routing.policy(policies_of(gsc))
    sections = [
        management.users(gsc.management),
        "service routing protocols model multi-agent\n",
        management.naming_and_logging(gsc),
        _qos_profile(gsc.roce) if gsc.roce else "",
        management.snmp(gsc.management),
        *(f"vlan {vlan.id}\n" for vlan in gsc.vlans),
        *management.access(gsc.management),
        *_ports(gsc),
        *_logical_interfaces(gsc),
        *management.access_lists(gsc.management),
        "ip routing ipv6 interfaces\n" if unnumbered else "ip routing\n",
        lists,
        "ipv6 unicast-routing\n",
        "".join(f"{IP[family_of(prefix)]} route {prefix} Null0\n" for prefix in gsc.discards),
        management.routes_and_time(gsc.management),
        _qos_maps(gsc.roce) if gsc.roce else "",
        route_maps,
        routing.router(gsc.bgp, names) if gsc.bgp else "",
        management.ssh(gsc.management),
    ]
    return "!\n".join(filter(None, sections)) + "!\n"


def _ports(gsc: Gsc) -> Iterator[str]:
    hardware = gsc.hardware
    physical = functools.cache(functools.partial(_physical, hardware))
    for port in gsc.ports:
        description = f"   description {port.description}\n" if port.description else ""
        shutdown = "" if port.enabled else "   shutdown\n"
        link = physical(port.speed, port.split, port.fec, port.mtu, port.vlan)
        addresses = "   ipv6 enable\n" if port.unnumbered else ""
        addresses += address_lines(port.addresses, _INDENT)
        profile = f"   service-profile {gsc.roce.name}\n" if port.lossless and gsc.roce else ""
        yield f"interface {port_name(hardware, port)}\n{description}{shutdown}{link}{addresses}{profile}"


def _physical(hardware: Hardware, speed: int, split: int, fec: str, mtu: int, vlan: int) -> str:
    lanes = f"-{lanes_used(hardware, speed, split)}" if speed >= 50 else ""
    link = f"   speed {speed}g{lanes}\n   {_FEC[fec]}\n"
    if vlan:  # a bridged port takes the largest frame; the VLAN's interface holds the MTU
        return f"{link}   switchport access vlan {vlan}\n   spanning-tree portfast\n"
    return f"{_mtu(mtu)}{link}   no switchport\n"


def _mtu(mtu: int) -> str:
    require_mtu("eos", mtu, 9214)
    return "" if mtu == 1500 else f"   mtu {mtu}\n"


def _logical_interfaces(gsc: Gsc) -> Iterator[str]:
    if addresses := (*gsc.loopbacks, *gsc.virtual_ips):
        yield "interface Loopback0\n" + address_lines(addresses, _INDENT)
    yield management.port(gsc.management)
    for vlan in gsc.vlans:
        relays = "".join(
            f"   ipv6 dhcp relay destination {server}\n"
            if ":" in server
            else f"   ip helper-address {server}\n"
            for server in vlan.dhcp_relays
        )
        yield f"interface Vlan{vlan.id}\n{_mtu(vlan.mtu)}{address_lines(vlan.gateways, _INDENT)}{relays}"


def _qos_profile(roce: Roce) -> str:
    # Queues are strict by default, and `no priority` makes this one and all below it share the link.
    if roce.cnp_priority <= roce.priority:
        raise Unrenderable(
            "eos can serve congestion notices first only from a class above the lossless one",
            feature="roce",
            help="raise cnp_priority above priority",
        )
    return (
        f"qos profile {roce.name}\n"
        "   qos trust dscp\n"
        "   priority-flow-control on\n"
        f"   priority-flow-control priority {roce.priority} no-drop\n"
        "   !\n"
        f"   tx-queue {roce.priority}\n"
        "      no priority\n"
        f"      random-detect ecn minimum-threshold {roce.ecn_min_kb} kbytes"
        f" maximum-threshold {roce.ecn_max_kb} kbytes max-mark-probability {roce.ecn_probability}\n"
    )


def _qos_maps(roce: Roce) -> str:
    return "".join(
        f"qos map dscp {dscp} to traffic-class {traffic_class}\n"
        for dscp, traffic_class in ((roce.dscp, roce.priority), (roce.cnp_dscp, roce.cnp_priority))
        if _DEFAULT_CLASS[dscp // 8] != traffic_class
    )
