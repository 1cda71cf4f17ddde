"""Tenants, bonds, ACLs and borders on NX-OS: what is rendered, what a change disturbs, and the driver."""

import json
import re

import pytest
from msgspec.structs import replace

from netwright_compiler import designs
from netwright_compiler import gsc as g
from netwright_compiler.base.diagnostics import IntentError
from netwright_compiler.pipeline import compile_network
from netwright_vendors.api.device import DeviceError, TenantDevice
from netwright_vendors.api.platform import Impact, Unrenderable
from netwright_vendors.api.rendering import render_all
from netwright_vendors.formats.text import tree
from netwright_vendors.platforms.nxos import PLATFORM, getters
from tests.compiler.tenancy import cloud
from tests.vendors import samples
from tests.vendors.nxos.test_replace import keep, start, wrote  # noqa: F401
from tests.vendors.standins.nxos_printing import MADE_UP, lines_of
from tests.vendors.tenant_samples import (
    CHANGES,
    RELAYED,
    WITHOUT_BLUE,
    border,
    changed,
    compiled,
    filtered,
    grown,
    leaf,
)

RECENT = MADE_UP.replace("version 10.3(4a)", "version 10.6(1)")


def sections(gsc):
    config = PLATFORM.render(gsc)
    assert not PLATFORM.check(config)
    return PLATFORM.parse(config["nxos.cfg"])


def impact(old, new):
    return PLATFORM.diff(PLATFORM.render(old), PLATFORM.render(new)).impact


def everything(bonded=True):
    return filtered(border(leaf("nxos", RELAYED, bonded)))


@pytest.fixture
def real(reference_data):
    folder = reference_data / "evpn-tables/nxos_evpn_l3vni"
    return lambda file: (folder / file).read_text()


@pytest.mark.parametrize(
    ("design", "settings"),
    [("evpn", {}), ("evpn", {"bonded": False}), ("evpn", {"ipv6": False}), ("rail", {"tenants": 2})],
)
def test_the_designs_with_tenants_render(design, settings):
    configs = render_all(compile_network(designs.inputs(design, settings), platform="nxos").gscs)
    assert any("associate-vrf" in config["nxos.cfg"] for config in configs.values())


def test_a_routed_tenant_has_every_overlay_line_of_a_real_switch(real):
    """The real one derives its distinguisher and targets, and announces its subnets by redistribution."""
    vni = g.Vni(100777, "1.1.1.1:777", ("65000:100777",), ("65000:100777",))
    bgp = replace(leaf("nxos").bgp, asn=65000, router_id="1.1.1.1", listen_ranges=(), origins=())
    gsc = g.Gsc(
        *("NX-1", "leaf", "nxos", leaf("nxos").hardware),
        loopbacks=("1.1.1.1/32",),
        ports=(g.Port("2", 2, 100, addresses=("192.168.10.254/24",), vrf="TENANT-777"),),
        vrfs=(g.Vrf("TENANT-777", vni, 777, (4,)),),
        tunnel=g.Tunnel("1.1.1.1", "02:01:01:01:01:01", "0a:0a:11:11:22:22"),
        bgp=replace(bgp, neighbors=(g.Neighbor("", 65001, bgp.groups[0].name, "2.2.2.2", evpn=True),)),
    )
    theirs = PLATFORM.parse(real("configs/NX-1/show_running-config.txt"))
    overlay = re.compile("nv |feature|fabric|vlan [0-9]|777|nve|l2vpn|Ethernet1/2 (vrf|ip)|loopback0 ip")
    ours = list(tree.paths(PLATFORM.parse(PLATFORM.render(gsc)["nxos.cfg"])))
    wanted = [
        line for line in tree.paths(theirs) if overlay.search(line) and not re.search("auto|redist", line)
    ]
    assert len(wanted) == 31
    assert [line for line in ours if line in wanted] == wanted


def test_a_vrf_imports_its_partners_targets_and_exports_only_its_own():
    gsc = leaf("nxos")
    targets, config = {vrf.name: vrf.vni.export_targets[0] for vrf in gsc.vrfs}, sections(gsc)
    for name, imported in {"red": {"red", "shared"}, "blue": {"blue"}, "shared": {"shared"}}.items():
        lines = config[f"vrf context {name}"]["address-family ipv4 unicast"]
        wanted = [f"import {targets[each]}" for each in imported] + [f"export {targets[name]}"]
        guard = {"export map netwright-own-red"} if name == "red" else set()
        assert set(lines) == guard | {f"route-target {each}{end}" for each in wanted for end in ("", " evpn")}
    partner = f"seq {targets['shared'].partition(':')[2]} permit rt {targets['shared']}"
    assert f"ip extcommunity-list standard netwright-own-red {partner}" in config
    assert list(config["route-map netwright-own-red deny 10"]) == ["match extcommunity netwright-own-red"]


def test_a_leaf_of_a_pair_gets_its_only_multihomed_bond_hitlessly():
    routed = "tenants:\n  red: {subnets: {gpu: {prefixes: 172.16.3.0/24, routed: true, hosts: gpu}}}\n"
    bonded = "  blue: {subnets: {web: {prefixes: 172.16.1.0/24, hosts: dual1}}}\n"
    before = cloud(routed, platform="nxos")
    after = cloud(routed + bonded, before.allocations, platform="nxos")
    assert impact(before.gscs["leaf1"], after.gscs["leaf1"]) == Impact.HITLESS
    assert "vni 10000 l3" in sections(before.gscs["leaf1"])["vrf context red"]
    assert "vni 10000" in sections(replace(before.gscs["leaf1"], release="10.3(4a)"))["vrf context red"]


def test_both_leaves_of_a_bond_name_one_segment_and_track_their_uplinks():
    one, two = (sections(compiled("nxos").gscs[name]) for name in ("leaf1", "leaf2"))
    shared = [f"interface port-channel{lag.id}" for lag in leaf("nxos").lags if lag.segment]
    ids = [next(iter(one[header]["ethernet-segment"])) for header in shared]
    assert ids == [next(iter(two[header]["ethernet-segment"])) for header in shared]
    assert len(set(ids)) == 2
    assert sum("evpn multihoming core-tracking" in lines for lines in one.values()) == 2


def test_a_bond_to_nxos_and_another_platform_is_refused(monkeypatch):
    gscs = {name: compiled("nxos").gscs[name] for name in ("leaf1", "leaf2")}
    other = type(PLATFORM)()
    other.capabilities = replace(PLATFORM.capabilities, esi_type=0)
    monkeypatch.setattr("netwright_vendors.api.registry.platform", {"nxos": PLATFORM, "other": other}.get)
    with pytest.raises(IntentError, match="other and nxos cannot share a bond"):
        render_all(gscs | {"leaf2": replace(gscs["leaf2"], platform="other")})


@pytest.mark.parametrize(("drain", "own"), [(None, "permit"), ("warm", "permit"), ("drained", "deny")])
def test_a_leaf_sends_only_its_own_evpn_routes_and_a_drain_changes_only_those(drain, own):
    gsc = leaf("nxos")
    drained = replace(gsc, tunnel=replace(gsc.tunnel, drain=drain))
    config = sections(drained)
    assert "match as-path netwright-evpn-learned" in config["route-map netwright-evpn-out deny 10"]
    lines = config[f"route-map netwright-evpn-out {own} 20"]
    assert any("prepend" in line for line in lines) == (drain == "warm")
    assert impact(gsc, drained) <= Impact.HITLESS


def test_a_spine_keeps_every_route_and_its_next_hop():
    spine = compiled("nxos").gscs["spine1"]
    config = sections(spine)
    assert "retain route-target all" in config[f"router bgp {spine.bgp.asn}"]["address-family l2vpn evpn"]
    assert "set ip next-hop unchanged" in config["route-map netwright-evpn-out permit 10"]


def test_a_tunnels_loopback_has_one_address_and_that_may_be_ipv6():
    gsc = leaf("nxos", bonded=False)
    assert list(sections(gsc)["interface loopback0"]) == [f"ip address {gsc.tunnel.source}/32"]
    tunnel = replace(gsc.tunnel, source=gsc.loopbacks[1].partition("/")[0])
    config = sections(
        replace(gsc, tunnel=tunnel, loopbacks=gsc.loopbacks[1:], bgp=replace(gsc.bgp, families=(6,)))
    )
    assert list(config["interface loopback0"]) == [f"ipv6 address {tunnel.source}/128"]
    assert "set ipv6 next-hop unchanged" in config["route-map netwright-evpn-out permit 20"]
    with pytest.raises(Unrenderable, match="vPC"):
        PLATFORM.render(replace(leaf("nxos"), tunnel=tunnel))


@pytest.mark.parametrize("allow", [(), ("172.16.0.0/12",)])
def test_no_address_in_a_tenant_leads_to_ssh_snmp_or_the_api(allow):
    gsc = replace(everything(), management=g.Management(allow=allow, snmp=g.Snmp("snmp-v1")))
    config = sections(gsc)
    assert "nxapi use-vrf management" in config
    assert list(config["line vty"]) == [
        "access-class netwright-services-v4 in",
        "ipv6 access-class netwright-services-v6 in",
    ]
    assert any(
        line.endswith("use-ipv4acl netwright-services-v4 use-ipv6acl netwright-services-v6")
        for line in config
    )
    in_vrfs = (
        lines
        for header, lines in config.items()
        if "mgmt" not in header and any("vrf member" in x for x in lines)
    )
    held = [
        found for lines in in_vrfs for line in lines if (found := re.match(r"(\w+) address (\S+)/", line))
    ]
    assert len(held) > 10
    for ip, address in (each.groups() for each in held):
        entries = config[f"{ip} access-list netwright-services-v{4 if ip == 'ip' else 6}"]
        rules = [line.partition(" ")[2] for line in sorted(entries, key=lambda line: int(line.split()[0]))]
        before_permits = "\n".join(rules).partition("permit")[0]
        assert f"deny {ip} any {address}/" in before_permits


def test_an_acl_is_spelled_as_the_switch_prints_it_and_lets_neighbors_be_found():
    config = sections(everything())
    assert list(config["ip access-list web-v4"]) == [
        "10 permit tcp any 172.16.1.0/24 eq www",
        "20 permit tcp any 172.16.1.0/24 range 8000 8080",
        "30 permit tcp any any established",
        "4000000000 deny ip any any",
    ]
    assert list(config["ipv6 access-list web-v6"])[2:6] == [
        "30 permit icmp any any nd-ns",
        "40 permit icmp any any nd-na",
        "50 deny udp fd00:9::/64 eq domain any",
        "60 permit ipv6 any any",
    ]
    assert {"ip port access-group web-v4 in", "ipv6 port traffic-filter web-v6 in"} <= set(
        config["interface port-channel1"]
    )
    assert {"ip access-group web-v4 in", "ipv6 traffic-filter web-v6 in"} <= set(
        config["interface Ethernet1/30.50"]
    )


def test_the_border_options_and_the_relay_are_in_their_vrf():
    gsc = everything()
    config = sections(gsc)
    router = config[f"router bgp {gsc.bgp.asn}"]
    assert "inherit peer isp-v4" in router["vrf red"]["neighbor 198.51.100.1"]
    assert "neighbor 172.16.4.0/24" in router["vrf blue"]
    assert not {"neighbor 198.51.100.1", "neighbor 172.16.4.0/24"} & set(router)
    template = router["template peer isp-v4"]
    assert {"local-as 64999 no-prepend replace-as", "remove-private-as all"} <= set(template)
    assert "default-originate" in template["address-family ipv4 unicast"]
    assert (
        "set community 65000:7 no-export graceful-shutdown additive" in config["route-map isp-v4 permit 10"]
    )
    assert "set as-path prepend 64999" in config["route-map isp-v4 permit 10"]
    scrubbing = {header.split()[1] for header, lines in config.items() if any("extcomm-" in x for x in lines)}
    assert scrubbing == {f"{name}-v{n}" for name in ("isp", "from-hosts.blue.pods") for n in (4, 6)}
    assert "ip route 172.24.0.0/13 Null0" in config["vrf context red"]
    (source,) = re.findall(r" ip dhcp relay source-interface (\S+)", "\n".join(tree.paths(config)))
    assert "vrf member red" in config[f"interface {source}"]


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda gsc: replace(gsc, lags=(replace(gsc.lags[0], acl_out="web"),)), "leaves a bridged port"),
        (lambda gsc: replace(gsc, vrfs=(replace(gsc.vrfs[0], vlan=3970),)), "cannot use 3970"),
        (lambda gsc: replace(gsc, management=g.Management(("172.16.1.1/24",))), "both for itself and in"),
        (lambda gsc: replace(gsc, subinterfaces=(replace(gsc.subinterfaces[0], mtu=8999),)), "even MTU"),
    ],
)
def test_what_nxos_cannot_do_is_refused(change, told):
    with pytest.raises(Unrenderable, match=told):
        PLATFORM.render(change(everything()))


@pytest.mark.parametrize("before", ["overlay: true\n", WITHOUT_BLUE], ids=["first", "another"])
def test_adding_tenants_is_hitless_and_removing_them_flaps_only_their_ports(before):
    old, new, shut = grown("nxos", before)
    assert impact(old, new) == impact(shut, old) == Impact.HITLESS
    assert impact(new, old) == Impact.LINK_FLAP


def test_a_first_tagged_vlan_and_an_acl_are_hitless_and_a_new_vni_or_gateway_mac_is_not():
    found = {name: impact(*changed("nxos", name)) for name in CHANGES}
    assert found["tagged"] == found["acl"] == found["other acl"] == Impact.HITLESS
    assert found["moved"] == found["vni"] == found["source"] == Impact.LINK_FLAP
    gsc = leaf("nxos")
    assert (
        impact(gsc, replace(gsc, tunnel=replace(gsc.tunnel, gateway_mac="02:00:00:00:00:09")))
        == Impact.LINK_FLAP
    )
    plain = tuple(replace(each, evpn=False) for each in gsc.bgp.neighbors)
    assert impact(replace(gsc, bgp=replace(gsc.bgp, neighbors=plain)), gsc) == Impact.SESSION_RESET


@pytest.mark.parametrize(("bonded", "bridged"), [(True, True), (False, False)])
def test_tenants_read_back_equal_and_can_be_taken_away_again(start, bonded, bridged):  # noqa: F811
    box, device = start(boot=RECENT, bridged=bridged)
    backup, gsc = device.running(), everything(bonded)
    keep(device, samples.resolved(gsc))
    assert PLATFORM.canonical(device.running()) == PLATFORM.canonical(PLATFORM.render(gsc))
    assert "snmp-server user admin use-ipv4acl netwright-services-v4" in box.running
    keep(device, backup)
    assert lines_of(box.running) == lines_of(RECENT)


@pytest.mark.parametrize(
    ("release", "stated", "told"),
    [("10.5(3)", "", "multihoming"), ("9.3(9)", "", "without a VLAN"), ("9.3(4)", "9.3(4)", "another's VNI")],
)
def test_a_release_that_lacks_a_feature_is_refused_before_anything_is_written(start, release, stated, told):  # noqa: F811
    box, device = start(boot=MADE_UP.replace("10.3(4a)", release))
    with pytest.raises(DeviceError, match=told) as caught:
        device.compare(samples.resolved(replace(leaf("nxos", bonded=told == "multihoming"), release=stated)))
    assert (caught.value.failure, wrote(box)) == ("unsupported", [])


def table(name, *rows):
    return {f"TABLE_{name}": {f"ROW_{name}": list(rows)}}


def test_the_real_routes_of_a_vrf_are_read_with_their_tunnel_endpoints(real):
    for switch, prefix, endpoint in (
        ("NX-1", "192.168.20.0/24", "2.2.2.2"),
        ("NX-2", "192.168.10.0/24", "1.1.1.1"),
    ):
        found = getters.vrf_routes(real(f"show/{switch}/show_ip_route_vrf_all.txt"))
        assert found == {"default": {}, "management": {}, "TENANT-777": {prefix: {endpoint}}}


def test_the_driver_reads_sessions_routes_tunnels_and_bonds(start):  # noqa: F811
    """These replies are made up."""

    def summary(vrf, *peers):
        rows = ({"neighborid": peer, "state": "Established", "time": "00:01:00"} for peer in peers)
        return {"vrf-name-out": vrf, **table("af", table("saf", table("neighbor", *rows)))}

    def neighbor(address, agreed):
        return {"neighbor": address, **table("af", table("saf", {"af-safi": "70", "af-recvd": agreed}))}

    members = table(
        "member", {"port": "Ethernet1/3", "port-status": "P"}, {"port": "Eth1/4", "port-status": "s"}
    )
    replies = {
        "bgp all summary vrf all": table(
            "vrf",
            summary("default", "10.0.0.1", "10.0.0.3", "10.0.0.5"),
            summary("red", "10.0.0.1", "172.16.4.0/24"),
        ),
        "bgp l2vpn evpn neighbors": table(
            "neighbor", neighbor("10.0.0.1", "true"), neighbor("10.0.0.3", "false")
        ),
        "nve vni": table(
            "nve_vni", *({"vni": str(n), "vni-state": "Up" if n < 3 else "Down"} for n in (1, 2, 3))
        ),
        "nve vni ingress-replication": "nve1  1  10.0.0.2  BGP-IMET 1d\n         10.0.0.4  BGP-IMET 1d\n",
        "port-channel summary": table("channel", {"group": "1", **members}, {"group": "2"}),
        "ip route vrf all": 'IP Route Table for VRF "default"\n\nIP Route Table for VRF "red"\n\n'
        "172.17.0.1/32, ubest/mbest: 1/0\n    *via 172.16.4.3, [20/0], 1d, bgp-1, external, tag 2\n"
        "     via 10.0.0.2%default, [20/0], 1d, bgp-1, external, segid: 2 tunnelid: 0xa02 encap: VXLAN\n"
        "172.17.0.0/24, ubest/mbest: 1/0\n    *via Null0, [220/0], 1d, bgp-1, discard, tag 1\n",
        "ipv6 route vrf all": 'IPv6 Routing Table for VRF "red"\n\n0::/0, ubest/mbest: 1/0\n'
        "    *via ::ffff:10.0.0.2%default:IPv4, [20/0], 1d, bgp-1, segid 2 tunnelid: 0xa02 encap: VXLAN\n",
    }
    box, device = start(boot=RECENT)
    assert isinstance(device, TenantDevice)
    assert (device.tunnels(), device.vrf_sessions()) == ({}, {})
    keep(device, samples.resolved(leaf("nxos")))
    box.written |= {f"show_{key.replace(' ', '_')}.json": json.dumps(reply) for key, reply in replies.items()}
    assert [each.evpn_up for each in device.sessions()] == [True, False, None]
    assert {vrf: [(s.peer, s.evpn_up) for s in own] for vrf, own in device.vrf_sessions().items()} == {
        "red": [("10.0.0.1", None)]
    }
    assert device.vrf_routes() == {"red": {"172.17.0.1/32": set(), "::/0": {"10.0.0.2"}}}
    assert device.tunnels() == {1: {"10.0.0.2", "10.0.0.4"}, 2: set()}
    assert device.bonds() == {1: {"Ethernet1/3"}, 2: set()}
