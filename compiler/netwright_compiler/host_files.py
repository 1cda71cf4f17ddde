"""What the servers' owners are handed: `hosts.csv`, and each host's own files."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from netwright_compiler.base.listing import natural
from netwright_compiler.gsc import Gsc, family_of
from netwright_compiler.handover import nics
from netwright_compiler.handover.fabrics import Fabrics
from netwright_compiler.handover.netplan import Netplans
from netwright_compiler.hosts import HostInterface
from netwright_compiler.model import Model

Hosts = Mapping[str, Sequence[HostInterface]]
COLUMNS = "host,interface,tenant,addresses,subnet,vlan,gateways,nics,loopbacks"
ALIKE = ("sysctl.conf", "roce.sh", "vrf.sh")  # they name no address, and so are the same on many hosts


def hosts_csv(hosts: Hosts) -> str:
    # The schema gate lets no comma, quote or leading sign into a name, so these cells need no escaping.
    rows = [
        f"{host},{each.name},{each.tenant},{' '.join(each.addresses)},{each.subnet},{each.tag or ''},"
        f"{' '.join(each.gateways)},{_nics(each)},"
        f"{' '.join(each.bgp.loopbacks) if each.bgp else ''}"
        for host in sorted(hosts, key=natural)
        for each in hosts[host]
    ]
    return "\n".join([COLUMNS, *rows, ""])


def _nics(interface: HostInterface) -> str:
    cables = interface.cables
    return " ".join([cable.peer_port for cable in cables]) if cables[0].bond else cables[0].peer_port


class HostFiles:
    def __init__(self, model: Model, gscs: Mapping[str, Gsc]) -> None:
        self.fabrics = Fabrics(model)
        self._gscs = gscs
        self._ports = cache(lambda switch: {port.name: port for port in gscs[switch].ports})
        self._script = cache(nics.roce_script)
        self._netplans = Netplans(self.fabrics)

    def of(self, interfaces: Sequence[HostInterface]) -> dict[str, str]:
        """One host's files, by name."""
        mtus: dict[str, int] = {}  # of each NIC or bond, which must take the largest of its tags
        lossless = {}
        for each in interfaces:
            for cable in each.cables:
                port = self._ports(cable.switch)[cable.port]
                if (mtu := each.mtu or port.mtu) > mtus.get(each.link, 0):
                    mtus[each.link] = mtu
                if port.lossless and not cable.unused:
                    roce = self._gscs[cable.switch].roce
                    lossless[cable.peer_port] = cable.peer_port, mtus[each.link], port.cable_m, roce
        files = {"netplan.yaml": self._netplans.of(interfaces, mtus)}
        if interfaces[1:]:
            files["sysctl.conf"] = nics.SYSCTL
        if interfaces[1:] and "\n  vrfs:\n" in files["netplan.yaml"]:
            files["vrf.sh"] = nics.VRF_SCRIPT
        if lossless:
            files["roce.sh"] = self._script(tuple(lossless.values()))
        if speakers := [each for each in interfaces if each.bgp]:
            files["frr.conf"] = "\n".join(_frr(speakers)) + "\n"
        return files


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
