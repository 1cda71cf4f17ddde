"""Local accounts: which are Netwright's, which stay whatever a config says, and their hidden hashes.

NVUE shows every password hash as `*`. So the full name of an account that Netwright writes says that it is
Netwright's, and names the secret that its hash came from.
"""

import re
from typing import Any

from netwright_vendors.api import secrets
from netwright_vendors.platforms.cumulus.tree import Tree, at, merged, nested, split

PATH = ("system", "aaa", "user")
FACTORY = "cumulus"  # the account that a new switch has
HIDDEN = "*"
ADMINISTRATOR, VIEWER = "system-admin", "nvue-monitor"
BUILT_IN_ROLES = (ADMINISTRATOR, "nvue-admin", VIEWER)
_ROLES = ("system", "aaa", "role")
_MARK = re.compile(r" ?managed by Netwright(?: with (\S+))?$")


def mark(account: Tree) -> Tree:
    names = secrets.names({"": str(account.get("hashed-password", account.get("password", "")))})
    words = [str(account.get("full-name", "")), "managed by Netwright", *(f"with {name}" for name in names)]
    return account | {"full-name": " ".join(words).strip()}


def is_marked(account: Any) -> bool:
    return bool(_mark_of(account))


def _mark_of(account: Any) -> re.Match[str] | None:
    return _MARK.search(str(account.get("full-name", ""))) if isinstance(account, dict) else None


def without_unmarked(tree: Tree, name: str) -> Tree:
    """An account that always stays is no part of the config, unless the intent lists it."""
    return tree if is_marked(at(tree, *PATH, name)) else split(tree, [(*PATH, name)])[0]


def with_named_hashes(tree: Tree) -> Tree:
    """Each hidden hash of Netwright's as the placeholder of its secret, so that a backup can restore it."""
    named = {
        name: {"hashed-password": secrets.placeholder(found[1])}
        for name, account in at(tree, *PATH).items()
        if (found := _mark_of(account)) and found[1] and account.get("hashed-password") == HIDDEN
    }
    return merged(tree, nested(PATH, named)) if named else tree


def reconciled(held: Tree, wanted: Tree, login: str) -> Tree:
    """The accounts to write, given the trees that the switch holds and is to hold.

    A hash that is not known stays as it is. Raises a `ValueError` if `login` could not log in afterwards.
    """
    present, named = at(held, *PATH), at(with_named_hashes(held), *PATH)
    accounts = dict(at(without_unmarked(wanted, FACTORY), *PATH))
    for name, account in accounts.items():
        if account.get("hashed-password") in (HIDDEN, at(named, name).get("hashed-password", HIDDEN)):
            others = {key: value for key, value in account.items() if key != "hashed-password"}
            accounts[name] = others | split(at(present, name), [("hashed-password",)])[1]
    if login in accounts and login in present:
        _require_login(login, present[login], accounts[login])
    for name in present.keys() & {FACTORY, login} - accounts.keys():
        accounts[name] = present[name]
        if is_marked(present[name]):
            accounts[name] = present[name] | {"full-name": _MARK.sub("", present[name]["full-name"]) or name}
    _require_role(login, at(accounts, login).get("role"), held, wanted)
    return accounts


def _require_role(name: str, role: object, held: Tree, wanted: Tree) -> None:
    """The built-in roles stay whatever a config says."""
    gone = at(held, *_ROLES).keys() - at(wanted, *_ROLES).keys() - set(BUILT_IN_ROLES)
    if role in gone:
        raise ValueError(
            f"the config would remove the role {role} of {name}, which the controller logs in as"
        )


def _require_login(name: str, old: Tree, new: Tree) -> None:
    if "hashed-password" in old and new.keys().isdisjoint({"hashed-password", "password"}):
        raise ValueError(f"the config would take the password of {name}, which the controller logs in with")
    if new.get("state") == "disabled" or new.get("role") == VIEWER:
        raise ValueError(f"the config would leave {name}, which the controller logs in as, unable to write")
