"""The access lists that keep tenants from SSH and SNMP, which NX-OS serves in every VRF.

Tenants may use any source address, so these lists refuse by destination: each address of the switch in a VRF.
"""

import zlib
from collections.abc import Iterator

from netwright_compiler.gsc import Family, Gsc, family_of
from netwright_compiler.gsc.interfaces import tenant_addresses
from netwright_vendors.formats.text.routemaps import IP

ACL = {4: "netwright-services-v4", 6: "netwright-services-v6"}
_FIRST_PERMIT = 4_000_000_000
_HOST = {4: 32, 6: 128}
_LINK_LOCAL = "fe80::/10"


def render(gsc: Gsc) -> str:
    return "".join(f"{line}\n" for family in IP for line in _list(gsc, family)) if gsc.vrfs else ""


def _list(gsc: Gsc, family: Family) -> Iterator[str]:
    """An entry's number follows from its address, so adding one tenant never lifts another's entries."""
    ip = IP[family]
    denied = [f"{each}/{_HOST[family]}" for each in tenant_addresses(gsc) if family_of(each) == family]
    entries: dict[int, str] = {}
    for prefix in sorted(denied + [_LINK_LOCAL] * (family == 6)):
        number = 1 + zlib.crc32(prefix.encode()) % (_FIRST_PERMIT // 2)
        while number in entries:
            number += 1
        entries[number] = f"deny {ip} any {prefix}"
    allowed = [each for each in gsc.management.allow if family_of(each) == family]
    sources = (
        ["any" if each.endswith("/0") else each for each in allowed] if gsc.management.allow else ["any"]
    )
    entries |= {number: f"permit {ip} {source} any" for number, source in enumerate(sources, _FIRST_PERMIT)}
    yield f"{ip} access-list {ACL[family]}"
    yield from (f"  {number} {entry}" for number, entry in sorted(entries.items()))
