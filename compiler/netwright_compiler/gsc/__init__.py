"""The generic switch config (GSC): all that one switch is to do, in no vendor's words.

Renderers and the twin read nothing else. Addresses and prefixes are canonical text, as `ipaddress` prints
them, so equal values are equal strings. Fields at their default are left out of the JSON: a new optional
feature changes no digest of a switch that does not use it. An empty `vrf` means the default routing instance.
"""

import hashlib
from typing import ClassVar, Literal

import msgspec

from netwright_compiler.base.errors import NetwrightError
from netwright_compiler.base.frozen import Frozen
from netwright_compiler.gsc.hardware import Hardware as Hardware

FORMAT = 1  # raised when a field goes or changes its meaning; `decode` must then convert older GSCs
Family = Literal[4, 6]
State = Literal["planned", "provisioning", "live", "warm", "drained", "decommissioned"]
Level = Literal["warm", "drained"]  # of a drain
PortKind = Literal["network", "host", "external", "cell"]

MANAGEMENT_PORT = "mgmt"  # at the end of a management cable; each platform has its own name for it
WARM_PREPEND = 3  # extra copies of its AS number that a warm switch or link adds
ABSENT = ("planned", "decommissioned")  # states that keep their allocations and have no config
BETWEEN_SWITCHES = ("network", "cell")  # the kinds of port that lead to another switch of the network
VXLAN_PORT = 4789
VXLAN_HEADER = {4: 50, 6: 70}  # bytes, by the family of the tunnel's address
WELL_KNOWN = {  # communities
    "graceful-shutdown": "65535:0",
    "blackhole": "65535:666",
    "no-export": "65535:65281",
    "no-advertise": "65535:65282",
    "no-export-subconfed": "65535:65283",
    "no-peer": "65535:65284",
}


class Port(Frozen):
    """A front-panel port in use. `name` is the cage (`7`), or cage and lane of a breakout (`7/2`)."""

    name: str
    cage: int  # from 1
    speed: int  # Gb/s
    lane: int = 0  # from 1 within a breakout; 0 for a whole cage
    split: int = 1  # how many ports the cage is broken into
    kind: PortKind = "network"  # cell: scheduled fabric, no IP
    peer: str = ""  # the switch, host or external router that the cable leads to
    peer_port: str = ""
    enabled: bool = True
    mtu: int = 9100  # of the IP packet
    fec: Literal["none", "fc", "rs"] = "rs"
    addresses: tuple[str, ...] = ()  # with their length: 10.64.0.1/31
    unnumbered: bool = False  # routed over IPv6 link-local addresses
    vlan: int = 0  # access port of this VLAN
    lossless: bool = False  # carries the switch's RoCE profile
    description: str = ""
    cable_m: int = 0  # of a lossless port, whose headroom must hold what is in flight; 0 when not known
    lag: int = 0  # member of this LAG, which then holds the addresses, the VLANs and the ACLs
    vrf: str = ""
    tagged: tuple[int, ...] = ()  # VLANs that it carries with a tag; without `vlan`, it drops untagged frames
    acl_in: str = ""  # on what the switch receives here, bridged or routed, but not by a subinterface
    acl_out: str = ""


class Segment(Frozen):
    """An EVPN Ethernet segment: one host's bond, which ends on this switch and on its `peers`, all active.

    The switch shuts its part of the bond while none of its links to other switches is up.
    """

    esi: str  # ten bytes, of type 0: 00:02:02:00:00:00:07:00:00:01
    system_id: str  # the MAC address that all of these switches show in LACP
    peers: tuple[str, ...]  # the other switches' tunnel addresses


class Lag(Frozen):
    """A link aggregation group over the ports that name it in `lag`, with active LACP at the fast rate.

    It is routed or bridged as a port is, by the fields of the same names.
    """

    id: int
    addresses: tuple[str, ...] = ()
    unnumbered: bool = False
    mtu: int = 9100
    vrf: str = ""
    vlan: int = 0
    tagged: tuple[int, ...] = ()
    segment: Segment | None = None
    acl_in: str = ""
    acl_out: str = ""
    description: str = ""

    @property
    def name(self) -> str:
        return f"lag{self.id}"


class Subinterface(Frozen):
    """A routed interface for the frames that have one 802.1Q tag on a routed port or LAG."""

    parent: str  # the name of the port or the LAG
    tag: int
    addresses: tuple[str, ...]
    mtu: int  # at most its parent's
    vrf: str = ""
    acl_in: str = ""
    acl_out: str = ""
    description: str = ""
    unnumbered: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return f"{self.parent}.{self.tag}"


class Vni(Frozen):
    """How a VLAN or a VRF appears in EVPN. A route is imported if it has any of the `import_targets`."""

    id: int
    route_distinguisher: str  # 10.0.0.1:100
    import_targets: tuple[str, ...]  # 65000:10001
    export_targets: tuple[str, ...]


class Vlan(Frozen):
    """A bridge over the ports and LAGs that name it in `vlan` or `tagged`, and its routed interface.

    With a `vni` it is stretched over EVPN, with ARP suppression. Its `gateways` are then anycast: every
    switch that has the VLAN answers for them, with `Tunnel.gateway_mac`.
    """

    id: int
    gateways: tuple[str, ...]  # with their length: 10.128.0.1/24
    mtu: int = 9100
    dhcp_relays: tuple[str, ...] = ()  # in a VRF, requests are relayed from the VRF's `loopbacks`
    vrf: str = ""
    vni: Vni | None = None
    acl_in: str = ""  # on what is routed out of the VLAN; frames between its own hosts are not filtered
    acl_out: str = ""  # on what is routed into it
    unnumbered: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return f"vlan{self.id}"

    @property
    def addresses(self) -> tuple[str, ...]:
        return self.gateways


class Vrf(Frozen):
    """A tenant's routing table, with symmetric routing over EVPN. What it has no route for is dropped.

    Its own BGP routes (its origins, its aggregates and what its sessions learn) are announced as type 5.
    It also takes the routes that each VRF in `imports` has of its own or from EVPN. It passes those on to its
    sessions, but neither to EVPN nor to a third VRF.
    """

    name: str
    vni: Vni
    vlan: int  # kept free on this switch, for platforms that need a VLAN to carry the VNI
    families: tuple[Family, ...]
    imports: tuple[str, ...] = ()  # other VRFs of this switch
    loopbacks: tuple[str, ...] = ()


class Tunnel(Frozen):
    """The switch's VXLAN tunnel endpoint. It copies a packet's DSCP and ECN marks to the outer header.

    It takes only VXLAN that is addressed to `source`, in the default VRF, but takes that from any sender.
    """

    source: str  # a loopback address, without its length
    router_mac: str  # unique to the switch, for platforms that do not have one built in
    gateway_mac: str
    drain: Level | None = None  # warm: its own EVPN routes are prepended; drained: they are not announced
    paired: bool = False  # the switch is one of a pair, so it may come to have an Ethernet segment


class AclRule(Frozen):
    """Applies when every field that it sets matches. All its prefixes are of its `family`."""

    name: str
    action: Literal["permit", "deny"]
    family: Family
    protocol: int | None = None  # the IP protocol number
    sources: tuple[str, ...] = ()
    destinations: tuple[str, ...] = ()
    source_ports: tuple[tuple[int, int], ...] = ()  # first and last; only with TCP or UDP
    destination_ports: tuple[tuple[int, int], ...] = ()
    established: bool = False  # TCP with ACK or RST set


class Acl(Frozen):
    """The first rule that applies decides, and what none applies to is dropped, in both families.

    ARP, LACP, LLDP and IPv6 neighbor discovery always pass.
    """

    name: str
    rules: tuple[AclRule, ...]


class StaticRoute(Frozen):
    """Shares traffic among the next hops whose connected subnet is up. With no next hops, it discards."""

    prefix: str
    next_hops: tuple[str, ...] = ()
    vrf: str = ""


class PrefixRule(Frozen):
    """Matches `prefix` exactly or, given `lengths`, whatever lies inside it with a length in that range."""

    prefix: str
    lengths: tuple[int, int] | None = None


class PrefixList(Frozen):
    """Matches when any rule does. It may hold both families; a family without a rule never matches."""

    name: str
    rules: tuple[PrefixRule, ...]


class CommunityList(Frozen):
    """Matches a route that carries any of these communities.

    Here and in terms, a community is standard (`65000:1`) or large (`4200000000:1:2`). A well-known one is
    written as its number (`65535:65281`). One list holds only standard or only large ones.
    """

    name: str
    communities: tuple[str, ...]


class AsPathList(Frozen):
    """Matches when any number is found where its field says. Vendors' regular expressions differ."""

    name: str
    anywhere: tuple[int, ...] = ()
    first: tuple[int, ...] = ()
    origin: tuple[int, ...] = ()


class Term(Frozen):
    """Applies when every list that it names matches. Communities are removed before they are added."""

    name: str
    action: Literal["permit", "deny"]
    prefixes: str = ""
    communities: str = ""
    as_paths: str = ""
    local_preference: int | None = None
    med: int | None = None
    add_communities: tuple[str, ...] = ()
    remove_communities: tuple[str, ...] = ()
    prepend: int = 0  # extra copies of the switch's own AS number; export only
    prepend_as: int = 0  # the number to prepend in place of the switch's own


class Policy(Frozen):
    """The first term that applies decides. A route that no term applies to is denied."""

    name: str
    terms: tuple[Term, ...]


class Bfd(Frozen):
    interval_ms: int = 300
    multiplier: int = 3


class PeerGroup(Frozen):
    name: str
    import_policy: str
    export_policy: str
    keepalive: int = 3
    hold: int = 9
    bfd: Bfd | None = None
    password: str = ""  # the name of a secret, never its value
    allow_own_as: int = 0  # how often the local AS number may appear in a received path
    max_prefixes: int = 0  # of each family, counted after the import policy; one more ends the session
    local_as: int = 0  # shown to these peers in place of the switch's AS number, in both directions
    remove_private_as: bool = False  # all of them, from the paths that are sent, before our own is added
    default_originate: bool = False  # sends a default route in each family, whatever the export policy says
    graceful_restart: bool = False
    graceful_shutdown: bool = False  # asks for no config: a drain then tags what it sends (RFC 8326)
    default_withheld: bool = False  # asks for no config: a drain has turned `default_originate` off


class Neighbor(Frozen):
    """One eBGP session.

    A numbered session carries the family of its `address`, so a dual-stack link has two. An unnumbered one
    has no address and carries every family of `Bgp.families`.
    """

    port: str  # the name of any interface (`7/2`, `lag1`, `vlan10`); empty when routes lead to `address`
    asn: int
    group: str
    address: str = ""
    import_policy: str = ""  # in place of the group's
    export_policy: str = ""
    vrf: str = ""  # that of its interface, if it has one
    evpn: bool = False  # also carries EVPN routes, to which no policy applies, with their next hops unchanged
    description: str = ""  # like an interface's, one line for people to read, which changes no behavior


class ListenRange(Frozen):
    """Dynamic neighbors: a session from any address in `prefix` is accepted, and carries that family."""

    prefix: str
    asn: int
    group: str
    vrf: str = ""


class Origin(Frozen):
    """A BGP `network` statement: announced while a connected or static route for exactly `prefix` exists."""

    prefix: str
    communities: tuple[str, ...] = ()
    vrf: str = ""


class Aggregate(Frozen):
    """Announced while BGP holds a longer route inside it; what no longer route covers is discarded.

    It has an empty AS path and suppresses nothing: export policies decide which longer routes leave.
    """

    prefix: str
    communities: tuple[str, ...] = ()
    vrf: str = ""


class Confederation(Frozen):
    id: int
    members: tuple[int, ...]  # the other member AS numbers that this switch peers with


class Bgp(Frozen):
    """Multipath spans neighbors of different AS numbers whenever their paths are equally long."""

    asn: int
    router_id: str
    families: tuple[Family, ...]
    groups: tuple[PeerGroup, ...] = ()
    neighbors: tuple[Neighbor, ...] = ()
    origins: tuple[Origin, ...] = ()
    aggregates: tuple[Aggregate, ...] = ()
    max_paths: int = 64
    confederation: Confederation | None = None
    dotted: bool = False  # print AS numbers as 64086.59905
    listen_ranges: tuple[ListenRange, ...] = ()
    evpn_transit: bool = False  # passes on every EVPN route that it learns; otherwise it sends only its own


class Adjacency(Frozen):
    port: str
    area: str
    metric: int = 1


class OpenR(Frozen):
    areas: tuple[str, ...]
    adjacencies: tuple[Adjacency, ...] = ()
    prefixes: tuple[str, ...] = ()
    overloaded: bool = False  # drained: reachable, but carries no transit traffic


class Watchdog(Frozen):
    """Frees a lossless queue that has stayed paused. A time of 0 is the platform's usual one."""

    enabled: bool = True
    detection_ms: int = 0  # how long the queue must have been paused
    recovery_ms: int = 0  # how long after the storm the queue is lossless again
    action: Literal["drop", "forward"] = "drop"  # what happens to its packets until then


class Roce(Frozen):
    """The lossless class for RoCEv2, and the class of its congestion notices."""

    name: str
    dscp: int = 26
    priority: int = 3  # traffic class and PFC priority
    cnp_dscp: int = 48
    cnp_priority: int = 6
    ecn_min_kb: int = 150
    ecn_max_kb: int = 1500
    ecn_probability: int = 100  # percent marked at the upper threshold
    headroom_kb: int = 0  # per port; 0 leaves it to the platform
    watchdog: Watchdog | None = None  # without one, the watchdog runs as `Watchdog()` says
    # Among equal-cost lossless ports between switches. `dynamic` is the chip's own way of choosing by load:
    # flowlets, or NVIDIA's adaptive routing. `per-packet` sprays, as adaptive routing also does.
    load_balancing: Literal["hash", "dynamic", "per-packet"] = "hash"
    flowlet_us: int = 0  # the idle time after which a flow may change its port; 0 is the platform's usual one
    headroom_by_cable: bool = False  # each port's headroom follows from its `cable_m`, its speed and its MTU


class SystemPort(Frozen):
    id: int
    port: str


class DsfNode(Frozen):
    """A member of a scheduled fabric, as the other members know it."""

    name: str
    switch_id: int
    kind: Literal["interface", "fabric"]
    system_ports: tuple[int, int] | None = None  # first and last id
    loopbacks: tuple[str, ...] = ()


class Dsf(Frozen):
    """Interface nodes reach the `prefixes` of all in `nodes` to which a path of cell ports leads."""

    switch_id: int
    kind: Literal["interface", "fabric"]
    nodes: tuple[DsfNode, ...] = ()
    system_ports: tuple[SystemPort, ...] = ()
    prefixes: tuple[str, ...] = ()
    drained: bool = False


class User(Frozen):
    name: str
    role: Literal["admin", "viewer"] = "admin"
    password: str = ""  # the name of a secret that holds a SHA-512 crypt hash
    ssh_keys: tuple[str, ...] = ()


class AaaServer(Frozen):
    protocol: Literal["tacacs", "radius"]
    address: str
    key: str  # the name of a secret


class Snmp(Frozen):
    community: str  # the name of a secret; read-only access
    location: str = ""
    contact: str = ""


class Management(Frozen):
    addresses: tuple[str, ...] = ()  # of the management port, with their length
    gateways: tuple[str, ...] = ()
    vrf: str = ""
    allow: tuple[str, ...] = ()  # control-plane ACL: who may use SSH, the API and SNMP; empty allows all
    users: tuple[User, ...] = ()
    aaa: tuple[AaaServer, ...] = ()
    ntp: tuple[str, ...] = ()
    dns: tuple[str, ...] = ()
    domain: str = ""
    syslog: tuple[str, ...] = ()
    snmp: Snmp | None = None
    lldp: bool = True


class Snippet(Frozen):
    """The operator's own native text for one file of a platform. The twin cannot see what it does."""

    name: str
    text: str
    file: str = ""  # empty for the platform's main file
    routes: tuple[PrefixRule, ...] = ()  # those that the text is said to add or redirect


class Gsc(Frozen):
    name: str  # the hostname
    role: str
    platform: str
    hardware: Hardware
    state: State = "live"
    serial: str = ""
    loopbacks: tuple[str, ...] = ()  # with their length: 10.0.0.1/32
    virtual_ips: tuple[str, ...] = ()  # further loopback addresses, which other switches may share
    ports: tuple[Port, ...] = ()
    vlans: tuple[Vlan, ...] = ()
    services: tuple[str, ...] = ()  # prefixes whose traffic is delivered once it gets here
    discards: tuple[str, ...] = ()  # static routes to nowhere, which let a prefix be announced
    bgp: Bgp | None = None
    prefix_lists: tuple[PrefixList, ...] = ()
    community_lists: tuple[CommunityList, ...] = ()
    as_path_lists: tuple[AsPathList, ...] = ()
    policies: tuple[Policy, ...] = ()
    openr: OpenR | None = None
    roce: Roce | None = None
    dsf: Dsf | None = None
    management: Management = Management()
    snippets: tuple[Snippet, ...] = ()
    unmanaged: tuple[str, ...] = ()  # native sections that are left as the switch has them
    lags: tuple[Lag, ...] = ()
    static_routes: tuple[StaticRoute, ...] = ()  # the operator's own; no prefix is also in `discards`
    subinterfaces: tuple[Subinterface, ...] = ()
    vrfs: tuple[Vrf, ...] = ()
    tunnel: Tunnel | None = None
    acls: tuple[Acl, ...] = ()
    release: str = ""  # of the software that the switch is said to run, as its vendor writes it
    format: int = 1  # like any default it is left out, so a GSC that names no format is of the first


_encoder = msgspec.json.Encoder()
_decoder = msgspec.json.Decoder(Gsc)


def encode(gsc: Gsc) -> bytes:
    return _encoder.encode(gsc)


def decode(data: bytes) -> Gsc:
    """For what `encode` wrote, in this release or another."""
    try:
        gsc = _decoder.decode(data)
    except msgspec.ValidationError as error:
        raise _newer(f"it has what this release does not know ({error})") from None
    if gsc.format > FORMAT:
        raise _newer(f"its format is {gsc.format}, and this release reads up to {FORMAT}")
    return gsc


def _newer(detail: str) -> NetwrightError:
    message = f"a stored GSC is from a later release: {detail}"
    return NetwrightError("store-newer", message, help="upgrade Netwright")


def digest(gsc: Gsc) -> str:
    return hashlib.sha256(encode(gsc)).hexdigest()


def management_peer(switch: str) -> str:
    """The `peer` of an out-of-band switch's host port that is cabled to this switch's management port.

    It is not the switch's own name, so that nothing takes the cable for a link.
    """
    return f"{switch}:{MANAGEMENT_PORT}"


def managed_switch(port: Port) -> str:
    """The switch whose management port is cabled to this port, if any."""
    switch, _, name = port.peer.partition(":")
    return switch if name == MANAGEMENT_PORT else ""


def family_of(address: str) -> Family:
    """The family of an address or a prefix."""
    return 6 if ":" in address else 4
