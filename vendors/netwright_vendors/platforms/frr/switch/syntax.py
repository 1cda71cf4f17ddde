"""frr.conf, read into a form in which equal configs are equal."""

from __future__ import annotations

import re
from collections.abc import Mapping

from netwright_vendors.formats.linux.switch import syntax as host
from netwright_vendors.onbox import outlines
from netwright_vendors.onbox.outlines import SecretLines, Tree

_FRR_NOISE = re.compile(
    r"[!#].*|end|exit|exit-\S+|frr version .*|Building configuration\.\.\.|Current configuration:"
    # FRR 8 prints forwarding only when it is off. The last is a setting of vtysh, not of the router.
    r"|ip forwarding|ipv6 forwarding|maximum-paths 256|(no )?service integrated-vtysh-config"
    # The driver sets this on every neighbor, and only some releases print it.
    r"|neighbor \S+ solo"
)
CONTAINER = re.compile(r"interface .*|vrf .*|address-family .*|bfd|line vty|segment-routing|traffic-eng")
"""Sections that mean nothing when empty, and that are emptied rather than deleted."""

SECRETS = SecretLines(
    re.compile(
        r"^((?:no )?(?:neighbor \S+ password|(?:enable )?password(?: 8)?|key-string"
        r"|ip ospf authentication-key|ip ospf message-digest-key \d+ md5|ip rip authentication string"
        r"|ipv6 ospf6 authentication key-id .* key|(?:isis |openfabric |area-|domain-)password (?:clear|md5)"
        r"|ip nhrp authentication|ip msdp peer \S+ password) )(\S+)",
        re.MULTILINE,
    ),
    hints=("password", "key", "auth"),
)


def frr_conf(text: str) -> Tree:
    return _without_empty_containers(outlines.parse(text, _FRR_NOISE, ("bgp confederation peers ",)))


def described(config: Mapping[str, str]) -> dict[tuple[str, ...], str]:
    """Each statement of frr.conf and of the host's files, with a text for it that is safe to show."""
    routing = outlines.paths(frr_conf(config.get("frr.conf", "")), ("frr.conf",))
    others = {file: text for file, text in config.items() if file != "frr.conf"}
    return {each: f"frr.conf: {SECRETS.hidden(each[-1])}" for each in routing} | host.described(others)


def _without_empty_containers(tree: Tree) -> Tree:
    kept: Tree = {}
    for line, below in tree.items():
        below = below and _without_empty_containers(below)
        if below or not CONTAINER.fullmatch(line):
            kept[line] = below
    return kept
