import pytest
from msgspec.structs import replace

from netwright_compiler import designs
from netwright_compiler import gsc as g
from netwright_compiler.drain import drain_switch
from netwright_compiler.pipeline import compile_network
from netwright_twin.checks.base import CheckContext
from netwright_twin.checks.tenants import TenantIsolation
from netwright_twin.inputs.gsc_files import model_of
from netwright_twin.inputs.subject import Subject
from netwright_twin.verify import verify
from tests.compiler import tenancy
from tests.twin.tenants.faults import EXIT, bgp, removed, vrf_vni
from tests.twin.tenants.networks import bordered, cloud, each, pods, verified, vrf_of

FILTERED = tenancy.TENANTS.replace("db: {", "db: {acl_out: closed, ")
CLOSED = "acls:\n  closed: [{name: sql, protocol: tcp, sources: 172.16.1.0/24, ports: 5432}]\n"
ROUTED_HOSTS = tenancy.FABRIC.replace(
    "{hosts: node, to: leaf, nics: 2, underlay: false}",
    "{hosts: node, to: leaf, nics: 2, bgp: {loopbacks: [172.30.0.0/24]}}",
).replace("  links:", '  services: [10.128.0.0/16, "2001:db8:100::/40"]\n  links:')


def results(report):
    return {check.name: check.result for check in report.checks}


def required(requirement, tenants=FILTERED + CLOSED):
    return verified(cloud(f"require: [{requirement}]\n", tenants))


@pytest.mark.parametrize(
    "settings",
    [
        [],
        ["bonded=false"],
        ["spines=1"],
        ["spines=1", "bonded=false"],
        ["tenants=0"],
        ["leaves=2", "hosts=4"],
    ],
)
def test_the_design_passes(settings):
    assert verified(compile_network(designs.inputs("evpn", settings))).passed


def test_a_drained_leaf_passes_and_its_single_homed_hosts_are_named():
    report = verified(cloud(), {"leaf1": drain_switch(cloud().gscs["leaf1"], "drained")})
    assert report.passed
    assert report.check("hosts-survive") == verified(cloud()).check("hosts-survive")
    assert "these hosts are cut off: leaf1-gpu1, leaf1-single1, leaf1-store1" in report.notes


def test_a_drain_does_not_hide_a_leak():
    leaky = vrf_vni("blue", lambda gsc, vni: {"export_targets": vrf_of(gsc, "red").vni.export_targets})
    report = verified(cloud(), {"leaf1": drain_switch(leaky(cloud().gscs["leaf1"]), "drained")})
    assert results(report)["tenant-isolation"] == "fail"


def test_a_leak_that_a_longer_route_hides_is_found_with_the_failure_that_shows_it():
    """Red imports the route to blue's subnet, and its partner's two halves of that prefix hide it."""
    built = cloud(tenants=HIDDEN)
    leaky = vrf_vni("red", lambda gsc, vni: {"import_targets": (*vni.import_targets, "65000:7")})
    tagged = vrf_vni("blue", lambda gsc, vni: {"export_targets": (*vni.export_targets, "65000:7")})
    origins = bgp(
        "origins", lambda each: each.vrf == "blue", lambda each: replace(each, prefix="172.16.8.0/23")
    )
    wide = each("ports", lambda port: port.vrf == "blue", lambda p: replace(p, addresses=("172.16.8.2/23",)))
    edits = {"leaf1": leaky(built.gscs["leaf1"]), "leaf3": wide(origins(tagged(built.gscs["leaf3"])))}
    (example,) = verified(built, edits).check("tenant-isolation").counterexamples
    assert example.headline.startswith("with leaf2 down, leaf1-single1 (red) reaches leaf3-single1 (blue)")


HIDDEN = """
tenants:
  red:
    subnets:
      web: {prefixes: 172.16.1.0/24, hosts: leaf1/single1}
      low: {prefixes: 172.16.8.0/24, hosts: leaf2/single1}
      high: {prefixes: 172.16.9.0/24, hosts: leaf2/store1}
  blue: {subnets: {web: {prefixes: 172.16.8.0/23, routed: true, hosts: leaf3/single1}}}
"""


def test_an_aggregate_without_a_backup_path_fails_the_hosts_too():
    example = verified(pods(backup="false")).check("hosts-survive").counterexamples[0]
    assert example.failure.startswith("the link pod1-rack1")
    assert "the underlay loses the tunnel at pod1-fabric1" in example.cause


def test_an_acl_narrows_the_default_and_fails_a_requirement():
    report = required("{reachable: [leaf1/single1, leaf3/single1]}")
    assert [check.name for check in report.failed] == ["host-requirements"]
    (example,) = report.check("host-requirements").counterexamples
    assert example.cause == "no rule of the ACL closed on leaf3 VLAN 102 permits the packet"
    assert example.intent.startswith("intent.yaml:")


@pytest.mark.parametrize(
    ("requirement", "failed"),
    [
        ("{isolated: [red, node]}", []),
        ("{isolated: [leaf2/gpu1, leaf3/single1]}", []),
        ("{isolated: [leaf1/single1, leaf3/single1]}", ["host-requirements"]),
        ("{reachable: [dual2, node]}", []),
        ("{reachable: [red, node]}", ["host-requirements"]),
        ("{reachable: [dual2, node], despite: one-switch}", []),
        ("{reachable: [dual2, node], despite: one-link}", []),
        ("{reachable: [dual2, leaf2/single1], despite: one-link}", ["hosts-survive"]),
        ("{reachable: [leaf2/single1, dual2], despite: one-switch}", ["hosts-survive"]),
    ],
)
def test_requirements_between_hosts(requirement, failed):
    report = required(requirement)
    assert [check.name for check in report.failed] == failed
    assert results(report)["host-requirements"] != "not-run"


def test_hosts_that_speak_bgp_in_the_underlay():
    built = tenancy.cloud("", fabric=ROUTED_HOSTS, bonded="false")
    assert results(verified(built))["host-routes"] == "pass"
    deaf = {"leaf3": bgp("listen_ranges", bool, removed)(built.gscs["leaf3"])}
    example = verified(built, deaf).check("host-routes").counterexamples[0]
    assert example.cause.startswith("leaf3 accepts no session from 10.128.")
    blind = each(
        "policies", lambda policy: policy.name.startswith("from-hosts"), lambda p: replace(p, terms=())
    )
    example = verified(built, {"leaf1": blind(built.gscs["leaf1"]), "leaf2": blind(built.gscs["leaf2"])})
    assert "denies 172.30.0.1" in example.check("host-routes").counterexamples[0].cause
    mute = each("policies", lambda policy: policy.name == "to-upper", lambda p: replace(p, terms=()))
    report = verified(built, {name: mute(built.gscs[name]) for name in ("leaf1", "leaf2")})
    assert "does not reach pair1-node1" in report.check("host-routes").counterexamples[0].summary


def test_tenants_routes_count_towards_the_hardware_limit():
    def limited(most):
        gsc = cloud().gscs["leaf1"]
        return verified(cloud(), {"leaf1": replace(gsc, hardware=replace(gsc.hardware, max_routes=most))})

    assert [limited(most).check("route-limits").result for most in (30, 100)] == ["fail", "pass"]


def test_a_change_may_not_hide_hosts_from_a_tenants_peer():
    built = cloud(tenants=EXIT)
    mute = each("policies", lambda policy: policy.name.startswith("to-ext"), lambda p: replace(p, terms=()))
    before = {"before": (built.model, built.gscs)}
    assert verified(built, **before).passed
    (failed,) = verified(built, {"leaf4": mute(built.gscs["leaf4"])}, **before).failed
    assert failed.counterexamples[0].summary.startswith("leaf4 no longer tells isp of pair1-dual1 (172.16.1.")


def test_a_peer_that_may_announce_a_hosts_address_draws_its_traffic():
    built = cloud(
        tenants=EXIT.replace("1.0/24, hosts", "1.0/24, routed: true, hosts").replace("dual1", "single1")
    )
    anything = g.PrefixRule("0.0.0.0/0", (0, 32))
    wide = each(
        "prefix_lists", lambda entry: entry.name == "accepted.isp", lambda e: replace(e, rules=(anything,))
    )
    unguarded = each(
        "policies", lambda p: p.name == "from-external.isp", lambda p: replace(p, terms=p.terms[-1:])
    )
    report = verified(built, {"leaf4": unguarded(wide(built.gscs["leaf4"]))})
    assert (
        "leaf4 accepts a route to 172.16.1.9 from isp"
        in report.check("tenant-reachability").counterexamples[0].cause
    )


def test_a_peer_of_the_underlay_must_not_be_in_a_tenant():
    built = cloud("external:\n  isp: {switch: leaf4, asn: 64500}\n")
    moved = each("ports", lambda port: port.kind == "external", lambda port: replace(port, vrf="red"))
    silenced = bgp("neighbors", lambda each: each.asn == 64500, removed)
    report = verified(built, {"leaf4": silenced(moved(built.gscs["leaf4"]))})
    assert (
        report.check("tenant-isolation").counterexamples[0].cause.endswith("in red, and isp is in no tenant")
    )


def test_what_a_host_may_announce_can_open_a_leak():
    routed = "{prefixes: 172.16.2.0/24, routed: true, hosts: node, bgp: {loopbacks: [172.16.3.0/24]}}"
    built = cloud(tenants=EXIT.replace("{prefixes: 172.16.2.0/24, hosts: dual2}", routed))
    assert verified(built).passed
    pods = (g.PrefixRule("192.168.0.0/16", (16, 26)),)
    wider = each(
        "prefix_lists", lambda e: e.name == "hosts.green.web", lambda e: replace(e, rules=e.rules + pods)
    )
    (example,) = (
        verified(built, {"leaf1": wider(built.gscs["leaf1"])}).check("tenant-isolation").counterexamples
    )
    assert example.summary.endswith("(red) reaches pair1-node1 (green) by sending to 192.168.0.0")


def test_gscs_alone_name_no_hosts_so_tenants_are_not_judged():
    report = verify(model_of(bordered().gscs), bordered().gscs)
    assert report.passed
    assert {results(report)[name] for name in ("tenant-reachability", "tenant-isolation")} == {"not-run"}


def test_an_outside_engine_does_not_judge_tenants():
    context = CheckContext(Subject(cloud().model, cloud().gscs))
    assert TenantIsolation().run(context).result == "pass"
    context.observer = object()
    assert TenantIsolation().run(context).result == "not-run"


def test_tenants_that_have_only_external_peers_are_kept_apart_too():
    peer = "{switch: %s, tenant: %s, asn: 64500, addresses: 198.51.100.1/30, accept: 192.0.2.0/24}"
    peers = f"external: {{one: {peer % ('leaf1', 'red')}, two: {peer % ('leaf2', 'blue')}}}"
    built = cloud(peers, "tenants: {red: {}, blue: {}}\n")
    target = vrf_of(built.gscs["leaf2"], "blue").vni.export_targets
    leaky = vrf_vni("red", lambda *_: {"import_targets": target})(built.gscs["leaf1"])
    assert results(verified(built))["tenant-isolation"] == "pass"
    assert results(verified(built, {"leaf1": leaky}))["tenant-isolation"] == "fail"
