"""What a picture of one block shows: its switches and inner blocks, folded to fit, and their links."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from netwright_compiler.base.diagnostics import suggest
from netwright_compiler.base.errors import BadInput
from netwright_compiler.model import Model, Switch

MOST_INNER_SWITCHES = 96  # above this, an inner block shows a count for each role
MOST_OWN_SWITCHES = 1024


@dataclass(eq=False)
class Node:
    """One switch, or all of one role in a box."""

    role: str
    tier: int
    switches: list[Switch]
    lit: int = 0  # how many of them are highlighted


@dataclass
class Box:
    path: str
    kind: str
    place: str  # inner: a block that can be opened. own: the block's own switches. outside: its neighbors
    nodes: list[Node] = field(default_factory=list)


@dataclass
class Diagram:
    network: str
    path: str
    switches: int
    boxes: list[Box]
    links: Counter[tuple[Node, Node]]


class TopologyIndex:
    """A model, indexed once so that each picture costs only what lies in its block."""

    def __init__(self, model: Model) -> None:
        self._network = model.network
        self._tiers = dict(model.tiers)
        self._blocks = {block.path: block for block in model.blocks}
        self._switches = {switch.name: switch for switch in model.switches}
        self._within: dict[str, list[Switch]] = defaultdict(list)
        self._ancestry = {path: self._ancestors(path) for path in ("", *self._blocks)}
        for switch in model.switches:
            for path in self._ancestry[switch.block]:
                self._within[path].append(switch)
        self._peers: dict[str, list[str]] = defaultdict(list)
        for link in model.links:
            self._peers[link.a].append(link.b)
            self._peers[link.b].append(link.a)

    def _ancestors(self, path: str) -> list[str]:
        """From the root down to `path` itself."""
        parent = self._blocks[path].parent if path else None
        return [*self._ancestors(parent or ""), path] if path else [""]

    def diagram(self, path: str = "", lit: Collection[str] = ()) -> Diagram:
        if path not in self._ancestry:
            raise BadInput("unknown-block", f"there is no block {path}", help=suggest(path, self._blocks))
        inside = self._within[path]
        names = {switch.name for switch in inside}
        depth = len(self._ancestry[path])
        members: dict[tuple[str, str], list[Switch]] = defaultdict(list)
        for switch in inside:
            below = self._ancestry[switch.block][depth:]
            members[(below[0], "inner") if below else (path, "own")].append(switch)
        for peer in dict.fromkeys(p for s in inside for p in self._peers[s.name] if p not in names):
            switch = self._switches[peer]
            members[self._branch(switch.block, path), "outside"].append(switch)

        inner = len(inside) - len(members.get((path, "own"), ()))
        boxes, node_of = [], {}
        for (box_path, place), switches in members.items():
            unfolded = {"own": len(switches) <= MOST_OWN_SWITCHES, "inner": inner <= MOST_INNER_SWITCHES}
            nodes = self._nodes(switches, unfolded.get(place, False), lit)
            node_of.update({switch.name: node for node in nodes for switch in node.switches})
            kind = self._blocks[box_path].kind if box_path in self._blocks else ""
            boxes.append(Box(box_path, kind, place, nodes))
        links: Counter[tuple[Node, Node]] = Counter()
        for switch in inside:
            for peer in self._peers[switch.name]:
                if peer > switch.name or peer not in names:
                    one, other = node_of[switch.name], node_of[peer]
                    links[(other, one) if (other, one) in links else (one, other)] += 1
        return Diagram(self._network, path, len(inside), boxes, links)

    def _branch(self, block: str, away_from: str) -> str:
        """The largest block that holds `block` and not `away_from`; or `block`, if that holds it."""
        shared = self._ancestry[away_from]
        return next((path for path in self._ancestry[block] if path not in shared), block)

    def _nodes(self, switches: Iterable[Switch], unfolded: bool, lit: Collection[str]) -> list[Node]:
        groups: dict[str, list[Switch]] = defaultdict(list)
        for switch in switches:
            groups[switch.name if unfolded else switch.role].append(switch)
        return [
            Node(group[0].role, self._tiers.get(group[0].role, 0), group, sum(s.name in lit for s in group))
            for group in groups.values()
        ]
