"""Rollouts over SSH to real FRR routers. What is true is read from their consoles."""

import json
import signal
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from netwright_compiler import designs
from netwright_controller.workspace import Workspace
from netwright_lab import faults, probes
from netwright_lab.lab import Lab
from netwright_lab.record import Options
from netwright_twin.engine import Network
from tests.conftest import Command
from tests.controller.rollout.world import INTENT, tagged

pytestmark = [pytest.mark.lab, pytest.mark.timeout(1800)]
# A busy test machine must not be taken for a dead peer.
PATIENT = "routing: {keepalive: 30, hold: 90}\n"
LAB = ("--target", "lab")


class Bench:
    def __init__(self, folder, intent):
        self.netwright, self.intent = Command(folder), intent
        self.set_rules()
        self.workspace = Workspace.find(folder)
        self.deployed = self.submit()
        self.lab = Lab.start(self.workspace.state / "lab", self.gscs(1), Options(tied=True))

    def set_rules(self, **rules):
        (self.netwright.folder / "netwright.yaml").write_text(
            f"network: test\ntargets: {json.dumps({'lab': rules})}\n"
        )

    def submit(self, extra="", *options):
        (self.netwright.folder / "intent.yaml").write_text(self.intent + extra)
        return self.netwright.json("submit", "intent.yaml", "-m", "a change", *options)["change"]

    def gscs(self, change):
        return dict(self.workspace.changes.snapshot(change).gscs.items())

    def roll(self, change, *options, status=0):
        outcome = self.netwright.json("rollout", change, *LAB, "--accept", "retry", *options, status=status)
        self.deployed = outcome["deployed"]
        return outcome

    @contextmanager
    def rolling(self, change):
        argv = self.netwright.argv("rollout", change, *LAB, "--accept", "retry", "--json")
        with subprocess.Popen(
            argv, cwd=self.netwright.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def status(self):
        status = self.netwright.json("status", *LAB)
        return status["split"], {name: switch["state"] for name, switch in status["switches"].items()}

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
        assert probes.tables(self.lab, list(network.gscs)) == {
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


def until(process, text):
    """Reads the controller's account of the rollout up to a line that has `text`."""
    assert any(text in line for line in process.stderr), process.stdout.read()


@contextmanager
def started(folder, intent):
    bench = Bench(folder, intent)
    with bench.lab:
        assert bench.roll(1)["state"] == "completed"
        yield bench


def test_two_changes_reach_a_fabric_and_reworking_every_fabric_switch_loses_no_packet(tmp_path):
    size = ["pods=2", "racks=1", "planes=2", "spines=1"]
    with started(tmp_path, designs.text("fabric", size) + PATIENT) as bench:
        fabrics = [name for name, gsc in bench.gscs(1).items() if gsc.role == "fabric"]
        pairs = list(bench.rack_pairs())
        assert (len(fabrics), len(pairs)) == (4, 4)
        bench.assert_routes_as_predicted()
        change = bench.submit("overrides: {fabric: {mtu: 9000}}\n")
        with ExitStack() as stack:
            pings = [stack.enter_context(probes.ContinuousPing(bench.lab, *pair)) for pair in pairs]
            outcome = bench.roll(change)
            losses = [ping.stop() for ping in pings]
        print(losses)
        for name in fabrics:
            actions = [wave["action"] for wave in outcome["waves"] if name in wave["switches"]]
            assert actions.index("drain") < actions.index("change") < actions.index("undrain")
            assert "mtu 9000" in bench.lab.exec(name, "ip link show swp1").stdout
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
    small.set_rules()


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
        outcome = bench.roll(change, status=1)
        assert "blackhole 198.51.100.0/24" in monitor.communicate("\n")[0]
    assert (outcome["state"], outcome["code"]) == ("rolled-back", "device-rejected")
    assert [wave["state"] for wave in outcome["waves"]][:2] == ["undone", "failed"]
    assert bench.running() == before
    bench.assert_whole()
    bench.assert_routes_as_predicted()


def test_a_killed_controller_leaves_a_split_that_a_new_one_ends(bench):
    change = bench.submit(marked(2))
    with bench.rolling(change) as process:
        until(process, "Wave 2/")
        probes.wait_until(bench.timers, "the second commit")
        process.send_signal(signal.SIGKILL)
    assert 0 < len(bench.having("allowas-in 2")) < 4
    split, states = bench.status()
    assert split
    assert {"current", "previous"} <= set(states.values())
    assert bench.roll(change, status=1)["code"] == "rollout-open"
    assert bench.netwright.json("resume", *LAB)["state"] == "completed"
    assert len(bench.having("allowas-in 2")) == 4
    bench.assert_whole()


def test_an_unreachable_switch_stops_the_rollout_until_it_returns(bench):
    before = bench.running()
    with bench.rolling(bench.submit(marked(3))) as process:
        until(process, "Wave 1/")
        faults.cut_management(bench.lab, "spine2")
        outcome = json.loads(process.communicate()[0])
    try:
        assert process.returncode in (1, 3)
        assert "spine2" in outcome["reason"]
        split, states = bench.status()
        assert (split, states["spine2"]) == (True, "unreachable")
        assert bench.roll("head", status=1)["state"] == "refused"
    finally:
        faults.restore_management(bench.lab, "spine2")
    if outcome["state"] == "paused":
        assert bench.netwright.json("abort", *LAB)["state"] == "rolled-back"
    assert bench.running() == before
    bench.assert_whole()


def test_a_change_that_cuts_management_is_undone_by_the_switchs_own_timer(bench):
    before = bench.running()
    wall = "table inet netwright {\n\tchain input {\n"
    wall += "\t\ttype filter hook input priority filter; policy accept;\n"
    wall += "\t\ttcp dport 22 reject with tcp reset\n\t}\n}\n"
    bench.set_rules(timer=30)
    with bench.rolling(bench.submit(snippet("leaf1", wall, "nftables.conf"))) as process:
        probes.wait_until(
            lambda: "reject" in bench.lab.exec("leaf1", "nft list ruleset").stdout, "the cut", timeout=120
        )
        split, states = bench.status()
        assert (split, states["leaf1"]) == (True, "unreachable")
        assert json.loads(process.communicate()[0])["state"] == "rolled-back"
    assert bench.running() == before
    bench.assert_whole()


def test_a_policy_change_gets_its_one_safe_order_and_the_other_loses_traffic(bench):
    bench.roll(bench.submit(tagged("65000:1", ["65000:1"])))
    old, change = bench.gscs(bench.deployed), bench.submit(tagged("65000:2", ["65000:1", "65000:2"]))
    pairs = list(bench.rack_pairs())

    bench.lab.load({"leaf1": bench.gscs(change)["leaf1"]})
    probes.wait_until(
        lambda: not probes.ping(bench.lab, *pairs[-1]), "leaves first to lose traffic", timeout=60
    )
    bench.lab.load({"leaf1": old["leaf1"]})

    with ExitStack() as stack:
        pings = [stack.enter_context(probes.ContinuousPing(bench.lab, *pair)) for pair in pairs]
        order = [name for wave in bench.roll(change)["waves"] for name in wave["switches"]]
        assert [ping.stop().lost for ping in pings] == [0] * 4
    assert order == ["spine1", "spine2", "leaf1", "leaf2"]
    bench.assert_routes_as_predicted()


def test_drift_finds_a_hand_edit_and_swapped_cables(bench):
    before = bench.running()
    bench.lab.exec("leaf2", ["vtysh", "-c", "configure", "-c", "ip route 203.0.113.0/24 blackhole"])
    assert "203.0.113.0/24" in bench.netwright.json("drift", *LAB, status=1)["drifted"]["leaf2"]
    assert bench.roll(bench.deployed, status=1)["code"] == "split"
    assert bench.netwright.json("drift", *LAB, "--repair")["state"] == "completed"
    assert bench.running() == before

    def cabling():
        found = bench.netwright.json("drift", *LAB, status=None)["cabling"]
        return found["cables"], [(fault["kind"], fault["switch"]) for fault in found["faults"]]

    probes.wait_until(lambda: cabling() == (4, []), "LLDP to confirm the cables", timeout=120)
    ports = [port.name for port in bench.gscs(1)["leaf1"].ports if port.peer]
    faults.swap_cables(bench.lab, "leaf1", *ports)
    try:
        probes.wait_until(
            lambda: cabling() == (2, [("swapped", "leaf1")]), "LLDP to show the swap", timeout=120
        )
    finally:
        faults.unswap_cables(bench.lab, "leaf1", *ports)
