"""How Junos names its ports, and which of them a config disables."""

import re
from collections.abc import Iterable, Iterator, Sequence

from netwright_compiler.gsc import Gsc, Hardware, Port
from netwright_vendors.formats.cage_names import Naming
from netwright_vendors.formats.text import ports
from netwright_vendors.formats.text.ports import EVERY_PORT, OperatorPorts
from netwright_vendors.formats.text.tree import Tree

# At 10G and below, some models call a port `xe-` or `ge-`.
_MENTION = re.compile(r"(?<![\w<-])([a-z]{2})-0/0/(\d+)(:\d+)?(?:\S* to [a-z]{2}-0/0/(\d+))?")
_MEMBERS = re.compile(r' member "?[a-z]{2}-[^/]+/[^/]+/(?:\[([\d, -]+)\]|\*)')

NAMING = Naming("junos", r"(?:et|xe|ge)-0/0/(\d+)", lambda _, cage: f"et-0/0/{cage - 1}")


def port_name(hardware: Hardware, port: Port) -> str:
    cage = NAMING.name(hardware, port.cage, port.speed)
    return f"{cage}:{port.lane - 1}" if port.lane else cage


def interface_names(gsc: Gsc) -> dict[str, str]:
    """The native name of each port and LAG."""
    names = {port.name: port_name(gsc.hardware, port) for port in gsc.ports}
    return names | {lag.name: f"ae{lag.id}" for lag in gsc.lags}


def operator_ports(snippets: Tree, unmanaged: Sequence[str]) -> list[OperatorPorts]:
    return ports.operator_ports(snippets, unmanaged, "interfaces * disable", _named)


def _named(line: str) -> Iterator[OperatorPorts]:
    for kind, first, lane, last in _MENTION.findall(line):
        yield OperatorPorts(
            int(first), int(last or first), f"{kind}-0/0/{first}{lane}" if lane and not last else ""
        )
    # The parser puts spaces around the brackets of a range that is not in quotes.
    if members := _MEMBERS.search(line.replace("/ [", "/[")):
        if not members[1]:
            yield EVERY_PORT
        for first, last in re.findall(r"(\d+)(?:-(\d+))?", members[1] or ""):
            yield OperatorPorts(int(first), int(last or first))


def disabled(config: Tree, present: Iterable[str]) -> frozenset[str]:
    """A port counts too if it is a lane, or another name, of a cage that is disabled whole."""
    off = {port for port, lines in config.get("interfaces", {}).items() if "disable" in lines}
    return frozenset(port for port in present if off & {port, f"et{port[2:].partition(':')[0]}"})
