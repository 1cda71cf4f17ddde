"""Predicted loads against the interface counters of real routers."""

from pathlib import Path

import pytest

from netwright_compiler.hosts import host_interfaces
from netwright_lab import hosts
from netwright_lab.processes import in_parallel
from netwright_twin.backends.lab.routers import Routers, predicted, settle
from netwright_twin.engine import Failures, Network
from netwright_twin.load import LoadMeter
from netwright_twin.overlay import Overlay
from tests.compiler.intents import design

pytestmark = [
    pytest.mark.lab,
    pytest.mark.skipif(
        not Path("/proc/sys/net/ipv4/fib_multipath_hash_seed").exists(),
        reason="before Linux 6.11, all namespaces hash alike",
    ),
]

# A rack chooses between two fabric switches, and each of those between two spines. Each pair of hosts has 1G.
INTENT = "routing: {keepalive: 30, hold: 90}\ntraffic: {work: {all_to_all: server, rate: 3G}}\n"
FLOWS = 4400  # for each Gb/s, of one packet each
PAYLOAD, HEADERS = 1000, 42  # Counting bytes makes BGP's small packets negligible.
# A connected socket leaves its own hash in the packet, as TCP does, which the switches must not go by.
SEND = f"""
import socket, sys
for address in sys.argv[1:]:
    for port in range(10_000, 10_000 + {FLOWS}):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as flow:
            flow.bind(("", port))
            flow.connect((address, 9))
            flow.send(bytes({PAYLOAD}))
"""


def counted_flows(lab, addresses):
    """Sends all flows, and returns how many took each hop."""

    def read(switch):
        rows = (
            line.replace(":", " ").split()
            for line in lab.exec(switch, "cat /proc/net/dev").stdout.splitlines()
        )
        ports = lab.ports(switch)
        for name, received, *rest in (row for row in rows if row[0] in ports):
            yield (switch, ports[name].port, False), int(rest[7])
            if ports[name].host:
                yield (switch, ports[name].port, True), int(received)

    def counters():
        return dict(
            pair for found in in_parallel(lambda name: list(read(name)), lab.switches) for pair in found
        )

    before = counters()
    for host in addresses:
        others = [address for other, address in addresses.items() if other != host]
        lab.exec(host, ["python3", "-IS", "-c", SEND, *others])
    return {hop: (count - before[hop]) / (PAYLOAD + HEADERS) for hop, count in counters().items()}


def test_loads_are_within_a_tenth_of_the_counters(start_lab):
    built = design("fabric", INTENT, hosts=1, ipv6="false")
    lab, intact = start_lab(built.gscs, managed=False), Network(built.gscs)
    addresses = {
        name: nic.addresses[0].partition("/")[0] for name, (nic,) in host_interfaces(built.model).items()
    }
    in_parallel(lambda name: hosts.run(lab, built.model, built.gscs, only=name), addresses)
    routers, overlay = Routers(lab), Overlay(intact, built.model)

    def port(switch, peer):
        return switch, next(each.name for each in built.gscs[switch].ports if each.peer == peer)

    def errors(loads):
        counts = counted_flows(lab, addresses)
        assert min(loads.gbps(hop) for hop in loads.hops) * FLOWS >= 2000
        assert all(count < 20 for hop, count in counts.items() if hop not in loads.hops)
        return {hop: abs(counts[hop] / (loads.gbps(hop) * FLOWS) - 1) for hop in loads.hops}

    # The first failure leaves a plane uneven. After the second, an aggregate draws traffic to a backup path.
    down = frozenset([port("pod1-fabric1", "plane1-spine1"), port("pod2-rack1", "pod2-fabric2")])
    for network, in_use in ((intact, 40), (intact.changed(failures=Failures(links=down)), 34)):
        routers.become(network)
        seen = settle(lab, network, policies_changed=False)
        assert seen == predicted(network, seen)
        found = errors(loads := LoadMeter(overlay.hosts).measure(overlay.on(network)))
        assert len(found) == in_use
        assert {hop: error for hop, error in found.items() if error >= 0.1} == {}

    # With one seed for all, some of the spines' links idle, so the comparison does notice polarization.
    in_parallel(lambda name: lab.exec(name, "sysctl -q -w net.ipv4.fib_multipath_hash_seed=1"), lab.switches)
    assert max(errors(loads).values()) > 0.5
