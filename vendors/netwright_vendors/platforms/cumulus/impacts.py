"""What each change of a tree does to traffic."""

import re
from functools import cached_property

from netwright_vendors.api.platform import Impact
from netwright_vendors.formats.structured.platform import Classifier, Masked, Statement
from netwright_vendors.platforms.cumulus import notation, releases
from netwright_vendors.platforms.cumulus.render.tenants import FIRST_SPECTRUM, FRR_LINES
from netwright_vendors.platforms.cumulus.tree import Path, at

_SESSION = r"vrf \S+ router bgp (neighbor|peer-group) \S+"
_FAMILY = r"address-family \S+"
# The first that matches a statement's words decides.
_RULES = [
    (re.compile(f"(?:{pattern})(?: |$)"), impact)
    for pattern, impact in (
        (
            r"acl|service|router (policy|vrr|bfd profile)|qos (congestion-control|pfc-watchdog)"
            r"|system (hostname|aaa|ntp|dns|syslog|snmp-server|lldp|control-plane|message|timezone|date-time"
            r"|ssh-server|contact|location|telemetry|gnmi-server|sflow|cli|log)"
            r"|evpn multihoming|interface eth\d+|vrf mgmt|vrf \S+ (loopback|router static)"
            r"|interface \S+ (description|acl|lldp|sflow|telemetry|qos pfc-watchdog|evpn multihoming uplink"
            r"|ip(v6)? neighbor-discovery|bridge domain \S+ vlan)"
            rf"|vrf \S+ router bgp ({_FAMILY}|path-selection|dynamic-neighbor)"
            rf"|{_SESSION} (description|timers connection-retry|{_FAMILY} (policy|aspath|prefix-limits"
            r"|default-route-origination|nexthop-setting|soft-reconfiguration))",
            Impact.HITLESS,
        ),
        # NVUE restarts FRR for another AS number, and when it starts or stops the BFD daemon.
        (r"router (bgp|bfd)|vrf \S+ router bgp|evpn vni", Impact.SESSION_RESET),
    )
]
# Each of these serves only itself, so it can come or go as a whole without disturbing the rest.
_SELF_CONTAINED = re.compile(
    r"evpn|nve|bridge|evpn vni \d+|bridge domain \S+ vlan \d+|vrf (?!default$)\S+|interface \S+\.\d+"
    r"|qos pfc (?!default-global$)\S+|vrf \S+ router bgp peer-group \S+"
)
# These disturb nothing when they are new.
_HARMLESS_WHEN_NEW = re.compile(
    r"interface \S+|interface lo ip\S* address \S+|router bgp|vrf \S+ router bgp( neighbor \S+)?"
)
_RESTARTS_SWITCHD = re.compile(
    r"(system forwarding (profile|resource-mode)|service ptp \S+ (state|enable)"
    r"|system global reserved vlan internal|system config snippet (switchd|traffic)\.conf) "
)
_FRR_SNIPPET = ("system", "config", "snippet")


class NvueClassifier(Classifier):
    def __call__(self, statement: Statement, added: bool) -> Impact:
        path = statement[1:]
        words = " ".join(path)
        other = self._in_old if added else self._in_new
        if path in other and statement not in (self.old if added else self.new):
            return Impact.HITLESS  # an empty branch has gained or lost its members, which count
        if self._restarts_switchd(words):
            return Impact.RELOAD
        if path[:3] == _FRR_SNIPPET and self._operators_frr(self.old) == self._operators_frr(self.new):
            return Impact.HITLESS if path[-1].startswith("frr.conf ") else Impact.LINK_FLAP
        if words == "system snmp-server state enabled" and "agentx" in self._operators_frr(self.old).split():
            return Impact.HITLESS if added else Impact.SESSION_RESET  # NVUE restarts FRR
        if path[0] == "interface" and path[2:4] == ("bond", "member"):
            return Impact.HITLESS if self._is_idle(path[-1]) else Impact.LINK_FLAP
        if path[0] == "interface" and path[1:] and self._disturbs_nothing(path[1]):
            return Impact.HITLESS
        for depth in range(1, len(path) + 1):
            if path[:depth] not in other:
                branch = " ".join(path[:depth])
                if _SELF_CONTAINED.fullmatch(branch) or (added and _HARMLESS_WHEN_NEW.fullmatch(branch)):
                    return Impact.HITLESS
        return next((impact for pattern, impact in _RULES if pattern.match(words)), Impact.LINK_FLAP)

    @cached_property
    def _in_old(self) -> set[Path]:
        return _branches(self.old)

    @cached_property
    def _in_new(self) -> set[Path]:
        return _branches(self.new)

    @cached_property
    def _before(self) -> notation.Document:
        return notation.read(self.running.get(notation.FILE, ""))

    def _restarts_switchd(self, words: str) -> bool:
        if _RESTARTS_SWITCHD.match(words):
            return True
        if re.match(r"evpn multihoming (state|enable) ", words):
            return self._before.model.endswith(f" on {FIRST_SPECTRUM}")
        is_adaptive = re.match(r"(interface \S+ )?router adaptive-routing (state|enable) ", words)
        return bool(is_adaptive) and releases.minor(self._before.release) < 13

    def _disturbs_nothing(self, name: str) -> bool:
        """Whether the interface carried no traffic, or is a tenant's VLAN that goes."""
        if ("interface", name) not in self._in_new and name.startswith("vlan"):
            old = at(self._before.tree, "interface", name)
            return "vrf" in old or "vrf" in at(old, "ip")
        return name.startswith(("swp", "bond")) and self._is_idle(name)

    def _is_idle(self, name: str) -> bool:
        interfaces = at(self._before.tree, "interface")
        interface = at(interfaces, name)
        if "." in name:
            return self._is_idle(name.partition(".")[0])
        if members := at(interface, "bond", "member"):
            return all(self._is_down(each) for each in members)
        if at(interface, "link", "breakout"):
            return all(self._is_down(f"{name}s{lane}") for lane in range(8))
        return self._is_down(name)

    def _is_down(self, port: str) -> bool:
        interfaces = at(self._before.tree, "interface")
        return port not in interfaces or "down" in at(interfaces, port, "link", "state")

    @staticmethod
    def _operators_frr(statements: Masked) -> str:
        texts = (each[-1] for each in statements if each[1:-1] == _FRR_SNIPPET)
        native = "".join(text.removeprefix("frr.conf ") for text in texts if text.startswith("frr.conf "))
        return native.replace(FRR_LINES.strip(), "").strip()


def _branches(statements: Masked) -> set[Path]:
    return {each[1:depth] for each in statements for depth in range(2, len(each) + 1)}
