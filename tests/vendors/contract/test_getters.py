"""Getters on the NAPALM project's recorded replies, held against what NAPALM makes of them.

The recordings have no routes, pings, PFC counters, or ports of NX-OS and Junos: those are made up here.
"""

import json

import pytest

from netwright_vendors.api.device import LosslessState, PortState
from netwright_vendors.formats import ages
from tests.vendors.standins.box import recordings
from tests.vendors.standins.fixtures import only


def expected(box, getter):
    return json.loads((recordings(box.platform) / getter / "normal/expected_result.json").read_text())


@only("eos", "junos", "nxos")
def test_sessions(box, connect):
    peers = expected(box, "get_bgp_neighbors")["global"]["peers"]
    found = connect().sessions()
    assert {each.peer: each.established for each in found} == {
        peer: each["is_up"] for peer, each in peers.items()
    }
    assert all((each.uptime > 0) == each.established for each in found)


@only("eos", "junos", "nxos")
def test_lldp(box, connect):
    heard = expected(box, "get_lldp_neighbors")
    found = {port: {"hostname": each.hostname, "port": each.port} for port, each in connect().lldp().items()}
    assert found == {port.removesuffix(".0"): each for port, [each] in heard.items()}


@only("eos")
def test_eos_ports(box, connect):
    names = [name for name in expected(box, "get_facts")["interface_list"] if name.startswith("Ethernet")]
    assert connect().ports() == dict.fromkeys(names, PortState(up=True))
    box.written["pfc"] = {"interfaceCounters": {names[0]: {"rxFrames": 3, "txFrames": 4}}}
    assert connect().ports()[names[0]].pfc_frames == 7


@only("eos")
def test_eos_routes_and_unnumbered_sessions(box, connect):
    learned = {"routeType": "eBGP", "vias": [{"interface": "Ethernet1/1"}, {"interface": "Ethernet2/1"}]}
    own = {"routeType": "connected", "vias": [{"interface": "Vlan10"}]}
    peer = {"peerAddress": "fe80::1%Et2/1", "state": "Established", "establishedTime": 5}
    replies = {
        "show_ip_route": {"vrfs": {"default": {"routes": {"10.1.0.0/24": learned, "10.2.0.0/24": own}}}},
        "show_ipv6_route": {"routes": {"2001:db8::/64": learned}},
        "show_ip_bgp_neighbors_vrf_all": {"vrfs": {}},
        "show_ipv6_bgp_peers_vrf_all": {"vrfs": {"default": {"peerList": [peer]}}},
    }
    box.written = {f"{name}.json": json.dumps(reply) for name, reply in replies.items()}
    device = connect()
    assert device.routes() == dict.fromkeys(
        ("10.1.0.0/24", "2001:db8::/64"), frozenset({"Ethernet1/1", "Ethernet2/1"})
    )
    assert [each.peer for each in device.sessions()] == ["Ethernet2/1"]


@only("junos")
def test_junos_routes_and_ports(box, connect):
    def route(prefix, protocol, *units):
        hops = "".join(f"<nh><via>{unit}</via></nh>" for unit in units)
        entry = f"<rt-entry><protocol-name>{protocol}</protocol-name>{hops}</rt-entry>"
        return f"<rt><rt-destination>{prefix}</rt-destination>{entry}</rt>"

    routes = route("10.1.0.0/24", "BGP", "et-0/0/0.0", "et-0/0/1:2.0") + route(
        "10.2.0.0/24", "Direct", "irb.10"
    )
    errors = "<input-error-list><input-errors>3</input-errors></input-error-list>"
    state = "<name>\net-0/0/0\n</name><oper-status>down</oper-status>"
    port = f"<physical-interface>{state}{errors}</physical-interface>"
    box.written = {
        "inet.0": f"<route-information><route-table>{routes}</route-table></route-information>",
        "inet6.0": "<route-information/>",
        "get-interface-information": f"<interface-information>{port}</interface-information>",
    }
    device = connect()
    assert device.routes() == {"10.1.0.0/24": {"et-0/0/0", "et-0/0/1:2"}}
    assert device.ports() == {"et-0/0/0": PortState(up=False, errors=3)}


@only("nxos")
def test_nxos_routes_and_ports(box, connect):
    def table(name, rows):
        return {f"TABLE_{name}": {f"ROW_{name}": rows}}

    direct = {"clientname": "direct", "ubest": "true", "ifname": "Eth1/1"}
    learned = [
        {"clientname": "bgp-65001", "ubest": "true", "ipnexthop": "10.64.0.1"},
        {"clientname": "bgp-65001", "ubest": "true", "ifname": "Eth1/2/1"},
        {"clientname": "bgp-65001", "ubest": "false", "ifname": "Eth1/3"},
    ]
    prefixes = [
        {"ipprefix": to, **table("path", paths)}
        for to, paths in (("10.64.0.0/31", direct), ("10.1.0.0/24", learned))
    ]
    replies = {
        "show_ip_route": table("vrf", table("addrf", table("prefix", prefixes))),
        "show_ipv6_route": None,
        "show_interface_priority-flow-control": table(
            "module", table("pfc_interface", {"if_name_str": "Ethernet1/1", "rx-stats": 3, "tx-stats": "4"})
        ),
        "show_interface": table("interface", {"interface": "Ethernet1/1", "state": "up", "eth_inerr": "2"}),
    }
    box.written = {f"{name}.json": json.dumps(reply) for name, reply in replies.items()}
    device = connect()
    assert device.routes() == {"10.1.0.0/24": {"Ethernet1/1", "Ethernet1/2/1"}}
    assert device.ports() == {"Ethernet1/1": PortState(up=True, errors=2, pfc_frames=7)}


@only("eos")
def test_eos_lossless_counters(box, connect):
    def port(drops):
        classes = {f"TC{n}": {"dropPrecedences": {"DP0": {"droppedPackets": drops * n}}} for n in (1, 3)}
        return {"ucastQueues": {"trafficClasses": classes}}

    queues = {"egressQueueCounters": {"interfaces": {"Ethernet1": port(2), "Ethernet2": port(0)}}}
    box.written["show_interfaces_counters_queue_drops.json"] = json.dumps(queues)
    assert connect().lossless(3) == {"Ethernet1": LosslessState(6), "Ethernet2": LosslessState(0)}
    box.written["watchdog"] = {
        "interfaces": {"Ethernet1": {"txQueues": {"3": {"stuckCount": 2, "recoveryCount": 1}}}}
    }
    assert connect().lossless(3) == {
        "Ethernet1": LosslessState(6, 2, True),
        "Ethernet2": LosslessState(0, 0, False),
    }
    assert connect().lossless(4)["Ethernet1"] == LosslessState(None, 0, False)


@only("junos")
def test_junos_lossless_counters(box, connect):
    def element(tag, *children, **leaves):
        texts = (
            f"<{key.replace('_', '-')}>\n{value}\n</{key.replace('_', '-')}>" for key, value in leaves.items()
        )
        return f"<{tag}>{''.join(texts)}{''.join(children)}</{tag}>"

    queues = (element("queue", queue_number=n, queue_counters_total_drop_packets=10 * n) for n in (0, 3))
    port = element(
        "physical-interface",
        element("queue-counters", *queues),
        element(
            "ethernet-mac-pfc-statistics", mac_pfc_dot1p=3, input_mac_pfc_frames=5, output_mac_pfc_frames=2
        ),
        element("ethernet-pfcwd-statistics", queue_number=3, detected=1, recovered=1),
        name="et-0/0/0",
    )
    bare = element("physical-interface", name="et-0/0/1")
    box.written = {"get-interface-information": element("interface-information", port, bare)}
    device = connect()
    assert device.lossless(3) == {"et-0/0/0": LosslessState(30, 1, False), "et-0/0/1": LosslessState()}
    assert [each.pfc_frames for each in device.ports().values()] == [7, None]


@only("nxos")
def test_nxos_lossless_counters(box, connect):
    def table(name, rows):
        return {f"TABLE_{name}": {f"ROW_{name}": rows}}

    def port(name, entries):
        groups = [{"eq-qosgrp": number, **table(f"{name}_entry", entries)} for number in ("0", "3")]
        return table(
            "module", table("queuing_interface", {"if_name_str": "Ethernet1/1", **table(name, groups)})
        )

    counts = [
        ("Tx", "Pkts", 900),
        ("WRED/AFD & Tail Drop", "Pkts", "4"),
        ("WRED/AFD & Tail Drop", "Byts", 6000),
    ]
    keys = ("eq-stat-type", "eq-stat-units", "eq-uc-stat-value")
    replies = {
        "show_queuing_interface": port(
            "qosgrp_egress_stats", [dict(zip(keys, each, strict=True)) for each in counts]
        ),
        "show_queuing_pfc-queue_detail": port("qosgrp_stats", [{"q-shutdown": "2"}, {"q-restored": "2"}]),
    }
    box.written = {f"{name}.json": json.dumps(reply) for name, reply in replies.items()}
    assert connect().lossless(3) == {"Ethernet1/1": LosslessState(4, 2, False)}


@only("nxos")
def test_nxos_says_when_a_setting_waits_for_a_reload(box, connect):
    box.running = box.running.replace("version 10.3(9)", "version 10.5(3)")
    assert "reloaded" not in connect().identity().caution
    heading = "Following config commands require copy r s + reload :\n=====\n"
    box.written = {"reload-pending": heading + "0       hardware profile dlb ; dlb-interface Eth1/5\n"}
    assert (
        "`hardware profile dlb` takes effect only once the switch is reloaded."
        in connect().identity().caution
    )


@only("nxos")
def test_nxos_without_bgp_has_no_sessions(box, connect):
    box.running = box.running.replace("feature bgp\n", "")
    assert connect().sessions() == []


@pytest.mark.parametrize(
    ("text", "seconds"), [("01:02:03", 3723), ("1w1d", 691_200), ("P1MT1M5S", 2_592_065)]
)
def test_ages(text, seconds):
    assert ages.seconds(text) == seconds


@only("eos", "nxos")
@pytest.mark.parametrize("received", [0, 2])
def test_ping(box, connect, received):
    unit = "packets received" if box.platform == "nxos" else "received"
    box.written["ping"] = (
        "PING 10.0.0.2 (10.0.0.2): 100 data bytes\n\n--- 10.0.0.2 ping statistics ---\n"
        f"2 packets transmitted, {received} {unit}, {100 - 50 * received}% packet loss, time 1ms\n"
    )
    assert connect().ping("10.0.0.2", "10.0.0.1") == bool(received)


@only("junos")
@pytest.mark.parametrize("received", [0, 2])
def test_junos_ping(box, connect, received):
    counts = f"<probes-sent>2</probes-sent><responses-received>{received}</responses-received>"
    box.written["ping"] = (
        f"<ping-results><probe-results-summary>{counts}</probe-results-summary></ping-results>"
    )
    assert connect().ping("10.0.0.2", "10.0.0.1") == bool(received)
