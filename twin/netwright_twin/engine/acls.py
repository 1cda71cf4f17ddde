"""What ACLs do to one packet, and to all packets between two prefixes."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

from netwright_compiler.gsc import Acl, AclRule, family_of
from netwright_compiler.gsc.packets import Box, Packet, RuleIndex, box_of, common, members

__all__ = ["Packet", "beyond", "decide", "difference", "passes_all", "passes_some", "passing", "permits"]

_THE_REST = (AclRule("", "deny", 4), AclRule("", "deny", 6))


@lru_cache(maxsize=1024)
def _index(acls: tuple[Acl, ...]) -> RuleIndex:
    return RuleIndex([rule for acl in acls for rule in (*acl.rules, *_THE_REST)])


def decide(acl: Acl, packet: Packet) -> AclRule | None:
    """The first rule that applies. With none, the packet is dropped."""
    first = next(members(_index((acl,)).overlapping(packet.box)))
    return acl.rules[first] if first < len(acl.rules) else None


def permits(acl: Acl, packet: Packet) -> bool:
    rule = decide(acl, packet)
    return rule is not None and rule.action == "permit"


def passes_some(acls: Sequence[Acl], source: str, destination: str) -> bool:
    """Whether some packet between two prefixes or addresses of one family gets through all of the ACLs."""
    return _find(tuple(acls), ["permit"] * len(acls), _between(source, destination)) is not None


def passing(acls: Sequence[Acl], rule: AclRule) -> Packet | None:
    """A packet that the rule matches, and that gets through all of the ACLs."""
    return _find(tuple(acls), ["permit"] * len(acls), box_of(rule))


def passes_all(acls: Sequence[Acl], source: str, destination: str) -> bool:
    return not any(_find((acl,), ["deny"], _between(source, destination)) for acl in acls)


def beyond(acl: Acl, other: Acl) -> Packet | None:
    """A packet that `acl` permits and `other` drops."""
    found = (_find((acl, other), ["permit", "deny"], box_of(everything)) for everything in _THE_REST)
    return next(filter(None, found), None) if acl.rules != other.rules else None


def difference(acl: Acl, other: Acl) -> Packet | None:
    """A packet that one of the two permits and the other drops."""
    return beyond(acl, other) or beyond(other, acl)


def _between(source: str, destination: str) -> Box:
    return box_of(AclRule("", "permit", family_of(source), None, (source,), (destination,)))


def _find(acls: tuple[Acl, ...], actions: Sequence[str], among: Box) -> Packet | None:
    """A packet on which each ACL takes its action."""
    index = _index(acls)
    starts = [0, *accumulate(len(acl.rules) + len(_THE_REST) for acl in acls)]
    taking, opposing = [], []
    for acl, action, start, end in zip(acls, actions, starts, starts[1:], strict=False):
        rules = enumerate((*acl.rules, *_THE_REST), start)
        taking.append(sum(1 << position for position, rule in rules if rule.action == action))
        opposing.append((1 << end) - (1 << start) - taking[-1])

    def search(number: int, box: Box, avoided: int) -> Packet | None:
        packet = index.unmatched(box, avoided)
        if packet is None or number == len(acls):
            return packet
        for position in members(index.overlapping(box) & taking[number]):
            earlier = opposing[number] & (1 << position) - 1
            if packet := search(number + 1, common(box, index.boxes[position]), avoided | earlier):
                return packet
        return None

    return search(0, among, 0)
