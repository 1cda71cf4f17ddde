import msgspec
from msgspec.structs import replace

from netwright_compiler import designs
from netwright_compiler.gsc import Neighbor
from netwright_compiler.pipeline import compile_network
from netwright_controller.rollout.health import checks, state
from netwright_twin.engine import Network


def test_a_baseline_that_the_first_release_stored_is_read_and_written_alike():
    stored = (
        b'{"down":{},"switches":{"leaf1":{"odd":["10.0.0.0/8"],"kept":["10.0.0.0/8"],"unknown":["10.0.0.0/8"],'
        b'"external":["192.0.2.1"],"lit":["1"],"noisy":["2"],"dead_probes":[["10.0.0.1","10.0.0.2"]]}}}'
    )
    assert msgspec.json.encode(msgspec.json.decode(stored, type=state.Baseline)) == stored


def test_a_session_on_a_vlan_or_on_no_interface_must_stay_up():
    gscs = dict(compile_network(designs.inputs("leaf-spine", {"hosts": 2})).gscs)
    bgp, vlan = gscs["leaf1"].bgp, "vlan10"
    more = (
        Neighbor(vlan, 64500, bgp.groups[0].name, "10.128.0.9"),
        Neighbor("", 64501, bgp.groups[0].name, "192.0.2.9"),
    )
    gscs["leaf1"] = replace(gscs["leaf1"], bgp=replace(bgp, neighbors=bgp.neighbors + more))
    network, fabric = Network(gscs), frozenset(map(checks.session_key, bgp.neighbors))
    all_up = checks.OperState(established=fabric | {"10.128.0.9", "192.0.2.9"})
    was = checks.switch_baseline(network, "leaf1", all_up, ())
    assert list(checks.session_faults(network, "leaf1", all_up, was)) == []
    faults = list(checks.session_faults(network, "leaf1", checks.OperState(established=fabric), was))
    assert [fault.partition("(")[2] for fault in faults] == ["10.128.0.9) is down", "192.0.2.9) is down"]
