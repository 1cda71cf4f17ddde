"""Capacity and MTU along the whole way, and checks that have nothing to judge."""

import pytest
from msgspec.structs import replace

from netwright_compiler.gsc import Port
from netwright_twin.verify import verify
from tests.compiler.intents import SMALL, design
from tests.twin.sketch import model, require, sketch, with_bgp, with_ports


def report_of(compiled):
    return verify(compiled.model, compiled.gscs, sources=compiled.sources)


def drained(*switches):
    return "overrides:\n" + "".join(f"  {name}: {{state: drained}}\n" for name in switches)


def spines(count, planes=(1, 2)):
    return drained(*(f"plane{plane}/spine{n}" for plane in planes for n in range(1, count + 1)))


def link(one, other):
    return f"links: [{{between: [{one}, {other}], state: drained}}]\n"


# Each share is the maximum flow between the groups, or between the worst pair, over that of the design.
@pytest.mark.parametrize(
    ("groups", "racks", "extra", "percent"),
    [
        ("pod1/rack, pod2/rack", 4, spines(3), 25),
        ("pod1/rack, pod2/rack", 4, spines(1), 75),
        ("pod1/rack, pod2/rack", 4, spines(2, [1]), 75),
        ("pod1/rack, pod2/rack", 2, spines(2), 100),
        ("pod1/rack, pod2/rack", 2, spines(3), 50),
        ("rack, rack", 4, spines(2), 50),
        ("pod1/rack, pod1/rack", 4, spines(3), 100),
        ("pod1/rack1, pod2/rack1", 4, spines(3), 100),
        ("pod1/rack, pod2/rack", 4, drained("pod2/fabric1"), 50),
        ("pod1/rack, pod2/rack", 4, link("pod2/rack1", "pod2/fabric1"), 50),
        ("pod1/rack, pod2/rack", 4, link("pod2/fabric", "plane1/spine1 | plane2/spine1"), 75),
    ],
)
def test_a_floor_holds_up_to_what_the_narrowest_place_leaves(groups, racks, extra, percent):
    def result(minimum):
        floor = f"require: [{{capacity: [{groups}], minimum: {minimum}%}}]\n"
        built = design("fabric", floor + extra, racks=racks, spines=4, ipv6=False)
        return report_of(built).check("capacity").result

    assert result(percent) == "pass"
    assert percent == 100 or result(percent + 1) == "fail"


def test_the_counterexample_names_the_narrow_place():
    floor = "require: [{capacity: [pod1/rack, pod2/rack], minimum: 75%}]\n"
    (failed,) = report_of(design("fabric", floor + spines(3), racks=4, spines=4, ipv6=False)).failed
    example = failed.counterexamples[0]
    assert example.summary.startswith("pod1-rack1 has 50G towards")
    assert example.cause == "the way is narrowest at pod1-fabric1: plane1-spine1 is drained"


def test_spare_links_do_not_count_when_the_tier_beyond_them_is_the_narrow_one():
    gscs = sketch("a-f b-g f-m f-n g-p g-q m-x n-x p-x q-x", serving="ab")
    roles = {"a": 0, "b": 0, "f": 1, "g": 1, "x": 3}
    gscs = {name: replace(gsc, role=str(roles.get(name, 2))) for name, gsc in gscs.items()}
    for name in "mnpq":
        gscs[name], gscs["x"] = with_ports(gscs[name], "x", speed=25), with_ports(gscs["x"], name, speed=25)
    gscs["f"] = with_bgp(gscs["f"], max_paths=1)
    tiers = tuple((str(tier), tier) for tier in range(4))
    found = verify(model(gscs, require("capacity", "a", "b", minimum=100), tiers=tiers), gscs).check(
        "capacity"
    )
    assert found.counterexamples[0].cause == "the way is narrowest at f: f allows 1 path"


@pytest.mark.parametrize(("paths", "minimum", "result"), [(4, 100, "pass"), (2, 50, "pass"), (2, 51, "fail")])
def test_links_beyond_maximum_paths_carry_nothing(paths, minimum, result):
    extra = f"routing: {{max_paths: {paths}}}\nrequire: [{{capacity: [leaf, leaf], minimum: {minimum}%}}]\n"
    assert report_of(design("leaf-spine", extra, spines=4)).check("capacity").result == result


@pytest.mark.parametrize("name", SMALL)
def test_a_shipped_design_has_all_its_capacity(name):
    size = SMALL[name] | ({"planes": 1} if name == "rail-planes" else {})  # its planes are not joined
    role = next(gsc.role for gsc in design(name, **size).gscs.values() if gsc.services or gsc.tunnel)
    report = report_of(design(name, f"require: [{{capacity: [{role}, {role}], minimum: 100%}}]\n", **size))
    assert (report.check("capacity").result, report.failed) == ("pass", ())


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ("links: [{between: [leaf2, spine], mtu: 1500}]", "the link leaf2:2 to spine1 has an MTU of 1500"),
        ("links: [{between: [leaf2, spine2], mtu: 9000}]", "the link leaf2:3 to spine2 has an MTU of 9000"),
        ("links: [{between: [leaf, spine], mtu: 9214}]", None),
        ("links: [{between: [leaf2, spine], mtu: 1500}]\noverrides: {leaf2: {mtu: 1500}}", None),
        ("external: {isp: {switch: spine1, asn: 64500, accept: [0.0.0.0/0], mtu: 1500}}", None),
    ],
)
def test_a_link_must_carry_the_packets_of_the_hosts_that_use_it(extra, cause):
    report = report_of(design("leaf-spine", extra, hosts=1))
    assert [(c.name, c.counterexamples[0].cause) for c in report.failed] == [("mtu", cause)] * bool(cause)


@pytest.mark.parametrize(
    ("peer", "link_mtu", "size"),
    [
        ("export: to-external, mtu: 9000", 1500, 9000),
        ("export: to-external", 1400, 1500),
        ("export: to-external", 1500, None),
        ("mtu: 9000", 1500, None),
    ],
)
def test_a_link_must_carry_the_packets_between_a_peer_and_the_hosts_that_it_is_told_of(peer, link_mtu, size):
    extra = f"external: {{dc2: {{switch: spine1, asn: 64500, {peer}}}}}\n"
    extra += f"links: [{{between: [leaf, spine], mtu: {link_mtu}}}]"
    failed = report_of(design("leaf-spine", extra, hosts=1, leaves=1)).failed
    assert [check.name for check in failed] == ["mtu"] * bool(size)
    assert all(f"dc2 of spine1 loses its {size}-byte" in c.counterexamples[0].summary for c in failed)


def test_a_small_link_that_only_a_failure_brings_into_use_fails_the_failure_check():
    gscs = sketch("a-b a-x b-x", serving="ab")
    for name in "ab":
        gscs[name] = replace(gscs[name], ports=(*gscs[name].ports, Port("9", 9, 25, kind="host")))
    gscs["a"], gscs["x"] = with_ports(gscs["a"], "x", mtu=1500), with_ports(gscs["x"], "a", mtu=1500)
    (failed,) = verify(model(gscs), gscs).failed
    assert (failed.name, failed.counterexamples[0].failure) == ("survives-one-link", "the link a:1 to b")


def test_a_floor_whose_only_source_is_drained_was_not_run():
    floor = "require: [{capacity: [leaf1, leaf], minimum: 50%}]"
    assert report_of(design("leaf-spine", drained("leaf1") + floor)).check("capacity").result == "not-run"


def test_with_no_switch_running_nothing_has_passed():
    report = report_of(design("leaf-spine", 'overrides: {"*": {state: planned}}'))
    assert {check.result for check in report.checks} == {report.result} == {"not-run"}


@pytest.mark.parametrize(
    ("check", "entry"),
    [
        ("ecmp-width", "paths: [leaf3, leaf], minimum: 9"),
        ("capacity", "capacity: [leaf, leaf3], minimum: 50%"),
        ("isolation", "isolated: [leaf3, leaf1]"),
    ],
)
def test_a_requirement_on_an_empty_group_was_not_run(check, entry):
    report = report_of(
        design("leaf-spine", f"overrides: {{leaf3: {{state: planned}}}}\nrequire: [{{{entry}}}]")
    )
    assert report.check(check).result == report.check("requirements").result == "not-run"
    assert entry.partition("]")[0] in report.check("requirements").detail


@pytest.mark.parametrize(
    ("racks", "links", "fails"),
    [
        (9100, "[leaf2, spine2], mtu: 1500", True),
        (9100, "[leaf, spine], mtu: 1500", True),
        (9100, "[leaf2, spine2], mtu: 9000", False),
        (4000, "[leaf2, spine2], mtu: 3999", True),
        (1500, "[leaf2, spine2], mtu: 1500", False),
    ],
)
def test_hosts_that_are_not_named_have_their_racks_mtu_up_to_9000(racks, links, fails):
    report = report_of(design("leaf-spine", f"links: [{{between: {links}}}]", hosts=0, mtu=racks))
    assert [check.name for check in report.failed] == ["mtu"] * fails
