"""The process that puts back what zebra deletes, on the real kernel. `ip` and `bridge` play zebra's part."""

import json

import pytest

from netwright_lab.processes import wait_until
from netwright_vendors.platforms import frr
from tests.lab.fixtures import pair
from tests.vendors.tenant_samples import compiled

FOLLOW = """
import contextlib, json, sys
program, config = json.load(sys.stdin)
with contextlib.suppress(SystemExit):
    exec(program, {"PROGRAM": program})
sys.modules["netwright_vendors.platforms.frr.switch.router_macs"].follow(config)
"""
MAC = "02:01:0a:00:00:02"


@pytest.mark.lab
def test_only_the_entries_of_a_vrfs_tunnel_come_back(start_lab):
    gsc = compiled("frr").gscs["leaf1"]
    bridge, tunnel = f"vlan{gsc.vrfs[0].vlan}", f"vni{gsc.vrfs[0].vni.id}"
    lab = start_lab({"r1": pair()["r1"]}, managed=False)
    lab.exec(
        "r1",
        f"""ip link add {bridge} up type bridge; ip link add other up type bridge
        ip link add {tunnel} up master {bridge} type vxlan id 7 dstport 4789 nolearning
        bridge fdb add {MAC} dev {tunnel} dst 10.0.0.2 self extern_learn dynamic
        for at in {bridge} other; do
            ip neighbor add 10.0.0.2 dev $at lladdr {MAC} extern_learn nud noarp
        done""",
    )
    given = json.dumps([frr.agent_archive().decode(), frr.PLATFORM.render(gsc)])
    lab.exec("r1", ["python3", "-I", "-S", "-c", FOLLOW], stdin=given)

    def entries():
        shown = lab.exec("r1", "ip neighbor show nud all; bridge fdb show").stdout
        return {line.split()[2] for line in shown.splitlines() if MAC in line}

    # An entry that is deleted before the process has read the tables does not come back, so this comes first.
    def is_following():
        add = f"ip neighbor replace 10.0.0.3 dev {bridge} lladdr 02:00:00:00:00:03 extern_learn nud noarp"
        script = f"{add}; ip neighbor delete 10.0.0.3 dev {bridge}; sleep 0.5; ip neighbor show nud noarp"
        return "10.0.0.3" in lab.exec("r1", script).stdout

    wait_until(is_following, "the process to start")
    assert entries() == {bridge, tunnel, "other"}
    lab.exec(
        "r1",
        f"""for at in other {bridge}; do ip neighbor delete 10.0.0.2 dev $at; done
        bridge fdb delete {MAC} dev {tunnel} self""",
    )
    wait_until(lambda: entries() == {bridge, tunnel}, "the entries to come back", timeout=60)
