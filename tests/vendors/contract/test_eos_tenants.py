"""The EOS driver with tenants, on the stand-in. Routes and tunnels are read from real switches' replies."""

import json
import re

from netwright_vendors.api.device import SessionState, TenantDevice
from netwright_vendors.platforms.eos import PLATFORM as EOS
from tests.compiler.tenancy import bordered
from tests.vendors.eos.samples import LEAF
from tests.vendors.samples import render
from tests.vendors.standins.fixtures import only

pytestmark = only("eos")
GUIDE = "evpn-tables/eos_evpn_l3_design_guide"


def reply(box, **replies):
    box.written |= {f"{name}.json": json.dumps(each) for name, each in replies.items()}


def test_configs_read_back_equal_in_the_switchs_spelling(box, connect):
    device = connect()
    for n, gsc in enumerate((LEAF, bordered(platform="eos").gscs["leaf4"])):
        config = render(gsc)
        device.commit(config, name=f"c{n}", revert_in=60, lease=1)
        device.confirm(f"c{n}", lease=1)
        assert EOS.canonical(device.running()) == EOS.canonical(config)
        assert " eq https" in box.running and re.search(r"vxlan vlan \d+,\d+", box.running)


def test_real_routes_and_tunnels(reference_data, box, connect):
    """What is expected comes from each switch's config, and from the other switches' tunnel addresses."""
    folder, device = reference_data / GUIDE, connect()
    assert isinstance(device, TenantDevice)
    vxlans = {file.parent.name: json.loads(file.read_text()) for file in folder.glob("show/*/*vxlan1.json")}
    endpoints = {name: each["interfaces"]["Vxlan1"]["srcIpAddr"] for name, each in vxlans.items()}
    assert len(vxlans) == 7
    for name, vxlan in vxlans.items():
        box.running = (folder / "configs" / name / "show_running-config.txt").read_text()
        routes = json.loads((folder / "show" / name / "show_ip_route_vrf_all.json").read_text())
        reply(box, show_interfaces=vxlan, show_ip_route_vrf_all=routes, show_ipv6_route_vrf_all={"vrfs": {}})
        vrfs = dict(re.findall(r"vxlan vrf (\S+) vni (\d+)", box.running))
        tunnels, tables = device.tunnels(), device.vrf_routes()
        assert set(tunnels) == set(map(int, re.findall(r"vxlan \S+ \S+ vni (\d+)", box.running))), name
        assert not any(tunnels[int(vni)] for vni in vrfs.values())
        assert set(tables) == set(vrfs)
        remote = set().union(*tunnels.values(), *(to for table in tables.values() for to in table.values()))
        assert remote <= set(endpoints.values()) - {endpoints[name]}
        if name == "DC1-LEAF2A":
            assert tunnels[10110] == {endpoints["DC1-LEAF1A"]}
            table = tables["Tenant_A_OP_Zone"]
            assert table["10.255.1.3/32"] == {endpoints["DC1-LEAF1A"]}
            assert table["10.255.1.5/32"] == set(), "it leaves by a VLAN"
            assert "10.1.11.0/24" not in table, "it is connected"
    vxlan["interfaces"]["Vxlan1"]["lineProtocolStatus"] = "down"
    reply(box, show_interfaces=vxlan)
    assert device.tunnels() == {}


def test_made_up_sessions_by_vrf(box, connect):
    def peer(address, state="Established", **evpn):
        capabilities = {"multiprotocolCaps": {"l2VpnEvpn": {"advertised": True, **evpn}} if evpn else {}}
        return {"peerAddress": address, "state": state, "neighborCapabilities": capabilities}

    fabric = [peer("10.64.0.1", enabled=True), peer("10.64.0.3", enabled=False), peer("10.64.0.5")]
    vrfs = {"default": fabric, "red": [peer("10.64.0.1", "Active")], "MGMT": [peer("192.0.2.9")]}
    four = {"vrfs": {vrf: {"peerList": peers} for vrf, peers in vrfs.items()}}
    reply(box, show_ip_bgp_neighbors_vrf_all=four, show_ipv6_bgp_peers_vrf_all={"vrfs": {}})
    down = {"10.64.0.1": {"peerStats": {"Ethernet6": {"status": "down"}}}}
    box.written["bfd"] = {"vrfs": {"red": {"ipv4Neighbors": down}}}
    device = connect()
    assert [(each.evpn_up, each.bfd_up) for each in device.sessions()] == [
        (True, None),
        (False, None),
        (None, None),
    ]
    assert device.vrf_sessions() == {"red": [SessionState("10.64.0.1", False, 0.0, False)]}


def test_made_up_bonds(box, connect):
    device = connect()
    assert (device.bonds(), device.tunnels()) == ({}, {})
    names = ("Ethernet3", "Ethernet7.50", "Port-Channel1", "Port-Channel2", "Port-Channel2.60")
    ports = {f"Ethernet{n}": {"actorPortState": {"distributing": n == 3}} for n in (3, 4)}
    reply(
        box,
        show_interfaces={"interfaces": {name: {"lineProtocolStatus": "up"} for name in names}},
        show_lacp_interface_detailed={"portChannels": {"Port-Channel1": {"interfaces": ports}}},
    )
    assert device.bonds() == {1: {"Ethernet3"}, 2: set()}
    assert list(device.ports()) == ["Ethernet3"]
