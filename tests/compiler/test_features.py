from collections import Counter

import pytest
from msgspec.structs import replace

from netwright_compiler import cabling, designs, gsc
from netwright_compiler.handover.sheets import Sheets
from netwright_twin.engine import Network
from tests.compiler.intents import POOLS, SMALL, build, design, failed_checks, moved, refusal, touched

EVERYTHING = """
schema: 1
network: everything
params: {edges: 2}
hardware:
  mine: {cages: 8, speeds: [100G], breakouts: [4x25G], routes: 1000}
media:
  long: {speed: 100G, reach: 40km, connector: lc, panels: 8, fec: none}
port_maps:
  edge: {hosts: {cages: 1-2, breakout: 4x25G}, hub: [7-8]}
distances: {building: {length: 20km, panels: 1}}
roce_profiles:
  fast: {dscp: 24, mtu: 4200}
defaults: {hardware: mine, roce: fast}
roles:
  edge: {port_map: edge, peers: [hub], needs: {hub: 1}, vlan: 100, dhcp_relays: [192.0.2.9]}
  hub: {tier: 1, asn: per-block, oversubscription: 4}
blocks:
  site:
    switches: {edge: $edges, hub: 2}
    hosts: {server: {per: edge, count: 2}}
    connect: [{bipartite: [edge, hub], speed: 100G}]
    attach: [{hosts: server, to: edge, speed: 25G}]
build: site
addresses:
  loopbacks: [10.0.0.0/24, "2001:db8::/64"]
  links: [10.1.0.0/24, "2001:db8:1::/64"]
  services: [10.2.0.0/16, "2001:db8:2::/48"]
  management: [192.168.0.0/24]
virtual_ips:
  dns: {switches: edge}
routing: {bfd: true, dotted: true, max_paths: 16, password: bgp-v1}
peerings:
  - {between: [edge, hub], keepalive: 1, hold: 3, export: {edge: mark}}
external:
  isp: {switch: hub1, asn: 64500, network: other, accept: [0.0.0.0/0],
        addresses: [198.51.100.1/30], lossless: false}
prefix_lists: {racks: [10.2.0.0/16 ge 24 le 24]}
community_lists: {blue: ["64512:7"]}
as_path_lists: {far: {origin: [64999]}}
policies:
  mark:
    - {action: deny, as_paths: far}
    - {action: deny, communities: blue}
    - {name: racks, prefixes: racks, med: 5, prepend: 1, add: ["64512:9"]}
    - {include: to-upper}
management:
  vrf: mgmt
  allow: [192.168.0.0/24]
  users: {ops: {password: ops-v1, ssh_keys: [ssh-ed25519 AAAA ops@example.com]}}
  aaa: [{protocol: tacacs, address: 192.0.2.5, key: tacacs-v1}]
  ntp: [ntp.example.com]
  dns: [192.0.2.2]
  syslog: [192.0.2.3]
  snmp: {community: snmp-v1, location: Hall 1}
overrides:
  edge1: {serial: S1, unmanaged: [banner], management: {ntp: [192.0.2.4]}, loopbacks: [10.9.9.9]}
links:
  - {between: [edge1, hub1], description: First, a_addresses: [10.1.0.101/31], ports: [8, 4]}
renames: {edge7: edge2}
require:
  - {paths: [edge, edge], minimum: 2}
  - {prefix: 10.9.9.9/32}
retired: [10.2.9.0/24]
apart: [hub]
snippets:
  - {name: motd, platform: frr, switches: edge1, text: "! costs $5\\n"}
  - {name: other, platform: eos, text: "ip routing\\n"}
"""


@pytest.fixture(scope="module")
def everything():
    return build(EVERYTHING)


def pattern(rule, a=4, b=0, after=None):
    text = f"""
schema: 1
network: test
roles: {{a: {{hardware: sw-32x100g}}, b: {{hardware: sw-32x100g, tier: 1}}}}
blocks:
  site: {{switches: {{a: {a}, b: {b}}}, connect: [{rule}]}}
build: site
"""
    return {(link.a, link.b, link.ordinal) for link in build(text + POOLS, after).model.links}


@pytest.mark.parametrize(
    ("rule", "a", "b", "pairs"),
    [
        ("{bipartite: [a, b]}", 2, 2, "a1 b1, a1 b2, a2 b1, a2 b2"),
        ("{bipartite: [a, b], align: {a: b}}", 3, 2, "a1 b1, a2 b2"),
        ("{bipartite: ['a[1-2]', b2]}", 3, 2, "a1 b2, a2 b2"),
        ("{cyclic: [a, b], width: 2}", 3, 3, "a1 b1, a1 b2, a2 b3, a2 b1, a3 b2, a3 b3"),
        ("{ring: a}", 4, 0, "a1 a2, a2 a3, a3 a4, a1 a4"),
        ("{ring: a}", 2, 0, "a1 a2"),
        ("{ring: a}", 1, 0, ""),
        ("{mesh: a}", 3, 0, "a1 a2, a1 a3, a2 a3"),
        ("{mesh: a, when: false}", 3, 0, ""),
    ],
)
def test_patterns(rule, a, b, pairs):
    assert pattern(rule, a, b) == {(*pair.split(), 1) for pair in pairs.split(", ") if pair}


def test_parallel_links():
    assert pattern("{mesh: a, links: 3}", 2) == {("a1", "a2", n) for n in (1, 2, 3)}


@pytest.mark.parametrize(
    ("a", "b", "width"), [(4, 4, 2), (6, 4, 2), (7, 5, 3), (3, 8, 4), (10, 6, 4), (9, 6, 1)]
)
def test_cyclic_is_consecutive_even_and_stable(a, b, width):
    rule = f"{{cyclic: [a, b], width: {width}}}"
    links = pattern(rule, a, b)
    loads = Counter(far for _, far, _ in links)
    assert len(loads) == b and max(loads.values()) - min(loads.values()) <= 1
    for n in range(1, a + 1):
        window = {int(far[1:]) - 1 for near, far, _ in links if near == f"a{n}"}
        assert any(window == {(start + step) % b for step in range(width)} for start in range(b))
    assert pattern(rule, f"[1, 3-{a + 1}]", b) >= {link for link in links if link[0] != "a2"}


def test_two_generations_of_a_block_from_other_files():
    main = """
schema: 1
network: test
imports: [blocks/old.yaml, blocks/new.yaml]
roles: {rack: {hardware: sw-32x400g, serves: true}, top: {hardware: sw-32x400g, tier: 1}}
blocks:
  site:
    contains: {old: {block: pod@1, count: 1}, new: {block: pod@2, count: 2, with: {racks: 3}}}
    connect: [{mesh: top, across: true, speed: 100G}]
build: site
overrides: {new2: {with: {racks: 1}}}
"""
    pod = "blocks: {pod@%d: {params: {racks: 2}, switches: {rack: $racks, top: 2},"
    pod += " connect: [{bipartite: [rack, top], speed: %s}]}}"
    files = {
        "blocks/old.yaml": pod % (1, "100G"),
        "blocks/new.yaml": pod % (2, "400G") + "\nimports: [old.yaml]",
    }
    model = build(main + POOLS, files=files).model
    assert Counter((link.a[:4], link.speed) for link in model.links if "rack" in link.a) == {
        ("old1", 100): 4,
        ("new1", 400): 6,
        ("new2", 400): 2,
    }
    assert sum("top" in link.a for link in model.links) == 12
    assert [block.kind for block in model.blocks] == ["site", "pod@2", "pod@2", "pod@1"]
    files["blocks/new.yaml"] = pod % (1, "400G")
    assert (
        "`pod@1` is also defined at blocks/old.yaml:1" in refusal(build, main + POOLS, files=files).render()
    )


def test_a_rack_with_fewer_uplinks_is_still_reached():
    compiled = design(
        "fabric", "links: [{between: [pod1/rack1, pod1/fabric3], remove: true}]", planes=3, racks=3
    )
    assert len(compiled.gscs["pod1-rack1"].ports) == 2
    assert failed_checks(compiled) == []


def test_ports_media_and_hosts(everything):
    edge = everything.gscs["edge1"]
    assert [(p.name, p.peer, p.peer_port, p.vlan, p.mtu, p.fec) for p in edge.ports] == [
        ("1/1", "edge1-server1", "eth1", 100, 4200, "rs"),
        ("1/2", "edge1-server2", "eth1", 100, 4200, "rs"),
        ("7", "hub2", "1", 0, 4200, "none"),
        ("8", "hub1", "4", 0, 4200, "none"),
    ]
    assert edge.vlans == (gsc.Vlan(100, ("10.2.0.1/24", "2001:db8:2::1/64"), 4200, ("192.0.2.9",)),)
    assert (edge.discards, edge.roce.dscp, edge.hardware.max_routes) == ((), 24, 1000)
    assert everything.gscs["hub1"].ports[-1].addresses[0] == "10.1.0.100/31"


def test_a_work_order_follows_a_rename():
    before = design("fabric", hosts=1)
    after = design(
        "fabric",
        "renames: {pod2: pod5}\noverrides: {pod1: {with: {racks: [1, 3]}}}",
        before,
        hosts=1,
        pods="[1, 5]",
    )
    rows = cabling.work_order_csv(cabling.work_order(before.model, after.model)).splitlines()
    assert [row.partition(",")[0] for row in rows] == ["action", *["remove"] * 3, *["add"] * 3]
    assert rows[-1].startswith("add,pod1-rack3,1/1,pod1-rack3-server1,eth1,25G,25g-dac,2,,,,,,,,,C-")
    for compiled, listed in ((before, rows[1:4]), (after, rows[4:])):
        labels = Sheets(compiled.model).labels_csv()
        assert all(f"{row[-1]},{row[3]}," in labels for row in (line.split(",") for line in listed))
    assert len(cabling.work_order(after.model, before.model)) == 6


def test_a_work_order_names_interfaces_and_makes_no_work_of_new_names():
    def interfaces(compiled, stem):
        return {name: {p.name: f"{stem}{p.name}" for p in each.ports} for name, each in compiled.gscs.items()}

    before = design("leaf-spine", leaves=2, spines=1)
    edit = "overrides: {leaf1: {name: tor}}\nlinks: [{between: [leaf1, spine1], a_port: 9}]"
    after = design("leaf-spine", edit, before, leaves=2, spines=1)
    items = cabling.work_order(before.model, after.model, interfaces(before, "swp"), interfaces(after, "Et"))
    header, row = (line.split(",") for line in cabling.work_order_csv(items).splitlines())
    assert (row[0], row[3]) == ("move", "tor")
    assert dict(zip(header[-7:-3], row[-7:-3], strict=True)) == {
        "a_interface": "Et1",
        "b_interface": "Et9",
        "old_a_interface": "swp1",
        "old_b_interface": "swp1",
    }


def test_every_library_file_can_be_printed():
    files = designs.inputs("fabric").files
    assert designs.text("netwright:policies", library=True) == files["netwright:policies"]
    assert designs.text("netwright:front-end", library=True) == files["netwright:front-end"]


def test_management(everything):
    one, other = (everything.gscs[name].management for name in ("edge1", "edge2"))
    assert (one.addresses, one.gateways, other.addresses) == (
        ("192.168.0.2/24",),
        ("192.168.0.1",),
        ("192.168.0.3/24",),
    )
    assert (one.ntp, other.ntp, one.dns, one.vrf) == (
        ("192.0.2.4",),
        ("ntp.example.com",),
        ("192.0.2.2",),
        "mgmt",
    )
    assert (one.users[0].password, one.aaa[0].key, one.snmp.location) == ("ops-v1", "tacacs-v1", "Hall 1")
    assert everything.gscs["edge1"].snippets == (gsc.Snippet("motd", "! costs $5\n"),)
    assert everything.gscs["edge2"].snippets == ()


def test_peer_groups_and_policies(everything):
    edge, hub = everything.gscs["edge1"], everything.gscs["hub1"]
    assert edge.bgp.groups == (gsc.PeerGroup("hub-peers", "from-upper", "mark", 1, 3, gsc.Bfd(), "bgp-v1"),)
    assert [term.name for term in edge.policies[-1].terms] == ["term1", "term2", "racks", "no-valley", "rest"]
    assert gsc.PrefixList("racks", (gsc.PrefixRule("10.2.0.0/16", (24, 24)),)) in edge.prefix_lists
    assert edge.as_path_lists == (gsc.AsPathList("far", origin=(64999,)),)
    assert [(n.asn, n.address) for n in hub.bgp.neighbors if n.group == "external.isp"] == [
        (64500, "198.51.100.2")
    ]
    assert edge.virtual_ips == everything.gscs["edge2"].virtual_ips != ()
    assert "10.9.9.9/32" in Network(everything.gscs).table("edge2")
    assert (everything.model.connected, everything.model.apart[0].switches) == (("other",), ("hub1", "hub2"))


def test_sources_find_their_lines(everything):
    def line(at):
        return EVERYTHING.split("\n")[at.line - 1]

    sources = everything.sources
    assert "med: 5" in line(sources.term("mark", "racks"))
    assert "First" in line(sources.link("hub1", "edge1"))
    assert "bipartite" in line(sources.link("hub1", "edge2"))
    assert "serial" in line(sources.switch("edge1"))
    assert "bfd" in line(sources.feature("hub1", "bfd"))
    assert "ntp.example.com" in line(sources.feature("edge2", "ntp"))
    assert "192.0.2.4" in line(sources.feature("edge1", "ntp"))
    assert "minimum" in line(sources.requirement(everything.model.requirements[0].key))


def test_two_networks_joined_by_links_reach_each_other():
    def side(name, other, number):
        text = designs.text("leaf-spine", {"leaves": 1, "spines": 1, "ipv6": False}).replace(
            "leaf-spine", name
        )
        text = text.replace("10.0.0.0/14", f"10.{number}.0.0/16").replace(
            "10.64.0.0/10", f"10.6{number}.0.0/16"
        )
        return build(
            text.replace("10.128.0.0/9", f"10.13{number}.0.0/16")
            + f"""
overrides: {{leaf1: {{name: {name}-leaf, asn: 6510{number}}}, spine1: {{name: {name}, asn: 6500{number}}}}}
external:
  {other}: {{switch: spine1, network: {other}, asn: 6500{1 - number}, port: 9, peer_port: 9,
            addresses: [192.0.2.{number}/31], accept: [10.128.0.0/9 le 24], export: to-external}}
"""
        ).gscs

    # The engine ends a network at its external ports, so here they are made ordinary ones.
    both = side("east", "west", 0) | side("west", "east", 1)
    network = Network(
        {n: replace(g, ports=tuple(replace(p, kind="network") for p in g.ports)) for n, g in both.items()}
    )
    assert "10.131.0.0/24" in network.table("east-leaf")
    assert "10.1.0.1/32" not in network.table("east-leaf")


def test_confederations_reuse_member_numbers():
    gscs = design("fabric", "overrides: {pod2: {confederation: 65100}}", confederations=True).gscs
    one, other = gscs["pod1-fabric1"].bgp, gscs["pod2-fabric1"].bgp
    assert one.asn == other.asn and one.confederation.id != other.confederation.id == 65100
    assert set(one.confederation.members) == {gscs[f"pod1-rack{n}"].bgp.asn for n in (1, 2)}
    assert {n.asn for n in gscs["plane1-spine1"].bgp.neighbors} == {one.confederation.id, 65100}


def test_a_blocks_ranges_can_be_pinned():
    compiled = design("fabric", "overrides: {pod2: {ranges: [10.200.0.0/16]}}", ipv6=False)
    assert compiled.gscs["pod2-rack1"].services == ("10.200.0.0/24",)
    assert gsc.Aggregate("10.200.0.0/16") in compiled.gscs["pod2-fabric1"].bgp.aggregates


@pytest.mark.parametrize(
    ("old", "new", "addresses"),
    [
        ("addresses:\n", "addresses:\n  ipv4: false\n", 1),
        ("addresses:\n", "routing: {unnumbered: true}\naddresses:\n", 0),
        ("addresses:\n", "routing: {protocol: openr}\naddresses:\n", 2),
    ],
)
def test_other_ways_to_route(old, new, addresses):
    compiled = build(designs.text("leaf-spine").replace(old, new))
    leaf = compiled.gscs["leaf1"]
    assert {(len(port.addresses), port.unnumbered) for port in leaf.ports} == {(addresses, not addresses)}
    assert (leaf.bgp is None) == ("openr" in new) == (leaf.openr is not None)
    table = Network(compiled.gscs).table("leaf2")
    assert [table[prefix] for prefix in leaf.services] == [{"1", "2"}] * len(leaf.loopbacks)


def test_openr_areas():
    extra = "routing: {protocol: openr}\nlinks: [{between: [leaf, spine2], area: b, metric: 5}]"
    leaf = design("leaf-spine", extra).gscs["leaf1"]
    adjacencies = (gsc.Adjacency("1", "0"), gsc.Adjacency("2", "b", 5))
    assert leaf.openr == gsc.OpenR(("0", "b"), adjacencies, leaf.loopbacks + leaf.services)


def test_a_scheduled_fabric():
    before = design("dsf", **SMALL["dsf"])
    rack, fabric = before.gscs["zone1-rdsw1"], before.gscs["zone1-fdsw1"]
    assert (fabric.bgp, fabric.loopbacks, {(p.kind, p.addresses) for p in fabric.ports}) == (
        None,
        (),
        {("cell", ())},
    )
    assert sorted(node.switch_id for node in rack.dsf.nodes) == [0, 4, 8, 12, 16]
    first, last = next(node.system_ports for node in rack.dsf.nodes if node.name == rack.name)
    assert len({port.id for port in rack.dsf.system_ports if first + 8 <= port.id <= last}) == 16
    after = design("dsf", after=before, rdsws="[1, 3-5]", fdsws=3).gscs["zone1-rdsw1"]
    assert set(rack.dsf.nodes) - set(after.dsf.nodes) == {
        n for n in rack.dsf.nodes if n.name == "zone1-rdsw2"
    }


@pytest.mark.parametrize("state", ["planned", "provisioning", "warm", "drained", "decommissioned"])
@pytest.mark.parametrize(
    ("selector", "members"),
    [("pod1/fabric1", {"pod1-fabric1"}), ("plane1", {"plane1-spine1", "plane1-spine2"})],
)
def test_a_state_moves_traffic_away_and_keeps_allocations(state, selector, members):
    live = design("fabric", planes=3)
    compiled = design("fabric", f"overrides: {{{selector}: {{state: {state}}}}}", live, planes=3)
    assert (moved(live, compiled), compiled.allocations) == (set(), live.allocations)
    assert {switch.name for switch in compiled.model.switches if switch.state == state} == members
    if state in ("planned", "decommissioned"):
        assert live.gscs.keys() - compiled.gscs.keys() == members
        assert not members & {port.peer for each in compiled.gscs.values() for port in each.ports}
    else:
        assert touched(live, compiled) == members
    prefix = live.gscs["pod1-fabric1"].bgp.aggregates[1].prefix
    hops = [len(Network(each.gscs).table("pod2-rack1")[prefix]) for each in (live, compiled)]
    assert hops == [3, 2]
    assert failed_checks(compiled) == []


@pytest.mark.parametrize("state", ["planned", "provisioning", "warm", "drained", "decommissioned"])
def test_a_links_state_touches_its_two_ends(state):
    live = design("leaf-spine", spines=3)
    compiled = design("leaf-spine", f"links: [{{between: [leaf1, spine1], state: {state}}}]", live, spines=3)
    assert touched(live, compiled) == {"leaf1", "spine1"}
    assert len(Network(compiled.gscs).table("leaf2")[live.gscs["leaf1"].services[0]]) == 2


def test_the_narrower_override_wins_wherever_it_stands():
    gscs = design(
        "fabric", "overrides: {pod1/rack1: {state: live}, pod1: {state: warm}, rack: {state: drained}}"
    ).gscs
    assert [gscs[name].state for name in ("pod1-rack1", "pod1-rack2", "pod2-rack1")] == [
        "live",
        "warm",
        "drained",
    ]


def test_another_model_or_platform_is_a_replacement():
    before = design("leaf-spine")
    after = design("leaf-spine", "overrides: {spine1: {platform: eos}}", before)
    assert cabling.work_order_csv(cabling.work_order(before.model, after.model)).splitlines()[1:] == [
        "replace,spine1,,,,,,,,,,,,,sw-512x100g eos,sw-512x100g frr,"
    ]
