"""Against Batfish's own published routes for a Clos that reuses AS numbers."""

import csv
import re
from ipaddress import ip_interface

from netwright_compiler import gsc as g
from netwright_twin.engine import Network
from tests.twin.sketch import ALL, HARDWARE


def read_configs(folder):
    texts = {file.name: file.read_text() for file in folder.iterdir()}
    interfaces = {
        (name, port): ip_interface(f"{address}/{mask}")
        for name, text in texts.items()
        for port, address, mask in re.findall(r"interface (\S+)\n ip address (\S+) (\S+)", text)
    }
    owners = {str(interface.ip): end for end, interface in interfaces.items()}
    gscs = {}
    for name, text in texts.items():
        ports, neighbors = [], []
        remote = dict(re.findall(r"neighbor (\S+) remote-as (\d+)", text))
        for (owner, port), interface in interfaces.items():
            if owner == name and port.startswith("Ethernet"):
                far = next(str(address) for address in interface.network if address != interface.ip)
                peer, peer_port = owners.get(far, ("", ""))
                kind = "network" if peer else "host"
                cabled = {"kind": kind, "peer": peer, "peer_port": peer_port, "addresses": (str(interface),)}
                ports.append(g.Port(port, len(ports) + 1, 10, **cabled))
                neighbors += [g.Neighbor(port, int(remote[far]), "peers", far)] if far in remote else []
        networks = re.findall(r"network (\S+) mask (\S+)", text)
        bgp = g.Bgp(
            int(re.search(r"router bgp (\d+)", text)[1]),
            re.search(r"router-id (\S+)", text)[1],
            (4,),
            (g.PeerGroup("peers", "all", "all"),),
            tuple(neighbors),
            tuple(g.Origin(str(ip_interface(f"{address}/{mask}"))) for address, mask in networks),
        )
        own = {"loopbacks": (str(interfaces[name, "Loopback0"]),), "ports": tuple(ports), "bgp": bgp}
        gscs[name] = g.Gsc(name, "node", "eos", HARDWARE, policies=(ALL,), **own)
    return gscs


def test_the_132_bgp_routes_of_clos_as_reuse(reference_data):
    folder = reference_data / "clos-as-reuse"
    with (folder / "routes.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["protocol"] == "bgp"]
    network = Network(read_configs(folder / "configs"))
    routes = [
        (name, prefix, neighbor.address)
        for name, gsc in network.gscs.items()
        for prefix, ports in network.table(name).items()
        for neighbor in gsc.bgp.neighbors
        if neighbor.port in ports
    ]
    assert len(rows) == 132
    assert sorted(routes) == sorted((row["node"], row["network"], row["next_hop"]) for row in rows)
