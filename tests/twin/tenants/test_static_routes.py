"""Static routes in tenants: what is refused, where packets go, and what each platform is given."""

import pytest

from netwright_compiler.base.diagnostics import IntentError
from netwright_twin.engine.prefixes import parse
from netwright_twin.overlay import Endpoint
from netwright_vendors.api.rendering import render_all
from tests.compiler import tenancy
from tests.twin.tenants.networks import cloud, endpoint, overlay_of, verified

# shared's firewall is leaf4-single1. red's router is the bonded pair1-dual1, and blue has a routed one.
ROUTES = """
static_routes:
  - {tenant: shared, switches: leaf4, prefix: 192.168.0.0/24, next_hop: 172.20.0.2, announce: true}
  - {tenant: red, switches: "leaf[1-4]", prefix: 192.168.1.0/24, next_hop: 172.16.1.9}
  - {tenant: blue, switches: leaf1, prefix: 0.0.0.0/0, next_hop: 172.16.3.3}
  - {tenant: red, switches: leaf1, prefix: "fd99::/48", discard: true}
"""
TENANTS = tenancy.TENANTS.replace("      web: {", "      web: {addresses: {pair1/dual1: 172.16.1.9}, ", 1)


def arrivals(source, tenant, address):
    overlay = overlay_of(cloud(ROUTES, TENANTS))
    branches = overlay.trace(
        endpoint(overlay, source, tenant), Endpoint("", "", address, parse(address), (), ())
    )
    return {each.steps[-1].peer if each.outcome == "delivered" else each.outcome for each in branches}


def test_packets_go_to_the_next_hop_and_an_announced_route_reaches_partners_only():
    assert verified(cloud(ROUTES, TENANTS)).passed
    assert arrivals("leaf1-single1", "red", "192.168.0.7") == {"leaf4-single1"}
    assert arrivals("pair2-dual2", "blue", "192.168.0.7") == {"no-route"}
    assert arrivals("pair2-dual1", "red", "192.168.1.7") == {"pair1-dual1"}
    assert arrivals("leaf4-single1", "shared", "192.168.1.7") == {"no-route"}


def test_hosts_that_speak_bgp_are_given_their_tenants_static_default_route():
    assert arrivals("pair1-node1", "blue", "198.18.0.1") == {"leaf1-gpu1"}


@pytest.mark.parametrize(
    ("route", "told"),
    [
        ("tenant: rde, switches: leaf1, prefix: 192.0.2.0/24, discard: true", "rde"),
        ("tenant: red, switches: spine1, prefix: 192.0.2.0/24, discard: true", "spine1 has no port in red"),
        ("tenant: red, switches: leaf1, prefix: 192.0.2.0/24, next_hop: 10.64.0.1", "no connected subnet"),
        ("tenant: red, switches: leaf1, prefix: 192.0.2.0/24, next_hop: 172.16.1.1", "itself"),
        (
            "tenant: red, switches: leaf1, prefix: 172.20.0.0/25, discard: true",
            "lies in 172.20.0.0/24 of shared",
        ),
        ("tenant: red, switches: leaf1, prefix: 172.20.0.0/16, discard: true, announce: true", "overlaps"),
    ],
)
def test_a_route_that_cannot_work_is_refused(route, told):
    with pytest.raises(IntentError, match=told):
        tenancy.cloud(tenancy.TENANTS + f"static_routes: [{{{route}}}]")


@pytest.mark.parametrize(
    ("platform", "wanted"),
    [
        (
            "frr",
            ["ip route 192.168.1.0/24 172.16.1.9 vlan", "redistribute static route-map nw-statics.shared"],
        ),
        (
            "sonic",
            ["ip route 192.168.1.0/24 172.16.1.9 Vlan", "redistribute static route-map nw-statics.shared"],
        ),
        ("eos", ["ip route vrf red 192.168.1.0/24 Vlan", "network 192.168.0.0/24"]),
        ("cumulus", ["172.16.1.9:", "route-map: nw-statics_shared"]),
        ("nxos", ["  ip route 192.168.1.0/24 172.16.1.9\n", "network 192.168.0.0/24"]),
        ("junos", ["route 192.168.1.0/24 next-hop 172.16.1.9;", "term static-v4", "term partners"]),
    ],
)
def test_every_platform_renders_them(platform, wanted):
    configs = render_all(tenancy.cloud(TENANTS + ROUTES, platform=platform).gscs)
    assert [each for each in wanted if each not in "".join(configs["leaf4"].values())] == []
