import pytest
from msgspec.structs import replace

from netwright_compiler.gsc import Management
from netwright_vendors.api import registry
from netwright_vendors.api.survey import Survey
from tests.vendors.frr import samples


@pytest.mark.parametrize("name", ["frr", "sonic", "eos", "junos", "nxos", "cumulus"])
@pytest.mark.parametrize("dotted", [False, True])
def test_a_survey_gives_back_the_numbers_that_were_rendered(name, dotted):
    gsc = samples.with_bgp(
        samples.with_groups(samples.switch(1, name), keepalive=3, hold=9, bfd=None), dotted=dotted
    )
    gsc = replace(gsc, management=Management(("192.0.2.1/24",), ("192.0.2.254",)))
    platform = registry.platform(name)
    found = platform.survey(platform.render(gsc))
    assert [each for each in found.loopbacks if "." in each] == ["10.0.0.1/32", "10.9.9.9/32"]
    assert replace(
        found, loopbacks=tuple(sorted(found.loopbacks)), discards=tuple(sorted(found.discards))
    ) == Survey(
        asn=4200000001,
        loopbacks=("10.0.0.1/32", "10.9.9.9/32", "2001:db8::1/128"),
        management=("192.0.2.1/24",),
        gateways=gsc.vlans[0].gateways,
        discards=gsc.discards,
        ports={platform.port_name(gsc.hardware, gsc.ports[0]): gsc.ports[0].addresses},
    )


def test_what_is_not_an_address_of_the_default_router_is_passed_over():
    text = (
        "interface Ethernet1\n   ip address dhcp\n   ipv6 address fe80::1/64 link-local\n"
        "interface Vlan7\n   ip address virtual 10.7.0.254/24\n   ipv6 address 2001:DB8:7::1/64\n"
        "router bgp 1.10\n   vrf other\n      local-as 9\n"
    )
    found = registry.platform("eos").survey({"eos.cfg": text})
    assert found == Survey(65546, (), (), ("10.7.0.254/24", "2001:db8:7::1/64"), (), {})
    config = {"frr.conf": "router bgp 9 vrf other\nexit\nrouter bgp 8\nexit\n"}
    assert registry.platform("frr").survey(config).asn == 8
