"""What the model says of the hosts: their addresses, their tenants, and where their cables lead."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from netwright_compiler.gsc import Family, family_of
from netwright_compiler.hosts import HostInterface, host_interfaces
from netwright_compiler.model import Model
from netwright_twin.engine.prefixes import Key, parse

Jack = tuple[str, str, int]
"""A switch, one of its ports, and an 802.1Q tag, which is 0 for untagged frames."""


@dataclass(frozen=True, slots=True)
class Endpoint:
    """One address that a host sends from and is reached at, or one behind external peers."""

    host: str  # empty for an address of no host
    tenant: str  # empty in the underlay
    address: str
    key: Key = field(compare=False, repr=False)  # the same address
    jacks: tuple[Jack, ...] = field(compare=False, repr=False)  # where it is reached
    uplinks: tuple[Jack, ...] = field(compare=False, repr=False)  # where it sends
    interfaces: tuple[HostInterface, ...] = field(default=(), compare=False, repr=False)  # none for a peer
    mtu: int = field(default=0, compare=False, repr=False)  # 0 if its ports decide

    @property
    def family(self) -> Family:
        return family_of(self.address)

    def __str__(self) -> str:
        if not self.host:
            return self.address
        return f"{self.host} ({self.address}" + (f" in {self.tenant})" if self.tenant else ")")


def jacks_of(*interfaces: HostInterface) -> tuple[Jack, ...]:
    return tuple([(cable.switch, cable.port, each.tag) for each in interfaces for cable in each.cables])


class Hosts:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.tenants = {tenant.name: tenant for tenant in model.tenants}
        self.partners = {tenant.name: frozenset(tenant.partners) for tenant in model.tenants}
        self.interfaces = host_interfaces(model)
        self.on: dict[tuple[str, str], list[HostInterface]] = defaultdict(list)  # by switch and port
        self.of_host: dict[str, list[Endpoint]] = {}
        self.of_tenant: dict[str, list[Endpoint]] = defaultdict(list)
        for host, interfaces in self.interfaces.items():
            for interface in interfaces:
                for cable in interface.cables:
                    self.on[cable.switch, cable.port].append(interface)
            self.of_host[host] = list(_endpoints(interfaces))
            for endpoint in self.of_host[host]:
                self.of_tenant[endpoint.tenant].append(endpoint)
        self.endpoints = [endpoint for each in self.of_host.values() for endpoint in each]
        self.drained = {(each.switch, each.port) for each in model.attachments if each.state == "drained"}
        self.peer_cables = {(each.switch, each.port) for each in model.attachments if each.kind == "external"}
        self.peer_tenants: dict[Jack, str] = {
            (cable.switch, cable.port, each.tag): each.tenant
            for cable in model.attachments
            for each in cable.peers
        }

    def circle(self, tenant: str) -> list[str]:
        """A tenant and its partners."""
        return [tenant, *sorted(self.partners.get(tenant, ()))]


def _endpoints(interfaces: Sequence[HostInterface]) -> Iterator[Endpoint]:
    """A host that speaks BGP sends by all its sessions, and uses its links' addresses only if it must."""

    def endpoint(address: str, own: Sequence[HostInterface], uplinks: Sequence[HostInterface]) -> Endpoint:
        first, bare, mtu = own[0], address.partition("/")[0], min(each.mtu for each in own)
        jacks = jacks_of(*own), jacks_of(*uplinks)
        return Endpoint(first.host, first.tenant, bare, parse(bare), *jacks, tuple(own), mtu)

    speaking = [each for each in interfaces if each.bgp]
    loopbacks = speaking[0].bgp.loopbacks if speaking and speaking[0].bgp else ()
    yield from (endpoint(address, speaking, speaking) for address in loopbacks)
    for each in interfaces:
        for address in each.addresses:
            if not each.bgp or family_of(address) not in map(family_of, loopbacks):
                yield endpoint(address, [each], speaking if each.bgp else [each])
