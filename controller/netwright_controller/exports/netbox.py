"""CSV files for NetBox's bulk import, numbered in the order that NetBox needs them."""

import re
from collections.abc import Iterable, Iterator, Mapping

from netwright_compiler.gsc import Gsc, State
from netwright_compiler.model import Link, Model
from netwright_compiler.spreadsheets import csv_text
from netwright_vendors import registry

_MANUFACTURER = "Unspecified"  # NetBox requires one, and the catalog does not name it
_LOOPBACK = "lo"
_DEVICE_STATUS: dict[State, str] = {
    "planned": "planned",
    "provisioning": "staged",
    "live": "active",
    "warm": "active",
    "drained": "active",
    "decommissioned": "decommissioning",
}
_CABLE_STATUS: dict[State, str] = {"planned": "planned", "decommissioned": "decommissioning"}
# Each key is a pattern for the last word of a medium's name.
_CABLE_TYPES = {"dac": "dac-passive", "aoc": "aoc", "sr": "mmf", "dr|fr|lr|cwdm": "smf"}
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
Names = Mapping[tuple[str, str], str]


def netbox(model: Model, gscs: Mapping[str, Gsc]) -> dict[str, str]:
    names = {
        (name, port.name): registry.platform(gsc.platform).port_name(gsc.hardware, port)
        for name, gsc in gscs.items()
        for port in gsc.ports
    }
    sites = {switch.name: switch.building or model.network for switch in model.switches}
    devices = [
        (
            *(s.name, s.role, _MANUFACTURER, s.hardware, s.platform),
            gscs[s.name].serial if s.name in gscs else "",
            *(_DEVICE_STATUS[s.state], sites[s.name], s.path),
        )
        for s in model.switches
    ]
    tables: dict[str, tuple[str, Iterable[Row]]] = {
        "sites": ("name,slug,status", [(*named, "active") for named in _slugged(sites.values())]),
        "manufacturers": ("name,slug", _slugged([_MANUFACTURER])),
        "device-types": (
            "model,slug,manufacturer,u_height",
            [(*named, _MANUFACTURER, 1) for named in _slugged(s.hardware for s in model.switches)],
        ),
        "device-roles": (
            "name,slug,color",
            [(*named, "9e9e9e") for named in _slugged(s.role for s in model.switches)],
        ),
        "platforms": ("name,slug", _slugged(s.platform for s in model.switches)),
        "devices": ("name,role,manufacturer,device_type,platform,serial,status,site,description", devices),
        "interfaces": ("device,name,type,speed,enabled,mtu,description", _interfaces(gscs, names)),
        "cables": (
            "side_a_device,side_a_type,side_a_name,side_b_device,side_b_type,side_b_name,"
            "status,type,length,length_unit",
            (_cable(link, names) for link in model.links if {*_ends(link)} <= names.keys()),
        ),
        "prefixes": ("prefix,status,description", _prefixes(model)),
        "ip-addresses": ("address,status,role,device,interface", _addresses(gscs, names)),
    }
    return {
        f"{number:02}-{name}.csv": csv_text(header.split(","), rows)
        for number, (name, (header, rows)) in enumerate(tables.items(), 1)
    }


def _slugged(names: Iterable[str]) -> list[Row]:
    return [(name, re.sub(r"[^\w-]", "-", name.lower())) for name in dict.fromkeys(names)]


def _interfaces(gscs: Mapping[str, Gsc], names: Names) -> Iterator[Row]:
    for name, gsc in gscs.items():
        yield name, _LOOPBACK, "virtual", "", "true", "", ""
        for port in gsc.ports:
            kind, kilobits = _INTERFACE_TYPES.get(port.speed, "other"), port.speed * 1_000_000
            enabled, leads_to = str(port.enabled).lower(), port.description or port.peer
            yield name, names[name, port.name], kind, kilobits, enabled, port.mtu, leads_to


def _ends(link: Link) -> list[tuple[str, str]]:
    return [(link.a, link.a_port), (link.b, link.b_port)]


def _cable(link: Link, names: Names) -> Row:
    sides = (field for end in _ends(link) for field in (end[0], "dcim.interface", names[end]))
    cable = link.cable
    made = (_cable_type(cable.medium), cable.length, "m") if cable else ("", "", "")
    return *sides, _CABLE_STATUS.get(link.state, "connected"), *made


def _cable_type(medium: str) -> str:
    return next((kind for word, kind in _CABLE_TYPES.items() if re.search(rf"-\d*({word})\d*$", medium)), "")


def _prefixes(model: Model) -> Iterator[Row]:
    found = dict.fromkeys(model.pools, ("container", "pool"))
    for each in model.prefixes:
        if each.kind == "aggregate":
            found.setdefault(each.prefix, ("container", "aggregate"))
        elif each.kind == "service":
            found[each.prefix] = ("active", f"services of {each.switch}")
    return ((prefix, *rest) for prefix, rest in found.items())


def _addresses(gscs: Mapping[str, Gsc], names: Names) -> Iterator[Row]:
    for name, gsc in gscs.items():
        yield from ((address, "active", "loopback", name, _LOOPBACK) for address in gsc.loopbacks)
        yield from ((address, "active", "anycast", name, _LOOPBACK) for address in gsc.virtual_ips)
        for port in gsc.ports:
            yield from ((address, "active", "", name, names[name, port.name]) for address in port.addresses)
