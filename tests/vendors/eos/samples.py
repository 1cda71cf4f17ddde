"""One leaf with every feature of tenants, bonds, ACLs and borders. tenants.yaml describes it to pyavd."""

from msgspec.structs import replace

from netwright_compiler import gsc as g


def vni(number, vlan):
    return g.Vni(number, f"10.0.0.1:{vlan}", (f"65000:{number}",), (f"65000:{number}",))


GUARD = g.Acl(
    "guard",
    (
        g.AclRule("spoofed", "deny", 4, sources=("10.0.0.0/8", "192.0.2.7/32")),
        g.AclRule("web", "permit", 4, 6, (), ("172.16.1.0/24",), (), ((443, 443), (8000, 8080))),
        g.AclRule("replies", "permit", 4, 6, established=True),
        g.AclRule("tunnels", "permit", 4, 47),
        g.AclRule("dns", "permit", 6, 17, ("fd00:9::/64",), (), ((53, 53),)),
    ),
)
OUTWARD = g.Term(
    "all",
    "permit",
    add_communities=("65535:65281", "4200000001:1:2"),
    remove_communities=("4200000001:9:9",),
    prepend=1,
    prepend_as=64496,
)
BORDER = {"local_as": 64496, "remove_private_as": True, "graceful_restart": True}
LEAF = g.Gsc(
    "leaf1",
    "leaf",
    "eos",
    g.Hardware("sw-8x25g", 8, 25, 1),
    loopbacks=("10.0.0.1/32",),
    ports=(
        g.Port("1", 1, 25, addresses=("10.64.0.0/31",), lossless=True),
        g.Port("2", 2, 25, unnumbered=True),
        g.Port("3", 3, 25, kind="host", lag=1),
        g.Port("4", 4, 25, kind="host", lag=2, lossless=True),
        g.Port("5", 5, 25, kind="host", tagged=(100, 101), acl_out="guard"),
        g.Port("6", 6, 25, kind="host", mtu=9000, vrf="red", addresses=("172.16.4.0/31",)),
        g.Port("7", 7, 25, kind="external"),
    ),
    lags=(
        g.Lag(
            1,
            vlan=100,
            tagged=(101,),
            segment=g.Segment("00:02:02:00:00:00:07:00:00:01", "02:02:00:00:00:07", ("10.0.0.2",)),
            acl_in="guard",
        ),
        g.Lag(2, ("172.16.3.0/31",), mtu=9000, vrf="red"),
    ),
    subinterfaces=(
        g.Subinterface("7", 50, ("198.51.100.0/31", "2001:db8:ff::/127"), 1500, "shared", "guard"),
        g.Subinterface("lag2", 60, ("172.20.3.0/31",), 9000, "shared"),
    ),
    vlans=(
        g.Vlan(
            100, ("172.16.1.1/24", "fd00:1::1/64"), 9000, ("172.20.0.9", "fd00:20::9"), "red", vni(11, 100)
        ),
        g.Vlan(101, ("172.20.0.1/24",), 9000, (), "shared", vni(21, 101), acl_out="guard"),
    ),
    vrfs=(
        g.Vrf("red", vni(10, 3000), 3000, (4, 6), ("shared",), ("172.19.0.1/32", "fd00:19::1/128")),
        g.Vrf("shared", vni(20, 3001), 3001, (4, 6), ("red",)),
    ),
    tunnel=g.Tunnel("10.0.0.1", "02:01:0a:00:00:01", "02:00:00:00:00:01", "warm"),
    static_routes=(g.StaticRoute("172.16.0.0/14", vrf="red"),),
    acls=(GUARD,),
    roce=g.Roce("lossless"),
    community_lists=(g.CommunityList("unwanted", ("64500:1:2",)),),
    policies=(
        g.Policy("in", (g.Term("unwanted", "deny", communities="unwanted"), g.Term("all", "permit"))),
        g.Policy("out", (OUTWARD,)),
    ),
    bgp=g.Bgp(
        4200000001,
        "10.0.0.1",
        (4,),
        groups=(
            g.PeerGroup("spines", "in", "in"),
            g.PeerGroup("hosts", "in", "in", default_originate=True),
            g.PeerGroup("isp", "in", "in", **BORDER),
        ),
        neighbors=(
            g.Neighbor("1", 4200000100, "spines", "10.64.0.1", evpn=True),
            g.Neighbor("2", 4200000100, "spines", evpn=True),
            g.Neighbor("7.50", 64500, "isp", "198.51.100.1", export_policy="out", vrf="shared"),
        ),
        origins=(
            g.Origin("10.0.0.1/32"),
            g.Origin("172.16.1.0/24", vrf="red"),
            g.Origin("fd00:1::/64", vrf="red"),
        ),
        aggregates=(g.Aggregate("172.16.4.0/24", vrf="red"),),
        listen_ranges=(g.ListenRange("172.16.4.0/24", 65100, "hosts", "red"),),
        evpn_transit=True,
    ),
)
OVER_IPV6 = replace(LEAF, loopbacks=("2001:db8::1/128",), tunnel=replace(LEAF.tunnel, source="2001:db8::1"))
