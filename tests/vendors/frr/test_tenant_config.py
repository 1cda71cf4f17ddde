"""Tenants on FRR, without a router: what is refused, what a change costs, and the order of its commands."""

import pytest
from msgspec.structs import replace

from netwright_compiler.base.diagnostics import IntentError
from netwright_compiler.drain import drain_switch
from netwright_vendors.api.platform import Impact
from netwright_vendors.api.rendering import render_all
from netwright_vendors.formats.linux.switch import syntax as host
from netwright_vendors.formats.linux.switch.changes import Change
from netwright_vendors.platforms.frr import PLATFORM
from netwright_vendors.platforms.frr.switch import delta, segments, syntax
from tests.compiler.tenancy import TENANTS, bordered, cloud
from tests.vendors.frr.samples import with_groups, with_port
from tests.vendors.tenant_samples import RELAYED, WITHOUT_BLUE, compiled, filtered

BUILT = compiled("frr")
LEAF = BUILT.gscs["leaf1"]


def later(tenants):
    return cloud(tenants, BUILT.allocations).gscs["leaf1"]


def impact(old, new):
    return PLATFORM.diff(PLATFORM.render(old), PLATFORM.render(new)).impact


def change(old, new):
    before, after = (host.stanzas(PLATFORM.render(each)) for each in (old, new))
    shut = {name: {host.SHUT: {}} for name in {**before, **after} if name.startswith("swp")}
    return Change(shut | before, shut | after)


def commands(change):
    steps = (change.departures(), change.vlan_departures(), change.vrf_changes(), change.placements())
    return [
        line for step in (*steps, change.vlan_arrivals(), change.arrivals(change.changed)) for line in step
    ]


def routing(old, new):
    trees = (syntax.frr_conf(PLATFORM.render(each)["frr.conf"]) for each in (old, new))
    return [line.strip() for line in "".join(delta.scripts(*trees)).splitlines()]


def assert_in_order(lines, *wanted):
    assert [line for line in lines if line in wanted] == list(wanted)


def test_every_feature_passes_the_offline_check():
    assert "filters.nft" in render_all(bordered().gscs)["leaf4"]


@pytest.mark.parametrize("name", ["sixteen-letters-x", "eth0", "lo", "swp3", "vlan7", "bridge", "route-map"])
def test_a_name_that_linux_cannot_give_a_vrf_is_refused(name):
    built = cloud(TENANTS.replace("  blue:", f"  {name}:"))
    with pytest.raises(IntentError, match=f"the tenant's name '{name}'"):
        render_all(built.gscs, built.sources)


def test_dhcp_relay_in_a_tenant_is_refused_by_name():
    with pytest.raises(IntentError, match="cannot render vrf-dhcp-relay"):
        render_all(cloud(RELAYED).gscs)


def test_a_survey_leaves_out_the_tenants_addresses():
    found = PLATFORM.survey(PLATFORM.render(LEAF))
    assert (set(found.ports), found.gateways) == ({"swp9", "swp10"}, ())


def test_adding_a_tenant_is_hitless_and_touches_no_other_tenants_device():
    old = later(WITHOUT_BLUE)
    assert impact(old, LEAF) == Impact.HITLESS
    lines = commands(change(old, LEAF))
    assert "link add name blue group 4792 type vrf table 13000" in lines
    assert not {"red", "shared", "vlan102", "vlan103", "bond3", "swp1", "swp9"} & set(" ".join(lines).split())
    assert not [line for line in routing(old, LEAF) if line.startswith("router ") and "vrf red" in line]


def test_removing_a_tenant_whose_ports_are_shut_is_hitless():
    idle = LEAF
    for port in ("2", "7", "8"):
        idle = with_port(idle, port, enabled=False)
    assert impact(idle, later(WITHOUT_BLUE)) == Impact.HITLESS


def test_a_tagged_vlan_comes_and_goes_without_touching_the_untagged_one():
    plain = replace(LEAF, lags=tuple(replace(lag, tagged=()) for lag in LEAF.lags))
    assert impact(plain, LEAF) == impact(LEAF, plain) == Impact.HITLESS
    assert [line for line in commands(change(LEAF, plain)) if "vlan" in line] == [
        "vlan delete vid 102 dev bond3"
    ]


def test_the_classes_of_other_changes():
    red = next(vrf for vrf in LEAF.vrfs if vrf.name == "red")

    def with_vni(**fields):
        vrfs = (replace(each, vni=replace(each.vni, **fields)) if each is red else each for each in LEAF.vrfs)
        return replace(LEAF, vrfs=tuple(vrfs))

    assert impact(LEAF, filtered(LEAF)) == Impact.HITLESS
    assert impact(LEAF, drain_switch(LEAF, "warm")) == Impact.HITLESS
    assert impact(LEAF, with_groups(LEAF, default_originate=True)) == Impact.HITLESS
    assert impact(LEAF, with_groups(LEAF, local_as=64999)) == Impact.SESSION_RESET
    assert impact(LEAF, with_vni(import_targets=("65000:7",))) == Impact.SESSION_RESET
    assert impact(LEAF, with_vni(id=777)) == Impact.SESSION_RESET
    assert impact(LEAF, with_port(LEAF, "1", vrf="blue")) == Impact.LINK_FLAP
    assert impact(LEAF, with_port(LEAF, "3", vlan=101)) == Impact.LINK_FLAP


def test_a_port_is_down_from_leaving_one_vrf_until_it_is_in_the_next():
    assert_in_order(
        commands(change(LEAF, with_port(LEAF, "1", vrf="blue"))),
        "link set dev swp1 down",
        "link set dev swp1 nomaster",
        "link set dev swp1 master blue",
        f'link set dev swp1 mtu 9000 alias "{LEAF.ports[0].description}" up',
        "address replace 172.16.3.2/31 dev swp1",
    )


def test_a_new_tunnel_stays_down_until_routing_has_given_it_its_distinguisher():
    lines = commands(change(later(WITHOUT_BLUE), LEAF))
    assert [line for line in lines if line.startswith("link add name vni")]
    assert not [line for line in lines if line.startswith("link set dev vni") and line.endswith(" up")]


def test_a_port_leaves_one_vlan_before_it_joins_the_next():
    lines = commands(change(LEAF, with_port(LEAF, "3", vlan=101)))
    assert_in_order(lines, "vlan delete vid 103 dev swp3", "vlan add vid 101 dev swp3 pvid untagged")


def test_a_vrf_is_deleted_after_its_ports_are_shut_and_its_router_after_its_vni():
    new = later(WITHOUT_BLUE)
    assert_in_order(commands(change(LEAF, new)), "link set dev swp8 down", "link delete dev blue")
    assert_in_order(routing(LEAF, new), "no vni 10000", f"no router bgp {LEAF.bgp.asn} vrf blue")


def test_a_drain_leaves_multihomed_ports_for_after_routing_and_an_undrain_opens_them_before():
    drained = drain_switch(LEAF, "drained")
    assert not [line for line in commands(change(LEAF, drained)) if line.endswith("down")]
    assert sorted(change(drained, LEAF).returning) == ["swp6", "swp7"]


@pytest.mark.parametrize("level", ["warm", "drained"])
def test_a_drain_changes_the_evpn_policy_of_each_session_once(level):
    drained = drain_switch(LEAF, level)
    for old, new in ((LEAF, drained), (drained, LEAF)):
        moves = [line for line in routing(old, new) if line.startswith("neighbor ") and "evpn-out" in line]
        assert len(moves) == len({line.split()[1] for line in moves}) > 0


def test_the_filters_of_a_segment_follow_zebras_election():
    def rules(*flags, uplinks=1, delay="--:--:--"):
        segment = {"flags": ["local", *flags], "accessPort": "bond3", "vteps": [{"vtep": "10.0.0.2"}]}
        remote = {"flags": ["remote"], "vteps": [{"vtep": "10.0.0.3"}]}
        evpn = {"startupDelayTimer": delay, "uplinkConfigCount": 2, "uplinkActiveCount": uplinks}
        bonds = segments.Segments(host.stanzas(PLATFORM.render(LEAF)))
        return bonds.rules(segments.election([segment, remote], evpn))

    assert 'oifname "bond3" meta mark' in rules()
    assert 'oifname "bond3" drop' in rules("nonDF")
    assert "10.0.0.3" not in rules()
    assert "swp6" not in rules()
    assert 'device "swp6"' in rules(uplinks=0)
    assert "0x88cc } drop" in rules(uplinks=0)
    assert 'device "swp6"' in rules(delay="00:00:09")
    assert "0x88cc } drop" not in rules(delay="00:00:09")


def test_only_an_imported_vrf_redistributes_its_subnets_and_never_a_peers_link():
    text = PLATFORM.render(bordered().gscs["leaf4"])["frr.conf"]
    assert "redistribute connected route-map nw-subnets.shared" in text
    assert "ip prefix-list nw-subnets.shared seq 5 permit 198.51.100.0/30" in text
    assert "route-map nw-subnets.shared deny 10" in text
    assert "nw-subnets.blue" not in text
    assert impact(later(TENANTS.replace("    reaches: [shared]\n", "")), LEAF) == Impact.HITLESS
