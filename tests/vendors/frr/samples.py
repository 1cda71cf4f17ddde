"""Sample GSCs: two cabled switches that between them use all that FRR renders."""

from msgspec.structs import replace

from netwright_compiler import gsc as g

HARDWARE = g.Hardware("sw-32x100g", cages=32, cage_speed=100, lanes=4)
SECRETS = {"bgp-v1": "planted-Secret-1", "bgp-v2": "planted-Secret-2", "snmp-v1": "planted-Secret-3"}
EVERYTHING = g.Policy("ALL", (g.Term("all", "permit"),))


def switch(n, platform="frr"):
    """Switch 1 or 2. Port 1 is a numbered dual-stack link, 2/1 an unnumbered one, 3 and 4 lead to hosts."""
    other = 3 - n
    peer = f"sw{other}"
    services = (f"10.128.{n}.0/24", f"2001:db8:100:{n}::/64")
    links = (f"10.64.0.{n - 1}/31", f"2001:db8:1::{n + 1}/127")
    loopbacks = (f"10.0.0.{n}/32", f"2001:db8::{n}/128")
    asn = 4200000000
    return g.Gsc(
        name=f"sw{n}",
        role="leaf",
        platform=platform,
        hardware=HARDWARE,
        loopbacks=loopbacks,
        virtual_ips=("10.9.9.9/32",),
        ports=(
            g.Port("1", 1, 100, peer=peer, peer_port="1", addresses=links, description=f"to {peer} #1"),
            g.Port("2/1", 2, 25, lane=1, split=4, peer=peer, peer_port="2/1", unnumbered=True, fec="fc"),
            g.Port("3", 3, 100, kind="host", peer=f"host{n}", vlan=10, description="host"),
            g.Port("4", 4, 100, kind="host", enabled=False, description="spare"),
        ),
        vlans=(g.Vlan(10, (f"10.128.{n}.1/24", f"2001:db8:100:{n}::1/64")),),
        services=services,
        discards=(f"10.200.{n}.0/24", f"2001:db8:200:{n}::/64"),
        bgp=g.Bgp(
            asn + n,
            f"10.0.0.{n}",
            (4, 6),
            groups=(
                g.PeerGroup("NUMBERED", "IN", "OUT", hold=60, password="bgp-v1"),
                g.PeerGroup("PLAIN", "IN", "OUT", hold=60, bfd=g.Bfd(2000, 20), allow_own_as=1),
            ),
            neighbors=(
                g.Neighbor("1", asn + other, "NUMBERED", f"10.64.0.{other - 1}"),
                g.Neighbor("1", asn + other, "NUMBERED", f"2001:db8:1::{other + 1}"),
                g.Neighbor("2/1", asn + other, "PLAIN"),
            ),
            origins=(
                *(g.Origin(each) for each in loopbacks),
                *(g.Origin(each, ("65000:2", "65000:1")) for each in services),
                g.Origin(f"10.200.{n}.0/24"),
            ),
            aggregates=(g.Aggregate(f"10.128.{n}.0/23" if n == 2 else "10.128.0.0/23", ("65000:3",)),),
        ),
        prefix_lists=(
            g.PrefixList(
                "OURS", (g.PrefixRule("10.0.0.0/8", (8, 32)), g.PrefixRule("2001:db8::/32", (48, 128)))
            ),
            g.PrefixList("HIDDEN", (g.PrefixRule("10.200.0.0/16", (24, 24)),)),
        ),
        community_lists=(g.CommunityList("SERVICES", ("65000:1", "65535:65281")),),
        as_path_lists=(g.AsPathList("STRANGERS", anywhere=(64512,), first=(64513,), origin=(64514,)),),
        policies=(
            g.Policy(
                "IN",
                (
                    g.Term("strangers", "deny", as_paths="STRANGERS"),
                    g.Term("services", "permit", communities="SERVICES", local_preference=200),
                    g.Term("ours", "permit", prefixes="OURS"),
                ),
            ),
            g.Policy(
                "OUT",
                (
                    g.Term("hidden", "deny", prefixes="HIDDEN"),
                    g.Term(
                        "ours",
                        "permit",
                        prefixes="OURS",
                        med=5,
                        add_communities=("65000:9",),
                        remove_communities=("65000:2",),
                        prepend=1,
                    ),
                ),
            ),
            g.Policy("NOTHING", ()),
        ),
        management=g.Management(addresses=(f"192.0.2.{n}/24",)),
    )


def with_services(gsc):
    management = replace(
        gsc.management,
        gateways=("192.0.2.254",),
        allow=("192.0.2.0/24", "198.51.100.7/32", "2001:db8:ffff::/48"),
        ntp=("192.0.2.123",),
        dns=("192.0.2.53",),
        domain="example.net",
        syslog=("192.0.2.14",),
        snmp=g.Snmp("snmp-v1", location="row 1", contact="noc"),
    )
    vlans = tuple(replace(vlan, dhcp_relays=("192.0.2.67", "2001:db8:ffff::67")) for vlan in gsc.vlans)
    return replace(gsc, management=management, vlans=vlans)


def with_bgp(gsc, **fields):
    return replace(gsc, bgp=replace(gsc.bgp, **fields))


def with_groups(gsc, **fields):
    return with_bgp(gsc, groups=tuple(replace(group, **fields) for group in gsc.bgp.groups))


def with_passwords_rotated(gsc):
    groups = (replace(each, password=each.password and "bgp-v2") for each in gsc.bgp.groups)
    return with_bgp(gsc, groups=tuple(groups))


def with_port(gsc, name, **fields):
    return replace(gsc, ports=tuple(replace(p, **fields) if p.name == name else p for p in gsc.ports))


def with_policy(gsc, policy):
    return replace(gsc, policies=(*(p for p in gsc.policies if p.name != policy.name), policy))


def with_snippet(gsc, text, file=""):
    return replace(gsc, snippets=(*gsc.snippets, g.Snippet("extra", text, file)))


def with_management(gsc, **fields):
    return replace(gsc, management=replace(gsc.management, **fields))
