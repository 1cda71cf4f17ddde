"""The sections of an intent for hardware and topology, and the keys that hold the features' own.

Decoding, the JSON Schema and the reference all follow these classes.
"""

from typing import Annotated, ClassVar, Literal

from netwright_compiler.features.acls import AclName, AclRule, Filtering, VlanFiltering
from netwright_compiler.features.aggregates import Aggregation
from netwright_compiler.features.bgp import Peering, Routing
from netwright_compiler.features.bonds import Bonding, PairedSwitches
from netwright_compiler.features.confederations import ConfederationBlock, ConfederationPin
from netwright_compiler.features.descriptions import DescriptionSettings
from netwright_compiler.features.dsf import DsfRole
from netwright_compiler.features.evpn import EvpnSettings, Overlay
from netwright_compiler.features.external import External
from netwright_compiler.features.host_bgp import BgpHosts
from netwright_compiler.features.interfaces import Cabling, Panels
from netwright_compiler.features.management import Management
from netwright_compiler.features.openr import OpenrLink
from netwright_compiler.features.policy_terms import AsPaths, Term
from netwright_compiler.features.prefixes import AnnounceSettings, VirtualIp
from netwright_compiler.features.roce import RoceProfile, RoceSettings
from netwright_compiler.features.snippets import Snippet, UnmanagedSettings
from netwright_compiler.features.static import StaticRoute
from netwright_compiler.features.tenant_hosts import UnderlayUse
from netwright_compiler.features.tenants import Tenant
from netwright_compiler.features.traffic import TrafficJob, Utilization
from netwright_compiler.features.vlans import VlanSettings
from netwright_compiler.gsc import State
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import Members, Section, key
from netwright_compiler.intent.hardware import Connector, HardwareModel
from netwright_compiler.intent.places import HostOverride, OutOfBand, Placing, Racks
from netwright_compiler.intent.reader import Node
from netwright_compiler.intent.values import whole

Pair = tuple[v.Selector, v.Selector]


class Medium(Section):
    speed: v.Speed = key("The speed that it carries.")
    reach: v.Length = key("The longest run.")
    connector: v.Label = key("The cord's connector. Without one, the transceivers are built in.", "")
    panels: Panels = key("The most patch panels on the way.", 0)
    fec: Literal["none", "fc", "rs"] = key("Forward error correction.", "rs")
    fits: tuple[Connector, ...] = key("The only kinds of cage that take it.", ())
    material: Literal["copper", "fiber"] | None = key(
        "By default `rj45` is copper, and the rest fiber.", None
    )
    lengths: tuple[v.WholeLength, ...] = key("Those that can be bought, where not the usual ones.", ())
    fallback: v.Flag = key("It is chosen only where no other medium will do.", False)

    @property
    def is_copper(self) -> bool:
        return self.material == "copper" if self.material else self.connector == "rj45"


class PortRange(Section):
    shorthand: ClassVar[str] = "cages"
    cages: tuple[v.Spans, ...] = key("The cages to use, such as `25-32`.")
    breakout: v.Breakout | None = key("Splits each cage.", None)


class Run(Section):
    shorthand: ClassVar[str] = "length"
    length: v.Length = key("The cable's length.")
    panels: Panels = key("Patch panels on the way.", 0)


class BuildingRun(Run):
    buildings: tuple[v.Label, v.Label] = key("The two buildings.")


class Distances(Section):
    host: Run = key("To a host. 2 m by default.", Run(length=2))
    row: Run = key("Within a row. 20 m by default.", Run(length=20))
    building: Run = key("Within a building. 90 m and 2 panels by default.", Run(length=90, panels=2))
    campus: Run = key("Between buildings. 1 km and 4 panels by default.", Run(length=1000, panels=4))
    between: tuple[BuildingRun, ...] = key("Between two named buildings.", ())


class Settings(
    Placing,
    DescriptionSettings,
    VlanFiltering,
    EvpnSettings,
    VlanSettings,
    RoceSettings,
    AnnounceSettings,
    UnmanagedSettings,
):
    """What a switch takes from `defaults`, then from its role, then from `overrides`."""

    hardware: v.Label = key("A model from the catalog.", "")
    platform: v.Label = key("The operating system to render for.", "frr")
    release: v.Release = key("Of that operating system, where its config depends on it.", "")
    port_map: v.Label = key("A template from `port_maps`.", "")
    state: State = key("The lifecycle state.", "live")
    asn: v.AsnScheme = key("`per-switch`, `per-block`, `per-role` or an AS number.", "per-switch")
    mtu: v.Mtu = key("Of the IP packet, on every port.", 9100)
    serves: v.Flag = key("Gives the switch a service prefix, as attached hosts also do.", False)
    service_ipv4: Annotated[int, whole(8, 30)] = key("The length of its IPv4 service prefix.", 24)
    service_ipv6: Annotated[int, whole(32, 126)] = key("The length of its IPv6 service prefix.", 64)
    needs: dict[v.GroupName, v.Count] = key("The fewest links that it must have to each role.", {})
    oversubscription: v.Ratio | None = key("The highest ratio of speed down to speed up.", None)
    out_of_band: OutOfBand | None = key("Cables its management port to one of these switches.", None)
    management: Management = key("Replaces these keys of the top-level `management`.", Management())


class Role(DsfRole, Settings):
    tier: Annotated[int, whole(0, 32)] = key("Its height above the hosts.", 0)
    peers: tuple[v.GroupName, ...] | None = key("The roles that it may link to; by default any.", None)


class Override(ConfederationPin, Settings):
    with_: dict[v.Word, Node] = key("Parameters for the selected blocks.", {})
    name: v.Hostname = key("Pins the hostname.", "")
    serial: v.Word = key("The chassis's serial number.", "")
    loopbacks: tuple[v.Loopback, ...] = key("Pins the loopback addresses.", ())
    services: tuple[v.OwnPrefix, ...] = key("Pins the service prefixes.", ())
    ranges: tuple[v.OwnPrefix, ...] = key("Pins ranges that a block draws from and aggregates.", ())


class Linking(OpenrLink, Cabling):
    protocol: Literal["bgp", "openr", "cell"] | None = key("In place of `routing.protocol`.", None)
    unnumbered: v.Flag | None = key("In place of `routing.unnumbered`.", None)


class Connect(Linking):
    bipartite: Pair | None = key("Links each of the first to each of the second.", None)
    cyclic: Pair | None = key("Links each of the first to `width` consecutive ones of the second.", None)
    ring: v.Selector | None = key("Links each to the next, and the last to the first.", None)
    mesh: v.Selector | None = key("Links each to every other.", None)
    width: v.Positive | None = key("For `cyclic`.", None)
    links: v.Count = key("Parallel links for each pair.", 1)
    align: dict[v.GroupName, v.GroupName] = key("Links only where these groups' indices are equal.", {})
    batches: dict[v.GroupName, v.Positive] = key(
        "Cuts these groups into batches of so many, and links each batch only to that of the same number.", {}
    )
    across: v.Flag = key("Links only switches in different child blocks.", False)
    when: v.Flag = key("False leaves the entry out.", True)


class LinkOverride(Filtering, Linking):
    between: Pair = key("A switch, and the switch or the host at the far end.")
    ordinal: v.Positive | None = key("One of several parallel links; by default all.", None)
    peer_port: v.PeerPort = key("For cables to a host: the one NIC that is meant.", "")
    remove: v.Flag = key("Takes the links out of the design.", False)
    ports: tuple[v.PortName, v.PortName] | None = key("Pins both ports.", None)
    a_port: v.PortName | None = key("Pins the first switch's port.", None)
    b_port: v.PortName | None = key("Pins the second switch's port.", None)
    a_addresses: tuple[v.PortAddress, ...] = key("Pins the first switch's addresses.", ())
    b_addresses: tuple[v.PortAddress, ...] = key("Pins the second switch's addresses.", ())


class Attach(Filtering, Bonding, UnderlayUse, BgpHosts, Cabling):
    hosts: v.Selector = key("A group of hosts, in this block or below it.")
    to: v.Selector = key("The switches. A host's NICs go to them in turn.")
    nic: v.GroupName = key("The NICs' name, to which their number is added.", "eth")
    nics: v.Count = key("NICs on each host.", 1)
    gpu: v.Flag = key("Each NIC serves one GPU.", False)
    planes: v.Positive = key("With `gpu`: the NICs that each GPU has, one on each plane.", 1)
    share: v.Positive = key("For hosts with `per`: the racks that share one switch, as at a row's end.", 1)
    align: dict[v.GroupName, v.GroupName] = key("Attaches only where these groups' indices are equal.", {})
    when: v.Flag = key("False leaves the entry out.", True)


class Group(Section):
    shorthand: ClassVar[str] = "count"
    count: Members = key("How many, or a list of indices such as `[1-3, 7]`.")


class SwitchGroup(PairedSwitches, Group):
    role: v.GroupName = key("By default, the group's name.", "")


class BlockGroup(Group):
    block: v.BlockName = key("By default, the group's name.", "")
    with_: dict[v.Word, Node] = key("Values for the block's `params`.", {})


class HostGroup(Placing, Group):
    per: v.GroupName = key("A group of switches: each has a rack of `count` hosts.", "")
    per_pair: v.GroupName = key("A group of switches with `pairs`: each pair has such a rack.", "")


class Require(Section):
    reachable: Pair | None = key("Each of the first delivers to each of the second.", None)
    isolated: Pair | None = key("None of the first delivers to any of the second.", None)
    paths: Pair | None = key("At least `minimum` equal-cost next hops.", None)
    capacity: Pair | None = key("At least `minimum` percent of the undrained capacity.", None)
    prefix: v.Prefix | None = key("Some switch is configured to originate exactly this prefix.", None)
    despite: Literal["one-link", "one-switch", "one-domain"] | None = key("Also after this failure.", None)
    minimum: v.Minimum = key("Next hops for `paths`; percent for `capacity`, as `50` or `50%`.", 0)
    when: v.Flag = key("False leaves the entry out.", True)


class BlockType(ConfederationBlock):
    params: dict[v.Word, Node] = key("Its own parameters, with their defaults.", {})
    place: Literal["building", "row", "rack"] | None = key(
        "Each such block is a building, a row or a rack.", None
    )
    switches: dict[v.GroupName, SwitchGroup] = key("Groups of switches.", {})
    contains: dict[v.GroupName, BlockGroup] = key("Groups of blocks.", {})
    hosts: dict[v.GroupName, HostGroup] = key("Groups of hosts.", {})
    connect: tuple[Connect, ...] = key("Links between the switches in and below it.", ())
    attach: tuple[Attach, ...] = key("Cables from hosts to switches.", ())
    aggregate: Aggregation | None = key("Lets only the block's ranges leave it.", None)
    virtual_ips: dict[v.Name, VirtualIp] = key("Addresses from the block's service ranges.", {})
    require: tuple[Require, ...] = key("Requirements, with selectors that start at the block.", ())


class Addresses(Section):
    ipv4: v.Flag = key("False leaves the IPv4 pools unused.", True)
    ipv6: v.Flag = key("False leaves the IPv6 pools unused.", True)
    loopbacks: tuple[v.OwnPrefix, ...] = key("Its families are those that the network routes.", ())
    links: tuple[v.OwnPrefix, ...] = key("For /31 and /127 links.", ())
    services: tuple[v.OwnPrefix, ...] = key("For hosts and virtual IPs.", ())
    management: tuple[v.OwnPrefix, ...] = key("Subnets for management ports.", ())
    router_ids: tuple[v.OwnPrefix, ...] = key("Without IPv4 loopbacks; 10.0.0.0/8 by default.", ())


class Document(Section):
    """One file. Imported files have the same form, and their sections are merged."""

    schema: Annotated[int, whole(1, 10**6)] | None = key("The language's version: 1.", None)
    network: v.Label = key("The network's name.", "")
    imports: tuple[v.Prose, ...] = key("Other files, or `netwright:NAME` from the library.", ())
    params: dict[v.Word, Node] = key("Values that `$name` stands for and `--set` replaces.", {})
    hardware: dict[v.Label, HardwareModel] = key("Switch models, beside the catalog's.", {})
    media: dict[v.Label, Medium] = key("Cables and optics, beside the catalog's.", {})
    port_maps: dict[v.Label, dict[v.GroupName, PortRange]] = key(
        "Templates: the cages for each peer role, for `hosts` and for `external`.", {}
    )
    distances: Distances = key("Cable runs.", Distances())
    racks: Racks | None = key(
        "Gives every switch and host a position, from which cables' lengths follow.", None
    )
    roce_profiles: dict[v.Name, RoceProfile] = key("Lossless classes.", {})
    defaults: Settings = key("Settings for every switch.", Settings())
    roles: dict[v.GroupName, Role] = key("Kinds of switch.", {})
    blocks: dict[v.BlockName, BlockType] = key("Kinds of block.", {})
    build: v.BlockName = key("The block that is the whole network.", "")
    addresses: Addresses = key("Address pools.", Addresses())
    virtual_ips: dict[v.Name, VirtualIp] = key("Addresses that several switches may share.", {})
    routing: Routing = key("The protocol, and defaults for every session.", Routing())
    peerings: tuple[Peering, ...] = key("Peer-group templates by role pair.", ())
    external: dict[v.Hostname, External] = key("BGP peers outside the network.", {})
    tenants: dict[v.TenantName, Tenant] = key("Networks of their own, carried by EVPN over VXLAN.", {})
    overlay: Overlay | None = key("Runs EVPN even without tenants, and sets its pools.", None)
    static_routes: tuple[StaticRoute, ...] = key("Routes with a fixed next hop, or that discard.", ())
    prefix_lists: dict[v.Name, tuple[v.Rule, ...]] = key("Each matches when any rule does.", {})
    community_lists: dict[v.Name, tuple[v.Community, ...]] = key("Each matches any of its communities.", {})
    as_path_lists: dict[v.Name, AsPaths] = key("Each matches when any number does.", {})
    policies: dict[v.Name, tuple[Term, ...]] = key("The first term that matches decides; none denies.", {})
    acls: dict[AclName, tuple[AclRule, ...]] = key("The first rule that matches decides; none drops.", {})
    management: Management = key("Management of every switch.", Management())
    overrides: dict[v.Selector, Override] = key("Settings and pins for selected switches and blocks.", {})
    hosts: dict[v.Selector, HostOverride] = key("Names and positions for selected hosts.", {})
    links: tuple[LinkOverride, ...] = key("Settings and pins for selected links.", ())
    pins: tuple[v.Prose, ...] = key("CSV files of pins.", ())
    displace: v.Flag = key("Lets a pin take a value that was allocated to something else.", False)
    renames: dict[v.Path, v.Path] = key("Old paths and their new ones, which keep all allocations.", {})
    require: tuple[Require, ...] = key("What the running network must do.", ())
    traffic: dict[v.Name, TrafficJob] = key("Jobs, whose load on each link the twin predicts.", {})
    utilization: Utilization | None = key("How full `traffic` may make a link.", None)
    retired: tuple[v.Prefix, ...] = key("Prefixes that are meant to stop being reachable.", ())
    apart: tuple[v.Selector, ...] = key("No two switches of one selector share a rollout wave.", ())
    snippets: tuple[Snippet, ...] = key("Native config of the operator's own.", ())
