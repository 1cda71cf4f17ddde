"""The first tenant of a network, which also brings the guard against VXLAN from the underlay."""

import pytest

from netwright_compiler.intent.inputs import inputs_of
from netwright_compiler.pipeline import compile_network
from netwright_twin.analysis.tenants.injection import injections
from netwright_twin.engine import Network
from netwright_twin.overlay import Overlay
from tests.controller.planning.tenant_changes import plan
from tests.twin.tenants.test_edges import MIXED

# The rack's only edge is the port to an external peer.
WITH = MIXED.replace("spine: 1}", "spine: 2}").replace("switch: spine1", "switch: rack1")
WITH = "".join(line for line in WITH.splitlines(keepends=True) if "old" not in line)
WITHOUT = WITH[: WITH.index("tenants:")]


@pytest.mark.parametrize(("old", "new"), [(WITHOUT, WITH), (WITH, WITHOUT)], ids=["added", "removed"])
def test_every_edge_is_guarded_while_a_host_is_in_a_tenant(old, new):
    before = compile_network(inputs_of({"intent.yaml": old}))
    after = compile_network(inputs_of({"intent.yaml": new}), before.allocations)
    planned, gscs, seen = plan(before, after), dict(before.gscs), 0
    for step in (step for wave in planned.plan.waves for step in wave.steps):
        gscs = gscs | {step.switch: planned.gscs[step.gsc]}
        if any(port.enabled and port.vlan for gsc in gscs.values() if gsc.tunnel for port in gsc.ports):
            seen += 1
            assert [str(each.source) for each in injections(Overlay(Network(gscs), after.model))] == []
    assert seen
