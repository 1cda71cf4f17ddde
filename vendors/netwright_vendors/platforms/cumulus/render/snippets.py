"""The operator's own settings, merged into the rendered tree, and the ports that `unmanaged` takes over."""

import re

from netwright_compiler.gsc import Gsc, Snippet
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.formats.structured.snippets import belongs_to_image, refusal
from netwright_vendors.platforms.cumulus import accounts, canonical, check, notation
from netwright_vendors.platforms.cumulus.render.control_plane import ACL
from netwright_vendors.platforms.cumulus.tree import (
    Path,
    Tree,
    at,
    leaves,
    merged,
    nested,
    sections,
    split,
    text,
)

_FRR = ("system", "config", "snippet")
_ACLS = ("acl", "system control-plane acl")
# Only one of the keys under these can be set.
_CHOICES = re.compile(
    r"interface \S+ link (state|breakout)|(acl|router policy route-map) \S+ rule \S+ action"
)


def applied(tree: Tree, gsc: Gsc) -> Tree:
    for snippet in gsc.snippets:
        tree = merged(tree, _fitted(_read(snippet), tree, snippet))
    _require_guards(tree, gsc)
    # A port that the config lacks is down, and one that the operator has a setting on must not be.
    for entry in sections(gsc.unmanaged):
        if entry[0] == "interface" and entry[2:] and re.fullmatch(r"swp\d+(s\d+)?", entry[1]):
            tree = merged({"interface": {entry[1]: {"type": "swp"}}}, tree)
    return tree


def _require_guards(tree: Tree, gsc: Gsc) -> None:
    guards = [(*_FRR, "frr.conf"), *sections(f"{place} {ACL}-v{n}" for place in _ACLS for n in (4, 6))]
    held = split(tree, guards)[1] if gsc.tunnel else {}
    for entry in gsc.unmanaged:
        if split(held, sections([entry]))[1]:
            message = f"the unmanaged entry `{entry}` covers settings that keep tenants apart on cumulus"
            raise Unrenderable(message, feature="unmanaged", help="name less, or move it to a snippet")


def _read(snippet: Snippet) -> Tree:
    if snippet.file not in ("", notation.FILE):
        raise refusal(
            snippet, f"it is for {snippet.file}, and the only file is {notation.FILE}", "leave the file out"
        )
    if re.search(r"(?m)^\s*nv (set|unset) ", snippet.text):
        raise refusal(snippet, "it holds commands", "write it in YAML, as `nv config show` prints it")
    try:
        tree = notation.read(snippet.text).tree
    except ValueError as error:
        raise refusal(snippet, str(error)) from None
    for fault in check.stray_branches(tree):
        raise refusal(snippet, fault, "write it from the top of the tree, as `nv config show` prints it")
    for section in canonical.OWN:
        if split(tree, [section])[1]:
            raise belongs_to_image(snippet, f"`{' '.join(section)}`", "Cumulus Linux")
    for path, value in leaves(tree):
        if isinstance(value, list) and any(isinstance(each, dict | list) for each in value):
            raise refusal(snippet, f"{_shown(path)} is a list, where NVUE has keys")
    return tree


def _fitted(extra: Tree, tree: Tree, snippet: Snippet) -> Tree:
    """A switch would keep only the snippet's value, and so never run what the twin has checked."""
    if (theirs := at(extra, *_FRR).get("frr.conf")) and (ours := at(tree, *_FRR).get("frr.conf")):
        extra = merged(extra, nested(_FRR, {"frr.conf": f"{ours}{text(theirs).rstrip()}\n"}))
    for path, value in leaves(extra):
        if path != (*_FRR, "frr.conf") and _overrides(tree, path, value):
            help = "set it in the intent, or list it under `unmanaged` and set it on the switch"
            raise refusal(snippet, f"{_shown(path)} overrides what the intent sets", help)
    present = at(tree, *accounts.PATH)
    new = {name: at(extra, *accounts.PATH, name) for name in at(extra, *accounts.PATH)}
    marked = {
        name: accounts.mark(each) for name, each in new.items() if not accounts.is_marked(present.get(name))
    }
    return merged(extra, nested(accounts.PATH, marked)) if marked else extra


def _overrides(tree: Tree, path: Path, value: object) -> bool:
    held: object = tree
    for depth, key in enumerate(path):
        if not isinstance(held, dict):
            return True
        if key not in held:
            return bool(held and _CHOICES.fullmatch(" ".join(path[:depth])))
        held = held[key]
    return value != {} if isinstance(held, dict) else text(held) != text(value)


def _shown(path: Path) -> str:
    return "`" + " ".join(canonical.masked(path, {})[0][1:]) + "`"
