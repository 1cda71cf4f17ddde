"""An FRR switch's config as statements: secrets masked, unmanaged sections set apart."""

import re
from collections.abc import Sequence
from functools import lru_cache

from netwright_vendors.frr.switch import syntax
from netwright_vendors.platform import Config
from netwright_vendors.statements import Masked, Statement

_ACCEPTED = re.compile(r"^\s*ip6? saddr ([\da-f.:/]+) accept$", re.MULTILINE)
_OUTLINED = {"frr.conf": syntax.frr_conf, "interfaces": syntax.interfaces}


@lru_cache(maxsize=16)  # a plan compares each config with the one before it and the one after it
def masked(file: str, text: str) -> Masked:
    statements = syntax.statements({file: text})
    if not syntax.may_hold_secrets(text):
        return dict.fromkeys(statements, ())
    result: dict[Statement, tuple[str, ...]] = {}
    for statement in statements:
        if values := tuple(found[2] or found[4] for found in syntax.SECRET.finditer(statement[-1])):
            statement = (*statement[:-1], syntax.without_secrets(statement[-1]))
        result[statement] = result.get(statement, ()) + values
    return result


def carry_over(running: Config, new: Config, unmanaged: Sequence[str]) -> dict[str, str]:
    files = {file: text for file, text in new.items() if file not in unmanaged}
    files.update({file: text for file, text in running.items() if file in unmanaged})
    for file, parse in _OUTLINED.items():
        if file in unmanaged or file not in new or not unmanaged:
            continue
        ours = {k: v for k, v in parse(new[file]).items() if not is_unmanaged((file, k), unmanaged)}
        theirs = {k: v for k, v in parse(running.get(file, "")).items() if is_unmanaged((file, k), unmanaged)}
        files[file] = syntax.text(ours | theirs)
    return files


def keeps_management(running: Config, new: Config, address: str) -> bool:
    before, after = (syntax.interfaces(config.get("interfaces", "")) for config in (running, new))
    if is_name(address):
        held = [each.partition("/")[0] for each in syntax.values(before["iface eth0"], "address")]
        return not held or any(keeps_management(running, new, each) for each in held if not is_name(each))
    for header, stanza in before.items():
        if _serves(stanza, address):
            kept = after.get(header, {})
            routed = bool(_gateways(kept, address)) or not _gateways(stanza, address)
            return _serves(kept, address) and "link-down yes" not in kept and routed
    return True


def is_name(host: str) -> bool:
    """No config holds a DNS name, so it is taken to lead to the management port."""
    return ":" not in host and not host.replace(".", "").isdecimal()


def allowed_sources(config: Config) -> list[str]:
    chain = config.get("nftables.conf", "").partition("chain management {")[2].partition("}")[0]
    return _ACCEPTED.findall(chain)


def _serves(stanza: syntax.Tree, address: str) -> bool:
    return any(each.partition("/")[0] == address for each in syntax.values(stanza, "address"))


def _gateways(stanza: syntax.Tree, address: str) -> list[str]:
    return [each for each in syntax.values(stanza, "gateway") if (":" in each) == (":" in address)]


def is_unmanaged(statement: Statement, unmanaged: Sequence[str]) -> bool:
    file, header = statement[:2]
    return file in _OUTLINED and any(f"{header} ".startswith(f"{start} ") for start in unmanaged)
