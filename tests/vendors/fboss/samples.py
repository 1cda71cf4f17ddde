import json

from msgspec.structs import replace

from netwright_compiler import gsc as g
from netwright_vendors.api import features
from netwright_vendors.platforms.fboss import PLATFORM
from tests.vendors.frr import samples

PRODUCTS = ("montblanc", "meru800bia")


def switch():
    """Uses every feature that FBOSS declares, but for scheduled fabrics."""
    gsc = samples.with_port(samples.with_services(samples.switch(1, "fboss")), "1", lossless=True)
    gsc = samples.with_bgp(
        samples.with_groups(gsc, allow_own_as=0, local_as=64496, graceful_restart=True),
        neighbors=gsc.bgp.neighbors[:2],
        confederation=g.Confederation(65500, (4200000002,)),
    )
    openr = g.OpenR(("0",), (g.Adjacency("2/1", "0", 10),), gsc.loopbacks)
    gsc = replace(gsc, roce=g.Roce("roce", headroom_kb=96), openr=openr)
    return features.strip(gsc, PLATFORM.capabilities.features)[0]


def scheduled(kind):
    nodes = (
        g.DsfNode("rdsw1", 0, "interface", (100, 199), ("2001:db8::1/128",)),
        g.DsfNode("fdsw1", 4, "fabric"),
    )
    own, far = nodes if kind == "interface" else reversed(nodes)
    ports = [g.Port("2/2", 2, 400, 2, 2, "cell", far.name, "2/2")]
    if kind == "interface":
        ports.append(g.Port("1", 1, 800, kind="host", addresses=("2001:db8:100::/127",), lossless=True))
    dsf = g.Dsf(own.switch_id, kind, nodes, (g.SystemPort(108, "1"),) if kind == "interface" else ())
    hardware = g.Hardware("sw-64x800g", 64, 800, 8)
    roce = g.Roce("roce") if kind == "interface" else None
    return g.Gsc(
        own.name, kind, "fboss", hardware, loopbacks=own.loopbacks, ports=tuple(ports), dsf=dsf, roce=roce
    )


def factory_agent(names=("eth1/1/1", "eth1/2/1", "eth1/3/1", "eth1/4/1", "eth1/5/1")):
    """A new switch, whose ports are not numbered in the order of the front panel."""
    ports = [
        {"logicalID": 40 - 3 * n, "name": name, "state": 2, "speed": 100000, "profileID": 23}
        for n, name in enumerate(names)
    ]
    return {
        "defaultCommandLineArgs": {"multi_switch": "true"},
        "platform": {"chip": {"asicConfig": {}}},
        "sw": {
            "ports": [
                *ports,
                {"logicalID": 1, "name": "rcy1/1/441", "state": 2, "portType": 3, "ingressVlan": 2200},
            ],
            "cpuQueues": [{"id": 9, "name": "cpuQueue-high"}],
            "switchSettings": {"switchIdToSwitchInfo": {"0": {"asicType": 13, "connectionHandle": "15:00"}}},
        },
    }


def product(reference_data, name):
    """The agent's config of a real platform, and a switch that fits its ports."""
    folder = reference_data / "captures/fboss/facebook+fboss/link_test_configs"
    captured = json.loads((folder / f"{name}.materialized_JSON").read_text())
    if name == "montblanc":
        return captured, switch()
    gsc = scheduled("interface")
    cell, host = gsc.ports
    dsf = replace(gsc.dsf, system_ports=(g.SystemPort(108, "22"),))
    ports = (cell, replace(host, name="22", cage=22))
    return captured, replace(gsc, ports=ports, dsf=dsf, management=switch().management)
