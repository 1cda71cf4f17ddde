"""A Linux host's files, read into a form in which equal configs are equal."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from netwright_vendors.formats.linux.switch import gateways
from netwright_vendors.onbox import outlines
from netwright_vendors.onbox.outlines import SecretLines, Tree, values

SECRETS = SecretLines(
    re.compile(r"^((?:r[ow]community6?|password) )(\S+)|^(createUser \S+ )(.+)", re.MULTILINE),
    hints=("community", "password", "createUser"),
)
PORT = re.compile(r"swp\d+(s\d+)?")
BOND = re.compile(r"bond[1-9]\d*")
SHUT = "link-down yes"
# A running config has this file only while a process of ours is dead, which thus shows as drift.
DEAD_PROCESSES = "dead-processes"
_INTERFACE_NOISE = re.compile(
    rf"#.*|auto .*|mtu 1500|link-down no|bridge-ports none|bridge-allow-untagged no|metric {gateways.METRIC}"
)
_INTERFACE_METHOD = re.compile(r"^(iface \S+) inet6? (loopback|static|manual|dhcp)$", re.MULTILINE)
_LISTS = ("bridge-ports ", "bond-slaves ", "bridge-vids ")


def interfaces(text: str) -> Tree:
    """A port that is down and has no address, alias or other use is the same as one that is not mentioned."""
    tree = outlines.parse(_INTERFACE_METHOD.sub(r"\1", text), _INTERFACE_NOISE, _LISTS)
    members = masters(tree)
    tags = {line for header, stanza in tree.items() if "." in header for line in stanza}
    for header in ("iface lo", "iface eth0"):
        tree.setdefault(header, {})
    return {
        header: stanza
        for header, stanza in tree.items()
        if not header.startswith("iface swp")
        or SHUT not in stanza
        or header[len("iface ") :] in members
        or values(stanza, "vrf")
        or f"vlan-raw-device {header[len('iface ') :]}" in tags
        or values(stanza, "address")
        or values(stanza, "alias")
    }


def stanzas(config: Mapping[str, str]) -> Tree:
    """Those of the config's `interfaces`, by the names of their devices."""
    return {header.split()[-1]: stanza for header, stanza in interfaces(config["interfaces"]).items()}


def masters(tree: Tree) -> dict[str, str]:
    """The bridge or bond of each device that is in one. `tree` is keyed by header or by name."""
    return {
        line.partition(" ")[2]: header.rpartition(" ")[2]
        for header, stanza in tree.items()
        for line in stanza
        if line.startswith(_LISTS[:2])
    }


def statements(file: str, text: str) -> Iterator[tuple[str, ...]]:
    """Each line as a path. A file whose order matters is one statement."""
    if file == "interfaces":
        yield from outlines.paths(interfaces(text), (file,))
    elif file == "ports.conf":
        yield from ((file, line) for line in outlines.plain(text))
    elif lines := outlines.plain(text):
        yield file, "\n".join(lines)


def described(config: Mapping[str, str]) -> dict[tuple[str, ...], str]:
    """Each statement, with a text for it that is safe to show."""
    return {
        each: f"{file}: {SECRETS.hidden(each[-1])}"
        for file, text in config.items()
        for each in statements(file, text)
    }
