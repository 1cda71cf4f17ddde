"""An FRR switch's files, read into a form in which equal configs are equal."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

Tree = dict[str, "Tree"]

_FRR_NOISE = re.compile(
    r"[!#].*|end|exit|exit-\S+|frr version .*|Building configuration\.\.\.|Current configuration:"
    # FRR 8 prints forwarding only when it is off. The last is a setting of vtysh, not of the router.
    r"|ip forwarding|ipv6 forwarding|maximum-paths 256|(no )?service integrated-vtysh-config"
)
CONTAINER = re.compile(r"interface .*|vrf .*|address-family .*|bfd|line vty|segment-routing|traffic-eng")
"""Sections that mean nothing when empty, and that are emptied rather than deleted."""

SECRET = re.compile(
    r"^((?:no )?(?:neighbor \S+ password|(?:enable )?password(?: 8)?|key-string|r[ow]community6?"
    r"|ip ospf authentication-key|ip ospf message-digest-key \d+ md5|ip rip authentication string"
    r"|ipv6 ospf6 authentication key-id .* key|(?:isis |openfabric |area-|domain-)password (?:clear|md5)"
    r"|ip nhrp authentication|ip msdp peer \S+ password) )(\S+)"
    r"|^(createUser \S+ )(.+)",
    re.MULTILINE,
)
_LIST_VALUED = ("bgp confederation peers ", "bridge-ports ")
_INTERFACE_NOISE = re.compile(r"#.*|auto .*|mtu 1500|link-down no|bridge-ports none")
_INTERFACE_METHOD = re.compile(r"^(iface \S+) inet6? (loopback|static|manual|dhcp)$", re.MULTILINE)


def frr_conf(text: str) -> Tree:
    return _without_empty_containers(_outline(text, _FRR_NOISE))


def interfaces(text: str) -> Tree:
    """A port that is down and has no address, alias or bridge is the same as one that is not mentioned."""
    tree = _outline(_INTERFACE_METHOD.sub(r"\1", text), _INTERFACE_NOISE)
    bridged = {f"iface {port}" for stanza in tree.values() for port in values(stanza, "bridge-ports")}
    for header in ("iface lo", "iface eth0"):
        tree.setdefault(header, {})
    return {
        header: stanza
        for header, stanza in tree.items()
        if not header.startswith("iface swp")
        or "link-down yes" not in stanza
        or header in bridged
        or values(stanza, "address")
        or values(stanza, "alias")
    }


def plain(text: str) -> list[str]:
    """The lines of a file whose order matters."""
    lines = (" ".join(line.split()) for line in text.splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def values(section: Tree, keyword: str) -> list[str]:
    return [line[len(keyword) + 1 :] for line in section if line.startswith(keyword + " ")]


def paths(tree: Tree, above: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """Each line, after the headers of the sections that hold it."""
    for line, below in tree.items():
        path = (*above, line)
        yield path
        if below:
            yield from paths(below, path)


def statements(config: Mapping[str, str]) -> Iterator[tuple[str, ...]]:
    """Each line of each file as a path. A file whose order matters is one statement."""
    for file, text in config.items():
        if file == "frr.conf":
            yield from paths(frr_conf(text), (file,))
        elif file == "interfaces":
            yield from paths(interfaces(text), (file,))
        elif file == "ports.conf":
            yield from ((file, line) for line in plain(text))
        elif lines := plain(text):
            yield file, "\n".join(lines)


def described(config: Mapping[str, str]) -> dict[tuple[str, ...], str]:
    """Each statement, with a text for it that is safe to show."""
    return {each: f"{each[0]}: {without_secrets(each[-1])}" for each in statements(config)}


def may_hold_secrets(text: str) -> bool:
    """Much quicker than `SECRET`, and true wherever that matches."""
    return any(word in text for word in ("password", "key", "ocommunity", "wcommunity", "auth", "createUser"))


def without_secrets(lines: str) -> str:
    return SECRET.sub(r"\1\3<secret>", lines)


def text(tree: Tree) -> str:
    return "".join(" " * (len(path) - 1) + path[-1] + "\n" for path in paths(tree))


def _outline(text: str, noise: re.Pattern[str]) -> Tree:
    root: Tree = {}
    open_sections = [(-1, root)]
    for raw in text.splitlines():
        line = " ".join(raw.split())
        if not line or noise.fullmatch(line):
            continue
        indent = len(raw) - len(raw.lstrip())
        while open_sections[-1][0] >= indent:
            open_sections.pop()
        section = open_sections[-1][1]
        if line.startswith(_LIST_VALUED):
            start = next(each for each in _LIST_VALUED if line.startswith(each))
            section.update({start + item: {} for item in line[len(start) :].split()})
        else:
            open_sections.append((indent, section.setdefault(line, {})))
    return root


def _without_empty_containers(tree: Tree) -> Tree:
    kept: Tree = {}
    for line, below in tree.items():
        below = below and _without_empty_containers(below)
        if below or not CONTAINER.fullmatch(line):
            kept[line] = below
    return kept
