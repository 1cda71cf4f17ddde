"""Against the tables of real EOS and NX-OS switches in two EVPN labs.

The GSCs are made from the labs' configs, and the expected routes are read from the switches' own output.
"""

import json
import re
from collections import Counter
from ipaddress import ip_interface

from msgspec.structs import replace

from netwright_compiler import gsc as g
from netwright_compiler.model import Model
from netwright_twin.engine import Network
from netwright_twin.overlay import Overlay
from tests.twin.sketch import ALL, HARDWARE

# Sessions between loopbacks carry only EVPN, so they get a policy that is not defined, and denies all.
GROUPS = (g.PeerGroup("links", "all", "all"), g.PeerGroup("loopbacks", "none", "none"))


def sections(text, head, indent=""):
    """The indented lines under each line that starts with `head`, by the rest of that line."""
    return dict(re.findall(rf"^{indent}{head} (.+)\n((?:{indent} .*\n|\n)*)", text, re.MULTILINE))


def value(pattern, text):
    found = re.search(pattern, text, re.MULTILINE)
    return found[1] if found else ""


def read_configs(folder):
    return {path.parent.name: path.read_text() for path in sorted(folder.glob("configs/*/*.txt"))}


def addressed(text):
    """The VRF and the address of each interface that has one."""
    found = sections(text, "interface").items()
    own = {
        name: (value(r"^ +vrf (?:member )?(\S+)", lines), value(r"ip address (?:virtual )?(\S+)", lines))
        for name, lines in found
    }
    return {name: each for name, each in own.items() if each[1]}


def routed_ports(name, texts):
    """Two ports are cabled together if they are in one subnet with room for just those."""
    ends = {
        (owner, port): (vrf, ip_interface(address))
        for owner, text in texts.items()
        for port, (vrf, address) in addressed(text).items()
        if port.startswith("Ethernet")
    }
    for cage, ((owner, port), (vrf, own)) in enumerate(ends.items(), 1):
        if owner == name:
            alike = (end for end, (_, a) in ends.items() if a != own and a.network == own.network)
            peer, far = next(alike, ("", "")) if own.network.prefixlen >= 30 else ("", "")
            cabled = {"kind": "network" if peer else "host", "peer": peer, "peer_port": far}
            yield g.Port(port, cage, 10, addresses=(str(own),), vrf=vrf, **cabled)


def loopbacks(text, vrf=""):
    return tuple(
        a for name, (v, a) in addressed(text).items() if v == vrf and name.lower().startswith("loop")
    )


def redistributed(text, vrfs):
    own = addressed(text).values()
    return tuple(g.Origin(str(ip_interface(a).network), vrf=v) for v, a in own if v in vrfs)


def vni(number, lines):
    imports, exports = (
        tuple(re.findall(rf"route-target (?:both|{way} evpn) (\S+)", lines)) for way in ("import", "export")
    )
    return g.Vni(int(number), value(r"rd (\S+)", lines), imports, exports)


def eos_switch(name, texts):
    """Its iBGP sessions over the MLAG peer link are left out."""
    text = texts[name]
    ((asn, bgp),) = sections(text, "router bgp").items()
    ports, own = tuple(routed_ports(name, texts)), addressed(text)
    neighbors = []
    for address, group in re.findall(r"^   neighbor ([\d.]+) peer group (\S+)", bgp, re.MULTILINE):
        remote = value(rf"neighbor {address} remote-as (\d+)", bgp) or value(rf"{group} remote-as (\d+)", bgp)
        port = next(
            (p.name for p in ports if ip_interface(address).ip in ip_interface(p.addresses[0]).network), ""
        )
        evpn = f"  neighbor {group} activate" in sections(bgp, "address-family", "   ")["evpn"]
        if remote != asn:
            neighbors.append(
                g.Neighbor(port, int(remote), "links" if port else "loopbacks", address, evpn=evpn)
            )

    routed = sections(bgp, "vrf", "   ")
    vrfs = tuple(
        g.Vrf(vrf, vni(number, routed[vrf]), 0, (4,), loopbacks=loopbacks(text, vrf))
        for vrf, number in re.findall(r"vxlan vrf (\S+) vni (\d+)", text)
    )
    bundles = {}
    for lines in sections(bgp, "vlan-aware-bundle", "   ").values():
        first, _, last = value(r"vlan (\S+)", lines).partition("-")
        bundles |= dict.fromkeys(range(int(first), int(last or first) + 1), lines)
    stretched = {
        int(vlan): vni(n, bundles[int(vlan)]) for vlan, n in re.findall(r"vxlan vlan (\d+) vni (\d+)", text)
    }
    gateways = {int(port[4:]): each for port, each in own.items() if port.startswith("Vlan") and each[0]}
    vlans = tuple(
        g.Vlan(n, gateways.get(n, ("",))[1:], vrf=gateways.get(n, ("",))[0], vni=stretched.get(n))
        for n in sorted({*stretched, *gateways})
    )
    source = value(r"vxlan source-interface (\S+)", text)
    origins = (*map(g.Origin, loopbacks(text)), *redistributed(text, routed))
    transit = "next-hop-unchanged" in bgp
    speaker = g.Bgp(int(asn), value(r"router-id (\S+)", bgp), (4,), GROUPS, tuple(neighbors), origins)
    return g.Gsc(
        name,
        "node",
        "eos",
        HARDWARE,
        loopbacks=loopbacks(text),
        ports=ports,
        vlans=vlans,
        vrfs=vrfs,
        tunnel=g.Tunnel(own[source][1].partition("/")[0], "", "") if source else None,
        bgp=replace(speaker, evpn_transit=transit),
        policies=(ALL,),
    )


def engine_routes(overlay):
    return {
        (name, vrf.name, route.prefix): {(hop.endpoint, hop.vni) for hop in route.tunnels}
        for name, gsc in overlay.network.gscs.items()
        for vrf in gsc.vrfs
        for route in overlay.table(name, vrf.name)
    }


def eos_lab(reference_data):
    folder = reference_data / "evpn-tables/eos_evpn_l3_design_guide"
    texts = read_configs(folder)
    return folder / "show", Overlay(Network({name: eos_switch(name, texts) for name in texts}), Model("lab"))


def test_the_tenants_routes_of_nine_eos_switches(reference_data):
    shown, overlay = eos_lab(reference_data)
    real, kinds = {}, Counter()
    for path in shown.glob("*/show_ip_route_vrf_all.json"):
        for vrf, table in json.loads(path.read_text())["vrfs"].items():
            for prefix, route in table["routes"].items() if vrf not in ("default", "MGMT") else ():
                kinds[route["routeType"]] += 1
                if route["routeType"] != "iBGP":
                    hops = {(via["vtepAddr"], via["vni"]) for via in route["vias"] if "vtepAddr" in via}
                    real[path.parent.name, vrf, prefix] = hops
    # What is left out is one route in each VRF of an MLAG pair: the peer's loopback, over the peer link.
    assert kinds == {"connected": 77, "eBGP": 47, "iBGP": 20}
    assert engine_routes(overlay) == real


def test_their_flood_lists(reference_data):
    shown, overlay = eos_lab(reference_data)
    compared = 0
    for path in shown.glob("*/show_interface_vxlan1.json"):
        if tunnel := json.loads(path.read_text()).get("interfaces", {}).get("Vxlan1"):
            vnis = {vlan: each["vni"] for vlan, each in tunnel["vlanToVniMap"].items()}
            real = {
                vnis[vlan]: set(each["remoteVtepAddr"]) for vlan, each in tunnel["vlanToVtepList"].items()
            }
            # A bundle of VLANs has one route target, and the routes' Ethernet tags tell its VLANs apart.
            lists = overlay.flood_lists(path.parent.name).items()
            ours = {number: {hop.endpoint for hop in hops if hop.vni == number} for number, hops in lists}
            assert {number: each for number, each in ours.items() if each} == real
            compared += len(real)
    assert compared == 18


def nxos_switch(name, texts, asn):
    """The lab's one session is iBGP, which is not modelled. An eBGP session stands in for it."""
    text = texts[name]
    ((real_asn, bgp),) = sections(text, "router bgp").items()
    numbers = {vrf: value(r"vni (\d+)", lines) for vrf, lines in sections(text, "vrf context").items()}
    vrfs = []
    for vrf in sections(bgp, "vrf", "  "):
        automatic = (f"{real_asn}:{numbers[vrf]}",)
        vrfs.append(g.Vrf(vrf, g.Vni(int(numbers[vrf]), "", automatic, automatic), 0, (4,)))
    neighbor = g.Neighbor("", 3 - asn, "loopbacks", value(r"neighbor (\S+)", bgp), evpn=True)
    origins = redistributed(text, [vrf.name for vrf in vrfs])
    return g.Gsc(
        name,
        "node",
        "nxos",
        HARDWARE,
        loopbacks=loopbacks(text),
        ports=tuple(routed_ports(name, texts)),
        vrfs=tuple(vrfs),
        static_routes=tuple(g.StaticRoute(p, (hop,)) for p, hop in re.findall(r"ip route (\S+) (\S+)", text)),
        tunnel=g.Tunnel(addressed(text)[value(r"source-interface (\S+)", text)][1].partition("/")[0], "", ""),
        bgp=g.Bgp(asn, value(r"router-id (\S+)", bgp), (4,), GROUPS, (neighbor,), origins),
    )


def test_the_tenants_routes_of_two_nxos_switches(reference_data):
    folder = reference_data / "evpn-tables/nxos_evpn_l3vni"
    texts, real = read_configs(folder), {}
    for name in texts:
        tables = (
            (folder / "show" / name / "show_ip_route_vrf_all.txt").read_text().split("IP Route Table for VRF")
        )
        for vrf, table in ((value(r'"(.+)"', table), table) for table in tables[1:]):
            for prefix, via in re.findall(r"^(\S+), ubest.*\n +\*via (.*)", table, re.MULTILINE):
                # NX-OS also lists each of its own addresses, as `local`.
                if vrf not in ("default", "management") and not via.endswith("local"):
                    hops = re.findall(r"([\d.]+)%default.*segid: (\d+)", via)
                    real[name, vrf, prefix] = {(endpoint, int(number)) for endpoint, number in hops}
    gscs = {name: nxos_switch(name, texts, asn) for asn, name in enumerate(texts, 1)}
    assert (len(real), sum(map(bool, real.values()))) == (4, 2)
    assert engine_routes(Overlay(Network(gscs), Model("lab"))) == real
