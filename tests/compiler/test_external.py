"""External peers: their guards, their sessions, and a prefix that several borders announce."""

import pytest
from msgspec.structs import replace

from netwright_compiler import gsc
from netwright_twin.engine import Network
from netwright_vendors.api.rendering import render_all
from tests.compiler.intents import build, failed_checks, refusal
from tests.compiler.test_docs import examples

EDGE = next(text for text in examples() if "network: edge" in text)
PUBLIC, DEFAULT = "203.0.113.0/24", "0.0.0.0/0"
IMPORT = "[{prefixes: accepted, local_preference: 50}]"
INTERNAL = {"65000:1", "65000:2", "65000:3", "65000:5"}


def edited(*pairs):
    text = EDGE
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    return text


def with_isps(compiled, *names, sends=(DEFAULT,)):
    """The engine has no routes from outside, so each ISP is made a switch that sends some."""
    gscs = dict(compiled.gscs)
    for border in compiled.gscs.values():
        for port in (port for port in border.ports if port.peer in names):
            session = next(each for each in border.bgp.neighbors if each.port == port.name)
            asn = border.bgp.confederation.id if border.bgp.confederation else border.bgp.asn
            back = gsc.Neighbor("1", asn, "all", port.addresses[0].partition("/")[0])
            far = replace(
                port,
                name="1",
                kind="network",
                peer=border.name,
                peer_port=port.name,
                addresses=(f"{session.address}/30",),
            )
            groups, origins = (gsc.PeerGroup("all", "all", "all"),), tuple(map(gsc.Origin, sends))
            gscs[port.peer] = gsc.Gsc(
                port.peer,
                "isp",
                "frr",
                border.hardware,
                ports=(far,),
                discards=sends,
                bgp=gsc.Bgp(session.asn, session.address, (4,), groups, (back,), origins),
                policies=(gsc.Policy("all", (gsc.Term("all", "permit"),)),),
            )
            ports = (replace(p, kind="network", peer_port="1") if p is port else p for p in border.ports)
            gscs[border.name] = replace(border, ports=tuple(ports))
    return Network(gscs)


def next_hops(network, switch, prefix):
    ports = {port.name: port.peer for port in network.nodes[switch].gsc.ports}
    return {ports[port] for port in network.table(switch).get(prefix, ())}


def policy(compiled, switch, name):
    return next(each for each in compiled.gscs[switch].policies if each.name == name)


@pytest.mark.parametrize(
    "terms",
    [
        IMPORT,
        "[{action: permit, prefixes: accepted, local_preference: 50}, {include: from-external}]",
        "[{local_preference: 50, remove: ['65000:4']}]",
    ],
)
def test_the_backup_isp_takes_over_and_only_then(terms):
    compiled = build(edited((IMPORT, terms)))
    both, alone = with_isps(compiled, "primary", "backup"), with_isps(compiled, "backup")
    assert next_hops(both, "spine1", DEFAULT) == next_hops(both, "border2", DEFAULT) == {"border1"}
    assert next_hops(alone, "spine1", DEFAULT) == {"border2"}
    assert next_hops(alone, "leaf1", DEFAULT) == {"spine1", "spine2"}


@pytest.mark.parametrize("terms", [IMPORT, "[{med: 1}]", "[{prefixes: wide}]"])
def test_no_import_takes_our_own_routes_or_more_than_is_accepted(terms):
    text = edited(
        (IMPORT, terms),
        ("    accept: [0.0.0.0/0]", "    accept: [0.0.0.0/0 ge 16 le 24]"),
        ("prefix_lists:\n", "prefix_lists:\n  wide: [10.0.0.0/8 le 32]\n"),
    )
    compiled, sends = build(text), ("10.128.77.0/24", "10.9.0.0/24", "10.9.1.0/25")
    assert with_isps(compiled, "backup", sends=sends).table("border2").keys() & sends == {"10.9.0.0/24"}
    assert set(policy(compiled, "border2", "from-backup.backup").terms[1].remove_communities) == INTERNAL


def test_an_export_of_ones_own_strips_the_internal_communities():
    (term,) = policy(build(EDGE), "border2", "to-backup.backup").terms
    assert (set(term.remove_communities), term.prepend) == (INTERNAL, 3)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (IMPORT, "[{prefixes: public}]", "permits nothing that lies in the `accept`"),
        (IMPORT, "[{prefixes: pools}]", "write `prefixes: accepted`"),
        ("[{prefixes: public, prepend: 3}]", "[{prepend: 3}, {include: to-external}]", "`prefixes: pools`"),
        ("export: to-backup", "export: from-backup", "a policy for each direction"),
        ("203.0.113.0/26", PUBLIC, f"would discard traffic for {PUBLIC} of leaf1"),
        (f"announce: [{PUBLIC}]", "announce: ['2001:db8::/32']", "does not route IPv6"),
    ],
)
def test_what_cannot_work_is_refused(old, new, said):
    assert said in refusal(build, edited((old, new))).render()


def test_a_peer_takes_nothing_from_the_fabrics_sessions():
    routing = "routing: {password: fabric-v1, bfd: true, keepalive: 10, hold: 30, allow_own_as: 1}\n"
    gscs = build(edited(("asn: 64500,", "asn: 64500, password: isp-v1, bfd: true,")) + routing).gscs
    groups = {group.name: group for name in ("border1", "border2") for group in gscs[name].bgp.groups}
    assert groups["external.backup"] == gsc.PeerGroup(
        "external.backup", "from-backup.backup", "to-backup.backup", 30, 90, max_prefixes=12_000
    )
    assert (groups["external.primary"].password, groups["external.primary"].bfd) == ("isp-v1", gsc.Bfd())
    assert groups["spine-peers"].password == "fabric-v1"


CONFEDERATION = (
    ("blocks:\n", "blocks:\n  edge: {switches: {border: 2}, confederation: true}\n"),
    ("spine: 2, border: 2}", "spine: 2}\n    contains: {edge: 1}"),
    ("overrides:\n", "overrides:\n  edge1: {confederation: 64496}\n"),
    ("switch: border", "switch: edge1/border"),
    (", prepend: 3", ""),
)


@pytest.mark.parametrize("edits", [(), CONFEDERATION], ids=["plain", "one-public-as"])
def test_both_borders_announce_the_public_prefix(edits):
    compiled = build(edited(*edits))
    assert failed_checks(compiled) == []
    first, second = (name for name, each in compiled.gscs.items() if each.role == "border")
    for isp, border in (("primary", first), ("backup", second)):
        network = with_isps(compiled, isp)
        assert network.table(isp).keys() - {DEFAULT} == {PUBLIC}
        assert next_hops(network, border, "203.0.113.0/26") == {"spine1", "spine2"}
    assert next_hops(with_isps(compiled, "primary", "backup"), second, DEFAULT) == {first}


def test_an_export_that_drops_the_prefix_fails_verification():
    before = build(EDGE)
    after = build(edited(("[{prefixes: public, prepend: 3}]", "[{action: deny}]")), before)
    (check,) = failed_checks(after, before=(before.model, before.gscs))
    assert f"border2 no longer announces {PUBLIC}" in check.counterexamples[0].summary


@pytest.mark.parametrize("platform", ["frr", "eos", "junos", "nxos", "sonic", "fboss", "cumulus"])
def test_the_example_renders(platform):
    configs = render_all(build(EDGE, platform=platform).gscs)
    name = "to-backup_backup" if platform == "cumulus" else "to-backup.backup"
    assert name in "".join(configs["border2"].values())
