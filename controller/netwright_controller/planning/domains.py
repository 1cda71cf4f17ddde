"""Failure domains and redundant sets, read from the blocks and the cabling, and waves that respect them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from netwright_compiler.base.listing import folded
from netwright_compiler.gsc import Gsc, managed_switch
from netwright_compiler.model import Model
from netwright_controller.planning.jobs import faces_outside


class Domains:
    """Covers the switches of both sides of a change."""

    def __init__(self, models: Sequence[Model], sides: Sequence[Mapping[str, Gsc]]) -> None:
        gscs = {name: gsc for side in sides for name, gsc in side.items()}
        placed = {switch.name: switch for model in models for switch in model.switches}
        tiers = {role: tier for model in models for role, tier in model.tiers}
        self.order = {name: index for index, name in enumerate(dict.fromkeys((*placed, *gscs)))}
        self.role = {name: gsc.role for name, gsc in gscs.items()}
        self.platform = {name: gsc.platform for name, gsc in gscs.items()}
        self.tier = {name: tiers.get(gsc.role, 0) for name, gsc in gscs.items()}
        self.building = {name: placed[name].building if name in placed else "" for name in gscs}
        block = {name: placed[name].block if name in placed else "" for name in gscs}

        limits: dict[frozenset[str], int] = {}
        uplinks: dict[str, frozenset[str]] = {}
        for side in sides:
            for name, gsc in side.items():
                uplinks[name] = frozenset(
                    p.peer for p in gsc.ports if p.peer in side and self.tier[p.peer] > self.tier[name]
                )
                limits[uplinks[name]] = len(uplinks[name]) // 2
            limits.update((peers, len(peers) // 2) for peers in _serving_the_same(side))
        for name, gsc in gscs.items():  # A switch is never written to together with its out-of-band switch.
            managed = filter(None, map(managed_switch, gsc.ports if gsc.vlans else ()))
            limits.update((frozenset((name, each)), 1) for each in managed)
        self._apart = {group.text: frozenset(group.switches) for group in models[-1].apart}
        limits.update((members, 1) for members in self._apart.values())

        # A fabric switch fails with its plane, not with its pod: its domain is where its uplinks lead.
        self.domain: dict[str, str] = {}
        for name in gscs:
            above = {block[peer] for peer in uplinks[name]}
            self.domain[name] = above.pop() if self.tier[name] and len(above) == 1 else block[name]
        per_role = Counter(
            role for role, _ in {(self.role[name], each) for name, each in self.domain.items()}
        )
        self.most_domains = {role: max(1, count // 2) for role, count in per_role.items()}  # in one wave

        self._limits = [max(1, limit) for limit in limits.values()]
        self._sets: dict[str, list[int]] = defaultdict(list)
        for index, members in enumerate(limits):
            for name in members:
                self._sets[name].append(index)

    def kept_apart(self, switches: Iterable[str]) -> tuple[str, list[str]] | None:
        """An entry of `apart` that bars writing to all these switches at once, and those that it selects."""
        names = set(switches)
        for text, members in self._apart.items():
            if len(both := names & members) > 1:
                return text, sorted(both, key=self.order.__getitem__)
        return None

    def take(self, switches: Iterable[str], size: int, domains: int) -> list[str]:
        """The first switches that can go at once: half of a redundant set at most, in so many domains."""
        taken: list[str] = []
        touched: set[str] = set()
        used: Counter[int] = Counter()
        for name in switches:
            if self.domain[name] not in touched and len(touched) == domains:
                continue
            if all(used[index] < self._limits[index] for index in self._sets[name]):
                used.update(self._sets[name])
                touched.add(self.domain[name])
                taken.append(name)
                if len(taken) == size:
                    break
        return taken

    def spread(self, switches: Iterable[str]) -> Iterator[list[str]]:
        """All of these switches, in as few groups as their redundancy allows."""
        left = sorted(switches, key=self.order.__getitem__)
        while left:
            group = self.take(left, len(left), len(left))
            yield group
            gone = set(group)
            left = [name for name in left if name not in gone]

    def describe(self, switches: Iterable[str]) -> str:
        return folded(self.domain[name] or "the network" for name in switches)


def _serving_the_same(gscs: Mapping[str, Gsc]) -> set[frozenset[str]]:
    """Switches that back one another up for a host, a shared address, or the way out of the network."""
    servers: dict[str, set[str]] = defaultdict(set)
    for name, gsc in gscs.items():
        outside = (port.peer for port in gsc.ports if port.peer and port.kind in ("host", "external"))
        for served in (*outside, *gsc.services, *gsc.virtual_ips):
            servers[served].add(name)
        if faces_outside(gsc):
            servers[f"way out through {gsc.role}"].add(name)
    return {frozenset(names) for names in servers.values() if len(names) > 1}
