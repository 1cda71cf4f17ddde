"""How EOS names its ports, and which of a running switch's ports a config shuts without listing them."""

import re
from collections.abc import Iterable, Iterator, Sequence

from netwright_compiler.gsc import Hardware, Port
from netwright_vendors.formats.cage_names import Naming
from netwright_vendors.formats.lanes import stated_lanes
from netwright_vendors.formats.text import ports
from netwright_vendors.formats.text.ports import OperatorPorts
from netwright_vendors.formats.text.tree import Tree
from netwright_vendors.platforms.eos.dialect import ports_in

# A model may leave out a switch's side ports, and none lists the lanes that EOS shows for an unused cage. A
# config with this comment gives each of them the lines of `UNLISTED`, which no version counts.
SHUTS_THE_REST = "! Ports that are not listed are shut.\n"
UNLISTED: Tree = {"description unknown to Netwright": {}, "shutdown": {}}
_MENTION = re.compile(r"(?i)\bet(?:h[a-z]*)? ?(\d[\d/,-]*)")
_TYPED = re.compile(r"(?i)int[a-z]* ((?:(?:et[a-z]* ?|(?<=,))\d++(?:[/-]\d++)*+,?)++)( .*|)")
_NAME = re.compile(r"Ethernet(\d+)[\d/]*")


def _usual_name(hardware: Hardware, cage: int) -> str:
    return f"Ethernet{cage}" if hardware.lanes_of(cage) == 1 else f"Ethernet{cage}/1"


NAMING = Naming("eos", r"Ethernet(\d+)(?:/1)?", _usual_name)


def port_name(hardware: Hardware, port: Port) -> str:
    """EOS numbers a port by its first lane."""
    if not port.lane:
        return NAMING.name(hardware, port.cage, port.speed)
    apart = (hardware.groups and stated_lanes(hardware, port)) or hardware.group(
        port.cage
    ).lanes // port.split
    return f"Ethernet{NAMING.number(hardware, port.cage)}/{(port.lane - 1) * apart + 1}"


def operator_ports(snippets: Tree, unmanaged: Sequence[str]) -> list[OperatorPorts]:
    return ports.operator_ports(snippets, unmanaged, "interface * shutdown", _named)


def unfolded(entry: str) -> list[str]:
    """An `unmanaged` entry for each port in one such as `interface Et9/1-11/1 description`."""
    typed = _TYPED.fullmatch(" ".join(entry.split()))
    if typed and (members := ports_in(re.sub(r"[^\d/,-]", "", typed[1]))):
        return [f"interface Ethernet{port}{typed[2]}" for port in members]
    return [entry]


def _named(line: str) -> Iterator[OperatorPorts]:
    """A range is written `5-8`, `5-8/1`, `5/1-4` or `5/1-8/1`."""
    for member in ",".join(_MENTION.findall(line)).split(","):
        if found := re.match(r"(\d+)(?:(?:/\d+)?-(\d+)(?=/)|-(\d+)$)?", member):
            lane = f"Ethernet{member}" if re.fullmatch(r"\d+/\d+", member) else ""
            yield OperatorPorts(int(found[1]), int(found[2] or found[3] or found[1]), lane)


def listed(config: Tree) -> dict[str, Tree]:
    """Each front-panel port's lines."""
    return {
        port: lines
        for line, lines in config.items()
        if _NAME.fullmatch(port := line.removeprefix("interface "))
    }


def unlisted(rendered: Tree, present: Iterable[str], taken: Sequence[OperatorPorts]) -> list[str]:
    """Those of a switch's ports that `rendered` leaves out, in the cages that nobody uses."""
    ours = listed(rendered)
    used = {_cage(port) for port, lines in ours.items() if list(lines) != ["shutdown"]}
    return [
        port
        for port in present
        if port not in ours and (cage := _cage(port)) and cage not in used and not ports.is_taken(taken, cage)
    ]


def _cage(port: str) -> int:
    return int(found[1]) if (found := _NAME.fullmatch(port)) else 0
