"""FBOSS's files as statements: what is left alone, and what changing each one does to traffic."""

import json
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache

from netwright_vendors.api.platform import Config, Impact
from netwright_vendors.formats.linux import canonical as host
from netwright_vendors.formats.structured.platform import Classifier, FileFormat, Masked, Statement
from netwright_vendors.onbox import documents
from netwright_vendors.platforms.fboss.switch import model

_HITLESS = {"sw.hostname", "sw.dsfNodes", "sw.switchSettings.switchDrainState"}
_HITLESS |= {"sw.staticRoutesToNull", "sw.staticRoutesWithNhops"}
_HITLESS_FIELDS = ("description", "dhcpRelayAddressV4", "dhcpRelayAddressV6", "ndp")


class FbossClassifier(Classifier):
    def __call__(self, statement: Statement, added: bool) -> Impact:
        if statement[0] != model.AGENT:
            return Impact.SESSION_RESET  # bgpd and Open/R read their config only when they start
        section, field = statement[1], "".join(statement[3:]).partition(":")[0]
        if len(statement) == 2 or model.needs_cold_boot(statement, added):
            return Impact.RELOAD
        if section in _HITLESS or field in _HITLESS_FIELDS:
            return Impact.HITLESS
        if field == "pfc" and statement[2] in self._only_watchdog_changed:
            return Impact.HITLESS
        if section == "sw.ports":
            was_up = (*statement[:3], f"state: {model.ENABLED}") in self.old
            return Impact.LINK_FLAP if was_up else Impact.HITLESS
        if section in ("sw.vlans", "sw.vlanPorts", "sw.interfaces"):
            if statement[:3] not in self.old:
                return Impact.HITLESS
            if field == "ipAddresses":
                virtual = (*statement[:3], "isVirtual: true") in self.old
                return Impact.HITLESS if virtual or added else Impact.SESSION_RESET
        return Impact.LINK_FLAP

    @cached_property
    def _only_watchdog_changed(self) -> set[str]:
        before, after = _pausing(self.old), _pausing(self.new)
        return {port for port, settings in after.items() if before.get(port) == settings}


def _pausing(statements: Masked) -> dict[str, object]:
    """Each port's PFC settings, but for its watchdog."""
    return {
        each[2]: json.loads(each[3].removeprefix("pfc: ")) | {"watchdog": None}
        for each in statements
        if each[1] == "sw.ports" and each[-1].startswith("pfc: {")
    }


@lru_cache(maxsize=16)
def _statements(file: str, text: str) -> Masked:
    """No field of the three daemons' files holds a secret."""
    return dict.fromkeys(model.statements(file, text), ())


def _is_unmanaged(statement: Statement, unmanaged: Sequence[str]) -> bool:
    """A section is a file and a field of it: `agent.conf sw.mirrors`, `bgpcpp.conf switch_limit_config`."""
    return any(f"{statement[0]} {statement[1]}.".startswith(f"{section}.") for section in unmanaged)


def _carry_over(file: str, running: str, new: str, unmanaged: Sequence[str]) -> str:
    for name, _, path in (section.partition(" ") for section in unmanaged):
        if name == file and path:
            *above, last = path.split(".")
            document = ours = documents.parse(new)
            theirs = documents.parse(running or "{}")
            for field in above:
                ours, theirs = ours.setdefault(field, {}), theirs.get(field, {})
            ours.pop(last, None)
            ours.update({last: theirs[last]} if last in theirs else {})
            new = documents.dump(document)
    return new


THRIFT_JSON = FileFormat(_statements, _is_unmanaged, _carry_over, FbossClassifier)


def shut_ports(config: Config, ports: Collection[str], unmanaged: Sequence[str]) -> frozenset[str]:
    if model.AGENT in unmanaged or _is_unmanaged((model.AGENT, "sw.ports"), unmanaged):
        return frozenset()
    entries = documents.parse(config[model.AGENT])["sw"].get("ports", [])
    enabled = {port["name"] for port in entries if port.get("state") == model.ENABLED}
    return frozenset(port for port in ports if port.startswith(("eth1/", "fab1/")) and port not in enabled)


def keeps_management(running: Config, new: Config, address: str) -> bool:
    in_band = _serves(new, address) or not _serves(running, address)
    return in_band and host.keeps_management(running, new, address)


def _serves(config: Config, address: str) -> bool:
    interfaces = documents.parse(config.get(model.AGENT, "{}")).get("sw", {}).get("interfaces", [])
    return any(own.partition("/")[0] == address for each in interfaces for own in each.get("ipAddresses", []))
