"""Reads a switch's cages and height from a file of NetBox's device-type library."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from netwright_compiler.base import limits
from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.base.listing import natural
from netwright_compiler.intent.hardware import CageGroup, Connector, HardwareModel, NameRange
from netwright_compiler.intent.reader import Node
from netwright_compiler.intent.values import TRUTHS


class _Kind(NamedTuple):
    connector: Connector
    speeds: tuple[int, ...]
    breakouts: tuple[tuple[int, int], ...] = ()


_800G = (800, 400), ((2, 400), (4, 200), (8, 100))
_400G = (400, 200, 100), ((2, 200), (4, 100), (8, 50))
_400G_ON_FOUR_LANES = (400, 200, 100), ((2, 200), (4, 100))
# By NetBox's interface type. It names only the highest speed, so the rest is what is usual for such a cage.
_KINDS = {
    "1000base-t": _Kind("rj45", (1,)),
    "1000base-tx": _Kind("rj45", (1,)),
    "2.5gbase-t": _Kind("rj45", (1,)),
    "5gbase-t": _Kind("rj45", (5, 1)),
    "10gbase-t": _Kind("rj45", (10, 1)),
    "1000base-x-sfp": _Kind("sfp", (1,)),
    "10gbase-x-sfpp": _Kind("sfp+", (10, 1)),
    "25gbase-x-sfp28": _Kind("sfp28", (25, 10, 1)),
    "50gbase-x-sfp56": _Kind("sfp56", (50, 25, 10)),
    "100gbase-x-dsfp": _Kind("dsfp", (100, 50, 25, 10)),
    "100gbase-x-sfpdd": _Kind("sfp-dd", (100, 50, 25, 10)),
    "40gbase-x-qsfpp": _Kind("qsfp+", (40,), ((4, 10),)),
    "100gbase-x-qsfp28": _Kind("qsfp28", (100, 40), ((2, 50), (4, 25), (4, 10))),
    "200gbase-x-qsfp56": _Kind("qsfp56", (200, 100, 40), ((2, 100), (4, 50), (4, 25), (4, 10))),
    "200gbase-x-qsfpdd": _Kind("qsfp-dd", (200, 100, 40), ((2, 100),)),
    "400gbase-x-qsfp112": _Kind("qsfp112", *_400G_ON_FOUR_LANES),
    "400gbase-x-qsfpdd": _Kind("qsfp-dd", *_400G),
    "400gbase-x-osfp": _Kind("osfp", *_400G),
    "800gbase-x-qsfpdd": _Kind("qsfp-dd", *_800G),
    "800gbase-x-osfp": _Kind("osfp", *_800G),
    "1.6tbase-x-osfp1600": _Kind("osfp", (1600, 800), ((2, 800), (4, 400), (8, 200))),
}
_NOT_A_CAGE = re.compile(r"virtual|bridge|lag|.*stack.*|juniper-vcp|ieee802\..*|other-wireless|lte|[45]g")
# Some files leave `mgmt_only` off the management port.
_MANAGEMENT = re.compile(r"(?i).*(management|mgmt).*|(eth|em|fxp|me|ma)[01]|vme")
_FIRST_ETH = ("eth0", "eth1")  # front-panel ports where an `eth2` of their type follows
# A file uses the names of the system that the switch comes with. Each pattern gives the number of a cage.
_NAMING = (
    ("arista", ("eos",), r"(Ethernet)([0-9]{1,5})(/1|)"),
    ("cisco", ("nxos",), r"(Ethernet1/)([0-9]{1,5})()"),
    ("", ("junos",), r"((?:et|xe|ge)-0/0/)([0-9]{1,5})()"),
    ("", ("cumulus", "frr"), r"(swp)([0-9]{1,5})()"),
)
_LATER_LANE = re.compile(r"Ethernet[0-9]+/[2-8]")  # which some of Arista's files list beside the first
_PATTERN = re.compile(r"(.*?)\[([0-9]{1,4})-([0-9]{1,4})\](.*)")
_MOST_SIDE_PORTS, _FASTEST_SIDE_PORT = 2, 25


class _Cage(NamedTuple):
    name: str
    kind: _Kind
    node: Node


def read_device_type(root: Node, problems: Problems) -> HardwareModel | None:
    before = problems.count()
    maker = _text(root, "manufacturer").lower()
    if root.entries() and not maker:
        help = "add it, as it tells whose names the ports have"
        problems.add("missing-key", "the device type lacks `manufacturer`", root.at, help)
    cages = list(_cages(root, maker, problems))
    if not cages and problems.count() == before:
        help = "name the file of a fixed switch, which lists them under `interfaces`; or write `groups`"
        problems.add("bad-value", "the device type has no front-panel ports", root.at, help)
    height = _text(root, "u_height") or "1"
    if not re.fullmatch(r"[0-9]{1,2}(\.[0-9]{1,2})?", height):
        message = f"`u_height` takes a number of rack units, not `{height[:80]}`"
        problems.add("bad-value", message, root.child("u_height").at, "write it like 2")
    groups = _groups(cages, maker, problems) if problems.count() == before else ()
    if problems.count() > before:
        return None
    return HardwareModel(node=Node({}, root.at), groups=groups, height=math.ceil(float(height)))


def _text(node: Node, key: str) -> str:
    child = node.child(key)
    return child.value.strip() if isinstance(child.value, str) and not child.blank else ""


def _cages(root: Node, maker: str, problems: Problems) -> Iterator[_Cage]:
    seen: set[str] = set()
    nodes = root.child("interfaces").items()
    eth2 = {_text(node, "type").lower() for node in nodes if _text(node, "name").lower() == "eth2"}
    for node in nodes:
        name, kind = _text(node, "name"), _text(node, "type").lower()
        seems_management = _MANAGEMENT.fullmatch(name) and not (name.lower() in _FIRST_ETH and kind in eth2)
        if not (name and kind):
            problems.add("missing-key", "the interface lacks `name` or `type`", node.at, "give it both")
        elif TRUTHS.get(_text(node, "mgmt_only").lower()) or seems_management:
            continue
        elif kind in _KINDS:
            for each in _expanded(name):
                if each in seen:
                    problems.add("duplicate-key", f"`{each[:80]}` is listed twice", node.at, "keep one")
                elif not (maker.startswith("arista") and _LATER_LANE.fullmatch(each)):
                    yield _Cage(each, _KINDS[kind], node)
                seen.add(each)
            problems.limit(len(seen), limits.CAGES, "cages", node.at, "check the file's `interfaces`")
        elif not _NOT_A_CAGE.fullmatch(kind):
            message = (
                f"`{name[:80]}` has the type `{kind[:80]}`, which is no kind of cage that Netwright knows"
            )
            help = "correct the type, or describe the model with `groups`"
            problems.add("bad-value", message, node.child("type").at, help)


def _expanded(name: str) -> list[str]:
    """NetBox takes `Ethernet[1-48]` for 48 interfaces."""
    if not (found := _PATTERN.fullmatch(name)):
        return [name]
    return [f"{found[1]}{number}{found[4]}" for number in range(int(found[2]), int(found[3]) + 1)]


def _groups(cages: list[_Cage], maker: str, problems: Problems) -> tuple[CageGroup, ...]:
    """In the order of the cages' numbers. Cages that are named unlike the others follow."""
    platforms, pattern = _naming(cages, maker)
    [(usual, _)] = Counter(_stem(cage.name) for cage in cages).most_common(1)
    cages = sorted(cages, key=lambda cage: (_stem(cage.name) != usual, natural(cage.name)))
    matches = [(cage, re.fullmatch(pattern, cage.name)) for cage in cages]
    matches.sort(key=lambda each: int(each[1][2]) if each[1] else math.inf)
    runs: list[tuple[list[_Cage], NameRange | None]] = []
    for cage, found in matches:
        own = NameRange(found[1], int(found[2]), int(found[2]), found[3]) if found else None
        members, names = runs[-1] if runs else ([], None)
        if members and members[0].kind == cage.kind and _follows(own, names):
            members.append(cage)
            runs[-1] = members, names and own and names._replace(last=own.last)
        else:
            runs.append(([cage], own))
    groups = [
        CageGroup(
            node=Node({}, members[0].node.at),
            cages=len(members),
            names=dict.fromkeys(platforms, names) if names else {},
            **members[0].kind._asdict(),
        )
        for members, names in runs
    ]
    last, slowest = groups[-1], min((group.speeds[0] for group in groups[:-1]), default=0)
    if last.count <= _MOST_SIDE_PORTS and last.speeds[0] <= _FASTEST_SIDE_PORT and last.speeds[0] < slowest:
        groups[-1] = replace(last, side=True)
    for group, (members, _) in zip(groups, runs, strict=True):
        if platforms and not group.names and not group.side:
            message = f"`{members[0].name[:80]}` is not named as {platforms[0]} names the other ports"
            problems.add("bad-value", message, group.at, "correct it, or describe the model with `groups`")
    return tuple(groups)


def _stem(name: str) -> str:
    return re.split("[0-9]", name, maxsplit=1)[0]


def _naming(cages: list[_Cage], maker: str) -> tuple[tuple[str, ...], str]:
    for made_by, platforms, pattern in _NAMING:
        if maker.startswith(made_by) and any(re.fullmatch(pattern, cage.name) for cage in cages):
            return platforms, pattern
    return (), "(?!)"


def _follows(own: NameRange | None, names: NameRange | None) -> bool:
    if not (own and names):
        return own == names
    return (own.prefix, own.first, own.suffix) == (names.prefix, names.last + 1, names.suffix)
