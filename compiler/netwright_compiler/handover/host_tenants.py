"""What a host reaches in each of its tenants, and which of them cannot share its main routing table."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from ipaddress import ip_network

from netwright_compiler.gsc import family_of
from netwright_compiler.intent.values import Network
from netwright_compiler.model import Model, Tenant

_Key = tuple[int, int, int]  # a prefix: its family, its length and its leading bits


class HostTenants:
    """The underlay is the tenant without a name."""

    def __init__(self, model: Model) -> None:
        self.by_name = {tenant.name: tenant for tenant in (Tenant("", 0, (), model.pools), *model.tenants)}
        self.subnets: dict[tuple[str, str, int], str] = {
            (tenant.name, subnet.name, family_of(prefix)): prefix
            for tenant in model.tenants
            for subnet in tenant.subnets
            for prefix in subnet.prefixes
        }
        self.stretched = {(t.name, s.name) for t in model.tenants for s in t.subnets if not s.routed}
        self.reached = cache(self._reached)
        self.clashing = cache(self._clashing)
        self._keyed = cache(self._keys)
        self._parsed = cache(ip_network)

    def _reached(self, tenant: str, family: int = 0) -> list[str]:
        prefixes = (
            p for name in (tenant, *self.by_name[tenant].partners) for p in self.by_name[name].prefixes
        )
        return [prefix for prefix in prefixes if family in (0, family_of(prefix))]

    def beyond(self, prefixes: Iterable[str], connected: frozenset[str]) -> Iterator[str]:
        """Those that lie in none of these subnets."""
        lengths, keys = self._keyed(connected)
        for prefix in map(self._parsed, prefixes):
            if keys.isdisjoint(_supernets(prefix, lengths)):
                yield str(prefix)

    def _keys(self, prefixes: frozenset[str]) -> tuple[set[int], set[_Key]]:
        parsed = list(map(self._parsed, prefixes))
        keys = {key for each in parsed for key in _supernets(each, {each.prefixlen})}
        return {each.prefixlen for each in parsed}, keys

    def _clashing(self, tenants: Sequence[str]) -> list[str]:
        """Those whose own addresses overlap what an earlier one reaches. Partners' never do."""
        lengths = {self._parsed(prefix).prefixlen for name in tenants for prefix in self.reached(name)}
        # The earlier tenants that reach exactly a prefix, and those that reach something inside it.
        exactly: dict[_Key, set[str]] = defaultdict(set)
        inside: dict[_Key, set[str]] = defaultdict(set)
        apart = []
        for name in tenants:
            tenant = self.by_name[name]
            partners = set(tenant.partners)
            own = (_supernets(self._parsed(prefix), lengths) for prefix in tenant.prefixes)
            met = (each for keys in own for each in (inside[keys[-1]], *(exactly[key] for key in keys)))
            if not all(each <= partners for each in met):
                apart.append(name)
                continue
            for prefix in self.reached(name):
                *wider, itself = _supernets(self._parsed(prefix), lengths)
                exactly[itself].add(name)
                for key in wider:
                    inside[key].add(name)
        return apart


def _supernets(prefix: Network, lengths: set[int]) -> list[_Key]:
    """Those of these lengths, widest first. The last is the prefix itself, if its length is among them."""
    value, bits = int(prefix.network_address), prefix.max_prefixlen
    return [(prefix.version, n, value >> (bits - n)) for n in sorted(lengths) if n <= prefix.prefixlen]
