"""The SONiC driver against a stand-in for SONiC's commands, on a lab switch whose SSH and FRR are real."""

import json

import pytest
from msgspec.structs import replace

from netwright_lab.lab import Lab
from netwright_lab.record import Options
from netwright_lab.standin import CONTROLLER
from netwright_vendors import secrets
from netwright_vendors.device import PortState
from netwright_vendors.sonic import PLATFORM
from tests.lab.fixtures import pair
from tests.vendors.contract.suite import LEASE, LONG, Contract, Rig, adding, failing
from tests.vendors.frr import hosting
from tests.vendors.frr.samples import with_port, with_snippet
from tests.vendors.sonic import samples, stand_in

pytestmark = pytest.mark.lab

UNKNOWN_NEIGHBOR = (
    "router bgp 4200000001\n address-family ipv4 unicast\n  neighbor 192.0.2.9 route-map IN in\n"
)
STATE = {
    "APPL_DB": {
        "PORT_TABLE:Ethernet0": {"oper_status": "up"},
        "PORT_TABLE:Ethernet8": {"oper_status": "down"},
    },
    "CONFIG_DB": {"PORT_QOS_MAP|Ethernet0": {"pfc_enable": "3"}},
    "COUNTERS_DB": {
        "COUNTERS_PORT_NAME_MAP": {"Ethernet0": "oid:0x1"},
        "COUNTERS_QUEUE_NAME_MAP": {"Ethernet0:3": "oid:0x2", "Ethernet0:0": "oid:0x3"},
        "COUNTERS:oid:0x1": {"SAI_PORT_STAT_IF_IN_ERRORS": "2", "SAI_PORT_STAT_PFC_3_RX_PKTS": "40"},
        "COUNTERS:oid:0x2": {"SAI_QUEUE_STAT_DROPPED_PACKETS": "5"},
        "COUNTERS:oid:0x3": {"SAI_QUEUE_STAT_DROPPED_PACKETS": "900"},
    },
}


def config(gsc, allow=("192.0.2.0/24", f"{CONTROLLER}/128")):
    gsc = replace(gsc, name="r1", management=replace(gsc.management, allow=allow))
    return secrets.resolve(PLATFORM.render(gsc), samples.SECRETS.get)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Lab.start(tmp_path_factory.mktemp("lab"), pair(), Options(tied=True)) as lab:
        hosting.install(
            lab, "r1", stand_in.__file__, ["config", "sonic-cfggen", "sonic-db-dump", "decode-syseeprom"]
        )
        script = "mkdir -p /etc/sonic/checkpoints /etc/sonic/frr; touch /etc/sonic/sonic_version.yml\n"
        script += "vtysh -c configure -c 'log facility local4'\n"
        lab.exec("r1", script + "cat > /run/config_db.json", stdin=json.dumps(samples.factory_database()))
        lab.exec("r1", "cat > /etc/sonic/state.json", stdin=json.dumps(STATE))
        yield lab


@pytest.fixture(scope="module")
def rig(lab):
    changed = with_snippet(
        with_port(samples.switch(), "1", mtu=1500), "ip route 10.7.0.0/16 blackhole", "frr.conf"
    )
    rig = Rig(
        "sonic",
        lab.endpoint("r1"),
        config(samples.switch()),
        config(changed),
        adding(config(changed), "frr.conf", UNKNOWN_NEIGHBOR),
        shortest_timer=1,
        someone_elses_lock=lambda: hosting.locked(lab, rig),
        leftovers=lambda: (
            lab.exec("r1", "find /etc/sonic /run/netwright -name '*.cp.*' -o -name 'patch*'").stdout
        ),
    )
    rig.restore()
    return rig


class TestSonic(Contract):
    def test_a_refused_patch_is_rolled_back_and_shows_no_secret(self, rig, device):
        extra = {"BOGUS": {"a": {}}, "SNMP_COMMUNITY": {"planted/new": {"TYPE": "RO"}}}
        database = json.loads(rig.base["config_db.json"]) | extra
        with failing("rejected", "r1") as caught:
            device.commit(
                rig.changed | {"config_db.json": json.dumps(database)}, name="a", revert_in=LONG, lease=LEASE
            )
        assert "no model for BOGUS" in caught.value.message
        assert "SNMP_COMMUNITY/<secret>" in caught.value.message
        assert "planted" not in caught.value.message
        assert rig.runs(rig.base)
        assert not rig.leftovers()

    def test_another_routing_mode_is_refused_before_any_write(self, lab, rig, device):
        lab.exec("r1", "sed -i s/split-unified/separated/ /run/config_db.json")
        before = device.running()
        with failing("unsupported", "r1") as caught:
            device.commit(rig.changed, name="a", revert_in=LONG, lease=LEASE)
        assert "docker_routing_config_mode is separated" in caught.value.message
        assert device.running() == before
        lab.exec("r1", "sed -i s/separated/split-unified/ /run/config_db.json")

    def test_an_acl_that_would_shut_out_this_connection_is_refused(self, device):
        with failing("rejected", "r1") as caught:
            device.commit(config(samples.switch(), ("192.0.2.0/24",)), name="a", revert_in=LONG, lease=LEASE)
        assert f"would shut out {CONTROLLER}," in caught.value.message

    def test_an_empty_database_is_not_taken_for_a_config(self, lab, device):
        lab.exec("r1", "mv /run/config_db.json /run/kept; echo '{}' > /run/config_db.json")
        with failing("bad-reply", "r1"):
            device.running()
        lab.exec("r1", "mv /run/kept /run/config_db.json")

    def test_what_is_the_images_stays(self, device):
        running = device.running()
        assert "log facility local4" in running["frr.conf"]
        assert json.loads(running["config_db.json"])["CRM"] == samples.factory_database()["CRM"]

    def test_it_reports_serial_sessions_and_counters(self, device):
        assert device.identity().serial == "SERIAL-1"
        assert {each.peer for each in device.sessions()} == {"10.64.0.1", "2001:db8:1::3", "Ethernet4"}
        assert device.ports() == {"Ethernet0": PortState(True, 2, 40, 5), "Ethernet8": PortState(False)}
