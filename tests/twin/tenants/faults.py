"""Faults in tenants' GSCs that pass every syntax check. docs/twin-tenants.md lists them."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from netwright_compiler import gsc as g
from tests.twin.sketch import with_bgp
from tests.twin.tenants.networks import bordered, cloud, each, pods, port_to, vlan_of, vrf_of


class Fault(NamedTuple):
    title: str
    switches: str
    edit: Callable  # of each of those switches' GSCs
    check: str
    cause: str  # a pattern
    network: Callable = cloud


def vrf(name, edit):
    return each("vrfs", lambda each: each.name == name, edit)


def vrf_vni(name, edit):
    def edited(gsc):
        return vrf(name, lambda own: replace(own, vni=replace(own.vni, **edit(gsc, own.vni))))(gsc)

    return edited


def web(tenant, edit):
    """Edits the VLAN of the subnet that red and blue both have."""

    def edited(gsc):
        return each("vlans", vlan_of(gsc, tenant).__eq__, lambda own: edit(gsc, own))(gsc)

    return edited


def port(host, edit):
    def edited(gsc):
        return each("ports", port_to(gsc, host).__eq__, lambda own: replace(own, **edit(gsc)))(gsc)

    return edited


def segment(host, edit):
    def edited(gsc):
        own = port_to(gsc, host).lag
        changed = lambda lag: replace(lag, segment=replace(lag.segment, **edit(gsc)))  # noqa: E731
        return each("lags", lambda lag: lag.id == own, changed)(gsc)

    return edited


def bgp(field, matches, edit):
    return lambda gsc: replace(gsc, bgp=each(field, matches, edit)(gsc.bgp))


def esi_of(gsc, host):
    return next(lag.segment.esi for lag in gsc.lags if lag.id == port_to(gsc, host).lag)


def removed(_):
    return None


def loopback_unannounced(gsc):
    return bgp("origins", lambda origin: origin.prefix in gsc.loopbacks, removed)(gsc)


def only_loopbacks_to_hosts(gsc):
    terms = (g.Term("some", "permit", prefixes="hosts.blue.pods"),)
    return each("policies", lambda p: p.name.startswith("to-hosts"), lambda p: replace(p, terms=terms))(gsc)


def without_evpn_to_spine1(gsc):
    uplink = port_to(gsc, "spine1").name
    return bgp("neighbors", lambda each: each.port == uplink, lambda each: replace(each, evpn=False))(gsc)


def small_links(gsc):
    return each("ports", lambda port: port.kind == "network", lambda port: replace(port, mtu=9020))(gsc)


REACH, APART, SURVIVE = "tenant-reachability", "tenant-isolation", "hosts-survive"
ALL = "leaf1 leaf2 leaf3 leaf4 spine1 spine2"
FAULTS = (
    Fault(
        "A VRF imports the wrong route target",
        "leaf3",
        vrf_vni("red", lambda gsc, vni: {"import_targets": ("65000:1",)}),
        REACH,
        r"leaf3 VRF red imports the route target 65000:1, and leaf\d VRF red exports 65000:10002",
    ),
    Fault(
        "A VRF also imports another tenant's route target",
        "leaf3",
        vrf_vni(
            "red",
            lambda gsc, v: {"import_targets": v.import_targets + vrf_of(gsc, "blue").vni.import_targets},
        ),
        APART,
        r"leaf3 VRF red imports the route target 65000:10000, which leaf\d VRF blue exports",
    ),
    Fault(
        "A VLAN exports the wrong route target",
        "leaf1",
        web("red", lambda gsc, own: replace(own, vni=replace(own.vni, export_targets=("65000:1",)))),
        REACH,
        r"VLAN 103 imports the route target 65000:10004, and leaf1 VLAN 103 exports 65000:1",
    ),
    Fault(
        "A VRF takes the routes of a tenant that is no partner",
        "leaf1",
        vrf("blue", lambda own: replace(own, imports=("shared",))),
        APART,
        r"leaf1 VRF blue imports shared",
    ),
    Fault(
        "A declared leak is missing",
        "leaf2",
        vrf("red", lambda own: replace(own, imports=())),
        REACH,
        r"leaf2 VRF red does not import shared",
    ),
    Fault(
        "A VLAN has no VNI",
        "leaf1",
        web("red", lambda gsc, own: replace(own, vni=None)),
        REACH,
        r"VLAN 103 has no VNI",
    ),
    Fault(
        "One leaf gives a VRF another VNI",
        "leaf3",
        vrf_vni("red", lambda gsc, vni: {"id": 77}),
        REACH,
        r"has no VRF with the VNI (77|10002)",
    ),
    Fault(
        "Two tenants share a VNI",
        "leaf3",
        vrf_vni("blue", lambda gsc, vni: {"id": vrf_of(gsc, "red").vni.id}),
        APART,
        r"sends with the VNI 10002, which leaf\d VRF (red|blue) has",
    ),
    Fault(
        "A port is in another tenant's VLAN",
        "leaf1",
        port("leaf1-single1", lambda gsc: {"vlan": vlan_of(gsc, "blue").id}),
        APART,
        r"leaf1 port \d is in VLAN 101 of blue, and leaf1-single1 is in red",
    ),
    Fault(
        "A trunk also carries another tenant's VLAN",
        "leaf1",
        port("leaf1-single1", lambda gsc: {"tagged": (vlan_of(gsc, "blue").id,)}),
        APART,
        r"with the tag 101 is in VLAN 101 of blue, and leaf1-single1 is in red",
    ),
    Fault(
        "A routed port is in the default VRF",
        "leaf2",
        port("leaf2-gpu1", lambda gsc: {"vrf": ""}),
        APART,
        r"leaf2 port 1 is in the underlay, and leaf2-gpu1 is in red",
    ),
    Fault(
        "The port of a host in no tenant is up in a VLAN",
        "leaf2",
        port("leaf2-store1", lambda gsc: {"enabled": True, "lag": 0, "vlan": vlan_of(gsc, "red").id}),
        APART,
        r"is in VLAN 103 of red, and leaf2-store1 is in no tenant",
    ),
    Fault(
        "The ends of a bond have different ESIs",
        "leaf2",
        segment("pair1-dual1", lambda gsc: {"esi": "00:02:02:00:00:09:99:00:00:01"}),
        REACH,
        r"bond0 of pair1-dual1 has the ESI \S+ on leaf1 port lag3, and \S+:09:99:00:00:01 on leaf2",
    ),
    Fault(
        "Two bonds share an ESI",
        "leaf1 leaf2",
        segment("pair1-dual1", lambda gsc: {"esi": esi_of(gsc, "pair1-dual2")}),
        REACH,
        r"which leaf1 also gives to another bond",
    ),
    Fault(
        "The ends of a bond have different LACP system ids",
        "leaf2",
        segment("pair1-dual1", lambda gsc: {"system_id": "02:02:00:00:09:99"}),
        REACH,
        r"show bond0 of pair1-dual1 different LACP system ids",
    ),
    Fault(
        "One leg of a bond is shut",
        "leaf2",
        port("pair1-dual1", lambda gsc: {"enabled": False}),
        SURVIVE,
        r"leaf2 port \d is shut",
    ),
    Fault(
        "No spine passes EVPN routes on",
        "spine1 spine2",
        lambda gsc: with_bgp(gsc, evpn_transit=False),
        REACH,
        r"spine\d passes on no EVPN routes",
    ),
    Fault(
        "One spine passes no EVPN routes on",
        "spine1",
        lambda gsc: with_bgp(gsc, evpn_transit=False),
        SURVIVE,
        r"spine1 passes on no EVPN routes",
    ),
    Fault(
        "One end of a session lacks EVPN",
        "leaf1",
        without_evpn_to_spine1,
        SURVIVE,
        r"no session on the link \S+ to \S+ carries EVPN at both ends",
    ),
    Fault(
        "A routed host's subnet is not announced",
        "leaf2",
        bgp("origins", lambda each: each.prefix == "172.16.3.4/31", removed),
        REACH,
        r"leaf2 VRF red announces no route to 172.16.3.5",
    ),
    Fault(
        "A VLAN has the wrong gateway",
        "leaf1",
        web("red", lambda gsc, own: replace(own, gateways=("172.16.1.254/24", *own.gateways[1:]))),
        REACH,
        r"leaf1 VLAN 103 does not have the gateway 172.16.1.1",
    ),
    Fault(
        "Dynamic neighbors are expected in the wrong AS",
        "leaf1 leaf2",
        bgp("listen_ranges", bool, lambda each: replace(each, asn=65101)),
        REACH,
        r"leaf1 expects AS 65101, and the host is AS 65100",
    ),
    Fault(
        "One leaf sends its hosts no routes",
        "leaf2",
        each("policies", lambda each: each.name.startswith("to-hosts"), lambda each: replace(each, terms=())),
        SURVIVE,
        r"leaf2 sends pair1-node1 no routes",
    ),
    Fault(
        "One leaf sends its hosts only some routes",
        "leaf2",
        only_loopbacks_to_hosts,
        SURVIVE,
        r"leaf2 sends pair1-node1 no route to 172\.16\.",
    ),
    Fault(
        "The links have no room for the VXLAN header",
        ALL,
        small_links,
        REACH,
        r"has an MTU of 9020, and the tunnel's packets have 9050 bytes",
    ),
    Fault(
        "A tunnel address is not the switch's loopback",
        "leaf1",
        lambda gsc: replace(gsc, tunnel=replace(gsc.tunnel, source="10.0.9.9")),
        REACH,
        r"has no route to the tunnel address of leaf1|does not list leaf1 \(10.0.9.9\)",
    ),
    Fault(
        "A pod's aggregate hides an endpoint that has no route",
        "pod1-rack1",
        loopback_unannounced,
        REACH,
        r"EVPN names pod1-rack1 \(10.0.0.\d+\), and the underlay loses the tunnel at pod1-fabric\d",
        pods,
    ),
    Fault(
        "An exit's clients reach each other by its default route",
        "leaf1",
        each("static_routes", lambda each: each.vrf == "green", removed),
        APART,
        r"green has a route to shared that covers \S+, and leaf4 VRF shared has one to red",
        lambda: cloud(tenants=EXIT),
    ),
    Fault(
        "An external peer is in the wrong VRF",
        "leaf4",
        each("subinterfaces", lambda each: each.vrf == "blue", lambda each: replace(each, vrf="red")),
        APART,
        r"with the tag 200 is in red, and \S+ is in blue",
        bordered,
    ),
    Fault(
        "An external peer has no session",
        "leaf4",
        bgp("neighbors", lambda each: each.vrf == "blue", removed),
        REACH,
        r"leaf4 port \S+ has no neighbor 198\.51\.100\.1",
        bordered,
    ),
    Fault(
        "An external peer is expected in the wrong AS",
        "leaf4",
        bgp("neighbors", lambda each: each.vrf == "blue", lambda each: replace(each, asn=64999)),
        REACH,
        r"leaf4 expects AS 64999, and the peer is AS 64501",
        bordered,
    ),
    Fault(
        "An edge of the underlay lets VXLAN in",
        "leaf4",
        each("subinterfaces", lambda each: not each.vrf, lambda each: replace(each, acl_in="")),
        APART,
        r"no ACL on leaf4 port \d+\.300 drops UDP to 10\.0\.0\.\d+ port 4789",
        bordered,
    ),
    Fault(
        "An ACL's rules are in the wrong order",
        "leaf1",
        each("acls", lambda acl: "no-telnet" in acl.name, lambda acl: g.Acl(acl.name, acl.rules[::-1])),
        "acls",
        r"permits tcp .* port 23 .* by the rule rest of no-telnet",
        bordered,
    ),
)

EXIT = """
tenants:
  red: {reaches: [shared], subnets: {web: {prefixes: 172.16.1.0/24, hosts: dual1}}}
  green: {reaches: [shared], subnets: {web: {prefixes: 172.16.2.0/24, hosts: dual2}}}
  shared: {client_ranges: [172.16.0.0/16]}
external:
  isp:
    switch: leaf4
    tenant: shared
    asn: 64500
    addresses: [198.51.100.2/30]
    accept: [0.0.0.0/0]
    export: to-external
"""
