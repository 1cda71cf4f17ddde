"""Border options and ACLs on real routers: r1 is inside, r2 is the border, and r3 is the outside peer."""

import json

import pytest
from msgspec.structs import replace

from netwright_compiler import gsc as g
from netwright_lab.lab import Lab
from netwright_lab.processes import wait_until
from netwright_lab.record import Options
from tests.lab.fixtures import network
from tests.vendors.frr.samples import with_bgp, with_policy, with_port

pytestmark = pytest.mark.lab

SHOWN_AS = 64496
ACL = g.Acl(
    "outside",
    (
        g.AclRule("bgp", "permit", 4, 6, destination_ports=((179, 179),)),
        g.AclRule("blocked", "deny", 4, 6, destination_ports=((8005, 8005),)),
        g.AclRule("web", "permit", 4, 6, (), ("10.0.0.1/32",), (), ((8000, 8080),)),
        g.AclRule("replies", "permit", 4, 6, established=True),
        g.AclRule("tcp", "permit", 6, 6),
    ),
)
# A port that nothing listens on refuses the connection, and a filter lets it time out.
CONNECT = """
import socket, sys
for port in sys.argv[3:]:
    try:
        socket.create_connection((sys.argv[2], int(port)), 2, (sys.argv[1], 0))
    except ConnectionRefusedError:
        print(port)
    except TimeoutError:
        pass
"""


def routers(**options):
    r1, r2, r3 = network((1, 2), (2, 3)).values()
    r1 = with_bgp(
        r1, origins=tuple(replace(e, communities=("65001:1:1", "65001:1:2")) for e in r1.bgp.origins)
    )
    marking = g.Term(
        "marked",
        "permit",
        communities="inside",
        add_communities=("65535:65281", "64496:7:7"),
        remove_communities=("65001:1:1",),
    )
    r2 = replace(r2, community_lists=(g.CommunityList("inside", ("65001:1:2",)),), acls=(ACL,))
    r2 = with_port(with_policy(r2, g.Policy("out", (marking,))), "3", acl_in=ACL.name)
    options |= {"local_as": SHOWN_AS, "remove_private_as": True, "graceful_restart": True}
    r2 = with_bgp(
        r2,
        groups=(*r2.bgp.groups, g.PeerGroup("isp", "all", "out", 10, 60, **options)),
        neighbors=tuple(replace(each, group="isp") for each in r2.bgp.neighbors if each.port == "3"),
        listen_ranges=tuple(
            g.ListenRange(each, 65001, "peers") for each in ("10.1.2.0/24", "2001:db8:1::/48")
        ),
    )
    r3 = with_bgp(r3, neighbors=tuple(replace(each, asn=SHOWN_AS) for each in r3.bgp.neighbors))
    return {"r1": r1, "r2": r2, "r3": r3}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    gscs = routers(default_originate=True)
    with Lab.start(tmp_path_factory.mktemp("lab"), gscs, Options(tied=True, managed=False)) as lab:
        lab.load(gscs)
        for router, prefixes in (("r3", ("10.0.0.1/32", "2001:db8::1/128")), ("r1", ("10.0.0.3/32",))):
            wait_until(lambda r=router, p=prefixes: all(path(lab, r, each) for each in p), "the routes")
        yield lab


def show(lab, router, command):
    return json.loads(lab.exec(router, ["vtysh", "-c", f"show bgp {command} json"]).stdout)


def path(lab, router, prefix):
    return show(lab, router, f"ipv{g.family_of(prefix)} unicast {prefix}").get("paths", [{}])[0]


@pytest.mark.parametrize("prefix", ["10.0.0.1/32", "2001:db8::1/128"])
def test_the_peer_sees_only_the_shown_as_number_and_the_communities_of_the_policy(lab, prefix):
    seen = path(lab, "r3", prefix)
    assert seen["aspath"]["string"] == str(SHOWN_AS)
    assert seen["community"]["string"] == "no-export"
    assert seen["largeCommunity"]["string"] == "64496:7:7 65001:1:2"


def test_a_dynamic_neighbor_inside_does_not_see_the_shown_as_number(lab):
    assert path(lab, "r1", "10.0.0.3/32")["aspath"]["string"] == "65002 65003"


def test_the_border_offers_graceful_restart(lab):
    peer = show(lab, "r3", "neighbors 10.2.3.0")["10.2.3.0"]
    assert peer["gracefulRestartInfo"]["remoteGrMode"] == "Restart"


def test_the_first_rule_that_applies_decides_and_replies_return(lab):
    def passing(router, source, address, *ports):
        return lab.exec(router, ["python3", "-c", CONNECT, source, address, *ports]).stdout.split()

    assert passing("r3", "10.0.0.3", "10.0.0.1", "8004", "8005", "9000") == ["8004"]
    assert passing("r1", "10.0.0.1", "10.0.0.3", "9000") == ["9000"]
    assert lab.exec("r3", "ping -c1 -W1 2001:db8:2:3::10", check=False).returncode


def test_the_default_route_passes_the_export_policy_by_and_goes_without_a_reset(lab):
    def resets():
        return show(lab, "r3", "neighbors 10.2.3.0")["10.2.3.0"]["connectionsDropped"]

    wait_until(lambda: path(lab, "r3", "0.0.0.0/0") and path(lab, "r3", "::/0"), "the default routes")
    before = resets()
    lab.load({"r2": routers()["r2"]})
    wait_until(lambda: not path(lab, "r3", "0.0.0.0/0") and not path(lab, "r3", "::/0"), "their withdrawal")
    assert resets() == before
