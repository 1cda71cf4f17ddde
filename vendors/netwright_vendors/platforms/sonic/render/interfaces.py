"""SONiC's tables of ports, port channels, VLANs and addresses."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from netwright_compiler.base.listing import natural
from netwright_compiler.gsc import Gsc, Hardware, Lag, Port, Vlan, family_of
from netwright_compiler.gsc.interfaces import Interface, Loopback
from netwright_vendors.api.platform import Unrenderable, require_mtu, require_range
from netwright_vendors.formats.cage_names import Naming
from netwright_vendors.formats.lanes import lanes_apart, lanes_before, require_link
from netwright_vendors.formats.structured import snippets
from netwright_vendors.platforms.sonic.render.tenants import vrf_name
from netwright_vendors.platforms.sonic.switch.tables import FILE, Tables

_LARGEST_MTU = 9216
_SPEEDS = (1, 5, 10, 20, 25, 40, 50, 100, 200, 400, 800, 1600)
_PORT = re.compile(r"\bEthernet\d{1,5}\b")
_PROSE = re.compile(r'"(?:description|policy_desc)"\s*:\s*"[^"]*"|\bdescription .*')


_NAMING = Naming("sonic", r"Ethernet(\d+)", lambda hardware, cage: f"Ethernet{lanes_before(hardware, cage)}")


def port_name(hardware: Hardware, port: Port) -> str:
    return f"Ethernet{_first_lane(hardware, port)}"


def interface_names(gsc: Gsc) -> dict[str, str]:
    """Of ports, LAGs and subinterfaces. The last take SONiC's short form, which always fits Linux."""
    names = {port.name: port_name(gsc.hardware, port) for port in gsc.ports}
    names |= {lag.name: f"PortChannel{lag.id}" for lag in gsc.lags}
    for each in gsc.subinterfaces:
        parent = names[each.parent].replace("Ethernet", "Eth").replace("PortChannel", "Po")
        names[each.name] = f"{parent}.{each.tag}"
    return names


def _first_lane(hardware: Hardware, port: Port) -> int:
    within = (port.lane - 1) * lanes_apart(hardware, port) if port.lane else 0
    return _NAMING.number(hardware, port.cage) + within


def physical(gsc: Gsc, names: Mapping[str, str]) -> Tables:
    ports = {names[port.name]: _port(gsc.hardware, port, names[port.name]) for port in gsc.ports}
    breakouts = {}
    for port in {port.cage: port for port in gsc.ports if port.lane}.values():
        for lane in range(1, port.split + 1):
            spare = replace(port, lane=lane, enabled=False, description="")
            name = port_name(gsc.hardware, spare)
            if name not in ports:
                ports[name] = _port(gsc.hardware, spare, name)
            if lane == 1:
                breakouts[name] = {"brkout_mode": f"{port.split}x{port.speed}G"}
    if gsc.snippets or gsc.unmanaged:
        _bring_up_named(gsc, ports, set(names.values()))
    return {"PORT": ports, "BREAKOUT_CFG": breakouts}


def _bring_up_named(gsc: Gsc, ports: dict[str, dict[str, Any]], in_intent: set[str]) -> None:
    """An unused port that a snippet or `unmanaged` names is up, unless a snippet says otherwise."""
    hardware = gsc.hardware
    text = "\n".join((*(snippet.text for snippet in gsc.snippets), *gsc.unmanaged))
    named = set(_PORT.findall(_PROSE.sub("", text))) - in_intent
    own = [each for each in gsc.snippets if each.file in ("", FILE)]
    defined = {
        name: entry
        for table in (snippets.document(each).get("PORT") for each in own)
        if isinstance(table, dict)
        for name, entry in table.items()
    }
    used = {port.cage for port in gsc.ports}
    cages = {_NAMING.name(hardware, cage): cage for cage in range(1, hardware.cages + 1) if cage not in used}
    for name in sorted(named, key=natural):
        if name in ports or (isinstance(entry := defined.get(name), dict) and "speed" in entry):
            ports[name] = {**ports.get(name, {}), "admin_status": "up"}
        elif cage := cages.get(name):
            group, first = hardware.group(cage), _NAMING.number(hardware, cage)
            if named.isdisjoint(f"Ethernet{first + lane}" for lane in range(1, group.lanes)):
                ports[name] = _port(hardware, Port(str(cage), cage, group.speed), name)


def _port(hardware: Hardware, port: Port, name: str) -> dict[str, Any]:
    require_mtu("sonic", port.mtu, _LARGEST_MTU)
    require_link("sonic", hardware, port, _SPEEDS)
    require_range("sonic", "a count of ports in a cage", port.split, 1, 8, feature="breakout")
    first = _first_lane(hardware, port)
    entry = {
        "admin_status": "up" if port.enabled else "down",
        "alias": name,  # what LLDP announces as the port's id
        "fec": port.fec,
        "index": str(port.cage),
        "lanes": ",".join(map(str, range(first, first + lanes_apart(hardware, port)))),
        "mtu": str(port.mtu),
        "speed": str(port.speed * 1000),
    }
    if port.lane:
        entry["subport"] = str(port.lane)
    if description := " ".join(port.description.split())[:255]:
        entry["description"] = description
    return entry


def _add(table: dict[str, dict[str, Any]], name: str, interface: Interface) -> None:
    """Every kind of interface has a table of the same shape: an entry for itself, and one an address."""
    table[name] = {"ipv6_use_link_local_only": "enable"} if interface.unnumbered else {}
    if interface.vrf:
        table[name]["vrf_name"] = vrf_name(interface.vrf)
    for address in interface.addresses:
        table[f"{name}|{address}"] = {}


def routed(gsc: Gsc, names: Mapping[str, str]) -> Tables:
    ports: dict[str, dict[str, Any]] = {}
    for port in gsc.ports:
        if port.addresses or port.unnumbered:
            _add(ports, names[port.name], port)
    # Loopback0 is there even without an address, because SONiC refuses a patch that removes it.
    loopbacks: dict[str, dict[str, Any]] = {}
    _add(loopbacks, "Loopback0", Loopback(gsc.loopbacks))
    if gsc.virtual_ips:
        _add(loopbacks, "Loopback1", Loopback(gsc.virtual_ips))
    for vrf in (each for each in gsc.vrfs if each.loopbacks):
        _add(loopbacks, f"Loopback{vrf.vlan}", Loopback(vrf.loopbacks))
        loopbacks[f"Loopback{vrf.vlan}"]["vrf_name"] = vrf_name(vrf.name)
    tagged: dict[str, dict[str, Any]] = {}
    for each in gsc.subinterfaces:
        _add(tagged, names[each.name], each)
        tagged[names[each.name]] |= {"admin_status": "up", "vlan": str(each.tag)}
    return {"LOOPBACK_INTERFACE": loopbacks, "INTERFACE": ports, "VLAN_SUB_INTERFACE": tagged}


def channels(gsc: Gsc, names: Mapping[str, str]) -> Tables:
    tables: Tables = {"PORTCHANNEL": {}, "PORTCHANNEL_INTERFACE": {}}
    for lag in gsc.lags:
        # With `auto` the key follows from the LAG's number, so both switches of a pair have the same.
        entry = {"admin_status": "up", "fast_rate": "true", "lacp_key": "auto", "mtu": str(lag.mtu)}
        shared = {"system_mac": lag.segment.system_id} if lag.segment else {}
        described = {"description": lag.description} if lag.description else {}
        tables["PORTCHANNEL"][names[lag.name]] = entry | described | shared
        if lag.addresses:
            _add(tables["PORTCHANNEL_INTERFACE"], names[lag.name], lag)
    members = (f"PortChannel{port.lag}|{names[port.name]}" for port in gsc.ports if port.lag)
    return tables | {"PORTCHANNEL_MEMBER": {member: {} for member in members}}


def vlans(gsc: Gsc, names: Mapping[str, str]) -> Tables:
    tables: Tables = {"VLAN": {}, "VLAN_INTERFACE": {}, "VLAN_MEMBER": {}, "DHCP_RELAY": {}}
    # SONiC maps only VLANs to VNIs, so a VRF's VNI takes one too.
    for vlan in (*gsc.vlans, *(Vlan(vrf.vlan, (), _LARGEST_MTU, vrf=vrf.name) for vrf in gsc.vrfs)):
        if not 2 <= vlan.id <= 4094:
            raise Unrenderable(f"sonic takes VLAN ids from 2 to 4094, not {vlan.id}", feature="vlan")
        require_mtu("sonic", vlan.mtu, _LARGEST_MTU)
        name = f"Vlan{vlan.id}"
        tables["VLAN"][name] = {"vlanid": str(vlan.id), "mtu": str(vlan.mtu)}
        if servers := [server for server in vlan.dhcp_relays if family_of(server) == 4]:
            tables["VLAN"][name]["dhcp_servers"] = servers
        if servers := [server for server in vlan.dhcp_relays if family_of(server) == 6]:
            tables["DHCP_RELAY"][name] = {"dhcpv6_servers": servers}
        _add(tables["VLAN_INTERFACE"], name, vlan)
        if vlan.vni:
            tables["VLAN_INTERFACE"][name]["static_anycast_gateway"] = "true"
    holders: tuple[Port | Lag, ...] = (*gsc.ports, *gsc.lags)
    for each in holders:
        for number in filter(None, (*each.tagged, each.vlan)):
            mode = "untagged" if number == each.vlan else "tagged"
            tables["VLAN_MEMBER"][f"Vlan{number}|{names[each.name]}"] = {"tagging_mode": mode}
    return tables
