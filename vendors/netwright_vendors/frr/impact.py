"""What adding or removing one statement does to traffic, given how the driver applies it."""

import re
from functools import cached_property

from netwright_vendors.frr.switch import policy, syntax
from netwright_vendors.frr.switch.services import SERVICES
from netwright_vendors.platform import Config, Impact
from netwright_vendors.statements import Masked, Statement

_HITLESS = re.compile(
    r"(hostname|log|debug|description|ip route|ipv6 route|network|aggregate-address|maximum-paths"
    r"|address-family|bgp bestpath|bgp deterministic-med|bgp log-neighbor-changes|no bgp suppress-duplicates"
    r"|neighbor \S+ (description|route-map|soft-reconfiguration|allowas-in|next-hop-self|timers connect))\b"
)
_RESETS = re.compile(
    r"(router bgp|bgp router-id|bgp confederation|no bgp (default ipv4-unicast|ebgp-requires-policy)"
    r"|neighbor \S+ (remote-as|interface|peer-group|password|timers|bfd|activate|shutdown))\b"
)
_SERVICES = {"nftables.conf", *SERVICES}


class Classifier:
    def __init__(self, old: Masked, new: Masked, running: Config) -> None:
        self._running = running
        self._old = old
        self._new = new

    def __call__(self, statement: Statement, added: bool) -> Impact:
        file = statement[0]
        if file == "frr.conf":
            return self._routing(statement, added)
        if file == "interfaces":
            return self._interface(statement, added)
        if file == "ports.conf":
            cage = "swp" + statement[1].partition("=")[0]
            return Impact.LINK_FLAP if cage in self._cages_in_use else Impact.HITLESS
        return Impact.HITLESS if file in _SERVICES else Impact.LINK_FLAP

    def _routing(self, statement: Statement, added: bool) -> Impact:
        top, line = statement[1], statement[-1]
        if top.startswith("router ") and not top.startswith("router bgp "):
            return Impact.LINK_FLAP  # in OSPF, for one, `network` makes and breaks adjacencies
        if policy.defined(top) or top == "bfd" or _HITLESS.match(line):
            return Impact.HITLESS
        if line in ("no ip forwarding", "no ipv6 forwarding") and not added:
            return Impact.HITLESS
        if top.startswith("interface ") and line == top:
            return Impact.HITLESS  # the lines below it count
        if top.startswith("router bgp "):
            if added and self._is_new_to_bgp(statement):
                return Impact.HITLESS
            # Members that leave with their group are statements of their own.
            if not added and line.startswith("neighbor ") and line.split()[1] in self._dropped_groups:
                return Impact.HITLESS
        return Impact.SESSION_RESET if _RESETS.match(line) else Impact.LINK_FLAP

    def _is_new_to_bgp(self, statement: Statement) -> bool:
        words = statement[-1].split()
        if statement[:2] not in self._old:
            return True
        if words[:3] == ["bgp", "confederation", "peers"]:
            return not any(line[-2:] == ["remote-as", words[3]] for line in self._neighbor_lines)
        return words[0] == "neighbor" and words[1] not in self._neighbors

    def _interface(self, statement: Statement, added: bool) -> Impact:
        header = statement[1]
        keyword, _, value = statement[-1].partition(" ")
        if keyword == "bridge-ports":
            return Impact.LINK_FLAP if self._is_up(f"iface {value}") else Impact.HITLESS
        if not self._is_up(header):
            return Impact.HITLESS
        if keyword in ("alias", "gateway") or (keyword == "address" and added):
            return Impact.HITLESS
        if keyword == "address":
            return Impact.SESSION_RESET if header.startswith("iface swp") else Impact.HITLESS
        return Impact.LINK_FLAP

    def _is_up(self, header: str) -> bool:
        stanza = ("interfaces", header)
        return stanza in self._old and (*stanza, "link-down yes") not in self._old

    @cached_property
    def _neighbor_lines(self) -> list[list[str]]:
        return [each[-1].split() for each in self._old if each[-1].startswith("neighbor ")]

    @cached_property
    def _neighbors(self) -> set[str]:
        return {words[1] for words in self._neighbor_lines}

    @cached_property
    def _dropped_groups(self) -> set[str]:
        lines = (each[-1].split() for each in self._old if each not in self._new)
        return {words[1] for words in lines if words[0] == "neighbor" and words[2:] == ["peer-group"]}

    @cached_property
    def _cages_in_use(self) -> set[str]:
        headers = syntax.interfaces(self._running.get("interfaces", ""))
        return {found[1] for header in headers if (found := re.match(r"iface (swp\d+)", header))}
