"""The hosts' NICs and bonds, and the selectors for them: `server`, `unit2`, `pair1/server[1-4]:eth1`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from string import digits

from netwright_compiler.base.diagnostics import Problems, suggest
from netwright_compiler.base.sources import Location
from netwright_compiler.gsc import ABSENT
from netwright_compiler.intent.sections import Attach
from netwright_compiler.topology.parts import Block, Device, End, Topology
from netwright_compiler.topology.selectors import steps


@dataclass(slots=True, eq=False)
class HostLink:
    """What a host configures as one link: a NIC that is in no bond, or a bond."""

    path: str  # the host's
    name: str
    attach: Attach  # the entry that declares its first cable
    ends: list[End]
    lag: int = 0  # a bond's number on its switches

    @property
    def key(self) -> str:
        return f"{self.path}#{self.name}"

    @property
    def host(self) -> str:
        return self.ends[0].peer

    @property
    def present(self) -> bool:
        return any(end.state not in ABSENT for end in self.ends)

    @property
    def devices(self) -> list[Device]:
        return sorted({end.device for end in self.ends}, key=lambda device: device.rank)

    def __str__(self) -> str:
        return f"{self.name} of {self.host}"


@dataclass(slots=True)
class _Place:
    """A block, a rack or a host."""

    groups: "dict[str, dict[int, _Place]]" = field(default_factory=dict)
    links: list[HostLink] = field(default_factory=list)  # of every host in it

    def inner(self, group: str, index: int) -> "_Place":
        return self.groups.setdefault(group, {}).setdefault(index, _Place())


class Hosts:
    """Its tables are built when first asked for, so a network without bonds or tenants pays nothing."""

    def __init__(self, topology: Topology, problems: Problems) -> None:
        self._topology = topology
        self._problems = problems

    @cached_property
    def entries(self) -> list[Attach]:
        kinds = dict.fromkeys(block.type for block in self._topology.blocks)
        return [entry for kind in kinds for entry in kind.attach if entry.when]

    @cached_property
    def links(self) -> list[HostLink]:
        found: dict[tuple[str, str], HostLink] = {}
        for end in self._topology.attachments:
            if entry := end.attach:
                path, name = end.key.partition("#")[0], entry.bond or end.peer_port
                found.setdefault((path, name), HostLink(path, name, entry, [])).ends.append(end)
        return sorted(found.values(), key=lambda link: _steps(link.path))

    @cached_property
    def _index(self) -> tuple[_Place, dict[str, dict[int, _Place]], dict[str, list[HostLink]]]:
        """The links by path from the root, by their host's group and index anywhere, and by hostname."""
        root, anywhere = _Place(), _Place()
        named = defaultdict(list)
        for link in self.links:
            place, path = root, _steps(link.path)
            for step in path:
                (place := place.inner(*step)).links.append(link)
            anywhere.inner(*path[-1]).links.append(link)
            for name in {link.host, link.path.replace("/", "-")}:
                named[name].append(link)
        return root, anywhere.groups, named

    def knows(self, text: str, start: Block) -> bool:
        return self._resolve(text, start) is not None

    def select(self, text: str, at: Location, start: Block | None = None) -> list[HostLink]:
        """A group of hosts that has no members selects nothing; a name that nothing has is an error."""
        found: dict[HostLink, None] = {}
        for part in text.split("|"):
            hosts, colon, nics = map(str.strip, part.partition(":"))
            links = self._resolve(hosts, start or self._topology.root)
            if links is None:
                some = self.links[:2000]
                help = suggest(hosts, {*self._index[1], *(link.path for link in some)})
                self._problems.add("unknown-name", f"`{hosts}` selects no host", at, help)
            elif colon and links:
                found |= dict.fromkeys(self._with_nics(links, nics, at))
            else:
                found |= dict.fromkeys(links)
        return list(found)

    def _resolve(self, text: str, start: Block) -> list[HostLink] | None:
        root, anywhere, named = self._index
        path = steps(text)
        if len(path) == 1 and path[0].group in self._declared:
            found = [link for place in path[0].among(anywhere) for link in place.links]
            inside = start.holder.lstrip("/")
            return [link for link in found if link.path.startswith(inside)] or (
                None if path[0].indices else []
            )
        places = [root] if path else []
        for step in (*steps(start.path), *path):
            places = [inner for place in places for inner in step.among(place.groups)]
        return [link for place in places for link in place.links] or named.get(text)

    @cached_property
    def _declared(self) -> set[str]:
        return {name for block in self._topology.blocks for name in block.type.hosts}

    def _with_nics(self, links: list[HostLink], text: str, at: Location) -> Iterator[HostLink]:
        """A bond is selected by its own name, or by those of all its NICs."""
        wanted, selected = () if "/" in text else steps(text), False
        for link in links:
            nics = [end.peer_port for end in link.ends]
            taken = [nic for nic in nics for step in wanted if step.takes(*_numbered(nic))]
            if link.name == text or taken == nics:
                selected = True
                yield link
            elif taken:
                selected = True
                message = f"{taken[0]} of {link.host} is in the bond {link.name}, and cannot be taken alone"
                self._problems.add("bad-value", message, at, f"select `{link.name}`")
        if not selected:
            help = suggest(text, {link.name for link in links})
            self._problems.add("unknown-name", f"these hosts have no NIC or bond `{text}`", at, help)


def _numbered(name: str) -> tuple[str, int]:
    group = name.rstrip(digits)
    return group, int(name[len(group) :] or 0)


def _steps(path: str) -> list[tuple[str, int]]:
    return [_numbered(step) for step in path.split("/")]
