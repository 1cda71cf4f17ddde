"""From kinds of block to every block and switch, each with the settings of its role."""

from dataclasses import dataclass

from netwright_compiler.base import limits
from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.base.listing import natural
from netwright_compiler.base.sources import Location
from netwright_compiler.intent.decoding import overlaid
from netwright_compiler.intent.expressions import Scope
from netwright_compiler.intent.intent import Intent
from netwright_compiler.intent.sections import BlockType, Override
from netwright_compiler.topology.parts import Block, Device, Topology
from netwright_compiler.topology.selectors import Selectors, Step, specificity, steps


@dataclass(frozen=True)
class _With:
    """An override's `with`, and the part of its selector that has yet to match."""

    path: tuple[Step, ...]
    override: Override


def expand(intent: Intent, problems: Problems) -> tuple[Topology, Selectors]:
    topology = _Expansion(intent, problems).topology()
    order = {device: natural(device.path) for device in topology.devices}
    topology.devices.sort(key=order.__getitem__)
    for rank, device in enumerate(sorted(topology.devices, key=lambda device: device.role.tier)):
        device.rank = rank
    return topology, Selectors(topology.root, topology.devices, intent.document.roles, problems)


class _Expansion:
    def __init__(self, intent: Intent, problems: Problems) -> None:
        self._intent = intent
        self._problems = problems
        self._sizes: dict[BlockType, tuple[int, int]] = {}
        self._blocks: list[Block] = []
        self._devices: list[Device] = []
        document = intent.document
        base = overlaid(Override(management=document.management), document.defaults)
        self._settings = {name: overlaid(base, role) for name, role in document.roles.items()}

    def topology(self) -> Topology:
        withs = [
            _With(steps(part), override)
            for text, override, _ in sorted(self._intent.overrides, key=lambda entry: specificity(entry[0]))
            for part in text.split("|")
            if override.with_ and steps(part)
        ]
        kind = self._intent.document.build
        block_type, scope = self._intent.checked_block(kind, {})
        root = Block("", kind, block_type, None, {})
        self._fill(root, scope, withs)
        if not self._devices:
            at = self._intent.document.where("build")
            self._problems.stop("empty", "the network has no switch", at, "give a group a count above 0")
        return Topology(root, self._blocks, self._devices)

    def _size(self, block: BlockType, scope: Scope, depth: int) -> tuple[int, int]:
        """Switches and blocks, by arithmetic, so that a count past the limits makes nothing."""
        if block in self._sizes:
            return self._sizes[block]
        switches, blocks, at = 0, 1, block.at
        for group in block.switches.values():
            switches, at = switches + len(group.count), group.at
            self._within_limits(switches, blocks, at)
        for name, child in block.contains.items():
            if depth >= limits.BLOCK_DEPTH:
                message = f"blocks are nested over {limits.BLOCK_DEPTH} deep"
                self._problems.stop("limit", message, child.at, "check that no block contains itself")
            if child.count:
                arguments = {key: (node, scope) for key, node in child.with_.items()}
                each = self._size(*self._intent.checked_block(child.block or name, arguments), depth + 1)
                switches, blocks = switches + len(child.count) * each[0], blocks + len(child.count) * each[1]
                self._within_limits(switches, blocks, child.at)
        self._sizes[block] = switches, blocks
        return switches, blocks

    def _within_limits(self, switches: int, blocks: int, at: Location) -> None:
        help = "lower the count, or split the network in two"
        self._problems.limit(switches, limits.SWITCHES, "switches", at, help)
        self._problems.limit(blocks, limits.BLOCKS, "blocks", at, help)

    def _fill(self, block: Block, scope: Scope, withs: list[_With]) -> None:
        self._size(block.type, scope, len(block.lineage()))
        self._blocks.append(block)
        self._place(block)
        prefix = f"{block.path}/" if block.path else ""
        for name, group in sorted(block.type.switches.items()):
            self._within_limits(len(self._devices) + len(group.count), len(self._blocks), group.at)
            role, at = group.role or name, block.type.where("switches", name)
            definition, settings = self._intent.document.roles[role], self._settings[role]
            block.devices[name] = members = {}
            for index in group.count.indices():
                path = f"{prefix}{name}{index}"
                members[index] = Device(
                    path, path.replace("/", "-"), block, name, index, role, definition, settings, settings, at
                )
            self._devices += members.values()
        for name, child in sorted(block.type.contains.items()):
            block.blocks[name] = {}
            for index in child.count.indices():
                self._within_limits(len(self._devices), len(self._blocks) + 1, child.at)
                inner = [_With(t.path[1:], t.override) for t in withs if t.path[0].takes(name, index)]
                arguments = {key: (node, scope) for key, node in child.with_.items()}
                for given in (each.override.with_ for each in inner if not each.path):
                    arguments |= {key: (node, self._intent.scope) for key, node in given.items()}
                block_type, inner_scope = self._intent.checked_block(child.block or name, arguments)
                path, indices = f"{prefix}{name}{index}", block.indices | {name: index}
                made = Block(path, child.block or name, block_type, block, indices)
                block.blocks[name][index] = made
                self._fill(made, inner_scope, [each for each in inner if each.path])

    def _place(self, block: Block) -> None:
        parent, label = block.parent, block.path.replace("/", "-") or block.kind
        block.building = label if block.type.place == "building" else parent.building if parent else ""
        block.row = label if block.type.place == "row" else parent.row if parent else ""
        block.rack = block if block.type.place == "rack" else parent.rack if parent else None
        if parent and parent.rack and block.type.place:
            message = f"a {block.type.place} cannot lie in the rack {parent.rack.path or parent.rack.kind}"
            self._problems.add("bad-value", message, block.type.where("place"), "remove one `place`")
        block.confederation = parent.confederation if parent else None
        if block.type.confederation:
            if block.confederation:
                message = "the GSC cannot express a confederation inside another"
                help = "keep one level"
                self._problems.add("not-modelled", message, block.type.where("confederation"), help)
            block.confederation = block
