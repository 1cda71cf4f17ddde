"""The getters for tenants, on the stand-in. Its replies are made up, with the element names of Juniper's."""

import pytest

from netwright_vendors.api.device import DeviceError, SessionState, TenantDevice
from netwright_vendors.platforms.junos import PLATFORM
from tests.vendors import tenant_samples
from tests.vendors.standins.fixtures import only

pytestmark = only("junos")


def xml(tag, *children, **texts):
    leaves = (xml(name.replace("_", "-"), f"\n{text}\n") for name, text in texts.items())
    return f"<{tag}>{''.join((*leaves, *children))}</{tag}>"


def peer(address, instance, configured="inet-unicast", agreed="inet-unicast"):
    return xml(
        "bgp-peer",
        xml("bgp-option-information", address_families=configured),
        '<elapsed-time junos:seconds="60"/>',
        peer_address=f"{address}+179",
        peer_cfg_rti=instance,
        peer_state="Established",
        nlri_type_session=agreed,
    )


def route(prefix, *entries):
    address, length = prefix.split("/")
    return xml("rt", *entries, rt_destination=address, rt_prefix_length=length)


def entry(protocol, *endpoints, active=True):
    hops = (xml("protocol-nh", xml("nh", to="10.64.0.1"), to=each) for each in endpoints)
    return xml("rt-entry", "<current-active/>" * active, *hops, protocol_name=protocol)


def contexts(**vnis):
    each = (xml("evpn-l3-context", context_name=name, context_vni=vni) for name, vni in vnis.items())
    return {"get-evpn-l3-context-information": xml("evpn-l3-context-information", *each)}


def test_sessions_by_vrf_and_whether_they_carry_evpn(box, connect):
    both = "inet-unicast evpn"
    peers = {
        "master": [peer("10.64.0.1", "master", both, both), peer("10.64.0.3", "master", both)],
        "masters": [peer("172.16.4.3", "masters")],
    }
    peers[""] = [*peers["master"], *peers["masters"]]
    for instance, each in peers.items():
        for rpc in ("summary", "neighbor"):
            box.written[f"get-bgp-{rpc}-information{instance}.xml"] = xml("bgp-information", *each)
    device = connect()
    assert isinstance(device, TenantDevice)
    assert {each.peer: each.evpn_up for each in device.sessions()} == {"10.64.0.1": True, "10.64.0.3": False}
    assert device.vrf_sessions() == {"masters": [SessionState("172.16.4.3", True, 60)]}


def test_routes_by_vrf(box, connect):
    shared = entry("Multipath", "10.0.0.3", "10.0.0.4", active=False)
    routes = (
        route("172.16.1.0/24", entry("Direct"), entry("EVPN", "10.0.0.2", active=False)),
        route("172.16.1.5/32", entry("EVPN")),
        route("172.16.2.0/24", entry("EVPN", "10.0.0.3"), entry("EVPN", "10.0.0.9", active=False), shared),
        route("172.17.0.1/32", entry("BGP")),
    )
    box.written = contexts(red=10002) | {
        "red.inet.0": xml("route-information", xml("route-table", *routes)),
        "red.inet6.0": xml("route-information", route("fd00:3::/127", entry("EVPN", "10.0.0.3"))),
    }
    assert connect().vrf_routes() == {
        "red": {
            "172.16.2.0/24": {"10.0.0.3", "10.0.0.4"},
            "172.17.0.1/32": set(),
            "fd00:3::/127": {"10.0.0.3"},
        }
    }


def test_tunnels(box, connect):
    def vnis(*numbers):
        return xml("vxlan-dynamic-information", *(xml("vxlan-format", vn_id=each) for each in numbers))

    remote = (
        xml("vxlan-remote-vtep-information", vnis(10001), remote_vtep_address=each)
        for each in ("10.0.0.2", "10.0.0.3")
    )
    box.written = contexts(red=10002) | {
        "get-mac-vrf-vxlan-svtep-information": xml("vxlan-source-vtep-information", vnis(10001, 10003)),
        "get-mac-vrf-vxlan-rvtep-information": xml("vxlan-source-vtep-information", *remote),
    }
    assert connect().tunnels() == {10001: {"10.0.0.2", "10.0.0.3"}, 10002: set(), 10003: set()}


def test_bonds_and_the_routes_that_leave_by_them(box, connect):
    assert connect().bonds() == {}
    box.running = PLATFORM.render(tenant_samples.leaf("junos"))["junos.conf"]
    states = {"et-0/0/3": "Collecting distributing", "et-0/0/4": "Detached"}
    members = (xml("lag-lacp-protocol", name=port, lacp_mux_state=state) for port, state in states.items())
    bond = xml("lacp-interface-information", xml("lag-lacp-header", aggregate_name="ae1"), *members)
    learned = xml("rt-entry", "<nh><via>ae1.0</via></nh>", protocol_name="BGP")
    box.written = {
        "get-lacp-interface-information": xml("lacp-interface-information-list", bond),
        "inet.0": xml("route-information", xml("rt", learned, rt_destination="10.1.0.0/24")),
        "inet6.0": "<route-information/>",
    }
    assert connect().bonds() == {1: {"et-0/0/3"}}
    assert connect().routes() == {"10.1.0.0/24": {"et-0/0/3"}}


def test_a_switch_without_tenants_reports_none(box, connect):
    empty = ("get-evpn-l3-context-information", *(f"get-mac-vrf-vxlan-{end}vtep-information" for end in "sr"))
    box.written = dict.fromkeys((*empty, "get-bgp-neighbor-information.xml"), "")
    device = connect()
    assert (device.vrf_sessions(), device.vrf_routes(), device.tunnels()) == ({}, {}, {})


def test_an_acl_that_the_chip_would_widen_is_not_committed(box, connect):
    config = PLATFORM.render(tenant_samples.border(tenant_samples.leaf("junos")))
    assert connect().compare(config)
    warning = "##\n## Warning: statement ignored: unsupported platform (qfx5220-32cd)\n##\n"
    box.respell = lambda text: text.replace("tcp-established;", f"{warning}tcp-established;")
    before = box.running
    with pytest.raises(DeviceError, match="ignore `tcp-established` in the filter acl-web-v4") as refused:
        connect().commit(config, name="acl", revert_in=60, lease=1)
    assert (refused.value.failure, box.running) == ("unsupported", before)
