"""Slurm's `topology.conf`, for its tree plugin.

Slurm places a job under the lowest switch that has room, and never across switches with no common parent. So
the file is a tree and not the cabling: switches that serve the same hosts, such as a unit's rails, are one.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from string import digits
from typing import NamedTuple

from netwright_compiler.base.listing import natural
from netwright_compiler.handover.fabrics import Fabrics
from netwright_compiler.handover.groups import Groups
from netwright_compiler.hosts import HostInterface

HEADER = "# Slurm's topology.conf, from Netwright. It needs TopologyPlugin=topology/tree in slurm.conf.\n"
_LONGEST_NAME = 58  # Slurm takes 64 characters, and a name that is taken gets a number
_MOST_DIGITS = 9  # of a number in a range

_Attached = tuple[tuple[str, ...], frozenset[str]]  # a host's tenants and switches


class _Branch(NamedTuple):
    name: str
    tenants: tuple[str, ...]
    switch: str  # any real one in it


def topology_conf(fabrics: Fabrics, hosts: Mapping[str, Sequence[HostInterface]]) -> str:
    """Hosts of different tenants are in different trees, as are those of fabrics that no link joins."""
    leaves: dict[_Attached, list[str]] = defaultdict(list)
    for host, interfaces in hosts.items():
        if (attached := _for_jobs(interfaces, fabrics))[1]:
            leaves[attached].append(host)
    lines, taken = [HEADER], Counter[str]()

    def add(tenants: tuple[str, ...], switch: str, children: str) -> _Branch:
        name = (f"{tenants[0]}-{switch}" if tenants[0] else switch)[:_LONGEST_NAME]
        taken[name] += 1
        # No hostname has an underscore.
        name += f"_{taken[name]}" if taken[name] > 1 else ""
        lines.append(f"SwitchName={name} {children}\n")
        return _Branch(name, tenants, switch)

    tops, joined = [], Groups[str]()
    for (tenants, switches), nodes in sorted(leaves.items(), key=lambda leaf: natural(min(leaf[1]))):
        first, *others = ordered = sorted(switches, key=natural) if len(switches) > 1 else [*switches]
        joined.join((first, other) for other in others)
        remark = f"  # {' '.join(ordered)}" if others else ""
        tops.append(add(tenants, first, f"Nodes={hostlist(sorted(nodes))}{remark}"))
    for links in [[], *_levels(fabrics)]:
        joined.join(links)
        highest: dict[str, str] = {}
        for switch in sorted({upper for _, upper in links}, key=natural):
            highest.setdefault(joined.of(switch), switch)
        siblings: dict[tuple[tuple[str, ...], str], list[_Branch]] = defaultdict(list)
        for branch in tops:
            siblings[branch.tenants, joined.of(branch.switch)].append(branch)
        tops = [
            add(tenants, highest.get(group, below[0].switch), f"Switches={hostlist(b.name for b in below)}")
            if below[1:]
            else below[0]
            for (tenants, group), below in siblings.items()
        ]
    return "".join(lines)


def _for_jobs(interfaces: Sequence[HostInterface], fabrics: Fabrics) -> _Attached:
    """Those of its GPUs' NICs, or else of its fastest: not the front end of a GPU server, and not a BMC."""
    best, tenants, switches = (False, 0, False), set[str](), set[str]()
    for each in interfaces:
        first = each.cables[0]
        if (
            not first.unused
            and (rank := (first.switch in fabrics.back_end, first.speed, not each.tag)) >= best
        ):
            if rank > best:
                best, tenants, switches = rank, set(), set()
            tenants.add(each.tenant)
            for cable in each.cables:
                switches.add(cable.switch)
    return tuple(sorted(tenants)), frozenset(switches)


def _levels(fabrics: Fabrics) -> list[list[tuple[str, str]]]:
    """Links as their lower and upper switch: those up to a tier, then those within it, and so on upward."""
    of_role = dict(fabrics.model.tiers)
    tiers = {switch.name: of_role.get(switch.role, 0) for switch in fabrics.model.switches}
    found: dict[tuple[int, bool], list[tuple[str, str]]] = defaultdict(list)
    for a, b in fabrics.neighbors:
        lower, upper = (a, b) if (tiers[a], b) < (tiers[b], a) else (b, a)
        found[tiers[upper], tiers[a] == tiers[b]].append((lower, upper))
    return [found[level] for level in sorted(found)]


def hostlist(names: Iterable[str]) -> str:
    """Slurm's short form, such as `gpu[08-11,14],login`. The start of a range gives its width."""
    numbers: dict[str, list[str]] = defaultdict(list)
    plain = []
    for name in names:
        number = name[len(stem := name.rstrip(digits)) :]
        if 0 < len(number) <= _MOST_DIGITS:
            numbers[stem].append(number)
        else:
            plain.append(name)
    lists = (
        f"{stem}[{','.join(_ranges(each))}]" if each[1:] else stem + each[0] for stem, each in numbers.items()
    )
    return ",".join([*lists, *plain])


def _ranges(numbers: Sequence[str]) -> Iterator[str]:
    first, *rest = sorted(numbers, key=lambda number: (len(number), number))
    last = first
    for number in [*rest, ""]:
        if number != str(int(last) + 1).zfill(len(first)):
            yield first if first == last else f"{first}-{last}"
            first = number
        last = number
