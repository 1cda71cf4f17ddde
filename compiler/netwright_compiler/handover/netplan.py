"""A host's netplan.

A host with several interfaces sends by the one that has the packet's source address, so each has a routing
table of its own. The main table chooses for a program that names no source. A host in tenants whose addresses
overlap has a VRF for each tenant that would clash.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from ipaddress import ip_interface

from netwright_compiler.gsc import family_of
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
_ROUTED = ("/31", "/127")
_GATEWAY = "GATEWAY"


class Netplans:
    def __init__(self, fabrics: Fabrics) -> None:
        self._fabrics = fabrics
        self._tenants = HostTenants(fabrics.model)
        self._far_routes = cache(self._routes_to)

    def of(self, interfaces: Sequence[HostInterface], mtus: Mapping[str, int]) -> str:
        """`mtus` has that of each NIC or bond."""
        back_end = self._fabrics.back_end
        # The first has the default route. It is a GPU's NIC only if the host has no other.
        used = sorted(
            [each for each in interfaces if each.addresses or not each.unused],
            key=lambda e: (not e.bgp, e.cables[0].switch in back_end, not e.addresses, bool(e.tenant)),
        )
        tenants = tuple({each.tenant: None for each in used if each.addresses})
        apart = self._tenants.clashing(tenants) if tenants[1:] else ()
        vrfs = {tenant: table for table, tenant in enumerate(apart, _FIRST_VRF_TABLE)}
        sections = self._devices(interfaces, dict(mtus), self._settings(used, vrfs))
        if used and used[0].bgp and used[0].bgp.loopbacks:
            sections["ethernets"].append(f"    lo:\n      addresses: {_listed(used[0].bgp.loopbacks)}\n")
        members: dict[str, list[str]] = defaultdict(list)
        for each in used if vrfs else ():
            members[each.tenant] += [each.name] if each.addresses else []
        sections["vrfs"] = [
            f"    vrf{self._tenants.by_name[tenant].vni}:\n      table: {table}\n"
            f"      interfaces: [{', '.join(members[tenant])}]\n"
            for tenant, table in vrfs.items()
        ]
        body = [f"  {name}:\n{''.join(entries)}" for name, entries in sections.items() if entries]
        return "".join(["network:\n  version: 2\n", *body])

    def _devices(
        self, interfaces: Sequence[HostInterface], mtus: dict[str, int], settings: Mapping[str, str]
    ) -> dict[str, list[str]]:
        """The entries of the NICs, the bonds and the tags, by section."""
        ethernets, bonds, vlans = [], [], []
        for each in interfaces:
            link = each.link
            if mtu := mtus.pop(link, 0):  # only at the first of its tags
                own = f"      mtu: {mtu}\n{settings.get(link, '')}"
                if each.bonded:
                    nics = [cable.peer_port for cable in each.cables]
                    ethernets += [f"    {nic}:\n      mtu: {mtu}\n" for nic in nics]
                    bond = f"      interfaces: [{', '.join(nics)}]\n      parameters: {_BOND}\n"
                    bonds.append(f"    {link}:\n{bond}{own}")
                else:
                    ethernets.append(f"    {link}:\n{own}")
            if each.tag:
                vlans.append(
                    f"    {each.name}:\n      id: {each.tag}\n      link: {link}\n      mtu: {each.mtu}\n"
                    f"{settings[each.name]}"
                )
        return {"ethernets": ethernets, "bonds": bonds, "vlans": vlans}

    def _settings(self, used: Sequence[HostInterface], vrfs: Mapping[str, int]) -> dict[str, str]:
        """Each interface's addresses, routes and rules."""
        several = len(used) > 1
        far = self._far(used) if several else {}
        near = self._near(used, far) if several else set()
        connected = frozenset(
            self._tenants.subnets[each.tenant, each.subnet, family_of(address)]
            for each in used
            if each.tenant and each.tenant not in vrfs
            for address in each.addresses
            if not address.endswith(_ROUTED)
        )
        found = {}
        for number, own in enumerate(used):
            if not own.addresses:
                found[own.link] = _dhcp(number, several)
                continue
            text = f"      addresses: {_listed(own.addresses)}\n      accept-ra: false\n"
            metric, table = f"metric: {_FIRST_METRIC + number}", f"table: {_FIRST_TABLE + number}"
            if own.bgp:
                found[own.name] = text
                continue
            text += "      routes:\n"
            if own.tenant in vrfs:  # netplan 0.106 crashes on routes that stand under the VRF itself.
                option = f"{metric}, table: {vrfs[own.tenant]}"
                found[own.name] = text + "".join([_route("default", via, option) for via in own.gateways])
                continue
            rules = "      routing-policy:\n" if several else ""
            for address, via in zip(own.addresses, own.gateways, strict=True):
                if not used[0].bgp:  # FRR would prefer it to a default route that it learns.
                    text += _route("default", via, metric)
                if not several:
                    continue
                family = 6 if ":" in via else 4
                tenant = own.tenant if own.tenant != used[0].tenant else None
                if tenant is not None or number in far:
                    routes = self._far_routes(tenant, far.get(number, ()), connected, family, metric)
                    text += routes.replace(_GATEWAY, via)
                if number in near:
                    text += _route(self._neighborhood(own, family), via, _NEAR)
                text += _route("default", via, table)
                if not address.endswith(_ROUTED):
                    text += f'        - {{to: "{ip_interface(address).network}", scope: link, {table}}}\n'
                rules += f'        - {{from: "{address.partition("/")[0]}", {table}, {_RULE}}}\n'
            found[own.name] = text + rules
        return found

    def _far(self, used: Sequence[HostInterface]) -> dict[int, tuple[Fabric, ...]]:
        """The fabrics that the default route does not serve, by the number of the first interface to each."""
        of_switch = self._fabrics.of_switch
        first: dict[Fabric, int] = {}
        for number, each in enumerate(used):
            if not each.tenant and (each.addresses or not number):
                first.setdefault(of_switch[each.cables[0].switch], number)
        found: dict[int, tuple[Fabric, ...]] = {}
        for fabric, number in first.items():
            if number:
                rest = Fabric(fabric.island, not fabric.back_end)
                found[number] = (fabric,) if rest in first else (fabric, rest)
        return found

    def _near(self, used: Sequence[HostInterface], far: Mapping[int, object]) -> set[int]:
        """The routed interfaces that need a route to keep their own rail's traffic from another NIC."""
        first: dict[tuple[str, str], int] = {}
        for number, each in enumerate(used):
            if each.addresses and each.addresses[0].endswith(_ROUTED):
                first.setdefault((each.tenant, each.subnet or each.cables[0].switch), number)
        leading = {each.tenant: number for number, each in reversed(list(enumerate(used)))}
        return {n for (tenant, _), n in first.items() if n not in far and n != leading[tenant]}

    def _neighborhood(self, own: HostInterface, family: int) -> str:
        if own.tenant:
            return self._tenants.subnets[own.tenant, own.subnet, family]
        return self._fabrics.services[own.cables[0].switch, family]

    def _routes_to(
        self,
        tenant: str | None,
        fabrics: Sequence[Fabric],
        connected: frozenset[str],
        family: int,
        metric: str,
    ) -> str:
        """Like hosts differ only in the gateway, which is left for the caller to put in."""
        # In IPv6, a route by a gateway would win over that of a subnet which the host is in.
        prefixes = [
            *self._tenants.beyond([] if tenant is None else self._tenants.reached(tenant, family), connected)
        ]
        prefixes += [each for fabric in fabrics for each in self._fabrics.prefixes.get((fabric, family), ())]
        return "".join([_route(prefix, _GATEWAY, metric) for prefix in dict.fromkeys(prefixes)])


def _dhcp(number: int, several: bool) -> str:
    """One that lacks the default route does not hold up the boot. It may be a BMC's, unseen by the host."""
    metric = f"      dhcp4-overrides: {{route-metric: {_FIRST_METRIC + number}}}\n"
    return "      dhcp4: true\n" + metric * several + "      optional: true\n" * bool(number)


def _route(to: str, gateway: str, option: str) -> str:
    return f'        - {{to: "{to}", via: "{gateway}", {option}}}\n'


def _listed(addresses: Sequence[str]) -> str:
    return '["' + '", "'.join(addresses) + '"]'
