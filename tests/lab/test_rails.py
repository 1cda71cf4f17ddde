"""GPU servers on real FRR routers, set up from the files that `compile` writes for them."""

import json
from itertools import permutations

import pytest

from netwright_compiler.hosts import host_interfaces
from netwright_lab import hosts, pings
from netwright_lab.pings import Outcome, Ping
from netwright_lab.processes import wait_until
from tests.compiler.handover.sites import site

NODES = ("unit1-node1", "unit1-node2", "unit2-node1")
NICS = ("gpu1", "gpu2", "north1")
SIZE = 9000  # far more than all that a NIC otherwise carries during the test, and it fills a jumbo frame


def bare(address):
    return address.partition("/")[0]


@pytest.mark.lab
def test_servers_reach_each_other_on_every_rail_by_that_rails_nic(start_lab):
    built = site()
    nics = {(each.host, each.name): each for own in host_interfaces(built.model).values() for each in own}
    lab = start_lab(built.gscs, managed=False)
    lab.load(built.gscs)
    for node in NODES:
        hosts.run(lab, built.model, built.gscs, only=node)
        # As some distributions have it: a packet is dropped unless its reply would leave by the same NIC.
        lab.exec(node, "sysctl -q -w net.ipv4.conf.all.rp_filter=1")

    def delivered(near, far, *, named=True, tries=3):
        """Between all nodes, in both families."""
        sent = [
            (
                other,
                Ping(
                    one, near, bare(source) if named else "::" * (":" in source) or "0.0.0.0", bare(to), SIZE
                ),
            )
            for one, other in permutations(NODES, 2)
            for source, to in zip(nics[one, near].addresses, nics[other, far].addresses, strict=True)
        ]
        outcomes = pings.send(lab, [ping for _, ping in sent], tries=tries)
        return outcomes == [Outcome(frozenset([other]), True) for other, _ in sent]

    def counters():
        return {
            (node, link["ifname"], way): link["stats64"][way]["bytes"]
            for node in NODES
            for link in json.loads(lab.exec(node, "ip -json -stats link").stdout)
            for way in ("tx", "rx")
            if link["ifname"] in NICS
        }

    def carried(*args, **options):
        """For each NIC, the numbers of pings that its nodes sent and received by it."""
        before = counters()
        assert delivered(*args, **options, tries=1)
        after = counters()
        return {nic: {(after[key] - before[key]) // SIZE for key in after if key[1] == nic} for nic in NICS}

    for nic in NICS:
        wait_until(lambda nic=nic: delivered(nic, nic), f"{nic} to carry traffic")
    idle = {nic: {0} for nic in NICS}
    # Each node has two others, two families, and a request and a reply in each direction.
    for nic in NICS:
        assert carried(nic, nic) == idle | {nic: {8}}
    wait_until(lambda: delivered("gpu2", "gpu1"), "the rails to reach each other")
    assert carried("gpu2", "gpu1") == idle | {"gpu1": {4}, "gpu2": {4}}
    # A program that names no source still reaches the back end, which the default route does not.
    assert carried("gpu2", "gpu2", named=False)["north1"] == {0}

    def answers_arp_on_the_first_rail(nic):
        (cable,), address = nics[NODES[0], "gpu1"].cables, bare(nics[NODES[0], nic].addresses[0])
        on = f"{address} dev swp{cable.port}"
        script = f"ip neighbor flush {on}; ip neighbor replace {on} use; sleep 0.5; ip neighbor show {on}"
        return "lladdr" in lab.exec(cable.switch, script).stdout

    lab.exec(NODES[0], "sysctl -q -w net.ipv4.conf.all.rp_filter=0")
    assert [answers_arp_on_the_first_rail(nic) for nic in NICS] == [True, False, False]
    lab.exec(NODES[0], "sysctl -q -w net.ipv4.conf.all.arp_ignore=0")
    assert answers_arp_on_the_first_rail("gpu2")
