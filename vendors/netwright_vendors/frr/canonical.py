"""An FRR switch's config as statements: secrets masked, unmanaged sections set apart."""

from collections.abc import Iterable, Sequence

from netwright_vendors.frr.switch import syntax
from netwright_vendors.platform import Config
from netwright_vendors.statements import Masked, Statement

_OUTLINED = {"frr.conf": syntax.frr_conf, "interfaces": syntax.interfaces}


def masked(config: Config, unmanaged: Sequence[str] = ()) -> Masked:
    return mask(syntax.statements(config), unmanaged)


def mask(statements: Iterable[Statement], unmanaged: Sequence[str] = ()) -> dict[Statement, tuple[str, ...]]:
    result: dict[Statement, tuple[str, ...]] = {}
    for statement in statements:
        if unmanaged and (statement[0] in unmanaged or _is_unmanaged(statement[:2], unmanaged)):
            continue
        if syntax.SECRET.search(statement[-1]):
            values = tuple(found[2] or found[4] for found in syntax.SECRET.finditer(statement[-1]))
            result[(*statement[:-1], syntax.without_secrets(statement[-1]))] = values
        else:
            result[statement] = ()
    return result


def carry_over(running: Config, new: Config, unmanaged: Sequence[str]) -> dict[str, str]:
    files = {file: text for file, text in new.items() if file not in unmanaged}
    files.update({file: text for file, text in running.items() if file in unmanaged})
    for file, parse in _OUTLINED.items():
        if file in unmanaged or file not in new or not unmanaged:
            continue
        ours = {k: v for k, v in parse(new[file]).items() if not _is_unmanaged((file, k), unmanaged)}
        theirs = {
            k: v for k, v in parse(running.get(file, "")).items() if _is_unmanaged((file, k), unmanaged)
        }
        files[file] = syntax.text(ours | theirs)
    return files


def keeps_management(running: Config, new: Config, address: str) -> bool:
    after = syntax.interfaces(new.get("interfaces", ""))
    for header, stanza in syntax.interfaces(running.get("interfaces", "")).items():
        if _serves(stanza, address):
            kept = after.get(header, {})
            routed = bool(_gateways(kept, address)) or not _gateways(stanza, address)
            return _serves(kept, address) and "link-down yes" not in kept and routed
    return True


def _serves(stanza: syntax.Tree, address: str) -> bool:
    return any(each.partition("/")[0] == address for each in syntax.values(stanza, "address"))


def _gateways(stanza: syntax.Tree, address: str) -> list[str]:
    return [each for each in syntax.values(stanza, "gateway") if (":" in each) == (":" in address)]


def _is_unmanaged(section: Statement, unmanaged: Sequence[str]) -> bool:
    file, header = section
    return file in _OUTLINED and any(f"{header} ".startswith(f"{start} ") for start in unmanaged)
