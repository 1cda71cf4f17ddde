import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest
from msgspec.structs import replace

from netwright_compiler import designs
from netwright_compiler import gsc as g
from netwright_compiler.pipeline import compile_network
from netwright_twin.analysis import failures
from netwright_twin.analysis.expectations import Expectations
from netwright_twin.checks import survival
from netwright_twin.engine import Network
from netwright_twin.verify import verify
from tests.twin import faults
from tests.twin.sketch import bad_gadget, model, require, sketch, with_bgp, with_policy


def build(design, *settings, extra="", after=None):
    return compile_network(designs.inputs(design, settings, extra=extra), after and after.allocations)


def check(built, before=None, **options):
    earlier = before and (before.model, before.gscs)
    return verify(built.model, built.gscs, before=earlier, sources=built.sources, **options)


def problems(report):
    return [f"{each.name}: {each.counterexamples[0]}" for each in report.failed]


SMALL = {
    "supercluster": ("buildings=2", "zones=1", "racks=2", "planes=2"),
    "site": ("nodes=2", "rails=2", "spines=2", "stores=2"),
    "dsf": ("rdsws=4", "fdsws=16"),
}


@pytest.mark.parametrize("design", designs.names())
def test_shipped_designs_pass_and_survive_failures(design, monkeypatch):
    monkeypatch.setattr(survival, "EVERY_FAILURE_UP_TO", 500)
    report = check(build(design, *SMALL.get(design, ())))
    assert problems(report) == []
    assert report.check("survives-one-link").result == "pass"


def test_shortest_paths_may_pass_through_a_valley():
    assert problems(check(build("leaf-spine", extra="routing: {protocol: openr}\n"))) == []


def test_a_counterexample_has_the_path_the_link_and_the_line():
    built = build("fabric", "backup=false")
    example = check(built).check("survives-one-link").counterexamples[0]
    assert (example.failure, example.source, example.destination, example.path) == (
        "the link pod1-rack1:1 to pod1-fabric1",
        "pod2-rack1",
        built.gscs["pod1-rack1"].services[0],
        ("pod2-rack1", "pod2-fabric1", "plane1-spine1", "pod1-fabric1"),
    )
    assert example.cause == "the link pod1-fabric1:1 to pod1-rack1 is down: the link has failed"
    file, line = example.intent.rsplit(":", 1)
    assert "bipartite: [rack, fabric]" in designs.inputs("fabric").files[file].splitlines()[int(line) - 1]


@pytest.mark.parametrize(
    ("title", "cause"),
    [
        ("A service is not announced", "pod1-rack1 does not announce 10.128.0.0/24"),
        ("A service is tagged no-export", "pod1-rack1 may not export 10.128.0.0/24"),
        ("A prefix list stops at too short a length", "from-upper on pod1-rack1 denies 10.128.1.0/24"),
        ("A permit is written as a deny", "term pools of policy from-lower on plane1-spine1 denies"),
        ("Two racks share an AS number", "its own AS is in the path"),
        ("A switch announces another pod's prefix", "pod1-fabric1 claims 10.128.2.0/24"),
        ("Rack routes leak past the pod's aggregate", "term rest of policy to-upper on pod1-fabric1 permits"),
    ],
)
def test_the_cause_is_the_fault_that_was_seeded(title, cause):
    fault = next(fault for fault in faults.FAULTS if fault.title == title)
    assert cause in verify(**faults.seeded(fault)).failed[0].counterexamples[0].cause


def test_a_drain_passes_and_its_cost_is_reported():
    paths = "require:\n  - {paths: [leaf, leaf], minimum: 2}\n"
    report = check(build("leaf-spine", extra=paths + "overrides:\n  spine1: {state: drained}\n"))
    assert problems(report) == []
    notes = "\n".join(report.notes)
    assert "at worst leaf1 has 100G of 200G" in notes
    assert "drains cost redundancy: with spine2 down too, leaf1 does not reach" in notes


def test_a_drained_rack_is_not_demanded_and_the_report_says_so():
    before = build("leaf-spine")
    report = check(build("leaf-spine", extra="overrides:\n  leaf2: {state: drained}\n", after=before), before)
    assert problems(report) == []
    assert "the hosts of leaf2 are out of service, and not demanded" in report.notes


@pytest.mark.parametrize("state", ["planned", "provisioning", "warm", "drained", "decommissioned"])
@pytest.mark.parametrize(
    "where",
    [
        "overrides:\n  pod2: {{state: {}}}\n",
        "overrides:\n  plane2: {{state: {}}}\n",
        "overrides:\n  pod1/rack3: {{state: {}}}\n",
        "links:\n  - {{between: [pod1/fabric1, plane1/spine1], state: {}}}\n",
    ],
    ids=["pod", "plane", "rack", "link"],
)
def test_expectations_follow_the_lifecycle(where, state, monkeypatch):
    monkeypatch.setattr(survival, "EVERY_FAILURE_UP_TO", 0)
    before = build("fabric", "planes=3", "racks=3")
    after = build("fabric", "planes=3", "racks=3", extra=where.format(state), after=before)
    assert problems(check(after, before)) == []


@pytest.mark.parametrize(
    ("settings", "extra", "result"),
    [
        (["ipv6=false"], "", "fail"),
        (["ipv6=false"], 'retired: ["2001:db8::/48"]\n', "fail"),
        (["ipv6=false"], 'retired: ["2001:db8::/32"]\n', "pass"),
        (["leaves=3"], "", "pass"),
        (["leaves=5", "spines=2"], "", "pass"),
        ([], "links:\n  - {between: [leaf1, spine1], remove: true}\n", "pass"),
    ],
)
def test_a_loss_must_be_declared(settings, extra, result):
    before = build("leaf-spine", "spines=3")
    after = build("leaf-spine", "spines=3", *settings, extra=extra, after=before)
    assert check(after, before).check("before-and-after").result == result


def test_a_loopback_that_nobody_reaches_any_more_is_a_loss():
    gscs = sketch("a-x b-x", serving="ab")
    silent = gscs | {"x": with_bgp(gscs["x"], origins=())}
    report = verify(model(gscs), silent, before=(model(gscs), gscs))
    assert [(each.name, each.counterexamples[0].destination) for each in report.failed] == [
        ("before-and-after", "10.0.0.3/32")
    ]


@pytest.mark.parametrize(("despite", "failure"), [("one-link", "the link a:1 to x"), ("one-switch", "x")])
def test_a_single_point_of_failure_fails_only_where_survival_is_declared(despite, failure):
    gscs = sketch("a-x b-x", serving="ab")
    assert verify(model(gscs), gscs).passed
    (failed,) = verify(model(gscs, require("reachable", "a", "b", despite=despite)), gscs).failed
    assert (failed.name, failed.counterexamples[0].failure) == (f"survives-{despite}", failure)


def test_a_block_is_a_failure_domain():
    declared = "require:\n  - {reachable: [rack, rack], despite: one-domain}\n"
    assert check(build("fabric", extra=declared)).check("survives-one-domain").result == "pass"
    lone = check(build("fabric", "planes=1", extra=declared)).check("survives-one-domain")
    assert [example.failure for example in lone.counterexamples] == ["block plane1"]


def test_an_isolation_must_hold_after_a_failure_too():
    gscs = sketch("a-x b-x b-y x-y", serving="ab")
    gscs["x"] = with_policy(
        gscs["x"], "import", "b", g.Term("tag", "permit", add_communities=("65535:65281",))
    )
    report = verify(model(gscs, require("isolated", "a", "b")), gscs)
    assert [each.name for each in report.failed] == ["survives-one-link"]
    assert report.failed[0].counterexamples[0].path == ("a", "x", "y", "b")


def test_a_valley_is_found_across_a_step_sideways():
    gscs = sketch("a-x x-m m-n n-y y-b", serving="ab")
    gscs |= {name: replace(gscs[name], role="spine") for name in "xy"}
    tiered = model(gscs, tiers=(("node", 0), ("spine", 1)))
    assert verify(tiered, gscs).check("valleys").counterexamples[0].path == ("x", "m", "n", "y", "b")


def test_routing_that_never_settles_fails():
    gscs = bad_gadget()
    assert "never settles" in verify(model(gscs), gscs).check("convergence").counterexamples[0].summary


def test_what_cannot_be_judged_is_not_run_and_what_is_unseen_is_named():
    gscs = sketch("a-b", serving="ab")
    gscs["a"] = replace(gscs["a"], snippets=(g.Snippet("mine", "ip route 0.0.0.0/0 Null0"),))
    report = verify(model(gscs), gscs)
    assert report.check("route-limits").result == "not-run"
    assert "native snippets and unmanaged sections, on 1 switch" in report.not_modelled


def test_symmetry_is_reported_and_does_not_hide_a_switch_that_differs(monkeypatch):
    monkeypatch.setattr(survival, "EVERY_FAILURE_UP_TO", 0)
    built = build("fabric", "pods=3")
    assert (
        check(built).check("survives-one-link").detail == "by symmetry, 2 of 24 failures: one of each class"
    )
    assert check(built, exhaustive=True).check("survives-one-link").detail == "all 24 failures"

    last = "pod3-fabric2"
    odd = built.gscs | {last: faults.term("from-lower", "backup", action="deny")(built.gscs[last])}
    assert last in verify(built.model, odd).check("survives-one-link").counterexamples[0].failure


def test_leaving_out_other_routes_changes_nothing_for_services():
    built = build("fabric", "backup=false")
    whole = Network(built.gscs)
    services = Expectations(built.model, whole).services
    narrow = whole.towards(services)
    assert len(narrow.table("pod1-rack1")) < len(whole.table("pod1-rack1"))
    for kind in ("one-link", "one-switch", "one-domain"):
        for case in failures.every(kind, built.model, whole.nodes):
            full, few = (
                n.changed(failures=case.failures).forwarding.answers("always") for n in (whole, narrow)
            )
            assert all(full[name] & services == few[name] & services for name in full), case


def test_a_sweep_on_other_processes_gives_the_same_report():
    built = build("fabric", "backup=false", "spines=1")
    with ProcessPoolExecutor(2, mp_context=multiprocessing.get_context("spawn")) as pool:
        apart = check(built, exhaustive=True, executor=pool)
    assert apart.failed
    assert apart == check(built, exhaustive=True)
