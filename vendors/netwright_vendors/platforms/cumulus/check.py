"""The check of a config at every compile: that it is a tree of NVUE's, and that what it names exists."""

from collections.abc import Iterator

from netwright_vendors.api import secrets
from netwright_vendors.platforms.cumulus import canonical, notation
from netwright_vendors.platforms.cumulus.tree import Tree, at, leaves, text

_BRANCHES = frozenset(
    {
        "acl",
        "bridge",
        "evpn",
        "interface",
        "maintenance",
        "mlag",
        "nve",
        "platform",
        "qos",
        "router",
        "service",
    }
    | {"system", "vrf"}
)
# Keys whose value is a name, each with the place where that name must be defined.
_NAMES = {
    "route-map": ("router", "policy", "route-map"),
    "ip-prefix-list": ("router", "policy", "prefix-list"),
    "as-path-list": ("router", "policy", "as-path-list"),
    "community-list": ("router", "policy", "community-list"),
    "community-delete-list": ("router", "policy", "community-list"),
    "large-community-list": ("router", "policy", "large-community-list"),
    "large-community-delete-list": ("router", "policy", "large-community-list"),
}
_STAND_IN_SECRET = "Stand-in-Secret-7"


def faults(config: str) -> list[str]:
    try:
        tree = notation.read(config).tree
    except ValueError as error:
        return [f"{notation.FILE} cannot be read: {error}"]
    if not tree:
        return [f"{notation.FILE} is missing or empty"]
    return [*stray_branches(tree), *dict.fromkeys(_dangling(tree)), *_exposed(config, tree)]


def stray_branches(tree: Tree) -> Iterator[str]:
    for key, value in tree.items():
        if key not in _BRANCHES or not isinstance(value, dict):
            yield f"NVUE has no section `{key.split(' ')[0]}`"


def _dangling(tree: Tree) -> Iterator[str]:
    for path, value in leaves({key: at(tree, key) for key in ("router", "vrf")}):
        place = (*path[:4], "peer-group") if path[-1] == "peer-group" else _NAMES.get(path[-1])
        if place and value not in ("none", {}) and text(value) not in at(tree, *place):
            yield f"the {place[-1]} {text(value)} is not defined"
    interfaces = at(tree, "interface")
    holders = [at(tree, "system", "control-plane"), *interfaces.values()]
    for name in (name for holder in holders for name in at(holder, "acl")):
        if name not in at(tree, "acl") and not name.startswith("acl-default-"):
            yield f"the acl {name} is not defined"


def _exposed(config: str, tree: Tree) -> Iterator[str]:
    """Finds each secret that would be read back in the clear, by putting a value in its place."""
    if "<secret:" not in config:
        return
    for path, value in leaves(tree):
        if "<secret:" in f"{path}{value}":
            statement, _ = canonical.masked(tuple(map(_filled, path)), value and _filled(text(value)))
            if _STAND_IN_SECRET in " ".join(statement):
                yield f"the secret in `{' '.join(path)}` would not be masked when read back"


def _filled(word: str) -> str:
    return secrets.resolve({"": word}, lambda name: _STAND_IN_SECRET)[""]
