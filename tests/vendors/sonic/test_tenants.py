"""Tenants, bonds and ACLs on SONiC: what is rendered, what a change disturbs, and the order of patches."""

import itertools
import json
from ipaddress import ip_address, ip_network

import pytest
from msgspec.structs import replace

from netwright_compiler import designs
from netwright_compiler import gsc as g
from netwright_compiler.pipeline import compile_network
from netwright_vendors.api.platform import Impact, Unrenderable
from netwright_vendors.api.rendering import render_all
from netwright_vendors.platforms.sonic import PLATFORM
from netwright_vendors.platforms.sonic.switch import admission, ordering
from netwright_vendors.platforms.sonic.switch.tables import INTERFACES
from tests.vendors.sonic.samples import tables
from tests.vendors.tenant_samples import CHANGES, WEB, WITHOUT_BLUE, border, changed, filtered, grown, leaf

ROUTED = "tenants: {red: {subnets: {gpu: {prefixes: 172.16.3.0/24, routed: true, hosts: gpu}}}}\n"


def impact(old, new):
    return PLATFORM.diff(PLATFORM.render(old), PLATFORM.render(new)).impact


@pytest.mark.parametrize(
    ("design", "settings"), [("evpn", {}), ("evpn", {"bonded": False}), ("rail", {"tenants": 2})]
)
def test_the_designs_with_tenants_render_and_routed_ones_need_no_recent_table(design, settings):
    configs = render_all(compile_network(designs.inputs(design, settings), platform="sonic").gscs)
    names = {name for config in configs.values() for name in json.loads(config["config_db.json"])}
    recent = {"SAG", "EVPN_ETHERNET_SEGMENT"}
    assert "VRF" in names
    assert names & recent == (set() if settings else recent)


def test_every_tenants_interface_and_vni_is_in_its_vrf():
    gsc = border(leaf("sonic"))
    database, routing = tables(gsc), PLATFORM.render(gsc)["frr.conf"]
    mapped = {entry["vni"]: entry["vlan"] for entry in database["VXLAN_TUNNEL_MAP"].values()}
    for name, vni in [(vrf.name, vrf.vni) for vrf in gsc.vrfs] + [(vlan.vrf, vlan.vni) for vlan in gsc.vlans]:
        assert database["VLAN_INTERFACE"][mapped[str(vni.id)]]["vrf_name"] == f"Vrf{name}"
        assert f"router bgp {gsc.bgp.asn} vrf Vrf{name}\n" in routing
        assert f"vrf Vrf{name}\n ip route 0.0.0.0/0 blackhole 254\n" in routing
    assert database["VLAN_SUB_INTERFACE"]["Eth116.50"] == {
        "admin_status": "up",
        "vlan": "50",
        "vrf_name": "Vrfred",
    }
    in_underlay = [name for name, entry in database["INTERFACE"].items() if "|" not in name and not entry]
    assert len(in_underlay) == sum(port.kind == "network" for port in gsc.ports)


def test_a_survey_leaves_out_the_tenants_addresses():
    alone, with_tenants, _ = (PLATFORM.render(gsc) for gsc in grown("sonic", "overlay: true\n"))
    assert PLATFORM.survey(with_tenants) == PLATFORM.survey(alone)


def verdict(database, port, tag, source, destination, protocol, ports=(1024, 1024), flags=0x02, icmp=128):
    """What the rule of the highest priority does, among the tables that are bound to `port`."""
    numbers = {
        "VLAN_ID": tag,
        "IP_PROTOCOL": protocol,
        "ICMPV6_TYPE": icmp,
        "L4_SRC_PORT": ports[0],
        "L4_DST_PORT": ports[1],
    }

    def holds(field, value):
        if field == "IP_TYPE":
            return value == f"IPv{ip_address(source).version}ANY"
        if field == "TCP_FLAGS":
            return flags & int(value[-4:], 16) == int(value[:4], 16)
        if field.startswith(("SRC_IP", "DST_IP")):
            return ip_address(source if field[0] == "S" else destination) in ip_network(value)
        first, _, last = value.partition("-")
        return field == "PRIORITY" or int(first) <= numbers[field.removesuffix("_RANGE")] <= int(
            last or first
        )

    rules = [
        r
        for key, r in database["ACL_RULE"].items()
        if port in database["ACL_TABLE"][key.split("|")[0]].get("ports", ())
    ]
    matching = [r for r in rules if all(holds(k, v) for k, v in r.items() if k != "PACKET_ACTION")]
    return max(matching, key=lambda r: int(r["PRIORITY"]))["PACKET_ACTION"] if matching else "FORWARD"


def test_an_acl_decides_packets_as_the_intent_does_and_only_on_its_own_tag():
    gsc = border(leaf("sonic"))
    other = replace(gsc.subinterfaces[-1], tag=51, addresses=("198.51.100.2/31",), acl_in="")
    gsc = replace(gsc, subinterfaces=(*gsc.subinterfaces, other), acls=(WEB, g.Acl("none", ())))
    gsc = replace(gsc, ports=(*gsc.ports[:-1], replace(gsc.ports[-1], acl_in="none")))
    database, four, six = tables(gsc), ("198.51.100.1", "172.16.1.9"), ("fd00:9::1", "fd00:1::9")
    for wanted, packet in [
        ("FORWARD", (50, *four, 6, (1024, 80))),
        ("FORWARD", (50, *four, 6, (1024, 8080))),
        ("DROP", (50, *four, 6, (1024, 8081))),
        ("FORWARD", (50, *four, 6, (1024, 22), 0x12)),
        ("FORWARD", (50, *four, 6, (1024, 22), 0x04)),
        ("DROP", (50, *four, 17, (1024, 80))),
        ("DROP", (50, *six, 17, (53, 9))),
        ("FORWARD", (50, *six, 17, (54, 9))),
        ("FORWARD", (51, *four, 17)),
        ("DROP", (0, *four, 6, (1024, 80))),
        ("DROP", (0, *six, 58)),
        ("FORWARD", (0, *six, 58, (0, 0), 0, 135)),
    ]:
        assert verdict(database, "Ethernet116", *packet) == wanted, packet


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda gsc: replace(gsc, vlans=(replace(gsc.vlans[0], acl_in="web"),)), "filters only on ports"),
        (lambda gsc: replace(gsc, vrfs=(replace(gsc.vrfs[0], name="a" * 13),)), "up to 12 characters"),
        (lambda gsc: replace(gsc, unmanaged=("ACL_TABLE OPS",)), "your own ACL"),
    ],
)
def test_what_sonic_cannot_do_is_refused(change, told):
    with pytest.raises(Unrenderable, match=told):
        PLATFORM.render(change(border(leaf("sonic"))))


def test_a_release_without_the_tables_or_the_guard_for_tenants_is_refused(tmp_path, monkeypatch):
    wanted = tables(leaf("sonic"))
    known = wanted.keys() - {"SAG", "EVPN_ETHERNET_SEGMENT"}
    (tmp_path / "all.yang").write_text("".join(f"container {name} {{}}\n" for name in known))
    monkeypatch.setattr(admission, "_MODELS", tmp_path)
    monkeypatch.setattr(admission, "_CACLMGRD", tmp_path / "caclmgrd")
    running = {name: wanted[name] for name in ("DEVICE_METADATA", "FEATURE")}
    segments, gateway, guard = admission.unsupported(running, wanted)
    assert ("MCLAG" in segments, "`routed`" in gateway, "202505" in guard) == (True, True, True)
    (tmp_path / "caclmgrd").write_text("IN_PORTS")
    assert not list(admission.unsupported(running, tables(leaf("sonic", ROUTED, bonded=False))))


@pytest.mark.parametrize("before", ["overlay: true\n", WITHOUT_BLUE], ids=["first", "another"])
def test_adding_tenants_is_hitless_and_removing_them_flaps_only_their_ports(before):
    old, new, shut = grown("sonic", before)
    assert (impact(old, new), impact(new, old), impact(shut, old)) == (
        Impact.HITLESS,
        Impact.LINK_FLAP,
        Impact.HITLESS,
    )


def test_a_tagged_vlan_and_an_acl_are_hitless_and_moving_a_host_or_a_vni_is_not():
    found = {name: impact(*changed("sonic", name)) for name in CHANGES}
    assert found["tagged"] == found["acl"] == found["other acl"] == Impact.HITLESS
    assert found["moved"] == found["vni"] == found["source"] == Impact.LINK_FLAP


def ordered(old, new):
    start, end = tables(old), tables(new)
    found = [start, *ordering.steps(start, end)]
    assert found[-1] == end
    return found


@pytest.mark.parametrize("name", CHANGES)
def test_no_patch_asks_for_what_sonics_daemons_would_ignore(name):
    """SONiC may apply the lines of one patch in any order, so what an entry rests on must be in both ends."""
    old, new = changed("sonic", name)
    for one, other in (
        each for pair in ((old, new), (new, old)) for each in itertools.pairwise(ordered(*pair))
    ):
        for table in (*INTERFACES, "VRF", "VLAN_MEMBER", "VXLAN_TUNNEL"):
            assert all(
                other.get(table, {}).get(key, entry) == entry for key, entry in one.get(table, {}).items()
            )
        maps = [each.get("VXLAN_TUNNEL_MAP", {}) for each in (one, other)]
        assert maps[0].keys() <= maps[1].keys() or maps[1].keys() <= maps[0].keys()
        for both in (one, other):
            for entry in (*maps[0].values(), *maps[1].values()):
                assert entry["vlan"] in both["VLAN"]
                assert "VXLAN_EVPN_NVO" in both
            for vrf in (*one.get("VRF", {}).values(), *other.get("VRF", {}).values()):
                assert vrf["vni"] in {entry["vni"] for entry in both["VXLAN_TUNNEL_MAP"].values()}
                assert "FROM_TENANTS_V4" in both["ACL_TABLE"]
        members = [each.get("VLAN_MEMBER", {}).keys() for each in (one, other)]
        assert members[0] <= members[1] or members[1] <= members[0]


def test_ports_come_up_last_and_are_never_without_a_whole_acl():
    *_, last, end = ordered(*changed("sonic", "first tenants"))
    assert [name for name in end if end[name] != last[name]] == ["PORT"]
    found = ordered(*changed("sonic", "other acl"))
    whole = found[0]["ACL_RULE"] | found[-1]["ACL_RULE"]
    for one, other in itertools.pairwise(found):
        one_and_other = [
            {k for k, v in each["ACL_TABLE"].items() if "PortChannel1" in v.get("ports", ())}
            for each in (one, other)
        ]
        lasting = set.intersection(*one_and_other)
        assert any(
            all(key in one["ACL_RULE"] and key in other["ACL_RULE"] for key in whole if key.startswith(table))
            for table in lasting
            if "_V4_" in table
        )
        for table in one_and_other[1]:
            assert all(key in one["ACL_RULE"] for key in whole if key.startswith(table))


def test_a_change_without_tenants_bonds_or_acls_is_one_patch():
    gsc = grown("sonic", "overlay: true\n")[0]
    ports = tuple(replace(port, enabled=not port.enabled, addresses=()) for port in gsc.ports)
    assert len(ordered(gsc, replace(gsc, ports=ports))) == 2
    assert len(ordered(filtered(leaf("sonic")), filtered(leaf("sonic")))) == 1
