"""The FBOSS driver against a stand-in for FBOSS's commands, on a lab switch whose SSH and Linux are real."""

import json

import pytest
from msgspec.structs import replace

from netwright_lab.lab import Lab
from netwright_lab.record import Options
from netwright_vendors.device import LldpNeighbor, PortState, SessionState
from netwright_vendors.fboss import PLATFORM
from tests.lab.fixtures import pair
from tests.vendors.contract.suite import LEASE, LONG, Contract, Rig, failing
from tests.vendors.fboss import samples, stand_in
from tests.vendors.frr import hosting
from tests.vendors.frr.samples import with_bgp, with_port, with_snippet

pytestmark = pytest.mark.lab


def route(ip, length, client, hops):
    entry = {"ip": ip, "prefixLength": length, "isConnected": client == 2}
    return {**entry, "nextHopMulti": [{"clientId": client}], "nextHops": hops}


# Written after the models in fboss/cli/fboss2/commands/show; not recorded from a switch.
REPLIES = {
    "bgp summary": {"sessions": [{"peer_addr": "10.64.0.1", "peer": {"peer_state": 5}, "uptime": 4000}]},
    "route details": {
        "routeEntries": [
            route("10.0.0.2", 32, 0, [{"ifName": "fboss2001"}, {"interfaceID": 2002}]),
            route("10.64.0.0", 31, 2, [{"interfaceID": 2001}]),
            route("10.128.0.0", 23, 0, []),
        ]
    },
    "port": {"portEntries": [{"name": "eth1/1/1", "linkState": "Up"}]},
    "interface errors": {
        "error_counters": [{"interfaceName": "eth1/1/1", "inputErrors": 2, "outputErrors": 1}]
    },
    "lldp": {"lldpEntries": [{"localPort": "eth1/1/1", "systemName": "sw2", "remotePort": "eth1/1/1"}]},
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Lab.start(tmp_path_factory.mktemp("lab"), pair(), Options(tied=True)) as lab:
        hosting.install(lab, "r1", stand_in.__file__, ["fboss2", "systemctl"])
        script = (
            "mount -t tmpfs none /dev/shm; mkdir /etc/coop; cat > /etc/coop/agent.conf; fboss2 config reload"
        )
        lab.exec("r1", script, stdin=json.dumps(samples.factory_agent()))
        lab.exec("r1", "cat > /run/replies.json", stdin=json.dumps(REPLIES))
        yield lab


@pytest.fixture(scope="module")
def gsc(lab):
    management = replace(lab.adapt(pair()["r1"]).management, ntp=("192.0.2.123",))
    return replace(samples.switch(), name="r1", management=management)


@pytest.fixture(scope="module")
def rig(lab, gsc):
    changed = replace(with_bgp(with_port(gsc, "1", mtu=1500), aggregates=()), openr=None)
    rejected = with_snippet(changed, '{"sw": {"ports": [{"name": "eth1/1/1", "speed": 123}]}}')
    configs = map(PLATFORM.render, (gsc, changed, rejected))
    rig = Rig("fboss", lab.endpoint("r1"), *configs, 1, someone_elses_lock=lambda: hosting.locked(lab, rig))
    rig.restore()
    return rig


def restarts(lab):
    return lab.exec("r1", "cat /run/systemctl.log; : > /run/systemctl.log").stdout.splitlines()


class TestFboss(Contract):
    def test_only_a_daemon_whose_config_changes_is_restarted(self, lab, gsc, rig, device):
        expected = [
            (gsc, []),
            (with_port(gsc, "1", description="other"), []),
            (with_bgp(gsc, aggregates=()), ["restart bgpd"]),
            (with_bgp(gsc, max_paths=8), ["restart fboss_hw_agent@0 fboss_sw_agent"]),
        ]
        for changed, log in expected:
            restarts(lab)
            device.commit(PLATFORM.render(changed), name="a", revert_in=LONG, lease=LEASE)
            assert restarts(lab) == log
            device.revert("a", lease=LEASE)
        assert "sw_cold_boot_once" in lab.exec("r1", "ls /dev/shm/fboss/warm_boot").stdout

    def test_a_reboot_drops_an_unconfirmed_commit(self, lab, rig, device):
        device.commit(rig.changed, name="a", revert_in=LONG, lease=LEASE)
        reboot = "rm /run/chrony-dhcp/*; python3 -I /etc/netwright/agent.py boot\n"
        lab.exec("r1", reboot + "for unit in fboss_sw_agent bgpd openr; do systemctl restart $unit; done")
        assert rig.runs(rig.base)

    def test_a_file_that_its_daemon_has_not_read_is_not_taken_for_what_runs(self, lab, rig, device):
        lab.exec("r1", "sed -i s/9122/1522/ /run/agent-live.json")
        assert "-    maxFrameSize: 1522" in device.compare(rig.base)
        lab.exec("r1", "touch -d '+1 minute' /etc/coop/bgpcpp.conf")
        with failing("bad-reply", "r1"):
            device.running()
        lab.exec("r1", "touch -d '-1 hour' /etc/coop/bgpcpp.conf; systemctl stop openr")
        assert "openr.conf" not in device.running()

    def test_it_reports_sessions_routes_ports_and_neighbors(self, device):
        assert device.sessions() == [SessionState("10.64.0.1", True, 4.0)]
        assert device.routes() == {"10.0.0.2/32": {"eth1/1/1", "eth1/2/1"}}
        assert device.ports() == {"eth1/1/1": PortState(True, 3)}
        assert device.lldp() == {"eth1/1/1": LldpNeighbor("sw2", "eth1/1/1")}
