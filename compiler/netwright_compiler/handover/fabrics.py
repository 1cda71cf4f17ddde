"""The separate fabrics of a site, such as a front end and the planes of a back end, and their addresses."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from ipaddress import IPv4Network, IPv6Network, collapse_addresses, ip_network
from itertools import accumulate, pairwise
from typing import NamedTuple

from netwright_compiler.allocation.spans import NOTATIONS
from netwright_compiler.gsc import ABSENT, family_of
from netwright_compiler.handover.groups import Groups
from netwright_compiler.intent.values import Network
from netwright_compiler.model import Model


class Fabric(NamedTuple):
    """Switches that links join. Those that serve GPUs are a fabric apart from the rest."""

    island: str  # one of the joined switches, which stands for them all
    back_end: bool


class Fabrics:
    def __init__(self, model: Model) -> None:
        self.model = model
        # By role, as a GPU with a port on each of several planes is counted on only one of them.
        roles = {switch.role for switch in model.switches if switch.gpus}
        self.back_end = {switch.name for switch in model.switches if switch.role in roles}

    @cached_property
    def neighbors(self) -> list[tuple[str, str]]:
        """Enough linked pairs to join the same switches as all links do, also among any two roles."""
        linked: dict[str, set[str]] = defaultdict(set)
        for link in self.model.links:
            if link.state not in ABSENT:
                linked[link.a].add(link.b)
        role = {switch.name: switch.role for switch in self.model.switches}
        # Of switches with the same role and neighbors, all but the first need one neighbor of each role.
        enough: dict[tuple[str, frozenset[str]], list[str]] = {}
        pairs = []
        for switch, others in sorted(linked.items()):
            if (key := (role[switch], frozenset(others))) in enough:
                pairs += [(switch, other) for other in enough[key]]
            else:
                pairs += [(switch, other) for other in others]
                enough[key] = list({role[other]: other for other in sorted(others, reverse=True)}.values())
        return pairs

    @cached_property
    def of_switch(self) -> dict[str, Fabric]:
        islands = Groups(self.neighbors)
        return {s.name: Fabric(islands.of(s.name), s.name in self.back_end) for s in self.model.switches}

    @cached_property
    def services(self) -> dict[tuple[str, int], str]:
        """By switch and family, the prefix that its routed hosts are in."""
        prefixes = (each for each in reversed(self.model.prefixes) if each.kind == "service")
        return {(each.switch, family_of(each.prefix)): each.prefix for each in prefixes}

    @cached_property
    def prefixes(self) -> dict[tuple[Fabric, int], list[str]]:
        """By fabric and family, the fewest prefixes that hold its hosts and no other fabric's."""
        found: dict[tuple[Fabric, int], list[Network]] = defaultdict(list)
        for fabric, prefix in self._held():
            found[fabric, prefix.version].append(prefix)
        return {key: _collapsed(prefixes) for key, prefixes in found.items()}

    def _held(self) -> Iterator[tuple[Fabric, Network]]:
        """An aggregate stands for the service prefixes in it, and also has room for those to come."""
        services = sorted(
            (family, *NOTATIONS[family].read(each.prefix), self.of_switch[each.switch], each.prefix)
            for each in self.model.prefixes
            if each.kind == "service"
            for family in [family_of(each.prefix)]
        )
        starts, fabrics = [each[:2] for each in services], [each[3] for each in services]
        # Two services with the same count have only their own fabric's between them.
        changes = [0, *accumulate(one != other for one, other in pairwise(fabrics))]
        pools = list(map(ip_network, self.model.pools))
        covered: set[int] = set()
        for text in {each.prefix for each in self.model.prefixes if each.kind == "aggregate"}:
            prefix = ip_network(text)
            first = bisect_left(starts, (prefix.version, int(prefix.network_address)))
            end = bisect_left(starts, (prefix.version, int(prefix.broadcast_address) + 1))
            # A border may announce far more than the fabric has, even a default route.
            ours = any(pool.overlaps(prefix) and pool.prefixlen <= prefix.prefixlen for pool in pools)
            alone = first < end and changes[first] == changes[end - 1]
            if ours and alone and prefix.num_addresses >= services[first][2]:
                covered.update(range(first, end))
                yield fabrics[first], prefix
        yield from ((fabrics[n], ip_network(each[4])) for n, each in enumerate(services) if n not in covered)


def _collapsed(prefixes: list[Network]) -> list[str]:
    four = collapse_addresses(each for each in prefixes if isinstance(each, IPv4Network))
    six = collapse_addresses(each for each in prefixes if isinstance(each, IPv6Network))
    return [str(each) for each in (*four, *six)]
