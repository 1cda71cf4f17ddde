"""The hosts of a model, each with the interfaces that it configures."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from netwright_compiler.base.listing import natural
from netwright_compiler.gsc import ABSENT
from netwright_compiler.model import Attachment, HostBgp, Model


class HostInterface(NamedTuple):
    """A NIC or a bond, or one tag on either.

    It has no addresses if it is unused, or if it is on a rack's VLAN, where hosts get theirs elsewhere.
    """

    host: str
    link: str  # the NIC or the bond
    cables: Sequence[Attachment]  # those that are in place
    addresses: tuple[str, ...] = ()  # with their length
    gateways: tuple[str, ...] = ()  # one for each address
    tenant: str = ""  # empty in the underlay, like the next
    subnet: str = ""
    mtu: int = 0  # 0 for that of the switch's port
    tag: int = 0
    bgp: HostBgp | None = None  # it then has no static routes

    @property
    def name(self) -> str:
        return f"{self.link}.{self.tag}" if self.tag else self.link

    @property
    def bonded(self) -> bool:
        return bool(self.cables[0].bond)

    @property
    def unused(self) -> bool:
        return self.cables[0].unused


def host_interfaces(model: Model) -> dict[str, list[HostInterface]]:
    """By hostname. A host none of whose cables is in place is left out."""
    found: dict[str, list[HostInterface]] = defaultdict(list)
    bonds: dict[tuple[str, str], list[Attachment]] = defaultdict(list)
    for cable in model.attachments:
        if cable.kind != "host":
            continue
        if cable.state not in ABSENT:
            own = found[cable.peer]
            own += () if cable.bond else _interfaces(cable.peer_port, cable, [cable])
        if cable.bond:
            bonds[cable.peer, cable.bond].append(cable)
    for (host, bond), cables in bonds.items():
        if present := [cable for cable in cables if cable.state not in ABSENT]:
            present.sort(key=lambda cable: (len(cable.peer_port), cable.peer_port))
            found[host] += _interfaces(bond, next((c for c in cables if c.addresses), cables[0]), present)
    # A stored model lists cables by switch and a new one by host, and both must give the same order.
    for interfaces in found.values():
        interfaces.sort(key=lambda each: (len(each.link), each.link, each.tag))
    return dict(found)


def tenant_hosts(model: Model) -> dict[str, tuple[str, ...]]:
    """By tenant, the hosts that have a cable in place in one of its subnets."""
    found: dict[str, set[str]] = {tenant.name: set() for tenant in model.tenants}
    for cable in model.attachments if found else ():
        for each in cable.memberships:
            if each.tenant and cable.state not in ABSENT:
                found[each.tenant].add(cable.peer)
    return {tenant: tuple(sorted(hosts, key=natural)) for tenant, hosts in found.items()}


def _interfaces(link: str, first: Attachment, present: Sequence[Attachment]) -> list[HostInterface]:
    """`first` is the cable that has the addresses."""
    host = first.peer
    if not first.memberships:
        gateways = tuple([address.partition("/")[0] for address in first.addresses])
        return [HostInterface(host, link, present, first.peer_addresses, gateways)]
    return [
        HostInterface(host, link, present, m.addresses, m.gateways, m.tenant, m.subnet, m.mtu, m.tag, m.bgp)
        for m in first.memberships
    ]
