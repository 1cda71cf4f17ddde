"""The offline check of a Linux host's files."""

import re
import socket
from collections.abc import Iterator, Set

from netwright_vendors.api import secrets
from netwright_vendors.api.platform import Config
from netwright_vendors.formats.linux import canonical
from netwright_vendors.formats.linux.switch import devices, gateways, nftables, syntax, vrfs
from netwright_vendors.formats.linux.switch.services import SERVICES
from netwright_vendors.formats.structured.platform import Masked

FILES = frozenset({"interfaces", "ports.conf", "nftables.conf", nftables.FILTERS, *SERVICES})
_GROUP = rf"post-up ip link set dev \S+ group ({devices.TENANT_GROUP}|{devices.CLOSED_GROUP})"
_COMMON = rf"alias .*|address \S+|link-down yes|{_GROUP}"
_ROUTED = rf"{_COMMON}|mtu \d+|vrf \S+"
_BRIDGED = rf"{_ROUTED}|bridge-(access|pvid|vids) \d+|{'|'.join(devices.PORT_FLAGS)}"
_ATTRIBUTES = {
    kind: re.compile(pattern)
    for kind, pattern in {
        "lo": rf"address \S+|{vrfs.LINE.pattern}",
        "eth0": rf"(address|gateway) \S+|post-up {gateways.COMMAND.pattern}",
        "swp": rf"{_BRIDGED}|link-speed \d+|link-fec (off|baser|rs|auto)",
        "bond": rf"{_BRIDGED}|es-sys-mac \S+"
        r"|bond-(slaves|mode|lacp-rate|miimon|min-links|xmit-hash-policy) \S+",
        "bridge": rf"{_ROUTED}|(bridge-ports|hwaddress) \S+|bridge-(vids|ageing) \d+|bridge-vlan-aware yes",
        "vlan": rf"{_ROUTED}|vlan-raw-device \S+|vlan-id \d+|post-up sysctl -w \S+",
        "vrf": rf"{_COMMON}|vrf-table \d+|{vrfs.LINE.pattern}",
        "vxlan": rf"{_BRIDGED}|vxlan-(id|local-tunnelip|remoteip|port|learning|tos) \S+",
    }.items()
}
# The lines that name another device, and what that device is to them.
_REFERENCES = {
    "bridge-ports": "bridge port",
    "bond-slaves": "member",
    "vlan-raw-device": "parent",
    "vrf": "VRF",
}


def faults(config: Config, files: Set[str], checked: Set[str] = frozenset()) -> Iterator[str]:
    """`files` are all that the platform has, and `checked` those whose secrets it looks after itself."""
    for file in sorted(config.keys() - files):
        yield f"{file} is not a file of this platform, which has {', '.join(sorted(files))}"
    if "interfaces" not in config:
        yield "the file `interfaces` is missing"
    stanzas = syntax.interfaces(config.get("interfaces", ""))
    for header, stanza in stanzas.items():
        name = header.removeprefix("iface ")
        kind = "swp" if syntax.PORT.fullmatch(name) else name if name in ("lo", "eth0") else ""
        attributes = _ATTRIBUTES.get(kind or devices.kind(name, stanza))
        if name == header or not attributes:
            kinds = "lo, eth0, a swp port, a bond, a VLAN, a VRF or a VNI"
            yield f"interfaces: `{header}` is not a stanza for {kinds}"
            continue
        for line in stanza:
            keyword, _, value = line.partition(" ")
            if not attributes.fullmatch(line):
                yield f"interfaces: `{line}` is not supported in `{header}`"
            elif keyword in _REFERENCES and f"iface {value}" not in stanzas:
                yield f"interfaces: the {_REFERENCES[keyword]} {value} has no stanza"
            elif keyword == "address" and not _is_canonical(value):
                yield f"interfaces: `{line}` is not an address with its length, as the kernel prints it"
    for file, text in config.items():
        if file not in checked and "<secret:" in text:
            yield from misplaced_secrets(file, canonical.masked(file, text))


def misplaced_secrets(file: str, masked: Masked) -> Iterator[str]:
    for name in secrets.names({file: "\n".join(each[-1] for each in masked)}):
        yield f"{file}: the secret {name} is in a line that could not be masked when read back"


def _is_canonical(address: str) -> bool:
    host, _, length = address.partition("/")
    family, bits = (socket.AF_INET6, 128) if ":" in host else (socket.AF_INET, 32)
    try:
        printed = socket.inet_ntop(family, socket.inet_pton(family, host))
        return address == f"{printed}/{int(length)}" and 0 <= int(length) <= bits
    except (OSError, ValueError):
        return False
