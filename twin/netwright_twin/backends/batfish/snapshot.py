"""A network as the files of a Batfish snapshot, and Batfish's names for its parts."""

import json
from collections.abc import Mapping

from netwright_compiler.gsc import Gsc, family_of
from netwright_compiler.gsc.interfaces import connected
from netwright_twin.backends.batfish import dialects
from netwright_vendors.api import secrets
from netwright_vendors.api.platform import Config
from netwright_vendors.api.port_names import port_names

_NO_SECRET = "notTheSecret1"


class Snapshot:
    def __init__(self, gscs: Mapping[str, Gsc], configs: Mapping[str, Config]) -> None:
        self.gscs = gscs
        self._configs = configs
        self._switches = {name.lower(): name for name in gscs}
        self._native = {name: port_names(gsc) for name, gsc in gscs.items()}
        self._generic = {name: {v: k for k, v in ports.items()} for name, ports in self._native.items()}
        sessions = ((name, each) for name, gsc in gscs.items() if gsc.bgp for each in gsc.bgp.neighbors)
        self._session_ports = {
            (name, n.address): n.port for name, n in sessions if family_of(n.address) == 4 and not n.vrf
        }

    def files(self) -> dict[str, str]:
        files: dict[str, str] = {}
        for name, gsc in self.gscs.items():
            files |= dialects.of(gsc).files(name, secrets.resolve(self._configs[name], lambda _: _NO_SECRET))
        edges = [
            {"node1": self._end(name, port.name), "node2": self._end(port.peer, port.peer_port)}
            for name, gsc in self.gscs.items()
            for port in gsc.ports
            if port.kind == "network" and port.peer_port in self._native.get(port.peer, ())
        ]
        return {**files, "batfish/layer1_topology.json": json.dumps({"edges": edges})}

    def switch(self, node: str) -> str:
        """Batfish has hostnames in lower case. A name that is no switch's is passed through."""
        return self._switches.get(node, node)

    def switch_of_file(self, path: str) -> str:
        return path.split("/")[1] if "/" in path else path

    def interface(self, switch: str, port: str) -> str:
        return self._native[switch][port]

    def port(self, switch: str, interface: str) -> str:
        """The GSC's name for an interface, or Batfish's own if the GSC has no such port."""
        return self._generic[switch].get(interface.removesuffix(".0"), interface)

    def port_towards(self, switch: str, address: str) -> str:
        """The port on whose link `address` is; the address itself if it is on none."""
        if (switch, address) in self._session_ports:
            return self._session_ports[switch, address]
        port = connected([each for each in self.gscs[switch].ports if not each.vrf], address)
        return port.name if port else address

    def _end(self, switch: str, port: str) -> dict[str, str]:
        return {"hostname": switch, "interfaceName": self.interface(switch, port)}
