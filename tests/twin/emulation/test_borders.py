"""The options of a border, against real FRR at both ends of each session."""

import json
from ipaddress import ip_address

import pytest
from msgspec.structs import replace

from netwright_compiler import gsc
from netwright_compiler.drain import drain_ports, drain_switch
from netwright_lab import probes
from netwright_lab.lab import Lab
from netwright_lab.processes import wait_until
from netwright_lab.record import Options
from netwright_twin.analysis.filters import lets_ping
from netwright_twin.engine import Network
from netwright_twin.engine.wire import sent_to
from tests.compiler.intents import build

pytestmark = pytest.mark.lab

# Each leaf prefix takes another well-known community on its way to the spine or to the border.
INTENT = """
schema: 1
network: test
defaults: {hardware: sw-32x100g}
routing: {keepalive: 30, hold: 90}
roles: {leaf: {tier: 0}, spine: {tier: 1}, border: {tier: 2}}
blocks:
  site:
    switches: {leaf: 1, spine: 1, border: 1}
    connect: [{bipartite: [leaf, spine]}, {bipartite: [spine, border]}]
build: site
addresses: {loopbacks: [10.0.0.0/24], links: [10.64.0.0/24], services: [10.128.0.0/16]}
overrides:
  leaf1: {services: [10.128.1.0/24, 10.128.2.0/24, 10.128.3.0/24, 10.128.4.0/24, 10.128.5.0/24]}
prefix_lists: {two: [10.128.2.0/24], three: [10.128.3.0/24], four: [10.128.4.0/24], five: [10.128.5.0/24]}
community_lists: {marked: ["4200000000:1:2"]}
peerings:
  - {between: [leaf, spine], export: {leaf: from-racks}}
  - {between: [spine, border], export: {spine: to-border}}
policies:
  from-racks:
    - {prefixes: two, add: no-advertise}
    - {prefixes: three, add: blackhole}
    - {prefixes: five, add: ["4200000000:1:2", "4200000000:1:3"]}
    - {include: to-upper}
  to-border: [{prefixes: four, add: no-export}, {include: to-upper}]
  to-isp:
    - {communities: marked, prepend: 2, remove: "4200000000:1:2", add: no-export}
    - {prefixes: pools}
acls: {nothing: []}
external:
  plain: {switch: border1, asn: 64500, export: to-isp, accept: 192.0.2.0/24, graceful_shutdown: true}
  local: {switch: border1, asn: 64501, export: to-isp, local_as: 64496, default_originate: true}
  hidden: {switch: border1, asn: 64502, export: to-isp, remove_private_as: true, accept: 192.0.2.0/24}
  both:
    switch: border1
    asn: 64503
    export: to-isp
    accept: [198.18.0.0/24, 198.18.1.0/24]
    local_as: 64496
    remove_private_as: true
    default_originate: true
    graceful_restart: true
    graceful_shutdown: true
    acl_in: nothing
    acl_out: nothing
"""

EXIT = """
schema: 1
network: test
defaults: {hardware: sw-32x100g}
routing: {keepalive: 30, hold: 90}
roles: {leaf: {tier: 0}, border: {tier: 1}}
blocks:
  site:
    switches: {leaf: 1, border: 1}
    hosts: {server: {per: leaf, count: 1}, store: {per: border, count: 1}}
    connect: [{bipartite: [leaf, border]}]
    attach: [{hosts: server, to: leaf, underlay: false}, {hosts: store, to: border, underlay: false}]
build: site
addresses: {loopbacks: [10.0.0.0/24], links: [10.64.0.0/24]}
tenants:
  red: {reaches: internet, subnets: {gpu: {prefixes: 172.16.1.0/24, routed: true, hosts: server}}}
  blue: {reaches: internet, subnets: {gpu: {prefixes: 172.16.2.0/24, routed: true, hosts: store}}}
  internet: {client_ranges: 172.16.0.0/16}
external:
  isp: {switch: border1, tenant: internet, asn: 64500, addresses: [198.51.100.2/30], export: to-external}
"""


def with_routers(border, going_down=()):
    """The border with a real router in place of each peer. That of `both` sends a path with the local AS."""
    gscs, groups = {}, {group.name: group for group in border.bgp.groups}
    for port in (port for port in border.ports if port.kind == "external"):
        session = next(each for each in border.bgp.neighbors if each.port == port.name)
        shown = groups[session.group].local_as or border.bgp.asn
        back = gsc.Neighbor("1", shown, "all", port.addresses[0].partition("/")[0])
        addresses = (f"{session.address}/31",)
        far = replace(port, name="1", cage=1, kind="network", peer=border.name, peer_port=port.name)
        sends = ("192.0.2.0/24", "198.18.0.0/24", "198.18.1.0/24")
        tags = ("65535:0",) if port.peer in going_down else ()
        looped = gsc.Term("looped", "permit", "looped", prepend=1, prepend_as=64496)
        gscs[port.peer] = gsc.Gsc(
            port.peer,
            "isp",
            "frr",
            border.hardware,
            ports=(replace(far, addresses=addresses, acl_in="", acl_out=""),),
            discards=sends,
            bgp=gsc.Bgp(
                session.asn,
                session.address,
                (4,),
                (gsc.PeerGroup("all", "in", "out", 30, 90),),
                (back,),
                tuple(map(gsc.Origin, sends)),
            ),
            prefix_lists=(gsc.PrefixList("looped", (gsc.PrefixRule(sends[2]),)),),
            policies=(
                gsc.Policy("in", (gsc.Term("all", "permit"),)),
                gsc.Policy("out", (looped, gsc.Term("all", "permit", add_communities=tags))),
            ),
        )
    ports = (replace(p, kind="network", peer_port="1") if p.peer in gscs else p for p in border.ports)
    return gscs | {border.name: replace(border, ports=tuple(ports))}


def received(lab, router):
    table = json.loads(lab.exec(router, "vtysh -c 'show bgp ipv4 unicast json'").stdout)
    commands = "".join(f" -c 'show bgp ipv4 unicast {prefix} json'" for prefix in table["routes"])
    shown, found = lab.exec(router, "vtysh" + commands).stdout.strip(), {}
    while shown:
        entry, end = json.JSONDecoder().raw_decode(shown)
        shown = shown[end:].strip()
        for path in (path for path in entry.get("paths", ()) if path["aspath"]["length"]):
            words = (path.get(kind, {}).get("string", "") for kind in ("community", "largeCommunity"))
            communities = frozenset(gsc.WELL_KNOWN.get(each, each) for each in " ".join(words).split())
            found[entry["prefix"]] = tuple(map(int, path["aspath"]["string"].split())), communities
    return found


def test_each_peer_gets_the_routes_paths_and_communities_that_the_engine_says(tmp_path):
    gscs = build(INTENT).gscs
    border = gscs["border1"]
    ports = {port.peer: port.name for port in border.ports}

    def agree(lab, border):
        network = Network(gscs | {"border1": border})
        expected = {
            peer: {each.prefix: each[1:] for each in sent_to(network, "border1", neighbor)}
            for neighbor in network.external_sessions("border1")
            for peer in [network.nodes["border1"].ports[neighbor.port].peer]
        }
        try:
            wait_until(
                lambda: all(received(lab, p) == expected[p] for p in expected), "the routes", timeout=60
            )
        finally:
            assert {peer: received(lab, peer) for peer in expected} == expected
        return expected

    def way_out(lab):
        return probes.read(lab, "border1").routes.get("192.0.2.0/24")

    with Lab.start(tmp_path, gscs | with_routers(border), Options(managed=False, tied=True)) as lab:
        lab.load(gscs | with_routers(border))
        live = agree(lab, border)
        assert {prefix for prefix in live["both"] if "10.128" in prefix} == {"10.128.1.0/24", "10.128.5.0/24"}
        assert live["both"]["10.128.5.0/24"] == ((64496,) * 3, {"4200000000:1:3", "65535:65281"})
        assert live["local"]["0.0.0.0/0"][0] == (64496,)
        routes = probes.read(lab, "border1").routes
        assert "198.18.0.0/24" in routes and "198.18.1.0/24" not in routes
        assert way_out(lab) == {ports["plain"], ports["hidden"]}

        # The ACLs of `both` drop all but its session, and the lab's own pings allow for that.
        for peer, answered in (("both", False), ("plain", True)):
            session = next(each for each in border.bgp.neighbors if each.port == ports[peer])
            own = str(ip_address(int(ip_address(session.address)) ^ 1))
            assert probes.ping(lab, "border1", session.address, own) == answered
            assert lets_ping(Network(gscs), ("border1", session.port), own, session.address) == answered

        # One link is drained, the switch is warm, and a peer announces a shutdown of its own.
        warm = drain_switch(drain_ports(border, [ports["local"]], "drained"), "warm")
        lab.load(with_routers(warm, going_down=["plain"]))
        told = agree(lab, warm)
        assert told["local"] == {}
        assert told["both"]["10.128.1.0/24"] == ((64496,) * 4, {"65535:0"})
        wait_until(lambda: way_out(lab) == {ports["hidden"]}, "the route to move", timeout=60)


@pytest.mark.sweep
def test_a_shared_exit_has_each_routed_subnet_whole_and_passes_it_to_no_other_client(tmp_path):
    gscs = build(EXIT).gscs

    def shown(command):
        return lab.exec("border1", f"vtysh -c 'show bgp {command} json'").stdout

    def prefixes(vrf):
        return set(json.loads(shown(f"vrf {vrf} ipv4 unicast")).get("routes", ()))

    with Lab.start(tmp_path, gscs, Options(managed=False, tied=True)) as lab:
        lab.load(gscs)
        wait_until(
            lambda: {"172.16.1.0/24", "172.16.2.0/24"} <= prefixes("internet"), "the subnets", timeout=90
        )
        assert prefixes("blue") == {"172.16.2.0/24", "172.16.2.2/31"}
        announced = json.loads(shown("l2vpn evpn route type prefix"))
        (exit_,) = [each.vni for each in gscs["border1"].vrfs if each.name == "internet"]
        assert exit_.route_distinguisher not in announced
        assert "[172.16.1.0]" in json.dumps(announced)
