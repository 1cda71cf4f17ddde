"""Static routes, LAGs, VRFs and sessions that are on no port, written straight into GSCs."""

from functools import cache
from ipaddress import ip_interface, ip_network

import pytest
from msgspec.structs import replace

from netwright_compiler import designs
from netwright_compiler.base.errors import BadInput
from netwright_compiler.drain import drained_ports
from netwright_compiler.gsc import Lag, Neighbor, StaticRoute, Tunnel, Vlan
from netwright_compiler.pipeline import compile_network
from netwright_controller.planning import make_plan
from netwright_controller.planning.impact import Restarts
from netwright_controller.planning.jobs import classify
from netwright_controller.planning.plan import Request
from netwright_controller.planning.port_losses import keeps_service
from netwright_controller.planning.variants import equivalent, with_ports_from
from netwright_twin.transitions import Attached, Homes
from netwright_vendors.api.platform import Impact

BEHIND = "198.51.100.0/24"


@cache
def built():
    return compile_network(designs.inputs("leaf-spine", {"spines": 2, "leaves": 3, "hosts": 2}))


def edited(name, gscs=None, **fields):
    gscs = gscs or built().gscs
    return {**gscs, name: replace(gscs[name], **fields)}


def hitless(old, new):
    return Impact.NONE if old == new else Impact.HITLESS


def reloads_for_a_serial(old, new):
    return Impact.RELOAD if old.serial != new.serial else hitless(old, new)


def plan(old, new, impact=hitless):
    return make_plan(Request(old, new, built().model, impact, built().model))


def host_of(leaf):
    return str(ip_network(built().gscs[leaf].services[0])[3])


def address(switch, toward):
    port = next(port for port in built().gscs[switch].ports if port.peer == toward)
    return str(ip_interface(port.addresses[0]).ip)


def routed_to_a_host():
    return edited("leaf1", static_routes=(StaticRoute(BEHIND, (host_of("leaf1"),)),))


def lost(planned):
    return {(outage.kind, name) for outage in planned.plan.outages for name in outage.hosts}


def test_adding_a_static_route_is_checked_and_needs_no_consent():
    planned = plan(built().gscs, routed_to_a_host())
    assert [(wave.switches, wave.checked) for wave in planned.plan.waves] == [(("leaf1",), "after")]
    assert planned.plan.outages == ()


@pytest.mark.parametrize("instead", [(), (StaticRoute(BEHIND),)], ids=["removed", "discarded"])
def test_a_prefix_that_is_lost_with_its_static_route_is_an_outage(instead):
    planned = plan(routed_to_a_host(), edited("leaf1", static_routes=instead))
    assert lost(planned) == {("routes", BEHIND)}


def test_a_discard_inside_a_static_route_needs_consent():
    old = routed_to_a_host()
    new = edited("leaf1", static_routes=(*old["leaf1"].static_routes, StaticRoute("198.51.100.128/25")))
    assert lost(plan(old, new)) == {("routes", "198.51.100.128/25")}


@pytest.mark.parametrize("switch", ["leaf1", "leaf2", "spine1"])
@pytest.mark.parametrize("whole", [True, False], ids=["subnet", "host"])
def test_a_discard_of_hosts_needs_consent(switch, whole):
    subnet = ip_network(built().gscs["leaf1"].services[0])
    prefix = str(next(subnet.subnets())) if whole else f"{host_of('leaf1')}/32"
    found = lost(plan(built().gscs, edited(switch, static_routes=(StaticRoute(prefix),))))
    assert ("routes", prefix) in found


def test_steering_one_racks_traffic_to_a_host_of_another_needs_consent():
    prefix = f"{host_of('leaf1')}/32"
    new = edited("leaf2", static_routes=(StaticRoute(prefix, (host_of("leaf2"),)),))
    assert lost(plan(built().gscs, new)) == {("routes", prefix)}


def test_a_restart_names_the_prefixes_that_the_switch_routes_to_its_hosts():
    old = routed_to_a_host()
    assert ("routes", BEHIND) in lost(plan(old, edited("leaf1", old, serial="B"), reloads_for_a_serial))


def test_a_next_hop_moves_with_its_port_and_leaves_no_discard_behind():
    leaf, hops = built().gscs["leaf1"], (address("spine1", "leaf1"), address("spine2", "leaf1"))
    port = next(port for port in leaf.ports if port.peer == "spine1")
    old = replace(leaf, static_routes=(StaticRoute(BEHIND, hops), StaticRoute("203.0.113.0/24", hops[:1])))
    ports = tuple(replace(p, addresses=("192.0.2.0/31",)) if p is port else p for p in leaf.ports)
    new = replace(leaf, ports=ports, static_routes=(StaticRoute(BEHIND, ("192.0.2.1", hops[1])),))
    assert equivalent(with_ports_from(old, new, [port.name]), new)
    assert equivalent(with_ports_from(new, old, [port.name]), old)


def test_a_session_on_no_port_stays_when_ports_change():
    leaf = built().gscs["leaf1"]
    group = leaf.bgp.groups[0].name
    others = Neighbor("", 65001, group, "10.9.9.9"), Neighbor("vlan10", 65002, group, "10.9.9.8")
    old = replace(leaf, bgp=replace(leaf.bgp, neighbors=leaf.bgp.neighbors + others))
    assert equivalent(with_ports_from(old, leaf, [p.name for p in leaf.ports]), old)


def bundled(gsc, peer, **lag):
    """The link to `peer` as a LAG of one port."""
    port = next(port for port in gsc.ports if port.peer == peer)
    ports = tuple(replace(p, addresses=(), lag=1) if p is port else p for p in gsc.ports)
    neighbors = tuple(replace(n, port="lag1") if n.port == port.name else n for n in gsc.bgp.neighbors)
    bgp = replace(gsc.bgp, neighbors=neighbors)
    return replace(gsc, ports=ports, lags=(Lag(1, port.addresses, **lag),), bgp=bgp), port.name


@pytest.mark.parametrize("edit", [{"mtu": 1500}, {"vrf": "red"}])
def test_an_edit_of_a_lag_is_one_of_its_links(edit):
    gscs = built().gscs
    (old, port), (new, _) = bundled(gscs["leaf1"], "spine1"), bundled(gscs["leaf1"], "spine1", **edit)
    work = classify(
        {**gscs, "leaf1": old}, {**gscs, "leaf1": new}, dict.fromkeys(gscs, 0), hitless, {}, (), Homes({})
    )
    assert work.deferred_ports["leaf1"] == {port}
    assert equivalent(with_ports_from(new, old, [port]), old)


def test_a_lag_is_drained_while_both_of_its_ends_change():
    def with_mtu(mtu):
        gscs = built().gscs
        return {**gscs} | {
            a: bundled(gscs[a], b, mtu=mtu)[0] for a, b in (("leaf1", "spine1"), ("spine1", "leaf1"))
        }

    planned = plan(with_mtu(9100), with_mtu(9200))
    actions = [wave.action for wave in planned.plan.waves]
    assert list(dict.fromkeys(actions)) == ["warm", "drain", "change", "undrain"]
    change = planned.plan.waves[actions.index("change")]
    assert [drained_ports(planned.gscs[push.gsc]) for push in change.pushes] == [{"lag1"}, {"lag1"}]
    assert (change.together, planned.plan.outages) == (True, ())


@pytest.mark.parametrize("bridged", [False, True])
def test_hosts_that_move_to_another_vrf_count_as_cut_off_and_no_such_plan_passes_unchecked(bridged):
    def in_vrf(vrf):
        settings = {"addresses": (), "vlan": 10} if bridged else {"vrf": vrf}
        ports = tuple(replace(p, **settings) if p.kind == "host" else p for p in built().gscs["leaf1"].ports)
        return edited("leaf1", ports=ports, vlans=(Vlan(10, ("10.128.0.1/24",), vrf=vrf),) * bridged)

    old, new = Attached(in_vrf("")["leaf1"]), Attached(in_vrf("red")["leaf1"])
    was, now = (next(iter(side.ports.values())) for side in (old, new))
    assert keeps_service(old, was, old, was)
    assert not keeps_service(old, was, new, now)
    with pytest.raises(BadInput, match="does not model a rollout's states in VRF red"):
        plan(in_vrf(""), in_vrf("red"))


@pytest.mark.parametrize(
    "fields", [{"static_routes": (StaticRoute(BEHIND),)}, {"tunnel": Tunnel("10.0.0.1", "", "")}]
)
def test_a_field_that_the_planner_does_not_name_counts_as_routing(fields):
    gsc = built().gscs["spine1"]
    restarts = Restarts(lambda *_: Impact.RELOAD)
    assert restarts.of_routing(gsc, replace(gsc, **fields))
    assert not restarts.of_routing(gsc, replace(gsc, serial="B"))
