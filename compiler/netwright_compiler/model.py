"""The network model: what exists and how it is joined, above any one switch's config."""

from typing import Literal

from netwright_compiler.base.frozen import Frozen
from netwright_compiler.gsc import MANAGEMENT_PORT as MANAGEMENT_PORT
from netwright_compiler.gsc import Acl, AclRule, Hardware, State

Direction = Literal["in", "out"]  # as the switch sees it


class Block(Frozen):
    path: str  # pod1, or building2/zone3; the root is ""
    kind: str  # the block type's name in the intent
    parent: str | None = None
    building: str = ""


class Filter(Frozen):
    """An ACL that the intent binds to an interface."""

    interface: str
    direction: Direction
    acl: str  # one of `Model.acls`; empty if all that `kept` does not drop passes
    kept: tuple[AclRule, ...] = ()  # come first: they drop VXLAN to switches, and permit BGP, BFD and DHCP


class Position(Frozen):
    """Where a switch or a host is mounted. In a network that states `racks`, each of them has one."""

    row: str  # unique in its building
    rack: int  # along the row, from 1
    unit: int  # the lowest that it takes, from 1 at the bottom
    height: int = 1  # in rack units
    rack_units: int = 42  # the height of the rack
    building: str = ""

    @property
    def rack_name(self) -> str:
        """As in `pod1-03`. It is unique in the network."""
        named = not self.building or f"{self.row}-".startswith(f"{self.building}-")
        return f"{self.row}-{self.rack:02}" if named else f"{self.building}-{self.row}-{self.rack:02}"


class Host(Frozen):
    """A host that has a position, or another name than its path with hyphens."""

    name: str  # the `peer` of its cables
    path: str  # pod1/rack3/server2
    position: Position | None = None


class Switch(Frozen):
    name: str  # the hostname, by which everything else refers to the switch
    path: str  # pod1/rack3
    block: str
    role: str
    platform: str
    hardware: str
    state: State = "live"
    asn: int = 0
    loopbacks: tuple[str, ...] = ()
    building: str = ""
    hosts: int = 0
    gpus: int = 0
    host_mtu: int = 0  # of hosts that the intent does not name; 0 if no link of the network is smaller
    filters: tuple[Filter, ...] = ()
    position: Position | None = None
    vxlan_guard: bool = True  # False if its hosts and peers in the underlay are trusted to send VXLAN


class Cable(Frozen):
    medium: str
    length: int  # metres
    connector: str = ""  # empty when the cable has its transceivers built in
    fec: Literal["none", "fc", "rs"] = "rs"
    panels: int = 0  # patch panels on the way


class Link(Frozen):
    """A cable between two switches. Ports are named as in the GSC."""

    a: str
    a_port: str
    b: str
    b_port: str
    speed: int  # Gb/s
    ordinal: int = 1  # among parallel links
    a_addresses: tuple[str, ...] = ()
    b_addresses: tuple[str, ...] = ()
    state: State = "live"
    cable: Cable | None = None
    a_split: int = 1  # how many ports the cage is broken into
    b_split: int = 1


class HostBgp(Frozen):
    """The sessions of a routed host, one with each of its gateways. It is sent a default route."""

    asn: int
    peer_asn: int
    loopbacks: tuple[str, ...] = ()  # what it announces, and sends from


class Membership(Frozen):
    """A host's place in one subnet, on one NIC or bond. All cables of a bond have the same."""

    tenant: str  # empty, like `subnet`, for a host of the underlay that speaks BGP
    subnet: str
    addresses: tuple[str, ...]  # the host's, with their length
    gateways: tuple[str, ...]  # without their length
    mtu: int = 0  # 0 for that of the switch's port
    tag: int = 0
    bgp: HostBgp | None = None


class ExternalPeer(Frozen):
    """A peer that has a tag on its cable, or is in a tenant's VRF."""

    name: str
    asn: int
    addresses: tuple[str, ...]  # the switch's
    peer_addresses: tuple[str, ...]
    tag: int = 0
    tenant: str = ""
    state: State = "live"


class Attachment(Frozen):
    """A cable from a switch to a host's NIC, to an external router, or to a management port.

    A management cable runs from an out-of-band `switch` to the switch that `peer` names. That is no host and
    no link: it has no entry in `Model.hosts`, and only the out-of-band switch has a port for it in its GSC,
    which is a host port of its VLAN. The `peer_port` is `MANAGEMENT_PORT`.
    """

    switch: str
    port: str
    peer: str
    peer_port: str
    speed: int
    kind: Literal["host", "external", "management"] = "host"
    addresses: tuple[str, ...] = ()
    peer_addresses: tuple[str, ...] = ()
    cable: Cable | None = None
    split: int = 1
    state: State = "live"
    bond: str = ""  # the host's bond that the NIC is in; its first cable has the bond's `addresses`
    memberships: tuple[Membership, ...] = ()
    unused: bool = False  # in no tenant and kept out of the underlay, so its port is shut
    peers: tuple[ExternalPeer, ...] = ()  # beside the untagged one in the underlay that has `addresses`


class Subnet(Frozen):
    name: str
    prefixes: tuple[str, ...]
    routed: bool = False  # a /31 and a /127 for each host; otherwise one stretched VLAN
    vlan: int = 0
    vni: int = 0


class Tenant(Frozen):
    """Its name is that of its VRF."""

    name: str
    vni: int
    subnets: tuple[Subnet, ...] = ()
    prefixes: tuple[str, ...] = ()  # those of its subnets and its loopbacks, and what its hosts may announce
    partners: tuple[str, ...] = ()  # the tenants that it exchanges routes with; each of them lists it too


class Prefix(Frozen):
    prefix: str
    kind: Literal["loopback", "service", "virtual", "aggregate"]
    switch: str


class Selection(Frozen):
    """Switches, as the intent wrote them and as they resolved."""

    text: str
    switches: tuple[str, ...]


class Requirement(Frozen):
    """Something that the intent demands of the running network, between `sources` and `targets`.

    reachable: every source delivers to the services of every target (its loopbacks, if it has none),
        also after any one failure of the kind in `despite`.
    isolated: no source does.
    paths: each source has at least `minimum` equal-cost next hops to each target.
    capacity: the source's next hops to each target add up to at least `minimum` percent of the speed that
        they have in the undrained design. Rollouts keep to this floor too.
    """

    kind: Literal["reachable", "isolated", "paths", "capacity"]
    sources: Selection
    targets: Selection
    despite: Literal["", "one-link", "one-switch", "one-domain"] = ""
    minimum: int = 0
    key: str = ""  # finds the intent line in the source locations


class Hosts(Frozen):
    """Hosts, as the intent wrote them and as they resolved: by name, and all those of some tenants."""

    text: str
    hosts: tuple[str, ...] = ()
    tenants: tuple[str, ...] = ()


class HostRequirement(Frozen):
    """As `Requirement`, between hosts."""

    kind: Literal["reachable", "isolated"]
    sources: Hosts
    targets: Hosts
    despite: Literal["", "one-link", "one-switch", "one-domain"] = ""
    key: str = ""


Pattern = Literal["all-to-all", "all-reduce", "matrix"]


class Flows(Frozen):
    """Traffic that moves in step: one ring, one row of a matrix, or an all-to-all.

    A member is a switch's name, or `HOST:INTERFACE` for a NIC, a bond, or a tag on either. In a ring each
    source sends to the next. Otherwise it divides its rate equally among the targets on other hosts.
    """

    name: str  # its row, and its rail or plane; empty if the job has none
    rate: int  # Mb/s from each source
    sources: tuple[str, ...]
    targets: tuple[str, ...] = ()  # empty when they are the sources


class Job(Frozen):
    name: str
    pattern: Pattern
    flows: tuple[Flows, ...]
    key: str = ""  # finds the intent line in the source locations


class Traffic(Frozen):
    """The jobs, and the percentages of its speed that they may put on a link. 0 stands for no limit."""

    jobs: tuple[Job, ...]
    limit: int = 0
    host_cables: int = 0
    one_link: int = 0
    one_switch: int = 0


class Model(Frozen):
    network: str
    blocks: tuple[Block, ...] = ()
    switches: tuple[Switch, ...] = ()
    links: tuple[Link, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    prefixes: tuple[Prefix, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    tiers: tuple[tuple[str, int], ...] = ()  # each role's height above the hosts, from 0
    detours: tuple[str, ...] = ()  # communities of declared backup paths, which may pass through a valley
    retired: tuple[str, ...] = ()  # prefixes, and what lies in them, declared to stop being reachable
    apart: tuple[Selection, ...] = ()  # no two switches of one selection share a rollout wave
    hardware: tuple[Hardware, ...] = ()  # the models in use
    pools: tuple[str, ...] = ()  # the prefixes that routed addresses are drawn from
    connected: tuple[str, ...] = ()  # other networks that this one has links to
    oversubscription: tuple[tuple[str, float], ...] = ()  # each role's worst ratio of speed down to speed up
    renames: tuple[tuple[str, str], ...] = ()  # old path and new path, of switches and blocks
    tenants: tuple[Tenant, ...] = ()
    host_requirements: tuple[HostRequirement, ...] = ()
    acls: tuple[Acl, ...] = ()
    hosts: tuple[Host, ...] = ()  # in no particular order
    copper: tuple[str, ...] = ()  # the media in use that are copper; the others are fiber
    # The hostnames of renamed switches and hosts, each with the name that its first path gave it.
    first_names: tuple[tuple[str, str], ...] = ()
    traffic: Traffic | None = None

    def is_copper(self, cable: Cable) -> bool:
        """With a connector it is a patch cord, and without one a DAC. Release 0.1.0 stored no `copper`."""
        return cable.medium in self.copper or cable.connector == "rj45"
