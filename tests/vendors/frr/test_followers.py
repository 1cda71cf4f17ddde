"""The processes that stay on a switch, on the real kernel. `ip` and `bridge` play zebra's part."""

import json

import pytest

from netwright_lab.processes import wait_until
from netwright_vendors.api.platform import Impact
from netwright_vendors.platforms import frr
from tests.lab.fixtures import pair
from tests.vendors.tenant_samples import compiled

pytestmark = pytest.mark.lab

AGENT = """
import contextlib, json, sys
program, config = json.load(sys.stdin)
with contextlib.suppress(SystemExit):
    exec(program, {"PROGRAM": program})
from netwright_vendors.platforms.frr.switch import linux, router_macs, segments
"""
MAC = "02:01:0a:00:00:02"
# The holder of the lock, and its parent.
PROCESSES = """
for pid in /proc/[0-9]*; do
    if ls -l $pid/fd 2> /dev/null | grep -q /run/netwright/router-macs; then cut -d' ' -f1,4 $pid/stat; fi
done
"""


@pytest.fixture
def lab(start_lab):
    return start_lab({"r1": pair()["r1"]}, managed=False)


def in_agent(lab, code, config=None, check=True):
    given = json.dumps([frr.agent_archive().decode(), config])
    return lab.exec("r1", ["python3", "-I", "-S", "-c", AGENT + code], stdin=given, check=check)


def running(lab):
    return json.loads(in_agent(lab, "print(json.dumps(linux.Switch().running()))").stdout)


def test_a_vrfs_tunnel_gets_its_entries_back_and_the_process_is_restarted_or_reported(lab):
    gsc = compiled("frr").gscs["leaf1"]
    bridge, tunnel = f"vlan{gsc.vrfs[0].vlan}", f"vni{gsc.vrfs[0].vni.id}"
    lab.exec(
        "r1",
        f"""ip link add {bridge} up type bridge; ip link add other up type bridge
        ip link add {tunnel} up master {bridge} type vxlan id 7 dstport 4789 nolearning
        bridge fdb add {MAC} dev {tunnel} dst 10.0.0.2 self extern_learn dynamic
        for at in {bridge} other; do
            ip neighbor add 10.0.0.2 dev $at lladdr {MAC} extern_learn nud noarp
        done""",
    )
    in_agent(lab, "router_macs.follow(config)", frr.PLATFORM.render(gsc))

    def entries():
        shown = lab.exec("r1", "ip neighbor show nud all; bridge fdb show").stdout
        return {line.split()[2] for line in shown.splitlines() if MAC in line}

    def processes():
        return lab.exec("r1", PROCESSES).stdout.split()

    assert entries() == {bridge, tunnel, "other"}
    first, parent = processes()
    lab.exec("r1", f"kill -KILL {first}")
    wait_until(lambda: processes()[:1] not in ([], [first]), "a new process")
    wait_until(lambda: "dead-processes" not in running(lab), "it to be at work")
    lab.exec(
        "r1",
        f"""for at in other {bridge}; do ip neighbor delete 10.0.0.2 dev $at; done
        bridge fdb delete {MAC} dev {tunnel} self""",
    )
    wait_until(lambda: entries() == {bridge, tunnel}, "the entries to come back", timeout=60)

    whole = running(lab)
    lab.exec("r1", f"kill -KILL {parent} {processes()[0]}")
    broken = running(lab)
    repair = frr.PLATFORM.diff(broken, whole)
    assert "the process that keeps the tunnels' neighbors has died" in repair.text
    assert repair.impact == Impact.HITLESS
    in_agent(lab, "linux.Switch().replace(None, config)", broken)  # as when a commit is undone
    assert "dead-processes" not in running(lab)


def test_a_process_that_cannot_start_fails_the_commit_with_its_reason(lab):
    config = frr.PLATFORM.render(compiled("frr").gscs["leaf1"])
    said = in_agent(lab, "segments.follow(config)", config, check=False).stderr
    assert "the process that filters multihomed bonds did not start. OSError: no interface" in said


# Stand-ins, so that any kernel will do: a veth for the tunnel, another for the bond and its port,
# and a bridge without VLANs.
SEGMENT = """
iface bond1
    es-sys-mac 02:00:00:00:00:01
    bond-slaves bond1
    bridge-access 0
iface vni7
    vxlan-id 7
    bridge-access 0
"""
NOT_THE_FORWARDER = """
import os
def show(self, subject):
    flags = [] if os.path.exists("/run/elected") else ["nonDF"]
    uplinks = {"uplinkConfigCount": 1, "uplinkActiveCount": not os.path.exists("/run/cut-off")}
    return {"evpn es": [{"accessPort": "bond1", "flags": flags}], "evpn": uplinks}[subject]
segments.vty.Session.show = show
segments.follow(config)
"""
# Sends a frame in by the tunnel, and tells whether the host got it.
SEND = """
import select, socket, sys
near, host = (socket.socket(socket.AF_PACKET, socket.SOCK_RAW) for _ in range(2))
near.bind(("far", 0)), host.bind(("host", 0x88B5))
near.send(bytes.fromhex(sys.argv[1].replace(":", "") + "020000000099" + "88b5") + bytes(50))
print(bool(select.select([host], [], [], 0.3)[0]))
"""


def test_a_switch_that_is_not_the_forwarder_passes_on_only_the_unicast_that_it_knows(lab):
    lab.exec(
        "r1",
        """ip link add bridge up type bridge; ip link add vlan0 type bridge
        ip link add bond1 up master bridge type veth peer name host; ip link set host up
        ip link add vni7 up master bridge type veth peer name far; ip link set far up
        bridge fdb add 02:00:00:00:00:0a dev bond1 master static""",
    )

    def arrives(mac):
        return lab.exec("r1", ["python3", "-I", "-S", "-c", SEND, mac]).stdout == "True\n"

    wait_until(lambda: arrives(MAC), "the bridge to flood")
    in_agent(lab, NOT_THE_FORWARDER, {"interfaces": SEGMENT})
    assert [arrives(each) for each in ("02:00:00:00:00:0a", MAC, "ff:ff:ff:ff:ff:ff")] == [True, False, False]
    lab.exec("r1", f"bridge fdb add {MAC} dev bond1 master static")
    wait_until(lambda: arrives(MAC), "a new address to pass")
    lab.exec("r1", f"bridge fdb delete {MAC} dev bond1 master")
    wait_until(lambda: not arrives(MAC), "a forgotten address to be filtered")
    lab.exec("r1", "touch /run/elected")
    wait_until(lambda: arrives(MAC), "the election to take effect")
    lab.exec("r1", "touch /run/cut-off")
    wait_until(lambda: not arrives(MAC), "a switch without uplinks to stop sending")
    in_agent(lab, "segments.follow(config)", {"interfaces": "iface lo\n"})
    assert "netwright-segments" not in lab.exec("r1", "nft list tables").stdout
