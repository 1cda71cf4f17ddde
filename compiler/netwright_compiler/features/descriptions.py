"""Descriptions that name the far end of each port, bond, subinterface and BGP session.

Each is one word, so that no parser of native config can take a part of it for a keyword.
"""

import re
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace

from netwright_compiler.features.feature import Feature, Switch
from netwright_compiler.intent.decoding import Keys, key

if TYPE_CHECKING:
    from netwright_compiler.topology.parts import End

# Linux calls a description an alias. An alias at the start of a line is a command's.
_DESCRIBES = re.compile(r"\bdescription\b|^[ \t]+alias ", re.MULTILINE)


class DescriptionSettings(Keys):
    descriptions: Literal["names", "ports", "none"] = key(
        "Ports and sessions name their far end. With `ports`, a link also names its far port.", "names"
    )


class DescriptionFeature(Feature):
    def build(self, switch: Switch) -> None:
        settings, fields = switch.device.settings, switch.fields
        # A snippet may not contradict the intent, and only its platform can tell which port it describes.
        has_own = any(_DESCRIBES.search(snippet.text) for snippet in fields["snippets"])
        if settings.descriptions == "none" or (has_own and "descriptions" not in settings.given):
            return
        with_ports = settings.descriptions == "ports"
        cables = list(zip(switch.ends, fields["ports"], strict=True))
        fields["ports"] = tuple(
            [
                port if port.description else replace(port, description=_far_end(end, with_ports))
                for end, port in cables
            ]
        )
        peers = {port.name: port.peer for port in fields["ports"]}
        if fields.get("lags"):
            bonds = {port.lag: end for end, port in cables if port.lag}
            peers |= {f"lag{number}": end.peer for number, end in bonds.items()}
            fields["lags"] = tuple(
                replace(each, description=_bond(bonds[each.id])) for each in fields["lags"]
            )
        # Peers that share a cable are told apart by the names of their entries.
        peers |= {peer.interface: peer.entry for end in switch.ends if end.external for peer in end.peers}
        if tagged := fields.get("subinterfaces"):
            named = (replace(each, description=peers.get(each.name) or peers[each.parent]) for each in tagged)
            fields["subinterfaces"] = tuple(named)
        if bgp := fields.get("bgp"):
            neighbors = [replace(each, description=peers.get(each.port, "")) for each in bgp.neighbors]
            fields["bgp"] = replace(bgp, neighbors=tuple(neighbors))


def _far_end(end: "End", with_ports: bool) -> str:
    """A far switch's port is left out unless asked for, or new hardware there would change this config."""
    if far := end.far:
        return f"{far.device.name}:{far.port}" if with_ports else far.device.name
    return f"{end.peer}:{end.peer_port}" if end.peer_port else end.peer


def _bond(end: "End") -> str:
    assert end.attach
    return f"{end.peer}:{end.attach.bond}"
