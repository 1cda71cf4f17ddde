"""A GSC seen as interfaces inside routing instances."""

from unittest.mock import Mock

import pytest
from msgspec.structs import replace

from netwright_compiler import gsc as g
from netwright_compiler.base.sources import Sources
from netwright_compiler.gsc.interfaces import (
    connected,
    interfaces,
    member_ports,
    routing_instances,
    static_routes,
)
from netwright_compiler.gsc.invariants import check_invariants

SWITCH = g.Gsc(
    "leaf1",
    "leaf",
    "frr",
    g.Hardware("any", 8, 100, 4),
    loopbacks=("10.0.0.1/32",),
    virtual_ips=("10.0.9.9/32",),
    ports=(
        g.Port("1", 1, 100, addresses=("10.64.0.0/31", "fd00::/127")),
        g.Port("2", 2, 100, lag=1),
        g.Port("3", 3, 100, lag=1),
        g.Port("4", 4, 100, kind="host", vlan=10),
        g.Port("5", 5, 100, kind="cell"),
    ),
    lags=(g.Lag(1, ("10.64.0.2/31",)),),
    vlans=(g.Vlan(10, ("10.128.0.1/24",), vrf="red"),),
    subinterfaces=(g.Subinterface("lag1", 7, ("10.9.0.0/31",), 1500, "red"),),
    discards=("192.0.2.0/24",),
    static_routes=(g.StaticRoute("0.0.0.0/0", ("10.128.0.9",), "red"),),
    bgp=g.Bgp(
        65001,
        "10.0.0.1",
        (4,),
        neighbors=(
            g.Neighbor("lag1", 65002, "up", "10.64.0.3"),
            g.Neighbor("", 1, "x", "10.9.9.9", vrf="red"),
        ),
        origins=(g.Origin("192.0.2.0/24"),),
        aggregates=(g.Aggregate("10.128.0.0/16", vrf="red"),),
    ),
)


def test_each_interface_is_in_the_instance_that_it_names() -> None:
    assert routing_instances(SWITCH) == ["", "red"]
    found = {each.name: each.vrf for each in interfaces(SWITCH)}
    assert found == {"1": "", "lag1": "", "loopback0": "", "vlan10": "red", "lag1.7": "red"}
    assert interfaces(SWITCH)[2].addresses == ("10.0.0.1/32", "10.0.9.9/32")
    assert static_routes(SWITCH) == [g.StaticRoute("192.0.2.0/24"), *SWITCH.static_routes]


def test_a_route_or_a_session_alone_makes_an_instance() -> None:
    bare = replace(SWITCH, vlans=(), subinterfaces=(), static_routes=(), bgp=None)
    assert routing_instances(bare) == [""]
    assert routing_instances(replace(bare, static_routes=SWITCH.static_routes)) == ["", "red"]
    assert routing_instances(replace(bare, bgp=replace(SWITCH.bgp, aggregates=()))) == ["", "red"]


def test_the_default_instance_exists_even_when_empty() -> None:
    assert list(routing_instances(g.Gsc("bare", "leaf", "frr", SWITCH.hardware))) == [""]


def test_an_interface_runs_over_its_member_ports() -> None:
    members = {each.name: [port.name for port in member_ports(SWITCH, each)] for each in interfaces(SWITCH)}
    assert members == {"1": ["1"], "lag1": ["2", "3"], "loopback0": [], "vlan10": ["4"], "lag1.7": ["2", "3"]}


def test_an_address_is_connected_only_in_its_own_instance() -> None:
    default, red = ([each for each in interfaces(SWITCH) if each.vrf == vrf] for vrf in ("", "red"))
    assert connected(default, "fd00::1") == SWITCH.ports[0]
    assert connected(red, "10.128.0.9") == SWITCH.vlans[0]
    assert connected(default, "10.128.0.9") is None


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({}, ""),
        (
            {"vlans": (g.Vlan(10, ("10.128.0.1/24",), vrf="red"),)},
            "10.128.0.1 in red is on leaf1 and again on leaf2",
        ),
        ({"lags": (g.Lag(1, ("10.64.0.2/31",)),)}, "10.64.0.2 is on leaf1 and again on leaf2"),
        ({"bgp": g.Bgp(65003, "10.0.0.2", (4,))}, "leaf1 expects AS 65002 of leaf2"),
        (
            {"bgp": g.Bgp(65002, "10.0.0.2", (4,), neighbors=(g.Neighbor("", 65002, "x", "10.9.9.9"),))},
            "leaf2 and 10.9.9.9 are both in AS 65002",
        ),
    ],
)
def test_the_invariants_hold_for_every_kind_of_interface(change, problem) -> None:
    def member(peer: str) -> tuple[g.Port]:
        return (g.Port("2", 2, 100, peer=peer, peer_port="2", lag=1),)

    first = replace(SWITCH, ports=member("leaf2"))
    second = g.Gsc("leaf2", "leaf", "frr", SWITCH.hardware, ports=member("leaf1"))
    blue = g.Vlan(10, ("10.128.0.1/24",), vrf="blue")
    second = replace(second, **{"vlans": (blue,), "bgp": g.Bgp(65002, "10.0.0.2", (4,)), **change})
    problems = Mock()
    check_invariants({"leaf1": first, "leaf2": second}, Sources(), problems)
    messages = [call.args[1] for call in problems.add.call_args_list]
    assert [each[: len(problem)] for each in messages] == ([problem] if problem else [])


def test_the_added_fields_are_stored_only_when_set() -> None:
    assert g.decode(g.encode(SWITCH)) == SWITCH
    assert g.encode(g.Gsc("a", "b", "c", SWITCH.hardware, vlans=(g.Vlan(10, ()),))).endswith(
        b'"vlans":[{"id":10,"gateways":[]}]}'
    )
