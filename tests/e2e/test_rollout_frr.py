"""Rollouts over SSH to real FRR routers. What is true is read from their consoles."""

import json
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

import pytest
from msgspec.structs import replace

from netwright_compiler import designs
from netwright_compiler.intent.inputs import inputs_of
from netwright_controller import rollout
from netwright_controller.changes.submit.submission import submit
from netwright_controller.workspace import Workspace
from netwright_lab import faults, probes
from netwright_lab.errors import LabError
from netwright_lab.lab import Lab
from netwright_lab.processes import wait_until
from netwright_lab.record import Options
from netwright_twin.backends.lab.routers import static_table
from netwright_twin.engine import Failures, Network
from tests.conftest import Command
from tests.controller.rollout.world import ANN, INTENT, on, tagged
from tests.lab import measuring, miscabling

pytestmark = [pytest.mark.lab, pytest.mark.timeout(1800)]
# A busy test machine must not be taken for a dead peer.
PATIENT = "routing: {keepalive: 30, hold: 90}\n"
LAB = ("--target", "lab")


class Bench:
    def __init__(self, folder, intent, start=None):
        self.netwright, self.intent, self.rules = Command(folder), intent, {}
        (folder / "netwright.yaml").write_text("network: test\n")
        self.workspace = Workspace.find(folder)
        self.deployed = self.submit()
        at = self.workspace.state / "lab"
        self.lab = start(at) if start else Lab.start(at, self.gscs(1), Options(tied=True))

    def submit(self, extra=""):
        outcome = submit(
            self.workspace.store, inputs_of({"intent.yaml": self.intent + extra}), "a change", ANN
        )
        assert outcome.state == "accepted", outcome.error and outcome.error.render()
        return outcome.change

    def gscs(self, change):
        return dict(self.workspace.changes.snapshot(change).gscs.items())

    def do(self, action, *args, watch=None, **kwargs):
        with rollout.open_context(self.workspace, "lab", ANN) as context:
            context.rules, context.watch = replace(context.rules, **self.rules), watch
            return action(context, *args, **kwargs)

    def roll(self, change, state="completed", watch=None, accept=()):
        outcome = self.do(rollout.roll_out, change, accept=["retry", "unchecked", *accept], watch=watch)
        assert outcome.state == state, outcome.reason
        self.deployed = outcome.deployed
        return outcome

    def status(self):
        status = self.do(rollout.read_status)
        return status.split, {name: switch.state for name, switch in status.switches.items()}

    def running(self):
        script = "vtysh -c 'show running-config'; ip -brief address | grep -v ^eth0; nft list ruleset"
        return {name: sorted(self.lab.exec(name, script).stdout.splitlines()) for name in self.lab.switches}

    def having(self, text):
        return {name for name, lines in self.running().items() if any(text in line for line in lines)}

    def timers(self):
        return [
            n
            for n in self.lab.switches
            if "pending" in self.lab.exec(n, "ls /run/netwright", check=False).stdout
        ]

    def assert_routes_as_predicted(self):
        network = Network(self.gscs(self.deployed))
        assert measuring.tables(self.lab, list(network.gscs)) == {
            name: network.table(name) for name in network.gscs
        }

    def assert_whole(self):
        assert self.status() == (False, dict.fromkeys(self.lab.switches, "current"))
        assert not self.timers()

    def rack_pairs(self):
        """Switch, destination and source, between the racks' own addresses in both families."""
        racks = [gsc for gsc in self.gscs(self.deployed).values() if gsc.services]
        for near, far in zip(racks, [*racks[1:], racks[0]], strict=True):
            for source, address in zip(_addresses(near), _addresses(far), strict=True):
                yield near.name, address, source


def _addresses(gsc):
    own = [gateway for vlan in gsc.vlans for gateway in vlan.gateways] or gsc.loopbacks
    return [address.partition("/")[0] for address in own]


@contextmanager
def started(folder, intent):
    bench = Bench(folder, intent)
    with bench.lab:
        bench.roll(1)
        yield bench


def test_two_changes_reach_a_fabric_and_reworking_every_fabric_switch_loses_no_packet(tmp_path):
    size = ["pods=2", "racks=2", "planes=2", "spines=1"]
    with started(tmp_path, designs.text("fabric", size) + PATIENT) as bench:
        fabrics = [name for name, gsc in bench.gscs(1).items() if gsc.role == "fabric"]
        pairs = list(bench.rack_pairs())
        assert (len(fabrics), len(pairs)) == (4, 8)
        assert all(probes.ping(bench.lab, *pair) for pair in pairs)
        bench.assert_routes_as_predicted()
        numbers = {name: 65001 + index for index, name in enumerate(fabrics)}
        pins = {name.replace("-", "/"): {"asn": asn} for name, asn in numbers.items()}
        change = bench.submit(f"overrides: {json.dumps(pins)}\n")
        with ExitStack() as stack:
            pings = [stack.enter_context(measuring.ContinuousPing(bench.lab, *pair)) for pair in pairs]
            outcome = bench.roll(change)
            losses = [ping.stop() for ping in pings]
        print(losses)
        for name in fabrics:
            actions = [wave.action for wave in outcome.waves if name in wave.switches]
            assert actions.index("drain") < actions.index("change") < actions.index("undrain")
            assert bench.having(f"router bgp {numbers[name]}") == {name}
        assert all(loss.sent > 100 and loss.lost == 0 for loss in losses), losses
        bench.assert_routes_as_predicted()
        bench.assert_whole()


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with started(tmp_path_factory.mktemp("small"), INTENT + PATIENT) as bench:
        yield bench


@pytest.fixture
def bench(small):
    yield small
    small.rules = {}
    if rollout.last_rollout(small.workspace.store, "lab").state in ("paused", "interrupted"):
        small.do(rollout.abort)


def marked(paths):
    """A hitless change to every switch, which shows in its config."""
    return f"peerings:\n  - {{between: [leaf, spine], keepalive: 30, hold: 90, allow_own_as: {paths}}}\n"


def snippet(switches, text, file="frr.conf"):
    entry = {"name": "own", "platform": "frr", "switches": switches, "file": file, "text": text}
    return f"snippets:\n  - {json.dumps(entry)}\n"


def test_half_a_config_is_noticed_and_every_switch_is_restored(bench):
    before, spine = bench.running(), bench.gscs(1)["spine1"]
    # `vtysh -C` passes both. staticd takes the first, and bgpd refuses the second.
    halves = f"ip route 198.51.100.0/24 blackhole\nrouter bgp {spine.bgp.asn}\n"
    halves += f" neighbor {spine.bgp.router_id} remote-as 65001\n"
    change = bench.submit(marked(1) + snippet("spine1", halves))
    argv = bench.lab.argv("spine1", ["sh", "-c", "ip monitor route & read -r _; kill $!"])
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as monitor:
        outcome = bench.roll(change, "rolled-back")
        assert "blackhole 198.51.100.0/24" in monitor.communicate("\n")[0]
    assert outcome.code == "device-rejected"
    assert [wave.state for wave in outcome.waves][:2] == ["undone", "failed"]
    assert bench.running() == before
    bench.assert_whole()
    bench.assert_routes_as_predicted()


def test_static_routes_carry_pings_follow_their_link_and_are_changed_undone_and_removed(bench):
    before, gscs = bench.running(), bench.gscs(1)
    prefixes, targets = ("198.51.100.0/24", "2001:db8:900::/48"), ("198.51.100.7", "2001:db8:900::7")
    pairs = list(zip(targets, _addresses(gscs["leaf1"]), strict=True))
    down = next(port for port in gscs["leaf2"].ports if port.peer == "spine1")

    def routed(*spines):
        """The spines send both prefixes to leaf2, and announce them."""
        entries = [{"switches": "leaf2", "prefix": prefix, "discard": True} for prefix in prefixes]
        entries += [
            {"switches": port.peer, "prefix": prefix, "next_hop": own.partition("/")[0], "announce": True}
            for port in gscs["leaf2"].ports
            if port.peer in spines
            for prefix, own in zip(prefixes, port.addresses, strict=True)
        ]
        return f"static_routes: {json.dumps(entries)}\n"

    def settled(replies, *links):
        network = Network(bench.gscs(bench.deployed), Failures(links=frozenset(links)))
        predicted = {name: {**network.table(name), **network.static_table(name)} for name in network.gscs}

        def seen():
            learned = measuring.tables(bench.lab, list(predicted))
            return {n: {**learned[n], **static_table(bench.lab, g)} for n, g in network.gscs.items()}

        with suppress(LabError):
            wait_until(lambda: seen() == predicted, "the tables that the engine predicts", timeout=60)
        assert seen() == predicted
        assert probes.ping_all(bench.lab, "leaf1", pairs) == [replies] * 2

    # The kernel's local table comes before the discard routes, so leaf2 answers for the two targets.
    bench.lab.exec("leaf2", "; ".join(f"ip route add local {each} dev lo" for each in targets))
    settled(False)
    bench.roll(bench.submit(routed("spine1")))
    settled(True)
    faults.link_down(bench.lab, "leaf2", down.name)
    settled(False, ("leaf2", down.name))
    faults.link_up(bench.lab, "leaf2", down.name)
    settled(True)

    added, spine = bench.running(), gscs["spine2"].bgp
    refused = snippet("spine2", f"router bgp {spine.asn}\n neighbor {spine.router_id} remote-as 65001\n")
    bench.roll(bench.submit(routed("spine1", "spine2") + refused), "rolled-back")
    assert bench.running() == added
    bench.roll(bench.submit(routed("spine1", "spine2")))
    faults.link_down(bench.lab, "leaf2", down.name)
    settled(True, ("leaf2", down.name))
    time.sleep(3)  # zebra 8.4 needs over a second to forget the group that the link was in
    faults.link_up(bench.lab, "leaf2", down.name)
    settled(True)

    bench.roll(bench.submit(), accept=["outage"])
    settled(False)
    bench.lab.exec("leaf2", "; ".join(f"ip route del local {each} dev lo" for each in targets))
    assert bench.running() == before
    bench.assert_whole()


def test_a_killed_controller_leaves_a_split_that_a_new_one_ends(bench):
    change = bench.submit(marked(2))
    argv = bench.netwright.argv("rollout", change, *LAB, "--accept", "retry")
    with subprocess.Popen(argv, cwd=bench.netwright.folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("Wave 2/" in line for line in process.stderr)
            while not bench.timers():
                assert process.poll() is None
        finally:
            process.kill()
    assert 0 < len(bench.having("allowas-in 2")) < 4
    split, states = bench.status()
    assert split
    assert {"current", "previous"} <= set(states.values())
    assert bench.roll(change, "refused").code == "rollout-open"
    assert bench.do(rollout.resume).state == "completed"
    bench.deployed = change
    assert len(bench.having("allowas-in 2")) == 4
    bench.assert_whole()


@pytest.mark.xdist_group("unreachable")  # it waits for long, so it has a lab of its own beside the others
def test_an_unreachable_switch_stops_the_rollout_until_it_returns(bench):
    before, change = bench.running(), bench.submit(marked(4))
    try:
        outcome = bench.roll(
            change, "paused", on("wave-passed", lambda: faults.cut_management(bench.lab, "spine2"))
        )
        assert (outcome.code, outcome.status) == ("unreachable", 3)
        assert bench.having("allowas-in 4") == {"leaf1"}
        states = {"leaf1": "current", "leaf2": "previous", "spine1": "previous", "spine2": "unreachable"}
        assert bench.status() == (True, states)
        assert bench.do(rollout.resume).code == "unreachable"
    finally:
        faults.restore_management(bench.lab, "spine2")
    assert bench.do(rollout.abort).state == "rolled-back"
    assert bench.running() == before
    bench.assert_whole()


def test_a_change_that_cuts_management_is_undone_by_the_switchs_own_timer(bench):
    before, seen = bench.running(), []
    wall = "table inet netwright {\n\tchain input {\n"
    wall += "\t\ttype filter hook input priority filter; policy accept;\n"
    wall += "\t\ttcp dport 22 reject with tcp reset\n\t}\n}\n"
    bench.rules = {"timer": 25}
    change = bench.submit(snippet("leaf1", wall, "nftables.conf"))
    outcome = bench.roll(change, "rolled-back", on("turned-back", lambda: seen.append(bench.status())))
    assert "leaf1" in outcome.reason
    assert [(split, states["leaf1"]) for split, states in seen] == [(True, "unreachable")]
    assert bench.running() == before
    bench.assert_whole()


def test_a_policy_change_gets_its_one_safe_order_and_the_other_loses_traffic(bench):
    # Without a floor, one spine that knows the new tag would be enough.
    floor = "require:\n  - {capacity: [leaf, leaf], minimum: 100}\n"
    bench.roll(bench.submit(floor + tagged("65000:1", ["65000:1"])))
    old, change = bench.gscs(bench.deployed), bench.submit(floor + tagged("65000:2", ["65000:1", "65000:2"]))
    pairs = list(bench.rack_pairs())

    with ExitStack() as stack:
        pings = [stack.enter_context(measuring.ContinuousPing(bench.lab, *pair)) for pair in pairs]
        order = [name for wave in bench.roll(change).waves for name in wave.switches]
        assert [ping.stop().lost for ping in pings] == [0] * 4
    assert (order[:2], sorted(order[2:])) == (["spine1", "spine2"], ["leaf1", "leaf2"])
    bench.assert_routes_as_predicted()

    # The state that the other order passes through: new leaves, and old spines.
    bench.lab.load({name: old[name] for name in order[:2]})
    try:
        wait_until(lambda: not probes.ping(bench.lab, *pairs[0]), "traffic to be lost", timeout=60)
    finally:
        bench.lab.load({name: bench.gscs(change)[name] for name in order[:2]})
    wait_until(lambda: all(probes.ping(bench.lab, *pair) for pair in pairs), "traffic to return")


def test_drift_finds_a_hand_edit_and_swapped_cables(bench):
    def cabling():
        found = bench.do(rollout.drift).cabling
        return found.cables, [(fault.kind, fault.switch) for fault in found.faults]

    wait_until(lambda: cabling() == (4, []), "LLDP to confirm the cables", timeout=120)
    before = bench.running()
    bench.lab.exec("leaf2", ["vtysh", "-c", "configure", "-c", "ip route 203.0.113.0/24 blackhole"])
    assert "203.0.113.0/24" in bench.do(rollout.drift).drifted["leaf2"]
    assert bench.roll(bench.deployed, "refused").code == "split"
    assert bench.netwright.json("drift", *LAB, "--repair")["rollout"]["state"] == "completed"
    assert bench.running() == before

    ports = [port.name for port in bench.gscs(1)["leaf1"].ports if port.peer]
    miscabling.swap_cables(bench.lab, "leaf1", *ports)
    try:
        wait_until(lambda: cabling() == (2, [("swapped", "leaf1")]), "LLDP to show the swap", timeout=120)
    finally:
        miscabling.unswap_cables(bench.lab, "leaf1", *ports)
