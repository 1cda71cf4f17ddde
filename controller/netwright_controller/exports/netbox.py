"""CSV files for NetBox's bulk import, numbered in the order that NetBox needs them."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from netwright_compiler.base.spreadsheets import csv_text
from netwright_compiler.gsc import ABSENT, Gsc, Port, State, family_of
from netwright_compiler.handover.elevations import racks_of
from netwright_compiler.model import Cable, Model, Position, Switch
from netwright_controller.exports.ports import unconfigured_ports
from netwright_vendors.api import registry
from netwright_vendors.api.port_names import interface_names

_MANUFACTURER = "Unspecified"  # NetBox requires one, and the catalog does not name it
# The most that NetBox's columns hold.
_LONGEST_NAME = 100
_LONGEST_DESCRIPTION = 200
_LONGEST_SERIAL = 50
_MOST_METRES = 999_999
_DEVICE_STATUS: dict[State, str] = {
    "planned": "planned",
    "provisioning": "staged",
    "live": "active",
    "warm": "active",
    "drained": "active",
    "decommissioned": "decommissioning",
}
_CABLE_STATUS: dict[State, str] = {"planned": "planned", "decommissioned": "decommissioning"}
_ADDRESS_STATUS: dict[State, str] = {"planned": "reserved", "decommissioned": "deprecated"}
# Each key is a pattern for the last word of a medium's name.
_CABLE_TYPES = {"dac": "dac-passive", "aoc": "aoc", "sr|sx": "mmf", "dr|fr|lr|lx|cwdm": "smf"}
_TWISTED_PAIR = {1: "1000base-t", 10: "10gbase-t"}
_INTERFACE_TYPES = {
    1: "1000base-x-sfp",
    10: "10gbase-x-sfpp",
    25: "25gbase-x-sfp28",
    40: "40gbase-x-qsfpp",
    50: "50gbase-x-sfp56",
    100: "100gbase-x-qsfp28",
    200: "200gbase-x-qsfp56",
    400: "400gbase-x-qsfpdd",
    800: "800gbase-x-osfp",
}

Row = tuple[object, ...]


class _Interface(NamedTuple):
    name: str
    type: str
    addresses: tuple[str, ...]
    state: State = "live"
    role: str = ""  # of its addresses
    speed: int = 0  # Gb/s
    enabled: bool = True
    mtu: int = 0
    management: bool = False
    description: str = ""
    vrf: str = ""


def netbox(model: Model, gscs: Mapping[str, Gsc]) -> dict[str, str]:
    network = model.network
    # NetBox looks a device's name up in all sites at once, and two networks may both have a leaf1. So
    # the later files find a device by its description, which names the network too.
    keys = {s.name: _fitted(f"{network}/{s.path}", _LONGEST_DESCRIPTION) for s in model.switches}
    tenants = ["", *(tenant.name for tenant in model.tenants)]
    heights = {each.model: each.height or 1 for each in model.hardware}
    heights |= {s.hardware: s.position.height for s in model.switches if s.position}
    ports = _ports(model, gscs)
    interfaces = {
        keys[s.name]: [*_inner_interfaces(s, gscs.get(s.name)), *ports[s.name].values()]
        for s in model.switches
    }
    tables: dict[str, tuple[str, Iterable[Row]]] = {
        "sites": (
            "name,slug,status",
            [(*named, "active") for named in _slugged(_site(network, each) for each in _buildings(model))],
        ),
        "manufacturers": ("name,slug", _slugged([_MANUFACTURER])),
        "device-types": (
            "model,slug,manufacturer,u_height",
            [
                (name, slug, _MANUFACTURER, heights[str(name)])
                for name, slug in _slugged(s.hardware for s in model.switches)
            ],
        ),
        "device-roles": (
            "name,slug,color",
            [(*named, "9e9e9e") for named in _slugged(s.role for s in model.switches)],
        ),
        "platforms": ("name,slug", _slugged(s.platform for s in model.switches)),
        **_racks(model),
        "devices": (
            "name,role,manufacturer,device_type,platform,status,site,description,serial,comments,"
            "location,rack,position,face",
            (_device(s, gscs.get(s.name), _site(network, s.building), keys[s.name]) for s in model.switches),
        ),
        "interfaces": (
            "device.description,name,type,speed,enabled,mtu,mgmt_only,description",
            _interfaces(interfaces),
        ),
        "cables": (
            "side_a_device.description,side_a_type,side_a_name,"
            "side_b_device.description,side_b_type,side_b_name,status,type,length,length_unit",
            _cables(model, gscs, keys, ports),
        ),
        # Networks may draw on the same private ranges, which NetBox takes only in different VRFs.
        "vrfs": ("name,enforce_unique", [(_vrf(network, name), "true") for name in tenants]),
        "prefixes": ("prefix,vrf,status,description", _prefixes(model)),
        "ip-addresses": (
            "address,vrf,status,role,device.description,interface,is_primary",
            _addresses(network, interfaces),
        ),
    }
    return {
        f"{number:02}-{name}.csv": csv_text(header.split(","), rows)
        for number, (name, (header, rows)) in enumerate(tables.items(), 1)
    }


def _marked(text: str, original: str, longest: int) -> str:
    """Ends in a digest of `original`, so that texts that were changed or cut still differ."""
    return f"{text[: longest - 9]}-{hashlib.sha256(original.encode()).hexdigest()[:8]}"


def _fitted(text: str, longest: int) -> str:
    return text if len(text) <= longest else _marked(text, text, longest)


def _slugged(names: Iterable[str]) -> Iterator[Row]:
    for name in dict.fromkeys(names):
        slug, replaced = re.subn(r"[^a-z0-9_-]", "-", name.lower())
        yield name, _marked(slug, name, _LONGEST_NAME) if replaced else slug


def _vrf(network: str, tenant: str) -> str:
    return f"{network}/{tenant}" if tenant else network


def _site(network: str, building: str) -> str:
    return _fitted(f"{network}-{building}", _LONGEST_NAME) if building else network


def _buildings(model: Model) -> list[str]:
    return [s.building for s in model.switches] + [h.position.building for h in model.hosts if h.position]


def _racks(model: Model) -> dict[str, tuple[str, Iterable[Row]]]:
    """NetBox refuses a file without rows, so a network without racks has neither of these."""
    rows: dict[str, list[str]] = {}
    racks = []
    for mounted in racks_of(model).values():
        at, states = mounted[0].position, {each.state for each in mounted}
        site, (row, name, _, _) = _site(model.network, at.building), _mounting(at)
        rows.setdefault(site, []).append(row)
        racks.append((site, row, name, "planned" if states == {"planned"} else "active", 19, at.rack_units))
    locations = [(site, *named, "active") for site, each in rows.items() for named in _slugged(each)]
    tables: dict[str, tuple[str, Iterable[Row]]] = {
        "locations": ("site,name,slug,status", locations),
        "racks": ("site,location,name,status,width,u_height", racks),
    }
    return tables if racks else {}


def _mounting(at: Position | None) -> tuple[str, str, int | str, str]:
    if not at:
        return "", "", "", ""
    return _fitted(at.row, _LONGEST_NAME), _fitted(at.rack_name, _LONGEST_NAME), at.unit, "front"


def _device(switch: Switch, gsc: Gsc | None, site: str, key: str) -> Row:
    serial = gsc.serial if gsc else ""
    return (
        *(switch.name, switch.role, _MANUFACTURER, switch.hardware, switch.platform),
        *(_DEVICE_STATUS[switch.state], site, key),
        *((serial, "") if len(serial) <= _LONGEST_SERIAL else ("", f"Serial number: {serial}")),
        *_mounting(switch.position),
    )


def _inner_interfaces(switch: Switch, gsc: Gsc | None) -> Iterator[_Interface]:
    """A name comes twice when the loopback also holds virtual IPs."""
    naming = registry.platform(switch.platform).capabilities.interfaces
    if switch.loopbacks:
        yield _Interface(naming.loopback, "virtual", switch.loopbacks, switch.state, "loopback")
    if not gsc:
        return
    if gsc.virtual_ips:
        yield _Interface(naming.anycast, "virtual", gsc.virtual_ips, role="anycast")
    if gsc.management.addresses:
        yield _Interface(naming.management, "other", gsc.management.addresses, management=True)
    for vlan in gsc.vlans:
        name, role = naming.vlan.format(vlan.id), "anycast" if vlan.vni else ""
        yield _Interface(name, "virtual", vlan.gateways, role=role, mtu=vlan.mtu, vrf=vlan.vrf)
    names = interface_names(gsc)
    for lag in gsc.lags:
        yield _Interface(names[lag.name], "lag", lag.addresses, mtu=lag.mtu, vrf=lag.vrf)
    for each in gsc.subinterfaces:
        yield _Interface(names[each.name], "virtual", each.addresses, mtu=each.mtu, vrf=each.vrf)


def _ports(model: Model, gscs: Mapping[str, Gsc]) -> dict[str, dict[str, _Interface]]:
    """Each switch's front-panel ports, by their names in the model."""
    switches = {switch.name: switch for switch in model.switches}
    hardware = {each.model: each for each in model.hardware}
    found: dict[str, dict[str, _Interface]] = {name: {} for name in switches}

    def add(switch: Switch, port: Port, state: State) -> None:
        types = (
            _TWISTED_PAIR
            if hardware[switch.hardware].group(port.cage).connector == "rj45"
            else _INTERFACE_TYPES
        )
        found[switch.name][port.name] = _Interface(
            registry.platform(switch.platform).port_name(hardware[switch.hardware], port),
            types.get(port.speed, "other"),
            port.addresses,
            state,
            speed=port.speed,
            enabled=port.enabled,
            mtu=port.mtu,
            description=_fitted(port.description or port.peer, _LONGEST_DESCRIPTION),
            vrf=port.vrf,
        )

    for name, gsc in gscs.items():
        for port in gsc.ports:
            add(switches[name], port, "live")
    for switch, port, state in unconfigured_ports(model, links_only=True):
        add(switch, port, state)
    return found


def _interfaces(interfaces: Mapping[str, list[_Interface]]) -> Iterator[Row]:
    for device, listed in interfaces.items():
        for each in {each.name: each for each in listed}.values():
            yield (
                *(device, each.name, each.type, each.speed * 1_000_000 or "", _flag(each.enabled)),
                *(each.mtu or "", _flag(each.management), each.description),
            )


def _flag(value: bool) -> str:
    return "true" if value else "false"


def _cables(
    model: Model,
    gscs: Mapping[str, Gsc],
    keys: Mapping[str, str],
    ports: Mapping[str, Mapping[str, _Interface]],
) -> Iterator[Row]:
    def row(a: str, a_port: str, b: str, b_name: str, state: State, cable: Cable | None) -> Row:
        sides = keys[a], "dcim.interface", ports[a][a_port].name, keys[b], "dcim.interface", b_name
        made = (_cable_type(cable.medium), *_length(cable.length)) if cable else ("", "", "")
        return *sides, _CABLE_STATUS.get(state, "connected"), *made

    for link in model.links:
        yield row(link.a, link.a_port, link.b, ports[link.b][link.b_port].name, link.state, link.cable)
    for each in model.attachments:
        if each.kind == "management" and each.state not in ABSENT:
            name = registry.platform(gscs[each.peer].platform).capabilities.interfaces.management
            yield row(each.switch, each.port, each.peer, name, each.state, each.cable)


def _length(metres: int) -> Row:
    return (metres, "m") if metres <= _MOST_METRES else (f"{metres / 1000:.2f}", "km")


def _cable_type(medium: str) -> str:
    return next((kind for word, kind in _CABLE_TYPES.items() if re.search(rf"-\d*({word})\d*$", medium)), "")


def _prefixes(model: Model) -> Iterator[Row]:
    found = dict.fromkeys(model.pools, ("container", "pool"))
    for each in model.prefixes:
        if each.kind == "aggregate":
            found.setdefault(each.prefix, ("container", "aggregate"))
        elif each.kind == "service":
            found[each.prefix] = ("active", f"services of {each.switch}")
    yield from ((prefix, model.network, *rest) for prefix, rest in found.items())
    for tenant in model.tenants:
        subnets = {prefix: subnet.name for subnet in tenant.subnets for prefix in subnet.prefixes}
        for prefix in tenant.prefixes:
            yield prefix, _vrf(model.network, tenant.name), "active", subnets.get(prefix, "")


def _addresses(network: str, interfaces: Mapping[str, list[_Interface]]) -> Iterator[Row]:
    for device, listed in interfaces.items():
        for each in listed:
            status = _ADDRESS_STATUS.get(each.state, "active")
            # A device has one primary address of each family.
            first = {family_of(address): address for address in reversed(each.addresses)}
            for address in each.addresses:
                primary = each.management and address in first.values()
                yield address, _vrf(network, each.vrf), status, each.role, device, each.name, _flag(primary)
