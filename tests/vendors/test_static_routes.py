"""Static routes on every platform."""

import itertools
import json

import pytest
from msgspec.structs import replace

from netwright_compiler import gsc as g
from netwright_vendors.api import registry
from netwright_vendors.api.platform import Impact, Unrenderable
from tests.vendors import samples
from tests.vendors.fboss import samples as fboss
from tests.vendors.frr import samples as frr
from tests.vendors.sonic import samples as sonic

ROUTES = (
    g.StaticRoute("192.0.2.128/25"),
    g.StaticRoute("198.51.100.0/24", ("10.64.0.1", "10.128.1.9")),
    g.StaticRoute("2001:db8:900::/48", ("2001:db8:1::3",)),
)
LINES = {
    "frr": (
        "ip route 192.0.2.128/25 blackhole",
        "ip route 198.51.100.0/24 10.64.0.1 swp1",
        "ip route 198.51.100.0/24 10.128.1.9 vlan10",
        "ipv6 route 2001:db8:900::/48 2001:db8:1::3 swp1",
    ),
    "sonic": (
        "ip route 192.0.2.128/25 blackhole",
        "ip route 198.51.100.0/24 10.64.0.1 Ethernet0",
        "ip route 198.51.100.0/24 10.128.1.9 Vlan10",
        "ipv6 route 2001:db8:900::/48 2001:db8:1::3 Ethernet0",
    ),
    **dict.fromkeys(
        ("eos", "nxos"),
        (
            "ip route 192.0.2.128/25 Null0",
            "ip route 198.51.100.0/24 Ethernet1/1 10.64.0.1",
            "ip route 198.51.100.0/24 Vlan10 10.128.1.9",
            "ipv6 route 2001:db8:900::/48 Ethernet1/1 2001:db8:1::3",
        ),
    ),
    "junos": (
        "            route 2001:db8:900::/48 next-hop 2001:db8:1::3;",
        "        route 192.0.2.128/25 discard;",
        "        route 198.51.100.0/24 next-hop [ 10.64.0.1 10.128.1.9 ];",
    ),
}
PLATFORMS = (*LINES, "fboss", "cumulus")


def switch(platform, routes=ROUTES):
    others = {"frr": lambda: frr.switch(1), "sonic": sonic.switch, "fboss": fboss.switch}
    return replace(
        others[platform]() if platform in others else samples.switch(platform), static_routes=routes
    )


@pytest.mark.parametrize("platform", LINES)
def test_the_lines_are_those_that_the_switch_prints(platform):
    without, config = (samples.render(switch(platform, routes)) for routes in ((), ROUTES))
    before, after = ("\n".join(each.values()).splitlines() for each in (without, config))
    assert tuple(line for line in after if line not in before) == LINES[platform]


def test_fboss_has_a_list_for_each_kind():
    agent = json.loads(samples.render(switch("fboss"))["agent.conf"])["sw"]
    assert {"prefix": "192.0.2.128/25"} in agent["staticRoutesToNull"]
    assert agent["staticRoutesWithNhops"] == [
        {"prefix": route.prefix, "nexthops": list(route.next_hops)} for route in ROUTES[1:]
    ]


def test_fboss_refuses_to_announce_a_route_that_can_fail():
    gsc = switch("fboss")
    samples.render(frr.with_bgp(gsc, origins=(g.Origin("192.0.2.128/25"),)))
    with pytest.raises(Unrenderable, match=r"fboss would go on announcing the static route 198\.51"):
        samples.render(frr.with_bgp(gsc, origins=(g.Origin("198.51.100.0/24"),)))


@pytest.mark.parametrize("platform", PLATFORMS)
def test_adding_changing_and_removing_pass_the_check_and_reset_nothing(platform):
    native = registry.platform(platform)
    changed = (g.StaticRoute("192.0.2.128/25", ("10.64.0.1",)), g.StaticRoute("198.51.100.0/24"))
    configs = [samples.render(switch(platform, routes)) for routes in ((), ROUTES, changed, ())]
    assert "static-routes" in native.capabilities.features
    for old, new in itertools.pairwise(configs):
        assert not native.check(new)
        assert native.canonical(old) != native.canonical(new)
        assert native.diff(old, new).impact == Impact.HITLESS


@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_next_hop_whose_link_is_not_there_never_becomes_a_discard(platform):
    stranded = (g.StaticRoute("198.51.100.0/24", ("203.0.113.1",)),)
    assert samples.render(switch(platform, stranded)) == samples.render(switch(platform, ()))


@pytest.mark.parametrize("platform", samples.TEXT_PLATFORMS)
def test_a_static_route_is_not_taken_for_the_management_gateway(platform):
    def config(routes, *gateways):
        gsc = frr.with_management(
            switch(platform, routes), addresses=("192.0.2.5/25",), gateways=gateways, vrf=""
        )
        # An unmanaged service keeps the management port in the main table.
        return samples.render(replace(gsc, unmanaged=("system ntp" if platform == "junos" else "ntp",)))

    keeps = registry.platform(platform).keeps_management
    assert keeps(config(ROUTES), config(()), "192.0.2.5")
    assert not keeps(config(ROUTES, "192.0.2.1"), config(ROUTES), "192.0.2.5")
