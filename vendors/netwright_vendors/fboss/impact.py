"""What adding or removing one statement does to traffic on FBOSS."""

from netwright_vendors.fboss.switch import model
from netwright_vendors.linux import impact
from netwright_vendors.platform import Config, Impact
from netwright_vendors.statements import Masked, Statement

_HITLESS = ("sw.hostname", "sw.staticRoutesToNull", "sw.dsfNodes", "sw.switchSettings.switchDrainState")


class Classifier:
    def __init__(self, old: Masked, new: Masked, running: Config) -> None:
        self._old = old
        self._host = impact.Classifier(old, running)

    def __call__(self, statement: Statement, added: bool) -> Impact:
        file = statement[0]
        if file == model.AGENT:
            return self._agent(statement, added)
        if file in model.PATHS:
            return Impact.SESSION_RESET  # bgpd and Open/R read their config only when they start
        return Impact.HITLESS if file == "hostname" else self._host(statement, added)

    def _agent(self, statement: Statement, added: bool) -> Impact:
        section, field = statement[1], "".join(statement[3:]).partition(":")[0]
        if len(statement) == 2 or section in model.COLD_BOOT:
            return Impact.RELOAD
        if section in _HITLESS or field in ("description", "dhcpRelayAddressV4", "dhcpRelayAddressV6"):
            return Impact.HITLESS
        if section == "sw.ports":
            was_up = (*statement[:3], f"state: {model.ENABLED}") in self._old
            return Impact.LINK_FLAP if was_up else Impact.HITLESS
        if section in ("sw.vlans", "sw.vlanPorts", "sw.interfaces"):
            if statement[:3] not in self._old:
                return Impact.HITLESS
            if field == "ipAddresses":
                virtual = (*statement[:3], "isVirtual: true") in self._old
                return Impact.HITLESS if virtual or added else Impact.SESSION_RESET
        return Impact.LINK_FLAP
