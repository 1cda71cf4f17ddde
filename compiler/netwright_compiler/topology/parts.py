"""The network while it is being compiled. Each stage fills in its own fields."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from string import digits

import msgspec

from netwright_compiler.base.sources import Location
from netwright_compiler.features.external import External
from netwright_compiler.features.snippets import Snippet
from netwright_compiler.gsc import ABSENT, State
from netwright_compiler.intent.places import HostOverride, Racks
from netwright_compiler.intent.sections import Attach, BlockType, Linking, Override, Role
from netwright_compiler.intent.values import Interface, Network
from netwright_compiler.model import Cable, Membership, Position

_UNPLACED = HostOverride()


@dataclass(slots=True, eq=False)
class Block:
    path: str
    kind: str
    type: BlockType
    parent: "Block | None"
    indices: dict[str, int]  # its own index and those of the blocks around it, by group
    blocks: "dict[str, dict[int, Block]]" = field(default_factory=dict)
    devices: "dict[str, dict[int, Device]]" = field(default_factory=dict)
    building: str = ""
    row: str = ""
    rack: "Block | None" = None  # itself, or the block around it, that is a rack
    placing: HostOverride = _UNPLACED  # where overrides put it or a block around it, with its hosts
    confederation: "Block | None" = None  # itself, or the one around it
    pinned_asn: tuple[int, Location] | None = None
    pinned_ranges: list[tuple[Network, Location]] = field(default_factory=list)
    asn: int = 0
    summaries: list[str] = field(default_factory=list)  # the aggregates that stand for its routes

    @property
    def holder(self) -> str:
        return f"{self.path}/"

    def children(self) -> "Iterator[Block]":
        for group in self.blocks.values():
            yield from group.values()

    def all_devices(self) -> "Iterator[Device]":
        for group in self.devices.values():
            yield from group.values()
        for child in self.children():
            yield from child.all_devices()

    def lineage(self) -> "list[Block]":
        """From the root down to this block."""
        return [*self.parent.lineage(), self] if self.parent else [self]


@dataclass(slots=True, eq=False, repr=False)
class Device:
    path: str
    name: str
    block: Block
    group: str
    index: int
    role_name: str
    role: Role
    defaults: Override  # the settings of its role
    settings: Override  # those, with its overrides
    at: Location
    rank: int = 0  # by tier, then by path; no order of entries in the intent changes it
    ends: "list[End]" = field(default_factory=list)
    has_hosts: bool = False
    has_underlay_hosts: bool = False  # or could have, were they taken out of their tenants
    protocols: set[str] = field(default_factory=set)
    loopbacks: tuple[str, ...] = ()
    services: tuple[str, ...] = ()
    virtual_ips: tuple[str, ...] = ()
    management: tuple[str, ...] = ()
    gateways: tuple[str, ...] = ()  # of the management port
    vlan_gateways: tuple[str, ...] = ()
    router_id: str = ""
    asn: int = 0
    switch_id: int = 0
    system_ports: tuple[int, int] | None = None
    aggregates: list[str] = field(default_factory=list)
    snippets: tuple[Snippet, ...] = ()
    position: Position | None = None
    out_of_band: "Device | None" = None  # the switch that its management port is cabled to

    @property
    def holder(self) -> str:
        return self.path

    @property
    def indices(self) -> dict[str, int]:
        return self.block.indices | {self.group: self.index}

    @property
    def specs(self) -> tuple[Linking, ...]:
        """The entries that declare its cables which are in place."""
        return tuple({end.spec: None for end in self.ends if end.state not in ABSENT})

    @property
    def present(self) -> bool:
        return self.settings.state not in ABSENT

    @property
    def building(self) -> str:
        return self.settings.building or self.block.building

    @property
    def own_prefixes(self) -> tuple[str, ...]:
        """What it originates, in any protocol."""
        return (*self.loopbacks, *self.services, *self.virtual_ips)

    @property
    def announced(self) -> tuple[str, ...]:
        """What it originates in BGP without delivering it."""
        prefixes = self.settings.announce
        return tuple(dict.fromkeys(map(str, prefixes))) if prefixes else ()

    @property
    def partner(self) -> "Device | None":
        """The other switch of its pair: 1 goes with 2, 3 with 4, and so on."""
        if not self.block.type.switches[self.group].pairs:
            return None
        return self.block.devices[self.group].get(self.index + (1 if self.index % 2 else -1))

    def index_in(self, group: str) -> int | None:
        return self.index if group == self.group else self.block.indices.get(group)


@dataclass(slots=True, eq=False, repr=False)
class Server:
    """A host."""

    path: str
    name: str
    block: Block
    group: str
    index: int
    settings: HostOverride
    at: Location
    top: Device | None  # with `per` or `per_pair`, the switch of its rack, or one of the two
    ends: "list[End]" = field(default_factory=list)
    position: Position | None = None

    @property
    def holder(self) -> str:
        return self.block.holder

    @property
    def has_own_name(self) -> bool:
        return self.name != self.path.replace("/", "-")

    @property
    def indices(self) -> dict[str, int]:
        """By group, that of each step of its path."""
        steps = [(step.rstrip(digits), step) for step in self.path.split("/")]
        return {group: int(step.removeprefix(group)) for group, step in steps}

    def rename(self, name: str) -> None:
        self.name = name
        for end in self.ends:
            end.peer = name


def pair_of(switch: str) -> str:
    """From a switch's path, that of its pair's rack: pod1/leaf3 gives pod1/pair2."""
    block, slash, name = switch.rpartition("/")
    index = int(name.removeprefix(name.rstrip(digits)) or 0)
    return f"{block}{slash}pair{(index + 1) // 2}"


class Pins(msgspec.Struct):
    at: Location
    port: tuple[int, int] | None = None
    addresses: tuple[Interface, ...] = ()
    host_addresses: tuple[Interface, ...] = ()


class End(msgspec.Struct, eq=False):
    """A switch's side of a cable. Only a link between switches has a `far` end."""

    device: Device
    key: str  # the far side's identity: its path and the ordinal, or a host's NIC
    faces: str  # a role, `hosts` or `external`
    spec: Linking  # shared by all that one entry makes
    ordinal: int = 1
    far: "End | None" = None
    peer: str = ""  # of a host or an external router, like the next three
    peer_port: str = ""
    peer_addresses: tuple[str, ...] = ()
    external: External | None = None
    gpu: bool = False
    attach: Attach | None = None  # the entry that declares a host's cable
    pins: Pins | None = None
    overridden: bool = False  # by an entry of `links`
    state: State = "live"
    speed: int = 0
    port: str = ""
    cage: int = 0
    lane: int = 0
    split: int = 1
    cable: Cable | None = None
    addresses: tuple[str, ...] = ()
    slot: int = 0  # a host port's place in its switch's service prefix and system ports
    memberships: tuple[Membership, ...] = ()
    in_underlay: bool = True  # False for a host's cable that is in a tenant, or that is unused
    follows: bool = False  # a bond's later cable, which has no addresses of its own
    entry: str = ""  # the external peer whose sessions are on this end
    # The peers of a cable that are tagged or in a tenant. Each is an end with addresses, but with no port.
    children: "tuple[End, ...]" = ()
    parent: "End | None" = None
    managed: Device | None = None  # the switch whose management port the cable leads to

    @property
    def link_key(self) -> str:
        """As `key`, but the same for all cables of a host's bond."""
        bond = self.attach and self.attach.bond
        return f"{self.key.partition('#')[0]}#{bond}" if bond else self.key

    @property
    def peers(self) -> "tuple[End, ...]":
        """An end for each external peer on the cable."""
        return (self, *self.children) if self.entry else self.children

    @property
    def peers_in_place(self) -> "list[End]":
        return [each for each in self.peers if each.state not in ABSENT]

    @property
    def underlay_ends(self) -> "tuple[End, ...]":
        """Itself, and those of its children whose addresses are in the default VRF."""
        return self, *(each for each in self.children if each.external and not each.external.tenant)

    @property
    def tag(self) -> int:
        return self.external.vlan if self.parent and self.external else 0

    @property
    def interface(self) -> str:
        """The name of its port or subinterface."""
        port = (self.parent or self).port
        return f"{port}.{self.tag}" if self.tag else port

    @property
    def leads_to(self) -> str:
        """The far switch's path, or the name of the host or router."""
        return self.far.device.path if self.far else self.peer


@dataclass(slots=True)
class Topology:
    root: Block
    blocks: list[Block]  # parents first
    devices: list[Device]
    links: list[tuple[End, End]] = field(default_factory=list)  # the end of lower rank first
    attachments: list[End] = field(default_factory=list)
    virtual_ips: dict[str, Location] = field(default_factory=dict)  # each with the entry that declares it
    servers: dict[str, Server] = field(default_factory=dict)  # by path
    racks: Racks | None = None  # with them, every switch and host has a position
    rows: dict[tuple[str, str], int] = field(default_factory=dict)  # by building and name, their numbers

    def paths(self) -> list[str]:
        return [*(block.path for block in self.blocks), *(device.path for device in self.devices)]

    def islands(self, protocol: str = "") -> dict[Device, Device]:
        """For each switch, the first of its connected component, over links of one protocol or of any."""
        found: dict[Device, Device] = {}
        for start in self.devices:
            frontier = [] if start in found else [start]
            found.setdefault(start, start)
            while frontier:
                for end in frontier.pop().ends:
                    usable = end.state not in ABSENT and protocol in ("", end.spec.protocol)
                    if usable and end.far and end.far.device not in found:
                        found[end.far.device] = start
                        frontier.append(end.far.device)
        return found
