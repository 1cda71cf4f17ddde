"""frr.conf as statements: what is left alone, and what changing each one does to traffic."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache

from netwright_vendors.api.platform import Impact
from netwright_vendors.formats.linux.canonical import carried_sections, masked_lines
from netwright_vendors.formats.structured.platform import Classifier, FileFormat, Masked, Statement
from netwright_vendors.onbox import outlines
from netwright_vendors.platforms.frr.switch import policy, syntax

_HITLESS = re.compile(
    r"(hostname|log|debug|description|ip route|ipv6 route|network|aggregate-address|maximum-paths"
    r"|address-family|bgp bestpath|bgp deterministic-med|bgp log-neighbor-changes|no bgp suppress-duplicates"
    r"|coalesce-time|zebra nexthop-group keep|no ipv6 nd suppress-ra|ipv6 nd (managed|other)-config-flag"
    r"|neighbor \S+ (maximum-prefix|default-originate|remove-private-AS)|bgp listen|import vrf"
    r"|redistribute (connected route-map nw-subnets|static route-map nw-statics)"
    r"|advertise-all-vni|advertise ipv[46]|no use-es-l3nhg|evpn mh (uplink|startup-delay|redirect-off)"
    r"|neighbor \S+ (description|route-map|soft-reconfiguration|allowas-in|next-hop-self|timers connect))\b"
)
_RESETS = re.compile(
    r"(router bgp|bgp router-id|bgp confederation|no bgp (default ipv4-unicast|ebgp-requires-policy)"
    r"|neighbor \S+ (remote-as|interface|peer-group|password|timers|bfd|activate|shutdown)"
    r"|neighbor \S+ (local-as|graceful-restart)|vni|rd|route-target)\b"
)
_OVERLAY = re.compile(r"(router bgp \S+ )?vrf \S+|vni \d+|interface (bond|PortChannel)\d+")


class FrrClassifier(Classifier):
    def __call__(self, statement: Statement, added: bool) -> Impact:
        top, line = statement[1], statement[-1]
        if top.startswith("router ") and not top.startswith("router bgp "):
            return Impact.LINK_FLAP  # in OSPF, for one, `network` makes and breaks adjacencies
        if policy.defined(top) or top == "bfd" or _HITLESS.match(line):
            return Impact.HITLESS
        if line in ("no ip forwarding", "no ipv6 forwarding") and not added:
            return Impact.HITLESS
        if top.startswith("interface ") and line == top:
            return Impact.HITLESS  # the lines below it count
        if self._comes_or_goes_whole(statement):
            return Impact.HITLESS
        if top.startswith("router bgp "):
            if added and self._is_new_to_bgp(statement):
                return Impact.HITLESS
            # Members that leave with their group are statements of their own.
            if not added and line.startswith("neighbor ") and (top, line.split()[1]) in self._dropped_groups:
                return Impact.HITLESS
        return Impact.SESSION_RESET if _RESETS.match(line) else Impact.LINK_FLAP

    def _comes_or_goes_whole(self, statement: Statement) -> bool:
        """Whether it is part of a VRF, a VNI or a segment that only one of the configs has."""
        for depth, header in enumerate(statement[1:], 2):
            if _OVERLAY.fullmatch(header) and not statement[depth - 2].startswith("vrf "):
                return (statement[:depth] in self.old) != (statement[:depth] in self.new)
        return False

    def _is_new_to_bgp(self, statement: Statement) -> bool:
        words = statement[-1].split()
        if statement[:2] not in self.old:
            return True
        if words[:3] == ["bgp", "confederation", "peers"]:
            return not any(line[-2:] == ["remote-as", words[3]] for line in self._neighbor_lines)
        return words[0] == "neighbor" and (statement[1], words[1]) not in self._neighbors

    @cached_property
    def _neighbor_lines(self) -> list[list[str]]:
        return [each[-1].split() for each in self.old if each[-1].startswith("neighbor ")]

    @cached_property
    def _neighbors(self) -> set[tuple[str, str]]:
        """Each with the header of its router, as two VRFs may have neighbors of the same name."""
        return {(each[1], each[-1].split()[1]) for each in self.old if each[-1].startswith("neighbor ")}

    @cached_property
    def _dropped_groups(self) -> set[tuple[str, str]]:
        lines = ((each[1], each[-1].split()) for each in self.old if each not in self.new)
        return {
            (top, words[1]) for top, words in lines if words[0] == "neighbor" and words[2:] == ["peer-group"]
        }


@lru_cache(maxsize=16)
def masked(file: str, text: str) -> Masked:
    return masked_lines(outlines.paths(syntax.frr_conf(text), (file,)), text, syntax.SECRETS)


def _is_unmanaged(statement: Statement, unmanaged: Sequence[str]) -> bool:
    return outlines.starts_with_any(statement[1], unmanaged)


def _carry_over(file: str, running: str, new: str, unmanaged: Sequence[str]) -> str:
    return carried_sections(syntax.frr_conf(running), syntax.frr_conf(new), unmanaged)


FRR_CONF = FileFormat(masked, _is_unmanaged, _carry_over, FrrClassifier)
