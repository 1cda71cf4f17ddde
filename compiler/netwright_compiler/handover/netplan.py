"""A host's netplan.

A host with several interfaces sends by the one that has the packet's source address, so each has a routing
table of its own. The main table chooses for a program that names no source. A host in tenants whose addresses
overlap has a VRF for each tenant that would clash.

Like hosts differ only in their addresses, so their text is written once, with blanks for those.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import count
from operator import itemgetter

from netwright_compiler.base.frozen import Frozen
from netwright_compiler.handover.fabrics import Fabric, Fabrics
from netwright_compiler.handover.host_tenants import HostTenants
from netwright_compiler.hosts import HostInterface

_FIRST_METRIC = 100
_NEAR = "metric: 50"  # wins over the same prefix by any other NIC
_FIRST_TABLE = 1001
_FIRST_VRF_TABLE = 100_001
_RULE = "priority: 2000"  # after the kernel's rule for VRFs, at 1000
# A leaf that is being drained tells the host by LACP to stop sending. Without `all-members-active`, Linux
# would then also drop what is still on its way over that link.
_BOND = (
    "{mode: 802.3ad, lacp-rate: fast, mii-monitor-interval: 100, transmit-hash-policy: layer3+4,"
    " all-members-active: true}"
)
# Each address of a host has these blanks. `bare` lacks its length, and `services` is its switch's prefix.
_BLANKS = ("address", "bare", "gateway", "services")


class _Outline(Frozen):
    """An interface without its addresses."""

    name: str
    link: str
    link_mtu: int
    tag: int
    mtu: int
    bonded: tuple[str, ...]  # the NICs, if the link is a bond
    unused: bool
    tenant: str
    subnet: str
    families: tuple[int, ...]  # of its addresses
    loopbacks: tuple[str, ...] | None  # None unless it speaks BGP
    fabric: Fabric
    switch: int  # among the host's


class Netplans:
    def __init__(self, fabrics: Fabrics) -> None:
        self._fabrics = fabrics
        tenants = HostTenants(fabrics.model)
        self._form = cache(lambda outlines: _Form(outlines, fabrics, tenants))

    def of(self, interfaces: Sequence[HostInterface], mtus: Mapping[str, int]) -> str:
        """`mtus` has that of each NIC or bond."""
        of_switch, services = self._fabrics.of_switch, self._fabrics.services
        switches: dict[str, int] = {}
        outlines, values = [], list[str]()
        for each in interfaces:
            _, link, cables, addresses, gateways, tenant, subnet, mtu, tag, bgp = each
            first, families = cables[0], []
            for address, gateway in zip(addresses, gateways, strict=True):
                families.append(family := 6 if ":" in gateway else 4)
                values += (
                    address,
                    address.partition("/")[0],
                    gateway,
                    services.get((first.switch, family), ""),
                )
            outlines.append(
                _Outline(
                    each.name if tag else link,
                    link,
                    mtus[link],
                    tag,
                    mtu,
                    tuple([cable.peer_port for cable in cables]) if first.bond else (),
                    first.unused,
                    tenant,
                    subnet,
                    tuple(families),
                    bgp.loopbacks if bgp else None,
                    of_switch[first.switch],
                    switches.setdefault(first.switch, len(switches)),
                )
            )
        return self._form(tuple(outlines)).filled(values)


class _Form:
    def __init__(self, outlines: Sequence[_Outline], fabrics: Fabrics, tenants: HostTenants) -> None:
        self._fabrics, self._tenants = fabrics, tenants
        numbers = count()
        self._blanks = {
            (each.name, family): {name: f"<{next(numbers)}>" for name in _BLANKS}
            for each in outlines
            for family in each.families
        }
        # The first has the default route. It is a GPU's NIC only if the host has no other.
        self._used = used = sorted(
            (each for each in outlines if each.families or not each.unused),
            key=lambda e: (e.loopbacks is None, e.fabric.back_end, not e.families, bool(e.tenant)),
        )
        names = tuple(dict.fromkeys(each.tenant for each in used if each.families))
        apart = tenants.clashing(names) if names[1:] else ()
        self._vrfs = {tenant: table for table, tenant in enumerate(apart, _FIRST_VRF_TABLE)}
        self._connected = frozenset(
            tenants.subnets[each.tenant, each.subnet, family]
            for each in used
            if self._is_stretched(each) and each.tenant not in self._vrfs
            for family in each.families
        )
        self._far = self._far_fabrics()
        self._near = self._near_interfaces()
        pieces = re.split(r"<([0-9]+)>", self._text(outlines))
        self._texts, values = pieces[::2], len(self._blanks) * len(_BLANKS)
        self._pick = itemgetter(*(int(p) if n % 2 else values + n // 2 for n, p in enumerate(pieces)))

    def filled(self, values: list[str]) -> str:
        """The values are in the order of the blanks."""
        return "".join(self._pick(values + self._texts))

    def _text(self, outlines: Sequence[_Outline]) -> str:
        settings = {each.name: self._settings(each, number) for number, each in enumerate(self._used)}
        sections: dict[str, list[str]] = {"ethernets": [], "bonds": [], "vlans": [], "vrfs": []}
        for link, each in {each.link: each for each in outlines}.items():
            mtu = f"  mtu: {each.link_mtu}"
            sections["ethernets"] += [line for nic in each.bonded for line in (f"{nic}:", mtu)]
            bond = [f"  interfaces: [{', '.join(each.bonded)}]", f"  parameters: {_BOND}"] * bool(each.bonded)
            sections["bonds" if bond else "ethernets"] += [f"{link}:", *bond, mtu, *settings.get(link, ())]
        members: dict[str, list[str]] = defaultdict(list)
        for each in outlines:
            members[each.tenant] += [each.name] if each.families else []
            if each.tag:
                tag = [f"{each.name}:", f"  id: {each.tag}", f"  link: {each.link}", f"  mtu: {each.mtu}"]
                sections["vlans"] += tag + settings[each.name]
        if self._used and (loopbacks := self._used[0].loopbacks):
            sections["ethernets"] += ["lo:", f"  addresses: {_listed(loopbacks)}"]
        for tenant, table in self._vrfs.items():
            name = f"vrf{self._tenants.by_name[tenant].vni}"
            sections["vrfs"] += [
                f"{name}:",
                f"  table: {table}",
                f"  interfaces: [{', '.join(members[tenant])}]",
            ]
        body = (f"  {name}:\n    " + "\n    ".join(lines) for name, lines in sections.items() if lines)
        return "\n".join(["network:", "  version: 2", *body, ""])

    def _settings(self, own: _Outline, number: int) -> list[str]:
        """An interface's addresses, routes and rules."""
        several = len(self._used) > 1
        if not own.families:
            metric = f"  dhcp4-overrides: {{route-metric: {_FIRST_METRIC + number}}}"
            # One that lacks the default route does not hold up the boot. It may be a BMC's.
            return ["  dhcp4: true", *[metric] * several, *["  optional: true"] * bool(number)]
        blanks = [self._blanks[own.name, family] for family in own.families]
        lines = [f"  addresses: {_listed([each['address'] for each in blanks])}", "  accept-ra: false"]
        if own.loopbacks is not None:
            return lines
        lines.append("  routes:")
        metric, table = f"metric: {_FIRST_METRIC + number}", f"table: {_FIRST_TABLE + number}"
        if own.tenant in self._vrfs:  # netplan 0.106 crashes on routes that stand under the VRF itself.
            option = f"{metric}, table: {self._vrfs[own.tenant]}"
            return lines + [_route("default", each["gateway"], option) for each in blanks]
        for family, each in zip(own.families, blanks, strict=True):
            via, subnet = each["gateway"], self._tenants.subnets.get((own.tenant, own.subnet, family))
            if self._used[0].loopbacks is None:  # FRR would prefer it to a default route that it learns.
                lines.append(_route("default", via, metric))
            lines += [_route(prefix, via, metric) for prefix in self._destinations(own, number, family)]
            if number in self._near:
                lines.append(_route(subnet or each["services"], via, _NEAR))
            if several:
                lines.append(_route("default", via, table))
                lines += [f'    - {{to: "{subnet}", scope: link, {table}}}'] * self._is_stretched(own)
        rules = [f'    - {{from: "{each["bare"]}", {table}, {_RULE}}}' for each in blanks]
        return [*lines, "  routing-policy:", *rules] if several else lines

    def _is_stretched(self, own: _Outline) -> bool:
        return (own.tenant, own.subnet) in self._tenants.stretched

    def _destinations(self, own: _Outline, number: int, family: int) -> list[str]:
        """What the main table reaches by this interface, and not by the default route."""
        reached = self._tenants.reached(own.tenant, family) if own.tenant != self._used[0].tenant else ()
        # In IPv6, a route by a gateway would win over that of a subnet which the host is in.
        prefixes = list(self._tenants.beyond(reached, self._connected))
        for fabric in self._far.get(number, ()):
            prefixes += self._fabrics.prefixes.get((fabric, family), ())
        return list(dict.fromkeys(prefixes))

    def _far_fabrics(self) -> dict[int, tuple[Fabric, ...]]:
        """Those that the default route does not serve, by the number of the first interface to each."""
        first: dict[Fabric, int] = {}
        for number, each in enumerate(self._used):
            if not each.tenant and (each.families or not number):
                first.setdefault(each.fabric, number)
        found: dict[int, tuple[Fabric, ...]] = {}
        for fabric, number in first.items():
            if number:
                rest = Fabric(fabric.island, not fabric.back_end)
                found[number] = (fabric,) if rest in first else (fabric, rest)
        return found

    def _near_interfaces(self) -> set[int]:
        """The routed ones that need a route to keep their own rail's traffic from another NIC."""
        first: dict[tuple[str, str | int], int] = {}
        leading: dict[str, int] = {}
        for number, each in enumerate(self._used):
            leading.setdefault(each.tenant, number)
            if each.families and not self._is_stretched(each):
                first.setdefault((each.tenant, each.subnet or each.switch), number)
        return {n for (tenant, _), n in first.items() if n not in self._far and n != leading[tenant]}


def _route(to: str, gateway: str, option: str) -> str:
    return f'    - {{to: "{to}", via: "{gateway}", {option}}}'


def _listed(addresses: Sequence[str]) -> str:
    return '["' + '", "'.join(addresses) + '"]'
