"""What the servers' owners are handed: `hosts.csv`, and each host's netplan and FRR config.

A host with several interfaces sends by the one that has the packet's source address, so each has a routing
table of its own. A host in tenants whose addresses overlap has a VRF for each tenant that would clash.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from ipaddress import ip_interface, ip_network
from itertools import groupby

from netwright_compiler.base.listing import natural
from netwright_compiler.base.spreadsheets import csv_text
from netwright_compiler.gsc import Gsc, family_of
from netwright_compiler.hosts import HostInterface
from netwright_compiler.intent.values import Network
from netwright_compiler.model import Model

Hosts = Mapping[str, Sequence[HostInterface]]
_FIRST_TABLE = 1001
_FIRST_VRF_TABLE = 100_001
_RULE = "priority: 2000"  # after the kernel's rule for VRFs, at 1000
# A leaf that is being drained tells the host by LACP to stop sending. Without `all-members-active`, Linux
# would then also drop what is still on its way over that link.
_BOND = (
    "{mode: 802.3ad, lacp-rate: fast, mii-monitor-interval: 100, transmit-hash-policy: layer3+4,"
    " all-members-active: true}"
)


def hosts_csv(hosts: Hosts) -> str:
    columns = ("host", "interface", "tenant", "addresses", "subnet", "vlan", "gateways", "nics", "loopbacks")
    rows = (
        (
            each.host,
            each.name,
            each.tenant,
            " ".join(each.addresses),
            each.subnet,
            each.tag or "",
            " ".join(each.gateways),
            " ".join([cable.peer_port for cable in each.cables]),
            " ".join(each.bgp.loopbacks) if each.bgp else "",
        )
        for host in sorted(hosts, key=natural)
        for each in hosts[host]
    )
    return csv_text(columns, rows)


class HostFiles:
    def __init__(self, model: Model, gscs: Mapping[str, Gsc]) -> None:
        self._tenants = {tenant.name: tenant for tenant in model.tenants}
        self._pools = model.pools
        self._mtus = cache(lambda switch: {port.name: port.mtu for port in gscs[switch].ports})
        self._reached = cache(self._prefixes_reached)
        self._in_vrfs = cache(self._clashing)

    def of(self, interfaces: Sequence[HostInterface]) -> dict[str, str]:
        """One host's files, by name."""
        files = {"netplan.yaml": "\n".join(self._netplan(interfaces)) + "\n"}
        if speakers := [each for each in interfaces if each.bgp]:
            files["frr.conf"] = "\n".join(_frr(speakers)) + "\n"
        return files

    def _prefixes_reached(self, tenant: str) -> list[Network]:
        if not tenant:
            return list(map(ip_network, self._pools))
        names = (tenant, *self._tenants[tenant].partners)
        return [ip_network(prefix) for name in names for prefix in self._tenants[name].prefixes]

    def _clashing(self, tenants: Sequence[str]) -> list[str]:
        """Those whose own addresses overlap what an earlier one reaches. Partners' never do."""
        shared: list[str] = []
        apart: list[str] = []
        for tenant in tenants:
            partners = self._tenants[tenant].partners if tenant else ()
            others = (self._reached(other) for other in shared if other not in partners)
            own = map(ip_network, self._tenants[tenant].prefixes) if tenant else self._reached("")
            clashes = bool(shared) and _overlap(list(own), [prefix for each in others for prefix in each])
            (apart if clashes else shared).append(tenant)
        return apart

    def _netplan(self, interfaces: Sequence[HostInterface]) -> Iterator[str]:
        # The first has the default route: a BGP speaker, or else the underlay.
        routed = sorted(
            (each for each in interfaces if each.addresses), key=lambda e: (not e.bgp, bool(e.tenant))
        )
        tenants = tuple(dict.fromkeys(each.tenant for each in routed))
        apart = self._in_vrfs(tenants) if tenants[1:] else []
        vrfs = {tenant: table for table, tenant in enumerate(apart, _FIRST_VRF_TABLE)}
        settings = {
            each.name: list(self._addressing(each, number, routed, vrfs.get(each.tenant)))
            for number, each in enumerate(routed)
        }
        sections: dict[str, list[str]] = {"ethernets": [], "bonds": [], "vlans": [], "vrfs": []}
        for _, on_link in groupby(interfaces, key=lambda each: each.link):
            for section, lines in self._link(list(on_link), settings):
                sections[section] += lines
        if loopbacks := next((each.bgp.loopbacks for each in routed if each.bgp), ()):
            sections["ethernets"] += ["lo:", f"  addresses: {_listed(loopbacks)}"]
        for tenant, table in vrfs.items():
            members = ", ".join(each.name for each in routed if each.tenant == tenant)
            name = f"vrf{self._tenants[tenant].vni if tenant else 0}"
            sections["vrfs"] += [f"{name}:", f"  table: {table}", f"  interfaces: [{members}]"]
        yield from ("network:", "  version: 2")
        for name, lines in sections.items():
            if lines:
                yield f"  {name}:\n    " + "\n    ".join(lines)

    def _link(
        self, interfaces: Sequence[HostInterface], settings: Mapping[str, list[str]]
    ) -> Iterator[tuple[str, list[str]]]:
        """The entries of one NIC or bond and of its tags, each with the section that it goes in."""
        first = interfaces[0]
        link, port = first.link, first.cables[0]
        mtu = f"  mtu: {max(each.mtu for each in interfaces) or self._mtus(port.switch)[port.port]}"
        own = settings.get(link, [] if first.unused or first.tag else ["  dhcp4: true"])
        if first.bonded:
            nics = [cable.peer_port for cable in first.cables]
            yield from (("ethernets", [f"{nic}:", mtu]) for nic in nics)
            yield (
                "bonds",
                [f"{link}:", f"  interfaces: [{', '.join(nics)}]", f"  parameters: {_BOND}", mtu, *own],
            )
        else:
            yield "ethernets", [f"{link}:", mtu, *own]
        for each in interfaces:
            if each.tag:
                lines = [f"{each.name}:", f"  id: {each.tag}", f"  link: {link}", f"  mtu: {each.mtu}"]
                yield "vlans", lines + settings[each.name]

    def _addressing(
        self, own: HostInterface, number: int, routed: Sequence[HostInterface], vrf_table: int | None
    ) -> Iterator[str]:
        yield f"  addresses: {_listed(own.addresses)}"
        yield "  accept-ra: false"
        if own.bgp:
            return
        yield "  routes:"
        metric, table = f"metric: {100 + number}", f"table: {_FIRST_TABLE + number}"
        if vrf_table:  # netplan 0.106 crashes on routes that stand under the VRF itself.
            option = f"{metric}, table: {vrf_table}"
            yield from (f"    - {_route('default', gateway, option)}" for gateway in own.gateways)
            return
        for address, gateway in zip(own.addresses, own.gateways, strict=True):
            if not routed[0].bgp:  # FRR would prefer it to a default route that it learns.
                yield f"    - {_route('default', gateway, metric)}"
            if own.tenant != routed[0].tenant:
                prefixes = (each for each in self._reached(own.tenant) if each.version == family_of(gateway))
                yield from (f"    - {_route(str(prefix), gateway, metric)}" for prefix in prefixes)
            if len(routed) > 1:
                yield f"    - {_route('default', gateway, table)}"
                if not address.endswith(("/31", "/127")):
                    yield f'    - {{to: "{ip_interface(address).network}", scope: link, {table}}}'
        if len(routed) > 1:
            yield "  routing-policy:"
            yield from (
                f'    - {{from: "{address.partition("/")[0]}", {table}, {_RULE}}}'
                for address in own.addresses
            )


def _route(to: str, gateway: str, option: str) -> str:
    return f'{{to: "{to}", via: "{gateway}", {option}}}'


def _listed(addresses: Sequence[str]) -> str:
    return '["' + '", "'.join(addresses) + '"]'


def _overlap(one: Sequence[Network], other: Sequence[Network]) -> bool:
    return any(a.overlaps(b) for a in one for b in other)


def _frr(speakers: Sequence[HostInterface]) -> Iterator[str]:
    """The host announces only its loopbacks, so it never carries traffic between its switches."""
    first = speakers[0]
    assert first.bgp
    loopbacks = {family_of(prefix): prefix for prefix in first.bgp.loopbacks}
    peers = [(gateway, each.bgp.peer_asn) for each in speakers if each.bgp for gateway in each.gateways]
    own = (*first.bgp.loopbacks, *first.addresses)
    # A router id need only differ from those of the host's own switches.
    router_id = next((address.partition("/")[0] for address in own if family_of(address) == 4), "0.0.0.1")
    yield from (
        "frr defaults datacenter",
        f"hostname {first.host}",
        "bgp as-path access-list local permit ^$",
    )
    yield from ("route-map local permit 10", " match as-path local", "exit")
    yield from (f"router bgp {first.bgp.asn}", f" bgp router-id {router_id}", " no bgp default ipv4-unicast")
    yield " bgp bestpath as-path multipath-relax"
    yield from (f" neighbor {gateway} remote-as {asn}" for gateway, asn in peers)
    for family in dict.fromkeys(family_of(gateway) for gateway, _ in peers):
        yield f" address-family ipv{family} unicast"
        yield from [f"  network {loopbacks[family]}"] if family in loopbacks else ()
        for gateway in (gateway for gateway, _ in peers if family_of(gateway) == family):
            # The other hosts have the same AS number, so their routes would be taken for a loop.
            settings = ("activate", "allowas-in 1", "route-map local out")
            yield from (f"  neighbor {gateway} {setting}" for setting in settings)
        yield " exit-address-family"
    yield "exit"
    for family, prefix in loopbacks.items():
        yield from (f"route-map source{family} permit 10", f" set src {prefix.partition('/')[0]}", "exit")
        yield f"{'ip' if family == 4 else 'ipv6'} protocol bgp route-map source{family}"
