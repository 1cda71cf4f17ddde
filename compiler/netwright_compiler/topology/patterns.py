"""Which switches a `connect` entry links, and which ones an `attach` entry cables each rack of hosts to."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from netwright_compiler.base.diagnostics import Problems, suggest
from netwright_compiler.base.sources import Location
from netwright_compiler.intent.decoding import Members
from netwright_compiler.intent.intent import PATTERNS
from netwright_compiler.intent.sections import Attach, Connect
from netwright_compiler.topology.parts import Block, Device, pair_of
from netwright_compiler.topology.selectors import Selectors, descend, steps

Pair = tuple[Device, Device]


@dataclass(frozen=True)
class Pattern:
    """The links that one entry makes in one block, among switches that are aligned with each other."""

    rule: Connect
    block: Block
    first: Sequence[Device]
    second: Sequence[Device]

    def count(self) -> int:
        size = len(self.first)
        if self.rule.ring:
            return size if size > 2 else size - 1
        if self.rule.mesh:
            together = Counter(map(self._child, self.first)).values() if self.rule.across else ()
            return math.comb(size, 2) - sum(math.comb(count, 2) for count in together)
        return size * (self.rule.width or len(self.second))

    def pairs(self) -> Iterable[Pair]:
        pairs: Iterable[Pair]
        if self.rule.ring:
            pairs = itertools.islice(
                zip(self.first, [*self.first[1:], self.first[0]], strict=True), self.count()
            )
        elif self.rule.mesh and self.rule.across:
            groups: dict[object, list[Device]] = defaultdict(list)
            for device in self.first:
                groups[self._child(device)].append(device)
            both = itertools.combinations(groups.values(), 2)
            return (pair for one, other in both for pair in itertools.product(one, other))
        elif self.rule.mesh:
            pairs = itertools.combinations(self.first, 2)
        elif self.rule.width:
            pairs = self._cyclic(self.rule.width)
        else:
            pairs = itertools.product(self.first, self.second)
        if self.rule.across:
            return ((a, b) for a, b in pairs if self._child(a) is not self._child(b))
        return pairs

    def _child(self, device: Device) -> object:
        return device if device.block is self.block else device.block.lineage()[len(self.block.lineage())]

    def _cyclic(self, width: int) -> Iterator[Pair]:
        """Windows follow one another, which loads the far side evenly however many there are.

        After each whole number of laps they shift by one, or the graph would fall into separate parts.
        """
        size = len(self.second)
        for place, device in zip(self._places(), self.first, strict=True):
            start = place * width + place * width // math.lcm(width, size)
            yield from ((device, self.second[(start + step) % size]) for step in range(width))

    def _places(self) -> Sequence[int]:
        """Each switch's position: its index if that is unique, so that removing one recables no other."""
        sample = self.first[0]
        free = [
            group
            for group in (*sample.block.indices, sample.group)
            if group not in self.rule.align and group not in self.block.indices
        ]
        if len(free) == 1:
            places = [(device.index_in(free[0]) or 0) - 1 for device in self.first]
            if len(set(places)) == len(places):
                return places
        return range(len(self.first))


def patterns(rule: Connect, block: Block, selectors: Selectors, problems: Problems) -> Iterator[Pattern]:
    name = next(name for name in PATTERNS if name in rule.given)
    texts = rule.bipartite or rule.cyclic or (rule.ring or rule.mesh or "",) * 2
    first, second = (
        selectors.devices(text, rule.where(name, side), block) for side, text in enumerate(texts)
    )
    if not first or not second:
        return
    if (rule.bipartite or rule.cyclic) and not rule.align and (both := set(first) & set(second)):
        message = f"{min(device.path for device in both)} is on both sides"
        problems.add("bad-pattern", message, rule.at, "use `mesh` to link switches of one group")
        return
    near = _batched(first, rule.align.keys(), rule, problems)
    far = _batched(second, rule.align.values(), rule, problems)
    for indices in near.keys() & far.keys():
        if rule.width and rule.width > len(far[indices]):
            message = f"`width` is {rule.width}, and the second side has {len(far[indices])} switches"
            problems.add("bad-pattern", message, rule.where("width"), "lower it, and use `links` for more")
        else:
            yield Pattern(rule, block, near[indices], far[indices])


def _batched(
    devices: Sequence[Device], groups: Collection[str], rule: Connect, problems: Problems
) -> dict[tuple[int | None, ...], list[Device]]:
    """The switches by the number of their batch, and by their indices in `groups` from that batch's start."""
    by_indices = aligned(devices, groups, rule.where("align"), problems)
    if not rule.batches:
        return by_indices
    found: dict[tuple[int | None, ...], list[Device]] = defaultdict(list)
    for device in itertools.chain.from_iterable(by_indices.values()):
        own = [(group, index) for group in rule.batches if (index := device.index_in(group)) is not None]
        if len(own) != 1:
            message = f"{device.path} is in {len(own)} of the groups under `batches`"
            problems.add("bad-pattern", message, rule.where("batches"), "name one group of each side")
            return {}
        [(cut, index)] = own
        batch, place = divmod(index - 1, rule.batches[cut])
        found[batch, *(place + 1 if group == cut else device.index_in(group) for group in groups)].append(
            device
        )
    return found


def aligned(
    devices: Iterable[Device], groups: Collection[str], at: Location, problems: Problems
) -> dict[tuple[int | None, ...], list[Device]]:
    """The switches by their indices in `groups`."""
    found: dict[tuple[int | None, ...], list[Device]] = defaultdict(list)
    for device in devices:
        indices = tuple([device.index_in(group) for group in groups])
        if None in indices:
            group = list(groups)[indices.index(None)]
            help = suggest(group, [*device.block.indices, device.group])
            problems.add("bad-pattern", f"{device.path} has no `{group}` index to align by", at, help)
            return {}
        found[indices].append(device)
    return found


@dataclass(frozen=True)
class Rack:
    path: str  # of its hosts, less their index
    block: Block
    group: str
    switches: list[Device]
    top: Device | None = None  # with `per` or `per_pair`, the switch that its hosts stand with

    @property
    def hosts(self) -> Members:
        return self.block.type.hosts[self.group].count


def racks_of(rule: Attach, block: Block, selectors: Selectors, problems: Problems) -> Iterator[Rack]:
    path = steps(rule.hosts)
    homes = descend(block, path[:-1])
    group = path[-1].group if path and not path[-1].indices else rule.hosts
    known = {name for home in homes for name in home.type.hosts}
    if group not in known and (homes or path[0].group not in block.blocks):
        problems.unknown("group of hosts", rule.hosts, known, rule.where("hosts"))
        return
    if rule.nics % rule.planes:
        message = f"{rule.nics} NICs cannot be shared evenly among {rule.planes} planes"
        problems.add("bad-value", message, rule.where("planes"), "`nics` counts those of all planes")
    devices = selectors.devices(rule.to, rule.where("to"), block)
    choices = aligned(devices, rule.align.values(), rule.where("align"), problems)
    for home in homes:
        hosts = home.type.hosts.get(group)
        if not hosts or not hosts.count or not rule.nics:
            continue
        switches = choices.get(tuple(home.indices.get(name) for name in rule.align), [])
        racks = [Rack(f"{home.holder}{group}".lstrip("/"), home, group, switches)]
        if hosts.per or hosts.per_pair:
            width = 2 if hosts.per_pair else 1
            by_index = defaultdict(list)
            for switch in switches:
                by_index[(switch.index - 1) // width].append(switch)
            tops = {
                (index - 1) // width: (pair_of(top.path) if hosts.per_pair else top.path, top)
                for index, top in home.devices[hosts.per or hosts.per_pair].items()
            }
            racks = [
                Rack(f"{path}/{group}".lstrip("/"), home, group, by_index.get(place // rule.share, []), top)
                for place, (path, top) in tops.items()
            ]
        for rack in racks:
            if rack.switches:
                yield rack
            else:
                help = "add switches, or check `align` and `share`"
                message = f"no switch of `{rule.to}` is there for {rack.path}"
                problems.add("bad-pattern", message, rule.at, help)
