"""An ACL that lets pass only what two others both do."""

from collections.abc import Iterator
from functools import lru_cache
from ipaddress import ip_network

from msgspec.structs import replace

from netwright_compiler.gsc import Acl, AclRule
from netwright_twin.transitions import permits_more

_Ranges = tuple[tuple[int, int], ...]


@lru_cache(maxsize=256)
def common_acl(old: Acl, new: Acl) -> Acl:
    if not permits_more(new, old):
        return new
    rules = dict.fromkeys(_rules(old, new))
    return Acl(old.name, tuple(replace(rule, name=f"both-{n}") for n, rule in enumerate(rules, 1)))


def _rules(old: Acl, new: Acl) -> Iterator[AclRule]:
    """What a rule of `old` permits is left to `new` to decide."""
    for rule in (replace(each, name="") for each in old.rules):
        for other in new.rules if rule.action == "permit" else ():
            if both := _overlap(rule, other):
                yield both
                if replace(both, action="permit") == rule:
                    break
        else:
            yield replace(rule, action="deny")


def _overlap(one: AclRule, other: AclRule) -> AclRule | None:
    """A rule with the action of `other`, for the packets that both apply to."""
    protocols = {one.protocol, other.protocol} - {None}
    if one.family != other.family or len(protocols) > 1:
        return None
    sources, destinations = _within(one.sources, other.sources), _within(one.destinations, other.destinations)
    source_ports = _shared(one.source_ports, other.source_ports)
    ports = _shared(one.destination_ports, other.destination_ports)
    if sources is None or destinations is None or source_ports is None or ports is None:
        return None
    protocol, established = next(iter(protocols), None), one.established or other.established
    return AclRule(
        "", other.action, one.family, protocol, sources, destinations, source_ports, ports, established
    )


def _within(ours: tuple[str, ...], theirs: tuple[str, ...]) -> tuple[str, ...] | None:
    """An empty list matches anything, so None stands for no match."""
    if not (ours and theirs):
        return ours or theirs
    pairs = ((a, b) for a in map(ip_network, ours) for b in map(ip_network, theirs) if a.overlaps(b))
    return tuple(str(max(pair, key=lambda prefix: prefix.prefixlen)) for pair in pairs) or None


def _shared(ours: _Ranges, theirs: _Ranges) -> _Ranges | None:
    if not (ours and theirs):
        return ours or theirs
    spans = ((max(a[0], b[0]), min(a[1], b[1])) for a in ours for b in theirs)
    return tuple(span for span in spans if span[0] <= span[1]) or None
