"""The history of a network with tenants, bonds and ACLs."""

from contextlib import closing

import pytest

from netwright import Network
from netwright_compiler.base.errors import NetwrightError
from netwright_controller import rollout
from netwright_controller.changes.submit.reverting import revert
from netwright_controller.history import blame, diffs, replay, showing
from netwright_controller.services.adoption.adopting import adopt
from netwright_controller.workspace import Workspace
from netwright_twin.sim.fleet import Fleet
from tests.compiler import tenancy
from tests.controller.rollout.world import ANN

OLD = (tenancy.FABRIC + tenancy.TENANTS + tenancy.PEERS + tenancy.ACLS).replace(
    "db: {", "db: {acl_in: no-telnet, "
)
GREEN = "  green: {subnets: {web: {prefixes: 172.19.0.0/24, hosts: leaf2/store1}}}"
NEW = (
    OLD.replace("leaf1/single1, leaf1/store1]", "leaf1/store1]")
    .replace("hosts: dual2, tagged", "hosts: [dual2, leaf1/single1], tagged")
    .replace("tenants:\n", f"tenants:\n{GREEN}\n")
    .replace(
        "    - {name: telnet,",
        "    - {name: admin, protocol: tcp, sources: 172.16.2.9/32}\n    - {name: telnet,",
    )
)


def submitted(folder, *intents):
    network = Network.init("evpn", folder)
    for text in intents:
        (folder / "intent.yaml").write_text(text)
        assert network.submit(folder / "intent.yaml", "A change").state == "accepted"
    return Workspace.find(folder)


def test_diff_show_blame_revert_and_replay(tmp_path):
    store = submitted(tmp_path, OLD, NEW).store

    model = {(each.kind, each.name): each for each in diffs.diff(store, 2).model}
    assert model["tenant", "green"].action == "added"
    assert {name: each.details for (kind, name), each in model.items() if kind == "membership"} == {
        "leaf1-single1": ("eth1: red/web -> blue/web",),
        "leaf2-store1": ("bond0: green/web",),
    }
    assert [line.partition(":")[0] for line in model["acl", "no-telnet"].details] == [
        "+ rules[admin 4]",
        "~ rules order",
    ]
    assert ("network", "cloud") not in model

    tenants = {each.name: each for each in showing.network_at(store, 2).tenants}
    assert (tenants["green"].hosts, tenants["red"].reaches) == (("leaf2-store1",), ("shared",))

    line = blame.blame(store, 2, "leaf2", "vrf green").lines[0]
    assert (line.change, line.entry) == (2, GREEN.strip())

    assert "leaf2-store1 in green" in " ".join(revert(store, 2, ANN).notes)
    assert diffs.diff(store, 3, 1).gsc == ()
    assert replay.replay(store).identical


def test_a_switch_with_a_tenant_that_the_intent_lacks_is_not_adopted(tmp_path):
    workspace = submitted(tmp_path, tenancy.FABRIC + tenancy.TENANTS)
    running = tenancy.cloud(tenancy.TENANTS + GREEN, tenancy.cloud().allocations).gscs
    with closing(Fleet(tmp_path / ".netwright/sim.db")) as fleet:
        fleet.install(running)
        for gsc in running.values():
            fleet.load(gsc)
    with rollout.open_context(workspace, "sim", ANN) as context:
        with pytest.raises(
            NetwrightError, match=r"leaf2 has VRF green, VNI .* which the intent does not give it"
        ):
            adopt(workspace, context)
        assert adopt(workspace, context, ["leaf1"]).adopted == ("leaf1",)
