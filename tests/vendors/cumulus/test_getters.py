"""The getters, on made-up replies in the shapes that NVIDIA's manual and clients show."""

import pytest

from netwright_vendors.api.device import LldpNeighbor, LosslessState, PortState, SessionState
from netwright_vendors.contract import checks
from netwright_vendors.platforms.cumulus import getters
from netwright_vendors.platforms.cumulus.tree import merged, nested
from tests.vendors.contract.suite import Rig, failing
from tests.vendors.standins.cumulus import patched
from tests.vendors.standins.fixtures import only

EVPN = {"address-family": {"l2vpn-evpn": {"state": "enabled"}}}


def report(box, path, content):
    box.state = merged(box.state, nested(path.split(), content))


def configure(box, path, content):
    box.applied = patched(box.applied, nested(path.split(), content))


def route(group, *hops, protocol="bgp", installed=True):
    vias = {address: {"interface": port, "flags": {"installed": {}}} for address, port in hops}
    flags = {"selected": {}, "installed": {}} if installed else {}
    entry = {"protocol": protocol, "nexthop-group-id": group, "flags": flags, "via-entry": vias}
    return {"route-entry": {"1": entry}}


@only("cumulus")
def test_a_switch_with_nothing_to_report_answers_every_getter(box, connect):
    checks.its_getters_answer(Rig("cumulus", box.endpoint(), box.config), device := connect())
    assert (device.sessions(), device.routes(), device.lossless(3)) == ([], {}, {})
    with failing("unsupported", "sw1"):
        device.ping("10.0.0.2", "10.0.0.1")


@only("cumulus")
def test_sessions(box, connect):
    up = {"session-state": "established", "uptime": 591_683_000}
    agreed = {"address-family": {"l2vpn-evpn": {"rx-prefix": 0, "capabilities": {"rx-mpbgp": "on"}}}}
    configure(box, "vrf default router bgp neighbor", dict.fromkeys(["swp5", "swp6", "swp7"], EVPN))
    configure(box, "vrf", {"red": {"table": "auto"}, "mgmt": {"table": "auto"}})
    neighbors = {"10.64.0.1": {"state": "established", "up-time": 5000}, "swp2s0": {"session-state": "idle"}}
    neighbors |= {
        "swp5": up | {"address-family": {"l2vpn-evpn": {"rx-prefix": 9}}},
        "swp6": up | agreed,
        "swp7": up,
    }
    report(box, "vrf default router bgp neighbor", neighbors)
    report(box, "vrf red router bgp neighbor", {"*172.16.3.3": up})
    assert connect().sessions() == [
        SessionState("10.64.0.1", True, 5),
        SessionState("swp2s0", False),
        SessionState("swp5", True, 591_683, evpn_up=True),
        SessionState("swp6", True, 591_683, evpn_up=True),
        SessionState("swp7", True, 591_683, evpn_up=False),
    ]
    assert connect().vrf_sessions() == {"red": [SessionState("172.16.3.3", True, 591_683)]}


@only("cumulus")
def test_routes_cost_a_request_for_each_group_of_next_hops(box, connect):
    both = [("10.64.0.1", "swp1"), ("fe80::1", "swp2s0")]
    learned = {f"10.1.{n}.0/24": route(7, *both) for n in range(50)}
    others = {
        "10.2.0.0/24": route(8, *both, protocol="static"),
        "10.3.0.0/24": route(9, *both, installed=False),
    }
    report(box, "vrf default router rib ipv4 route", learned | others)
    report(box, "vrf default router rib ipv6 route", {"2001:db8::2/128": route(10, both[1])})
    assert connect().routes() == dict.fromkeys(learned, frozenset({"swp1", "swp2s0"})) | {
        "2001:db8::2/128": {"swp2s0"}
    }
    assert sum("/rib/" in each for each in box.commands) == 4


@only("cumulus")
def test_tenants(box, connect):
    configure(box, "vrf", {name: {"table": "auto"} for name in ("red", "blue")})
    remote = route(1, ("10.0.0.2", "vlan3000_l3"), ("10.0.0.3", "vlan3000_l3"))
    report(
        box,
        "vrf red router rib ipv4 route",
        {"172.16.0.0/24": remote, "0.0.0.0/0": route(2, ("172.16.3.3", "swp3"))},
    )
    report(box, "vrf red router rib ipv6 route", {"fd00::/64": route(3, ("::ffff:10.0.0.2", "vlan3000_l3"))})
    report(
        box,
        "vrf",
        {"red": {"evpn": {"vni": {"5000": {}}}}, "blue": {"evpn": {"state": "down", "vni": {"5001": {}}}}},
    )
    report(box, "evpn vni 10001 remote-vtep", {"10.0.0.2": {"flood": "HER"}})
    members = {"swp1": ("active", "up"), "swp2": ("backup", "up"), "swp3": ("active", "down")}
    states = {port: {"bonding-state": state, "mii-status": link} for port, (state, link) in members.items()}
    report(box, "interface", {"bond7": {"bond": {"member": states}}, "swp1": {"type": "swp"}})
    device = connect()
    assert device.vrf_routes() == {
        "blue": {},
        "red": {"172.16.0.0/24": {"10.0.0.2", "10.0.0.3"}, "0.0.0.0/0": set(), "fd00::/64": {"10.0.0.2"}},
    }
    assert device.tunnels() == {10001: {"10.0.0.2"}, 5000: set()}
    assert device.bonds() == {7: {"swp1"}}


@only("cumulus")
def test_ports_neighbors_and_lossless_counters(box, connect):
    def heard(name, port, age):
        return {name: {"age": age, "chassis": {"system-name": name}, "port": {"name": port}}}

    counters = {
        "rx-stats": {
            "rx-roce-stats": {"no-buffer-discard": 2},
            "rx-non-roce-stats": {"no-buffer-discard": 55},
            "rx-pfc-stats": {"pause-packets": 10},
        },
        "tx-stats": {
            "tx-roce-stats": {"unicast-no-buffer-discard": 3},
            "tx-pfc-stats": {"pause-packets": 20},
        },
    }
    queues = {"0": {"status": "OK", "deadlock-count": 9}, "3": {"status": "DEADLOCK", "deadlock-count": 4}}
    first = {
        "link": {"oper-status": "up", "stats": {"in-errors": 1, "out-errors": 6}},
        "lldp": {"neighbor": heard("old", "swp9", 500) | heard("sw2", "swp1", 20)},
        "qos": {"roce": {"counters": counters}, "pfc-watchdog": {"status": queues}},
    }
    report(box, "interface", {"swp1": first, "swp2s0": {"link": {"oper-status": "down"}}, "lo": {"link": {}}})
    device = connect()
    assert device.ports() == {"swp1": PortState(True, 7, 30, 5), "swp2s0": PortState(False)}
    assert device.lldp() == {"swp1": LldpNeighbor("sw2", "swp1")}
    assert device.lossless(4) == {"swp1": LosslessState(5, 4, True)}


@only("cumulus")
def test_a_reply_of_another_shape_is_an_error_and_not_an_empty_answer(box, connect):
    report(box, "vrf default router rib ipv4 route", {"10.1.0.0/24": {"protocol": {"bgp": {}}}})
    report(box, "vrf default router bgp neighbor", {"swp1": {"condition": "fine"}})
    report(box, "interface", {"swp1": {"link": {"stats": {}}}})
    device = connect()
    for getter in (device.routes, device.sessions, device.ports):
        with failing("bad-reply", "sw1"):
            getter()


@pytest.mark.parametrize(("shown", "seconds"), [(763, 763), ("1:02:03", 3723), ("2 days, 0:00:05", 172_805)])
def test_uptime(shown, seconds):
    assert getters.uptime({"uptime": shown}) == seconds
