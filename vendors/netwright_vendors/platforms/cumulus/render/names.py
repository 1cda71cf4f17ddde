"""What NVUE calls the interfaces, lists and policies of a GSC."""

from collections.abc import Iterable, Mapping

from netwright_compiler.gsc import Gsc, Hardware, Port
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.formats.cage_names import Naming
from netwright_vendors.formats.linux.names import interface_names

Names = Mapping[str, str]
"""The native name of each port, LAG, subinterface and VLAN, by its name in the GSC."""

BRIDGE = "br_default"
_NAMING = Naming("cumulus", r"swp(\d+)", lambda hardware, cage: f"swp{cage}")


def cage_name(hardware: Hardware, cage: int) -> str:
    return _NAMING.name(hardware, cage)


def port_name(hardware: Hardware, port: Port) -> str:
    return cage_name(hardware, port.cage) + (f"s{port.lane - 1}" if port.lane else "")


def native_names(gsc: Gsc) -> Names:
    ports = {port.name: port_name(gsc.hardware, port) for port in gsc.ports}
    return interface_names(gsc, ports) | {vlan.name: vlan.name for vlan in gsc.vlans}


def plain(name: str) -> str:
    """NVUE takes no dot in the name of a list, a policy or a peer group."""
    return name.replace(".", "_")


def require_distinct(names: Iterable[str], feature: str) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(plain(name), name)) != name:
            message = f"cumulus writes a dot as `_`, so {other} and {name} would have one name"
            raise Unrenderable(message, feature=feature, item=name, help="rename one of them")


def described(text: str, longest: int) -> str:
    return " ".join(text.split())[:longest].rstrip()
