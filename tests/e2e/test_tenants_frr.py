"""The design `evpn` on real FRR, with real hosts, through rollouts over SSH."""

import json
from contextlib import ExitStack
from itertools import permutations

import pytest

from netwright_compiler import designs
from netwright_compiler.hosts import host_interfaces
from netwright_lab import pings
from netwright_lab.pings import Outcome, Ping
from netwright_lab.processes import wait_until
from tests.e2e.test_rollout_frr import PATIENT, Bench
from tests.lab import flooding
from tests.lab.fixtures import empty_lab_for_tenants
from tests.lab.measuring import ContinuousPing

pytestmark = [pytest.mark.lab, pytest.mark.early, pytest.mark.timeout(3600)]
# An emulated processor on a busy machine may need minutes for what a switch does in seconds.
RULES = {"timer": 900, "settle": 600}


def addresses(interfaces):
    first = interfaces[0]
    return [each.partition("/")[0] for each in (first.bgp.loopbacks if first.bgp else first.addresses)]


def every_ping(hosts):
    """From each host to the addresses of each other, with the hosts of its own tenant that have them."""
    expected = {}
    for near, far in permutations(hosts, 2):
        for source, address in zip(addresses(hosts[near]), addresses(hosts[far]), strict=True):
            owners = frozenset(
                name
                for name, interfaces in hosts.items()
                if interfaces[0].tenant == hosts[near][0].tenant and address in addresses(interfaces)
            )
            expected[Ping(near, hosts[near][0].name, source, address)] = Outcome(owners, bool(owners))
    return expected


def assert_tenants_are_whole_and_apart(lab, hosts):
    expected = every_ping(hosts)

    def as_expected():
        outcomes = dict(zip(expected, pings.send(lab, list(expected)), strict=True))
        assert all(outcomes[ping].reached <= outcome.reached for ping, outcome in expected.items()), outcomes
        return outcomes == expected

    wait_until(as_expected, "each tenant's hosts to reach one another")


def new_as_numbers(leaves):
    """An edit of the intent, a line of each leaf's new config, and the consent that the rollout needs."""
    pins = {name: {"asn": 65001 + index} for index, name in enumerate(leaves)}
    return f"overrides: {json.dumps(pins)}\n", {n: f"router bgp {pin['asn']}" for n, pin in pins.items()}, []


def new_tunnel_addresses(leaves):
    """Hosts that speak BGP know their leaves' AS numbers. The outage is that of the old loopbacks."""
    new = {name: f"10.0.1.{index}" for index, name in enumerate(leaves, 1)}
    pins = {name: {"loopbacks": [address]} for name, address in new.items()}
    old = [f"10.0.0.{index}/32" for index, _ in enumerate(leaves, 1)]
    lines = {name: f"bgp router-id {address}" for name, address in new.items()}
    return f"overrides: {json.dumps(pins)}\nretired: {json.dumps(old)}\n", lines, ["outage"]


@pytest.mark.parametrize(("bonded", "spines"), [(True, 1), pytest.param(False, 2, marks=pytest.mark.sweep)])
def test_tenants_stay_apart_and_reworking_every_leaf_loses_no_packet(tmp_path, bonded, spines):
    intent = designs.text("evpn", {"spines": spines, "bonded": bonded}) + PATIENT
    bench = Bench(tmp_path, intent, empty_lab_for_tenants)
    bench.rules = RULES
    with bench.lab as lab:
        bench.roll(1)
        hosts = host_interfaces(bench.workspace.changes.snapshot(1).model)
        assert addresses(hosts["pair1-server1"]) == addresses(hosts["pair1-server2"])
        assert_tenants_are_whole_and_apart(lab, hosts)

        leaves = [name for name, gsc in bench.gscs(1).items() if gsc.role == "leaf"]
        edit, lines, consent = (new_as_numbers if bonded else new_tunnel_addresses)(leaves)
        lab.exec("leaf1", "ip link add bond9 type bond")  # the operator's own
        change = bench.submit(edit)
        across = [
            p for p, seen in every_ping(hosts).items() if "pair1" in p.host and seen.reached != {p.host}
        ]
        assert (len(leaves), len(across)) == (4, 4)  # two tenants in two families
        with ExitStack() as stack:
            running = [
                stack.enter_context(ContinuousPing(lab, p.host, p.address, p.source, interval=0.5))
                for p in across
            ]
            outcome = bench.roll(change, accept=consent)
            losses = [each.stop() for each in running]
        print(losses)
        for name, line in lines.items():
            actions = [wave.action for wave in outcome.waves if name in wave.switches]
            assert actions.index("drain") < actions.index("change") < actions.index("undrain")
            assert line in lab.exec(name, ["vtysh", "-c", "show running-config"]).stdout
        assert all(loss.sent > 50 and loss.lost == 0 for loss in losses), losses
        assert_tenants_are_whole_and_apart(lab, hosts)
        assert "bond9" in lab.exec("leaf1", "ip -brief link show").stdout
        if bonded:
            nics, flooded = ("eth1", "eth2"), (flooding.BROADCAST, flooding.UNKNOWN)
            once = {("pair2-server1", address, nic): 1 for address in flooded for nic in nics}
            assert flooding.copies(lab, "pair1-server1", nics) == once
