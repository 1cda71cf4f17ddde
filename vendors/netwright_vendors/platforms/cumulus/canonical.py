"""A tree as statements: what no version counts, and where its secrets are."""

import functools
import re
from collections.abc import Sequence

from netwright_compiler.base.secret_text import secret_spans
from netwright_vendors.api.secrets import MASK
from netwright_vendors.formats.structured.platform import Masked, Statement
from netwright_vendors.platforms.cumulus import accounts, notation
from netwright_vendors.platforms.cumulus.tree import Path, Tree, leaves, sections, split, text

# These belong to the box and not to the network. A commit leaves them alone, and no version counts them.
OWN = sections(
    [
        "system api",
        "system config auto-save",  # the driver turns it off
        "system global system-mac",
        *(f"system {name}" for name in ("docker", "reboot", "security", "wjh")),
        *(f"system aaa class {name}" for name in ("nvapply", "nvshow", "sudo")),
        *(f"system aaa role {name}" for name in accounts.BUILT_IN_ROLES),
        *(
            f"{at} acl-default-{name}"
            for at in ("acl", "system control-plane acl")
            for name in ("dos", "whitelist")
        ),
    ]
)
_SECRET_VALUES = frozenset(
    {"password", "hashed-password", "current-password", "secret", "shared-secret", "md5-key", "value"}
)
# SNMP's secrets are keys, under these.
_SECRET_KEYS = frozenset(
    {"readonly-community", "readonly-community-v6", "community-password"}
    | {"auth-md5", "auth-sha", "encrypt-aes", "encrypt-des"}
)
_NATIVE_TEXT = ("system", "config", "snippet")
_PLACEHOLDER = re.compile(r"<secret:[\w.@-]+>")


def managed(config: str, unmanaged: Sequence[str] = ()) -> Tree:
    tree = accounts.without_unmarked(notation.read(config).tree, accounts.FACTORY)
    return split(tree, [*OWN, *sections(unmanaged)])[0]


@functools.lru_cache(maxsize=8)
def statements(config: str, unmanaged: tuple[str, ...]) -> Masked:
    found: dict[Statement, tuple[str, ...]] = {}
    for path, value in leaves(managed(config, unmanaged)):
        # An account's full name stands for its password, which the switch does not show.
        if not (path[:3] == accounts.PATH and path[-1] in _SECRET_VALUES):
            statement, values = masked(path, value)
            found[statement] = tuple(sorted(found.get(statement, ()) + values))
    return found


def secret_values(tree: Tree) -> list[str]:
    found = sorted(each for path, value in leaves(tree) if (each := masked(path, value))[1])
    return [value for _, values in found for value in values if value != accounts.HIDDEN]


def secret_form(value: str) -> str:
    """Only secrets in one form can be compared: a name, what the switch has encrypted, or clear text."""
    return next((start for start in ("<secret", "$nvsec$") if value.startswith(start)), "")


def masked(path: Path, value: object) -> tuple[Statement, tuple[str, ...]]:
    values: list[str] = []
    if path[:2] == ("system", "snmp-server"):
        hidden = [parent in _SECRET_KEYS for parent in ("", *path[:-1])]
        values += (key for key, is_secret in zip(path, hidden, strict=True) if is_secret)
        path = tuple(MASK if is_secret else key for key, is_secret in zip(path, hidden, strict=True))
    if value == {}:
        return (notation.FILE, *path), tuple(values)
    shown = text(value)
    if _is_secret(path) and shown != "none":
        values.append(shown)
        shown = MASK
    elif path[:3] == _NATIVE_TEXT:
        shown = _masked_text(shown.rstrip("\n"), values)
    return (notation.FILE, *path[:-1], f"{path[-1]} {shown}"), tuple(values)


def _is_secret(path: Path) -> bool:
    return path[-1] in _SECRET_VALUES and (path[-1] != "value" or path[:3] == ("system", "ntp", "key"))


def _masked_text(native: str, values: list[str]) -> str:
    """For the text that NVUE adds to FRR's and Linux's own files."""
    spans = sorted({*secret_spans(native), *(found.span() for found in _PLACEHOLDER.finditer(native))})
    parts, done = [], 0
    for start, end in spans:
        if start >= done:
            parts += [native[done:start], MASK]
            values.append(native[start:end])
            done = end
    return "".join([*parts, native[done:]])
