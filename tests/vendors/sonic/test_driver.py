"""The SONiC driver against a stand-in for SONiC's commands, on a lab switch whose SSH and FRR are real."""

import contextlib
import json
import os
from pathlib import Path

import pytest
from msgspec.structs import replace

from netwright_lab.lab import Lab
from netwright_lab.record import Options
from netwright_lab.standin import CONTROLLER
from netwright_vendors.api import secrets
from netwright_vendors.api.device import PortState
from netwright_vendors.platforms.sonic import PLATFORM
from tests.lab.fixtures import pair
from tests.vendors import tenant_samples
from tests.vendors.contract.suite import LEASE, LONG, Contract, Rig, adding, failing
from tests.vendors.frr import hosting
from tests.vendors.frr.samples import with_port, with_snippet
from tests.vendors.sonic import samples, stand_in

pytestmark = pytest.mark.lab

UNKNOWN_NEIGHBOR = (
    "router bgp 4200000001\n address-family ipv4 unicast\n  neighbor 192.0.2.9 route-map IN in\n"
)
VERSION = "---\nbuild_version: '202505.912-1a2b3c4d5'\nbranch: '202505'\nrelease: '202505'\n"
STATE = {
    "APPL_DB": {
        "PORT_TABLE:Ethernet0": {"oper_status": "up"},
        "PORT_TABLE:Ethernet8": {"oper_status": "down"},
        "LAG_TABLE:PortChannel1": {"oper_status": "up"},
        "LAG_TABLE:PortChannel2": {"oper_status": "down"},
        "LAG_MEMBER_TABLE:PortChannel1:Ethernet0": {"status": "enabled"},
        "LAG_MEMBER_TABLE:PortChannel2:Ethernet8": {"status": "disabled"},
    },
    "CONFIG_DB": {"PORT_QOS_MAP|Ethernet0": {"pfc_enable": "3"}},
    "COUNTERS_DB": {
        "COUNTERS_PORT_NAME_MAP": {"Ethernet0": "oid:0x1"},
        "COUNTERS_QUEUE_NAME_MAP": {"Ethernet0:3": "oid:0x2", "Ethernet0:0": "oid:0x3"},
        "COUNTERS:oid:0x1": {"SAI_PORT_STAT_IF_IN_ERRORS": "2", "SAI_PORT_STAT_PFC_3_RX_PKTS": "40"},
        "COUNTERS:oid:0x2": {
            "SAI_QUEUE_STAT_DROPPED_PACKETS": "5",
            "PFC_WD_STATUS": "stormed",
            "PFC_WD_QUEUE_STATS_DEADLOCK_DETECTED": "1",
        },
        "COUNTERS:oid:0x3": {"SAI_QUEUE_STAT_DROPPED_PACKETS": "900"},
    },
}


def config(gsc, allow=("192.0.2.0/24", f"{CONTROLLER}/128"), secret=samples.SECRETS.get):
    gsc = replace(gsc, name="r1", management=replace(gsc.management, allow=allow))
    return secrets.resolve(PLATFORM.render(gsc), secret)


def install(lab, database, cages):
    commands = ["config", "sonic-cfggen", "sonic-db-cli", "sonic-db-dump", "decode-syseeprom", "systemctl"]
    hosting.install(lab, "r1", stand_in.__file__, commands)
    hardware = "/usr/share/sonic/device/example/Example-32"
    script = "mkdir -p /etc/sonic/checkpoints /etc/sonic/frr /run/share\n"
    # /usr is the host's own, so the hardware's folder goes on a layer above it.
    script += (
        "mount --rbind /usr/share /run/share; mount -t tmpfs none /usr/share; ln -s /run/share/* /usr/share\n"
    )
    script += f"mkdir -p {hardware}; cat > {hardware}/pg_profile_lookup.ini\n"
    lab.exec("r1", script + "vtysh -c configure -c 'log facility local4'", stdin=samples.LOOKUP)
    lab.exec("r1", f"cat > {hardware}/../platform.json", stdin=json.dumps({"interfaces": cages}))
    lab.exec("r1", "mount -t tmpfs none /usr/local/bin; echo IN_PORTS > /usr/local/bin/caclmgrd")
    lab.exec("r1", "cat > /etc/sonic/sonic_version.yml", stdin=VERSION)
    lab.exec("r1", "cat > /run/config_db.json", stdin=json.dumps(database))
    lab.exec("r1", "cat > /etc/sonic/state.json", stdin=json.dumps(STATE))


@contextlib.contextmanager
def edited(lab, file, old, new):
    text = lab.exec("r1", f"cat {file}").stdout
    assert old in text
    lab.exec("r1", f"cat > {file}", stdin=text.replace(old, new))
    yield
    lab.exec("r1", f"cat > {file}", stdin=text)


def database(device):
    return json.loads(device.running()["config_db.json"])


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Lab.start(tmp_path_factory.mktemp("lab"), pair(), Options(tied=True)) as lab:
        if folder := os.environ.get("NETWRIGHT_REFERENCE_DATA"):
            install(lab, *samples.product(Path(folder), "arista-7060cx-32s"))
        else:
            install(lab, samples.factory_database(), {})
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
    def test_tenants_come_in_several_patches_and_go_again(self, lab, rig, device, reference_data):
        tenants = config(tenant_samples.filtered(tenant_samples.border(tenant_samples.leaf("sonic"))))
        lab.exec("r1", ": > /run/syslog")
        device.commit(tenants, name="a", revert_in=LONG, lease=LEASE)
        assert PLATFORM.diff(tenants, device.running()).text == ""
        patches = lab.exec("r1", "cat /run/syslog").stdout.splitlines()
        order = [
            next(n for n, patch in enumerate(patches) if f"'path': '/{table}'" in patch)
            for table in ("VXLAN_TUNNEL", "VXLAN_TUNNEL_MAP", "VRF", "PORTCHANNEL_MEMBER")
        ]
        assert order == sorted(set(order))
        assert device.bonds() == {1: {"Ethernet0"}, 2: set()}
        device.revert("a", lease=LEASE)
        assert rig.runs(rig.base)
        assert (device.vrf_sessions(), device.vrf_routes(), device.tunnels()) == ({}, {}, {})

    def test_an_acl_that_the_asic_does_not_take_is_undone(self, lab, rig, device):
        lab.exec("r1", "touch /run/tcam-full")
        with failing("rejected", "r1") as caught:
            device.commit(
                config(tenant_samples.filtered(samples.switch())), name="a", revert_in=LONG, lease=LEASE
            )
        lab.exec("r1", "rm /run/tcam-full")
        assert "did not take the ACL NW_web" in caught.value.message
        assert rig.runs(rig.base)

    def test_a_refused_patch_is_rolled_back_and_shows_no_secret(self, rig, device):
        extra = {"BOGUS": {"a": {}}, "SNMP_COMMUNITY": {"planted/new": {"TYPE": "RO"}}}
        database = json.loads(rig.base["config_db.json"]) | extra
        with failing("rejected", "r1") as caught:
            device.commit(
                rig.changed | {"config_db.json": json.dumps(database)}, name="a", revert_in=LONG, lease=LEASE
            )
        assert "no model for BOGUS" in caught.value.message
        assert "<secret>" in caught.value.message
        assert "planted" not in caught.value.message
        assert rig.runs(rig.base)
        assert not rig.leftovers()

    @pytest.mark.parametrize(
        ("file", "old", "new", "failure", "told"),
        [
            ("/run/config_db.json", "split-unified", "separated", "unsupported", "config_mode is separated"),
            ("/etc/sonic/sonic_version.yml", "202505", "202205", "unsupported", "needs 202305 or later"),
            ("/run/config_db.json", '"ingress_lossless_pool"', '"other"', "rejected", "has no buffer pool"),
        ],
    )
    def test_what_the_switch_cannot_do_is_refused_before_any_write(
        self, lab, device, file, old, new, failure, told
    ):
        longer = config(with_port(samples.switch(), "1", cable_m=90))
        with edited(lab, file, old, new):
            before = device.running()
            with failing(failure, "r1") as compared:
                device.compare(longer)
            with failing(failure, "r1") as committed:
                device.commit(longer, name="a", revert_in=LONG, lease=LEASE)
            assert told in compared.value.message == committed.value.message
            assert device.running() == before

    def test_a_secret_that_the_models_refuse_is_not_shown(self, rig, device):
        wrong = {
            file: text.replace(samples.SECRETS["snmp-v1"], "planted@1") for file, text in rig.base.items()
        }
        with failing("rejected", "r1") as caught:
            device.compare(wrong)
        assert "an SNMP community has 4 to 32" in caught.value.message
        assert "planted" not in caught.value.message

    def test_headroom_and_watchdog_come_and_go_with_no_port_shut(self, lab, rig, device):
        device.commit(samples.as_released(rig.base), name="old", revert_in=LONG, lease=LEASE)
        device.confirm("old", lease=LEASE)
        lab.exec("r1", ": > /run/flaps")
        before = database(device)
        assert "Ethernet0" not in before["PFC_WD"]
        device.commit(
            config(with_port(samples.switch(), "1", cable_m=90)), name="a", revert_in=LONG, lease=LEASE
        )
        after = database(device)
        assert after["PFC_WD"]["Ethernet0"]["action"] == "drop"
        profiles = {after["BUFFER_PG"][f"Ethernet0|{key}"]["profile"] for key in ("3", "3-4")}
        assert profiles == {"pg_lossless_100000_300m_profile"}
        device.revert("a", lease=LEASE)
        for table in ("PORT_QOS_MAP", "PFC_WD", "CABLE_LENGTH", "BUFFER_PG"):
            assert database(device)[table] == before[table]
        assert lab.exec("r1", "cat /run/flaps").stdout == ""
        rig.restore()

    def test_a_commit_is_undone_when_the_buffer_manager_gives_no_headroom(self, lab, rig, device):
        lab.exec("r1", "touch /run/no-buffermgrd")
        longer = config(with_port(samples.switch(), "1", cable_m=90))
        with failing("rejected", "r1") as caught:
            device.commit(longer, name="a", revert_in=LONG, lease=LEASE)
        lab.exec("r1", "rm /run/no-buffermgrd")
        assert "gave Ethernet0 no headroom; the old config is back" in caught.value.message
        assert rig.runs(rig.base)

    def test_saving_keeps_the_snmp_service_from_adding_a_community(self, lab, device):
        lab.exec("r1", "echo 'snmp_rocommunity: public' > /etc/sonic/snmp.yml")
        device.save(lease=LEASE)
        assert lab.exec("r1", "cd /etc/sonic; ls snmp*").stdout == "snmp.yml.unused\n"

    def test_no_secret_reaches_syslog_on_the_way_there_or_back(self, lab, rig, device):
        lab.exec("r1", ": > /run/syslog")
        before = database(device)
        rotated = config(samples.switch("radius"), secret=lambda _: "planted")
        device.commit(rotated, name="a", revert_in=LONG, lease=LEASE)
        after = database(device)
        assert list(after["SNMP_COMMUNITY"]) == [after["RADIUS"]["global"]["passkey"]] == ["planted"]
        assert "TACPLUS_SERVER" not in after
        device.revert("a", lease=LEASE)
        assert database(device) == before
        logged = lab.exec("r1", "cat /run/syslog").stdout
        assert "radius,local" in logged
        assert not [value for value in ("planted", *samples.SECRETS.values()) if value in logged]

    def test_the_snmp_service_is_restarted_once_for_a_new_community(self, lab, rig, device):
        device.save(lease=LEASE)
        rotated = {
            file: text.replace(samples.SECRETS["snmp-v1"], "planted") for file, text in rig.base.items()
        }
        device.commit(rotated, name="a", revert_in=LONG, lease=LEASE)
        device.confirm("a", lease=LEASE)
        lab.exec("r1", ": > /run/syslog")
        for _ in range(2):
            device.save(lease=LEASE)
        assert lab.exec("r1", "cat /run/syslog").stdout.count("try-restart snmp.service") == 1
        rig.restore()

    def test_a_release_that_was_not_checked_gets_a_caution(self, lab, device):
        assert device.identity().release == "202505.912-1a2b3c4d5"
        assert "SONiC" not in device.identity().caution
        with edited(lab, "/etc/sonic/sonic_version.yml", "202505", "master"):
            assert "release is master.912" in device.identity().caution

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
        assert device.ports() == {
            "Ethernet0": PortState(True, 2, 40, 5, 1, True),
            "Ethernet8": PortState(False),
        }
