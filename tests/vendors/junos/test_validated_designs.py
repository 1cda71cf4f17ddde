"""What is rendered for tenants, held against Juniper's validated designs for the same features.

Statements are compared by their keywords, without names and numbers.
"""

import re

import pytest

from tests.compiler.intents import design
from tests.compiler.tenancy import cloud
from tests.vendors.junos import samples

BFD = "\nrouting: {bfd: true}\n"
MULTIHOMED = """
tenants:
  red:
    loopbacks: [172.19.0.0/24]
    subnets:
      web: {prefixes: [172.16.1.0/24, "fd00:1::/64"], hosts: dual, dhcp_relays: [172.16.2.9]}
      db: {prefixes: 172.16.2.0/24, tagged: [dual, single]}
"""

# Statements that a design lacks, and where each is from. All are in the YANG models of Junos OS Evolved 23.4.
SOURCES = {
    r"^chassis maximum-ecmp|^interfaces \* (disable|speed|ether-options fec)|dscp \* import"
    r"|bgp path-selection|group \* (advertise-peer-as|hold-time|import|family inet6 unicast)"
    r"|route-filter \* (exact|orlonger)|from protocol static|then next policy"
    r"|router-advertisement interface \* prefix": "written for any network, with or without tenants",
    r"^firewall family inet6? filter|family inet6? filter input": (
        "Juniper's page on logical units of the loopback for routing instances"
    ),
    r"lacp periodic fast": "netlab's lag/junos.j2",
    r"native-vlan-id": "Juniper's validated design aiml_inference_frontend, on the QFX5130",
    r"from family evpn": "the border leaves of Juniper's validated design evpn_vxlan_dci",
    r"then next-hop self": "netlab's pull request 2003, which ran EVPN on the links' sessions of vJunos",
    r"then next-hop \*": "the YANG models alone; the designs peer from the tunnel's address instead",
    r"from tag|route-attributes": "the YANG models alone",
    r"irb-symmetric-routing|session-mode single-hop": "the routers of Batfish's lab junos_evpn_type5",
}
# Statements of a design that we do not write, and why.
LEFT_OUT = {
    r"^forwarding-options (evpn-vxlan|vxlan-routing)|^chassis fpc \* pic": "only on its classic leaves",
    r"^class-of-service (shared|dedicated)-buffer|hash-key": "tuned to one chip, so it is left to a snippet",
    r"buffer-monitor|telemetry|sflow|log-updown|lldp (neighbour|port-description)": "for monitoring only",
    r" description \*$": "written where the intent gives a port one",
    r"number-of-sub-ports": "written for a breakout, which this network lacks",
    r"unit \* family inet6?$": "unused ports are disabled, and hosts' IPv6 links have addresses",
    r"from (policy|family inet6?|protocol evpn|route-filter \* prefix-length-range)": (
        "it announces connected subnets, and hosts as type 5; we list the subnets, and hosts are type 2"
    ),
    r"graceful-restart": "written where the intent asks for it; it would keep a dead switch's routes",
    r"auto-export": "written only where tenants exchange routes",
    r"signaling loops": "written with `allow_own_as`",
    r"^protocols bgp multipath|ecmp-fast-reroute": "each group has multipath, and local repair is tuning",
    r"advertisement-interval": "the default intervals serve",
    r"^protocols rstp": "an intent has no spanning tree; a snippet can add the guard against BPDUs",
}
UNUSED_BY_GPUS = {
    r"unit \* (mac|family inet mtu)": "for gateways that are in no VLAN, and a link's MTU follows its port's",
    r"router-advertisement": "hosts are given their addresses and gateways",
    r"static route \* next-hop": "not a part of its tenancy; a tenant's routes come from BGP",
}

SECTIONS = re.compile(
    r"(chassis|interfaces|forwarding-options|policy-options|firewall|routing-instances|routing-options"
    r"|protocols|class-of-service) "
)
_NAMED = (
    "^interfaces|^routing-instances|^class-of-service interfaces|policy-statement|term|group|vlans|rib|dscp"
    "|server-group|active-server-group|^policy-options community|forwarding-class|class|drop-profiles?"
    "|congestion-notification-profile|scheduler-maps?|schedulers?|(?<=^firewall family inet )filter"
    "|(?<=^firewall family inet6 )filter"
)
_TAKES_NAMES = (
    r"(?<= )(import|export|vrf-import|vrf-export|members|description|input|policy|(?:from|then) community)"
)


def shapes(lines):
    found = set()
    for line in filter(SECTIONS.match, lines):
        line = re.sub(rf"(?<![\w-])({_NAMED}) \S+", r"\1 *", line)
        line = re.sub(rf"{_TAKES_NAMES} .*", r"\1 *", line)
        line = re.sub(r"neighbor \S+ ", "", line)  # A neighbor's settings may as well be its group's.
        line = re.sub(
            r"(?<= )(?:[\d:]\S*|(?:et-|xe-|ae|irb\.|lo0\.|target:)\d\S*|fd\w\w:\S*)(?<!802\.3ad)", "*", line
        )
        head, *listed = re.split(r" \[ | \]", line)
        found |= {f"{head} {word}" for word in listed[0].split()} if listed else {head}
    return found


def unexplained(statements, reasons):
    return sorted(each for each in statements if not any(re.search(pattern, each) for pattern in reasons))


@pytest.fixture(scope="module")
def designs(reference_data):
    """For each design, what we write for the same features and what Juniper does."""

    def theirs(folder):
        files = sorted((reference_data / "jvd" / folder).glob("*.conf"))
        assert len(files) == 3  # two leaves and a spine
        return shapes(line for file in files for line in samples.statements(file.read_text()))

    def ours(network):
        return shapes(line for gsc in network.gscs.values() for line in samples.rendered(gsc))

    gpu = design("rail", BFD, platform="junos", tenants=2, nodes=2, rails=2)
    return {
        "gpu": (ours(gpu), theirs("aiml_multitenancy_backend")),
        "multihoming": (ours(cloud(MULTIHOMED + BFD, platform="junos")), theirs("3stage_dc")),
    }


@pytest.mark.parametrize("name", ["gpu", "multihoming"])
def test_each_statement_of_ours_is_theirs_or_has_a_source(designs, name):
    ours, theirs = designs[name]
    assert unexplained(ours - theirs, SOURCES) == []


@pytest.mark.parametrize("name", ["gpu", "multihoming"])
def test_each_statement_of_theirs_is_ours_or_has_a_reason(designs, name):
    ours, theirs = designs[name]
    assert unexplained(theirs - ours, LEFT_OUT | (UNUSED_BY_GPUS if name == "gpu" else {})) == []


def test_every_source_and_reason_is_still_needed(designs):
    added = {each for ours, theirs in designs.values() for each in ours - theirs}
    dropped = {each for ours, theirs in designs.values() for each in theirs - ours}
    for listed, statements in ((SOURCES, added), (LEFT_OUT | UNUSED_BY_GPUS, dropped)):
        assert [each for each in listed if not any(re.search(each, line) for line in statements)] == []
