"""Reads `inventories/NAME.yaml`. No message quotes the file, which may hold a password by mistake."""

import ipaddress
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from netwright_compiler.base import limits
from netwright_compiler.base.diagnostics import Problems, suggest
from netwright_compiler.base.errors import BadInput
from netwright_compiler.intent import reader
from netwright_compiler.intent.reader import Node
from netwright_compiler.intent.values import TRUTHS
from netwright_controller.inventory.references import Reference, locate
from netwright_controller.workspace import BUILT_IN
from netwright_vendors.api.device import Endpoint

FOLDER = "inventories"
_SUFFIXES = (".yaml", ".yml")
_SECTIONS = ("schema", "defaults", "jumps", "switches", "secrets")
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,252}")
_LONGEST_TIMEOUT = 3600


@dataclass(frozen=True)
class Login:
    """One entry of the file, with its defaults applied and its secret still unread."""

    host: str = ""
    username: str = ""
    port: int | None = None
    password: Reference | None = None
    key_file: str = ""
    known_hosts: str = ""
    ca_file: str = ""
    verify: bool = True
    jump: str = ""
    timeout: float = 30.0
    options: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Inventory:
    path: Path
    switches: Mapping[str, Login]
    jumps: Mapping[str, Login]
    secrets: Mapping[str, Reference]

    @property
    def name(self) -> str:
        return self.path.stem

    def has(self, switch: str) -> bool:
        return switch in self.switches

    def login(self, switch: str) -> Login:
        if switch not in self.switches:
            message = f"the inventory {self.name} does not say where {switch} is"
            raise BadInput("inventory-switch", message, help=f"add it under `switches` in {self.path}")
        return self.switches[switch]

    def endpoint(self, switch: str) -> Endpoint:
        return self._endpoint(switch, self.login(switch))

    def anonymous(self, switch: str) -> Endpoint:
        """The endpoint for a caller that will not log in. The password is not read."""
        return self._endpoint(switch, replace(self.login(switch), password=None))

    def jump(self, name: str) -> Endpoint:
        return self._endpoint(name, self.jumps[name])

    def secret(self, name: str) -> str:
        if name not in self.secrets:
            raise BadInput(
                "secret-missing",
                f"the inventory {self.name} does not say where the secret {name} is",
                help=f"under `secrets` in {self.path}, add `{name}: env:VARIABLE` or `{name}: file:PATH`",
            )
        return self.secrets[name].read(f"the secret {name}")

    def certificate_file(self, switch: str) -> Path:
        """Where `trust` records a switch's own certificate."""
        return self.path.with_suffix(".certificates") / f"{switch}.pem"

    def _endpoint(self, name: str, login: Login) -> Endpoint:
        recorded = self.certificate_file(name)
        return Endpoint(
            switch=name,
            host=login.host,
            username=login.username,
            port=login.port,
            password=login.password.read(f"the password of {name}") if login.password else "",
            key_file=login.key_file,
            known_hosts=login.known_hosts or str(self.path.with_suffix(".known_hosts")),
            ca_file=login.ca_file or (str(recorded) if recorded.is_file() else ""),
            verify=login.verify,
            jump=self.jump(login.jump) if login.jump else None,
            timeout=login.timeout,
            options=login.options,
        )


def inventory_names(root: Path) -> list[str]:
    return sorted({path.stem for suffix in _SUFFIXES for path in (root / FOLDER).glob(f"*{suffix}")})


def inventory_path(root: Path, name: str) -> Path:
    if name in BUILT_IN:
        raise BadInput("unknown-target", f"`{name}` is a built-in target, and this needs an inventory")
    names = inventory_names(root)
    if name not in names:
        help = suggest(name, names) if names else f"write {FOLDER}/NAME.yaml, as docs/inventory.md describes"
        raise BadInput("unknown-target", f"there is no inventory named `{name}`", help=help)
    first, *others = (path for s in _SUFFIXES if (path := root / FOLDER / f"{name}{s}").exists())
    if others:
        raise BadInput("inventory", f"both {first} and {others[0].name} exist", help="remove one")
    return first


def open_inventory(root: Path, name: str) -> Inventory:
    return load_inventory(inventory_path(root, name))


def load_inventory(path: Path) -> Inventory:
    if path.stat().st_size > limits.FILE_BYTES:
        raise BadInput("limit", f"{path} is larger than {limits.FILE_BYTES // 2**20} MiB")
    name = f"{path.parent.name}/{path.name}"
    problems = Problems({})
    root = reader.read_yaml(name, reader.decode(name, path.read_bytes()), problems)
    inventory = _Reader(path.absolute(), problems).inventory(root)
    problems.check()
    return inventory


class _Reader:
    def __init__(self, path: Path, problems: Problems) -> None:
        self._path = path
        self._problems = problems
        self._jumps: Collection[str] = ()
        reference = partial(Reference.parse, folder=path.parent)
        self._fields: dict[str, tuple[Callable[[str], Any], str]] = {
            "host": (_host, "an address or a DNS name; a port goes under `port`"),
            "username": (lambda text: text if text.isprintable() and text.strip() else None, "a user's name"),
            "port": (_port, "a number from 1 to 65535"),
            "password": (reference, "`env:VARIABLE` or `file:PATH`, never the secret itself"),
            "key_file": (self._file, "a path"),
            "known_hosts": (self._file, "a path"),
            "ca_file": (self._file, "a path"),
            "verify": (lambda text: TRUTHS.get(text.lower()), "true or false"),
            "jump": (lambda text: text if text in self._jumps else None, "a name under `jumps`"),
            "timeout": (_seconds, f"a number of seconds, at most {_LONGEST_TIMEOUT}"),
        }

    def inventory(self, root: Node) -> Inventory:
        written = self._mapping(root, "an inventory", _SECTIONS)
        if "schema" in written and written["schema"].value != "1":
            self._wrong("this release reads only `schema: 1`", written["schema"])
        self._jumps = self._mapping(written.get("jumps"), "`jumps`").keys()
        defaults = self._login(written.get("defaults"), Login(), "`defaults`")
        # A jump host is another kind of machine: a switch's password must never be offered to it.
        jumps = self._logins(written.get("jumps"), Login(), "`jumps`")
        switches = self._logins(written.get("switches"), defaults, "`switches`")
        if not switches:
            self._wrong("the inventory lists no switches", root, "add `switches: {leaf1: 192.0.2.11}`")
        for name in jumps:
            if name in switches:
                self._wrong(f"{name} names both a jump host and a switch", written["jumps"].entries()[name])
            self._refuse_circle(name, jumps, written["jumps"])
        secrets = {
            name: self._value(node, "password", f"the secret {name}")
            for name, node in self._mapping(written.get("secrets"), "`secrets`").items()
        }
        return Inventory(self._path, switches, jumps, secrets)

    def _logins(self, section: Node | None, defaults: Login, what: str) -> dict[str, Login]:
        logins: dict[str, Login] = {}
        places: dict[tuple[str, int | None, str], str] = {}
        for name, node in self._mapping(section, what).items():
            entry = node if isinstance(node.value, dict) else Node({"host": node}, node.at)
            login = logins[name] = self._login(entry, defaults, name)
            if not _NAME.fullmatch(name):
                self._wrong("a name holds only letters, digits and _.-", node)
            for key in ("host", "username"):
                given = entry.get(key)
                if not getattr(login, key) and (given is None or given.empty):
                    self._problems.add(f"inventory-{key}", f"{name} has no `{key}`", node.at)
            other = places.setdefault((login.host, login.port, login.jump), name)
            if login.host and other != name:
                self._wrong(f"{name} has the same address and port as {other}", node)
        return logins

    def _login(self, node: Node | None, defaults: Login, what: str) -> Login:
        changes: dict[str, Any] = {}
        for key, value in self._mapping(node, what, (*self._fields, "options")).items():
            if value.blank:
                changes[key] = getattr(Login(), key)
            elif key == "options":
                changes[key] = {**defaults.options, **self._options(value)}
            elif (found := self._value(value, key, f"`{key}` of {what}")) is not None:
                changes[key] = found
        return replace(defaults, **changes)

    def _options(self, node: Node) -> dict[str, str]:
        options = self._mapping(node, "`options`")
        for key, value in options.items():
            if not isinstance(value.value, str):
                self._wrong(f"the option `{key}` must be one value", value)
            elif key.endswith("_port") and _port(value.value) is None:
                self._wrong(f"the option `{key}` must be a number from 1 to 65535", value)
        return {key: str(value.value) for key, value in options.items()}

    def _value(self, node: Node, key: str, what: str) -> Any:
        parse, expected = self._fields[key]
        text = node.value
        if key == "password" and isinstance(text, dict) and len(text) == 1:
            text = "".join(f"{kind}:{place.value}" for kind, place in text.items())
        found = parse(text) if isinstance(text, str) else None
        if found is None:
            self._wrong(f"{what} must be {expected}", node)
        return found

    def _mapping(self, node: Node | None, what: str, keys: Collection[str] = ()) -> dict[str, Node]:
        if node is None or node.empty:
            return {}
        if not isinstance(node.value, dict):
            self._wrong(f"{what} must be a mapping, with one `name: value` a line", node)
        for key in node.entries():
            if keys and key not in keys:
                # With the space after its colon missing, `password:hunter2` is one key.
                word = re.split(r"[:= ]", key)[0]
                shown = word if word == key else f"{word}..."
                fix = suggest(word, keys) if word == key else "write `name: value`, with a colon and a space"
                self._problems.add("unknown-key", f"{what} has no `{shown}`", node.keys[key], fix)
        return {key: value for key, value in node.entries().items() if not keys or key in keys}

    def _refuse_circle(self, name: str, jumps: Mapping[str, Login], section: Node) -> None:
        passed, hop = set(), name
        while hop and hop not in passed:
            passed.add(hop)
            hop = jumps[hop].jump
        if hop == name:
            self._wrong(f"the jump host {name} is reached through itself", section.entries()[name])

    def _file(self, text: str) -> str:
        return str(locate(text, self._path.parent))

    def _wrong(self, message: str, node: Node, help: str = "") -> None:
        self._problems.add("inventory", message, node.at, help)


def _host(text: str) -> str | None:
    try:
        return str(ipaddress.ip_address(text.removeprefix("[").removesuffix("]")))
    except ValueError:
        # The resolver would read 192.0.2.010 as octal, and 192.0.2 as 192.0.0.2.
        numeric = re.fullmatch(r"[\d.]+", text)
        return text.lower() if _NAME.fullmatch(text) and not numeric else None


def _port(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,5}", text) and 0 < int(text) < 2**16 else None


def _seconds(text: str) -> float | None:
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?s?", text)
    return float(match[1]) if match and 0 < float(match[1]) <= _LONGEST_TIMEOUT else None
