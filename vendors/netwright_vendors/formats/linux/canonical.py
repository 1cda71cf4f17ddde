"""A Linux host's files as statements: what is left alone, and what changing each one does to traffic."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache

from netwright_compiler.gsc import family_of
from netwright_vendors.api.access import is_name
from netwright_vendors.api.device import Identity
from netwright_vendors.api.platform import Config, Impact, SharedTable
from netwright_vendors.formats.linux.switch import gateways, nftables, syntax
from netwright_vendors.formats.linux.switch.services import SERVICES
from netwright_vendors.formats.structured.platform import Classifier, FileFormat, Masked, Statement
from netwright_vendors.onbox import outlines

_ACCEPTED = re.compile(r"^\s*ip6? saddr ([\da-f.:/]+) accept$", re.MULTILINE)
_HITLESS_FILES = {"hostname", "nftables.conf", nftables.FILTERS, syntax.DEAD_PROCESSES, *SERVICES}
_OTHER_SPELLING = {"bridge-access": "bridge-pvid", "bridge-pvid": "bridge-access"}


class HostClassifier(Classifier):
    def __call__(self, statement: Statement, added: bool) -> Impact:
        file = statement[0]
        if file == "interfaces":
            return self._interface(statement, added)
        if file == "ports.conf":
            cage = "swp" + statement[1].partition("=")[0]
            return Impact.LINK_FLAP if cage in self._cages_in_use else Impact.HITLESS
        return Impact.HITLESS if file in _HITLESS_FILES else Impact.LINK_FLAP

    def _interface(self, statement: Statement, added: bool) -> Impact:
        header = statement[1]
        keyword, _, value = statement[-1].partition(" ")
        if keyword in ("bridge-ports", "bond-slaves"):
            return Impact.LINK_FLAP if self._matters(f"iface {value}") else Impact.HITLESS
        if not self._matters(header):
            return Impact.HITLESS
        # The untagged VLAN has another keyword on a port that also has tagged ones.
        respelled = (*statement[:2], f"{_OTHER_SPELLING.get(keyword)} {value}")
        if respelled in (self.old if added else self.new):
            return Impact.HITLESS
        if keyword in ("alias", "gateway", "post-up", "bridge-vids") or (keyword == "address" and added):
            return Impact.HITLESS
        if keyword == "address":
            return Impact.SESSION_RESET if header.startswith("iface swp") else Impact.HITLESS
        return Impact.LINK_FLAP

    def _matters(self, header: str) -> bool:
        """Whether the device is up, and is either a port or stays. Deleting a device disturbs no other."""
        stanza = ("interfaces", header)
        if stanza not in self.new and not syntax.PORT.fullmatch(header.removeprefix("iface ")):
            return False
        return stanza in self.old and (*stanza, "link-down yes") not in self.old

    @cached_property
    def _cages_in_use(self) -> set[str]:
        headers = syntax.interfaces(self.running.get("interfaces", ""))
        return {found[1] for header in headers if (found := re.match(r"iface (swp\d+)", header))}


@lru_cache(maxsize=16)  # a plan compares each config with the one before it and the one after it
def masked(file: str, text: str) -> Masked:
    return masked_lines(syntax.statements(file, text), text, syntax.SECRETS)


def masked_lines(statements: Iterable[Statement], text: str, secrets: outlines.SecretLines) -> Masked:
    """`statements` are those of `text`."""
    if not secrets.may_be_in(text):
        return dict.fromkeys(statements, ())
    result: dict[Statement, tuple[str, ...]] = {}
    for statement in statements:
        if values := secrets.values(statement[-1]):
            statement = (*statement[:-1], secrets.hidden(statement[-1]))
        result[statement] = result.get(statement, ()) + values
    return result


def carried_sections(running: outlines.Tree, new: outlines.Tree, unmanaged: Sequence[str]) -> str:
    """The text of `new`, with its unmanaged sections as `running` has them."""
    ours = {each: lines for each, lines in new.items() if not outlines.starts_with_any(each, unmanaged)}
    theirs = {each: lines for each, lines in running.items() if outlines.starts_with_any(each, unmanaged)}
    return outlines.text(ours | theirs)


def _is_unmanaged(statement: Statement, unmanaged: Sequence[str]) -> bool:
    """Only `interfaces` has sections. Any other file is unmanaged as a whole or not at all."""
    return statement[0] == "interfaces" and outlines.starts_with_any(statement[1], unmanaged)


def _carry_over(file: str, running: str, new: str, unmanaged: Sequence[str]) -> str:
    if file != "interfaces":
        return new
    return carried_sections(syntax.interfaces(running), syntax.interfaces(new), unmanaged)


FORMAT = FileFormat(masked, _is_unmanaged, _carry_over, HostClassifier)


def keeps_management(running: Config, new: Config, address: str) -> bool:
    before, after = (syntax.interfaces(config.get("interfaces", "")) for config in (running, new))
    if is_name(address):
        held = [each.partition("/")[0] for each in outlines.values(before["iface eth0"], "address")]
        return not held or any(keeps_management(running, new, each) for each in held if not is_name(each))
    for header, stanza in before.items():
        if _serves(stanza, address):
            kept = after.get(header, {})
            routed = bool(_gateways(kept, address)) or not _gateways(stanza, address)
            return _serves(kept, address) and "link-down yes" not in kept and routed
    return True


def shut_ports(config: Config, ports: Collection[str], unmanaged: Sequence[str]) -> frozenset[str]:
    """The agent shuts a port that has no stanza."""
    if "interfaces" in unmanaged:
        return frozenset()
    stanzas = syntax.interfaces(config.get("interfaces", ""))
    headers = {f"iface {port}": port for port in ports if syntax.PORT.fullmatch(port)}
    return frozenset(
        port
        for header, port in headers.items()
        if (header not in stanzas or "link-down yes" in stanzas[header])
        and not outlines.starts_with_any(header, unmanaged)
    )


def shared_table(config: Config, identity: Identity) -> SharedTable:
    """The agent ranks a gateway from the intent below BGP, and leaves any other default route as it is."""
    commands = outlines.values(
        syntax.interfaces(config.get("interfaces", "")).get("iface eth0", {}), "post-up"
    )
    ours = {each[:5] for each in commands if gateways.COMMAND.fullmatch(each)}
    return SharedTable(
        tuple(each for each in identity.outranking_defaults if f"ip -{family_of(each)}" not in ours),
        remedy="give the switch a management address and a gateway in the intent, or give that route "
        f"the metric {gateways.METRIC} on the switch",
    )


def allowed_sources(config: Config) -> list[str]:
    chain = config.get("nftables.conf", "").partition("chain management {")[2].partition("}")[0]
    return _ACCEPTED.findall(chain)


def _serves(stanza: outlines.Tree, address: str) -> bool:
    return any(each.partition("/")[0] == address for each in outlines.values(stanza, "address"))


def _gateways(stanza: outlines.Tree, address: str) -> list[str]:
    return [each for each in outlines.values(stanza, "gateway") if (":" in each) == (":" in address)]
