"""A port's speed, FEC and breakout."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from netwright_vendors.onbox.outlines import Tree
from netwright_vendors.onbox.system import run


def configure(link: dict[str, Any], was: Tree, stanza: Tree) -> None:
    name = link["ifname"]
    if _is_virtual(link):
        return
    for keyword, _, value in (line.partition(" ") for line in stanza if line not in was):
        if keyword == "link-speed":
            run(["ethtool", "--change", name, "speed", value, "autoneg", "off"])
        elif keyword == "link-fec":
            run(["ethtool", "--set-fec", name, "encoding", value])


def split_cages(links: dict[str, Any], old: list[str], new: list[str]) -> bool:
    commands = []
    for line in old:
        first = f"swp{line.partition('=')[0]}s0"
        if line not in new and first in links and not _is_virtual(links[first]):
            commands.append(["unsplit", first])
    for line in new:
        cage, _, count = line.rstrip("x").partition("=")
        whole = f"swp{cage}" in links and not _is_virtual(links[f"swp{cage}"])
        if whole or ["unsplit", f"swp{cage}s0"] in commands:
            commands.append(["split", f"swp{cage}", "count", count])
    for command in commands:
        run(["devlink", "port", *command])
        run(["udevadm", "settle"])
    return bool(commands)


def settings(link: dict[str, Any], noted: list[str]) -> list[str]:
    if _is_virtual(link) or link["operstate"] != "UP" or not noted:
        return noted
    speed = Path(f"/sys/class/net/{link['ifname']}/speed").read_text().strip()
    return [f"link-speed {speed}" if line.startswith("link-speed ") else line for line in noted]


def _is_virtual(link: dict[str, Any]) -> bool:
    return "info_kind" in link.get("linkinfo", {}) or link.get("parentbus") == "virtio"
