import pytest
from msgspec.structs import replace

from netwright_compiler import gsc as g
from netwright_compiler.base.errors import BadInput
from netwright_lab import images, standin
from netwright_vendors.api import registry, secrets
from tests.lab.fixtures import pair

PRODUCTION = g.Management(
    addresses=("198.51.100.7/24",),
    gateways=("198.51.100.1",),
    vrf="mgmt",
    users=(g.User("alice", password="alice-1"),),
    aaa=(g.AaaServer("tacacs", "198.51.100.2", "tacacs-1"),),
    ntp=("198.51.100.3",),
    dns=("198.51.100.4",),
    syslog=("198.51.100.5",),
    snmp=g.Snmp("snmp-1"),
)


def switch(platform):
    vlan = g.Vlan(10, ("10.128.0.1/24",), dhcp_relays=("198.51.100.6",))
    snippets = () if platform == "frr" else (g.Snippet("own", "logging host 198.51.100.8"),)
    return replace(pair()["r1"], platform=platform, management=PRODUCTION, vlans=(vlan,), snippets=snippets)


@pytest.mark.parametrize("platform", ["frr", "eos", "fboss", "cumulus"])
def test_a_stand_in_has_none_of_productions_endpoints_or_secrets(platform):
    original = switch(platform)
    found = standin.stand_in(original)
    config = registry.platform("frr").render(found.gsc)
    assert "198.51.100." not in "".join(config.values())
    assert secrets.names(config) == []
    assert {"management aaa", "management syslog", "DHCP relays"} <= set(found.stripped)
    assert (found.gsc.bgp, found.gsc.policies) == (original.bgp, original.policies)
    assert standin.stand_in(found.gsc).gsc == found.gsc


def test_a_vendors_image_has_none_either():
    assert b"198.51.100." not in g.encode(images.adapt(switch("eos")))


def test_an_acl_lets_the_labs_controller_in():
    guarded = replace(pair()["r1"], management=g.Management(allow=("192.0.2.0/24",)))
    assert standin.stand_in(guarded).gsc.management.allow == ("192.0.2.0/24", f"{standin.CONTROLLER}/128")


def test_routing_that_frr_lacks_is_refused_and_not_dropped():
    gsc = replace(pair()["r1"], platform="fboss", openr=g.OpenR(("0",)))
    assert standin.can_stand_in(pair()["r1"])
    assert not standin.can_stand_in(gsc)
    with pytest.raises(BadInput, match="r1 routes with openr"):
        standin.stand_in(gsc)
