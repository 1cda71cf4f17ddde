"""Junos ports, bonds and subinterfaces, and the loopback."""

from itertools import count
from operator import attrgetter

from netwright_compiler.gsc import Gsc, Lag, Port, Subinterface, Vlan, family_of
from netwright_vendors.api.platform import Unrenderable, require_mtu, require_range
from netwright_vendors.formats.lanes import fec_clause, require_link
from netwright_vendors.formats.text.ports import spare_ports
from netwright_vendors.formats.text.tree import Tree
from netwright_vendors.platforms.junos.notation import description, leaves, one_or_list, section
from netwright_vendors.platforms.junos.ports import NAMING, operator_ports, port_name
from netwright_vendors.platforms.junos.render import acls, management
from netwright_vendors.platforms.junos.render.management import INET

LARGEST_FRAME = 9216
_ETHERNET_HEADER = 14
_TAG = 4
_SPEEDS = (1, 5, 10, 25, 40, 50, 100, 200, 400, 800)


def physical(gsc: Gsc, snippets: Tree) -> Tree:
    ports: Tree = {}
    used = {port.name for port in gsc.ports}
    spare = spare_ports(gsc, operator_ports(snippets, gsc.unmanaged), NAMING, port_name)
    units = _Units(gsc)
    for port in sorted((*gsc.ports, *spare), key=attrgetter("cage", "lane")):
        if port.lane:
            require_range("junos", "a number of ports in a cage", port.split, 1, 8, feature="breakout")
            cage = leaves(f"number-of-sub-ports {port.split}", f"speed {port.speed}g")
            ports.setdefault(NAMING.name(gsc.hardware, port.cage), cage)
        if port.name not in used:
            ports[port_name(gsc.hardware, port)] = leaves("disable")
            continue
        require_link("junos", gsc.hardware, port, _SPEEDS)
        fec = fec_clause(gsc.hardware, port)
        framing, logical = ({}, {}) if port.lag else units.of(port)
        ports[port_name(gsc.hardware, port)] = {
            **leaves(
                description(port.description),
                not port.enabled and "disable",
                not port.lane and f"speed {port.speed}g",
            ),
            **framing,
            **section("ether-options", leaves(fec and f"fec {fec}", port.lag and f"802.3ad ae{port.lag}")),
            **logical,
        }
    return ports


def bond_count(gsc: Gsc) -> Tree:
    """Bonds are numbered from ae0."""
    if not gsc.lags:
        return {}
    return {"aggregated-devices": {"ethernet": leaves(f"device-count {max(lag.id for lag in gsc.lags) + 1}")}}


def bonds(gsc: Gsc) -> Tree:
    """Unasked, Junos takes a segment's bond out of service while it has no EVPN session."""
    found: Tree = {}
    units = _Units(gsc)
    for lag in sorted(gsc.lags, key=attrgetter("id")):
        framing, logical = units.of(lag)
        lacp = leaves("active", "periodic fast", lag.segment and f"system-id {lag.segment.system_id}")
        esi = {"esi": leaves(lag.segment.esi, "all-active")} if lag.segment else {}
        framing = leaves(description(lag.description)) | framing
        found[f"ae{lag.id}"] = framing | esi | {"aggregated-ether-options": {"lacp": lacp}} | logical
    return found


class _Units:
    """The logical interfaces of a switch's ports and bonds."""

    def __init__(self, gsc: Gsc) -> None:
        self._gsc = gsc
        self._vlans = {vlan.id: vlan for vlan in gsc.vlans}
        self._tagged: dict[str, list[Subinterface]] = {}
        for each in sorted(gsc.subinterfaces, key=attrgetter("tag")):
            self._tagged.setdefault(each.parent, []).append(each)

    def of(self, parent: Port | Lag) -> tuple[Tree, Tree]:
        """The parent's MTU and tagging, and its units."""
        if parent.vlan or parent.tagged:
            return self._bridged(parent)
        if not (tagged := self._tagged.get(parent.name)):
            return leaves(f"mtu {frame(parent.mtu)}"), section("unit 0", families(parent, self._gsc))
        units = {
            f"unit {each.tag}": leaves(description(each.description)) | self._tagged_unit(each, each.tag)
            for each in tagged
        }
        native = 0
        if parent.addresses or parent.unnumbered:  # Even the unit for untagged frames must have a tag.
            native = next(tag for tag in count(1) if f"unit {tag}" not in units)
            units = {"unit 0": self._tagged_unit(parent, native)} | units
        tagging = leaves("flexible-vlan-tagging", native and f"native-vlan-id {native}")
        return tagging | leaves(f"mtu {frame(parent.mtu, tags=2)}"), units

    def _tagged_unit(self, interface: Port | Lag | Subinterface, tag: int) -> Tree:
        return leaves(f"vlan-id {tag}") | families(interface, self._gsc, f"mtu {interface.mtu}")

    def _bridged(self, parent: Port | Lag) -> tuple[Tree, Tree]:
        """A tenant's port is always a trunk, so that its first tagged VLAN does not change its mode."""
        vlans = [self._vlans[number] for number in sorted({parent.vlan, *parent.tagged} - {0})]
        if len({bool(vlan.vni) for vlan in vlans}) > 1:
            message = f"on junos, {parent.name} cannot carry both a stretched VLAN and a local one"
            raise Unrenderable(message, feature="trunks", help="use another port for one of them")
        trunk = bool(parent.tagged or vlans[0].vni)
        switching = {
            f"interface-mode {'trunk' if trunk else 'access'}": {},
            "vlan": leaves(f"members {one_or_list([vlan_name(vlan) for vlan in vlans])}"),
            **acls.binding(parent),
        }
        native = trunk and parent.vlan and f"native-vlan-id {parent.vlan}"
        framing = leaves(native, f"mtu {frame(parent.mtu, tags=int(trunk))}")
        return framing, {"unit 0": {"family ethernet-switching": switching}}


def vlan_name(vlan: Vlan) -> str:
    return f"stretched{vlan.id}" if vlan.vni else vlan.name


def families(interface: Port | Lag | Subinterface | Vlan, gsc: Gsc, mtu: str = "") -> Tree:
    """A unit drops the packets of a family that it lacks, so that family needs no filter."""
    found = management.families(interface.addresses)
    if interface.unnumbered:
        found = leaves(gsc.bgp and 4 in gsc.bgp.families and "family inet", "family inet6") | found
    if not (mtu or interface.acl_in or interface.acl_out):
        return found
    return {
        header: leaves(mtu) | acls.binding(interface, 6 if header.endswith("6") else 4) | addresses
        for header, addresses in found.items()
    }


def frame(mtu: int, tags: int = 0) -> int:
    """Junos counts the Ethernet header and its tags in a port's MTU."""
    header = _ETHERNET_HEADER + tags * _TAG
    require_mtu("junos", mtu, LARGEST_FRAME - header)
    return mtu + header


def loopback(gsc: Gsc) -> Tree:
    found: Tree = {}
    for family in (4, 6):
        own = [each for each in gsc.loopbacks if family_of(each) == family]
        shared = [each for each in gsc.virtual_ips if family_of(each) == family]
        # Left alone, Junos would send from the lowest address, which other switches may hold too.
        addresses = {f"address {each}": leaves(shared and each == own[0] and "primary") for each in own}
        found |= section(
            f"family {INET[family]}",
            management.input_filter(gsc.management, family),
            addresses,
            leaves(*(f"address {each}" for each in shared)),
        )
    return section("unit 0", found)
