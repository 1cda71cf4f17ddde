"""The kinds of network device that a config holds, and how each line of a stanza reads and is set."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from netwright_vendors.formats.linux.switch import syntax
from netwright_vendors.onbox.outlines import Tree, values
from netwright_vendors.onbox.system import run_json

Link = dict[str, Any]  # as `ip -json -details address show` prints it

BRIDGE = "bridge"  # the VLAN-aware one
# Device groups let a fixed set of nftables rules serve any number of tenants.
TENANT_GROUP = 4790  # in a tenant's VRF
CLOSED_GROUP = 4791  # carries tenants' frames, and is not routed
OWN_GROUP = 4792  # any other device that we made
_GROUPS = {str(each) for each in (TENANT_GROUP, CLOSED_GROUP, OWN_GROUP)}
_NAMES = {
    "bond": syntax.BOND,
    "bridge": re.compile(rf"vlan\d+|{BRIDGE}"),
    "vlan": re.compile(r"vlan\d+|(swp\d+(s\d+)?|bond\d+)\.\d+"),
    "vxlan": re.compile(r"vni\d+"),
}


class Option(NamedTuple):
    """A setting of one kind of device. The kernel's default has no line."""

    key: str  # in the kernel's reply
    argument: str  # of `ip link`
    default: object = None
    words: tuple[tuple[str, object, str], ...] = ()  # a value in the stanza, in the reply and for `ip link`


# A device is made anew when one of these changes.
_OPTIONS = {
    "vrf": {"vrf-table": Option("table", "table")},
    "bond": {
        "bond-mode": Option("mode", "mode", "balance-rr"),
        "bond-lacp-rate": Option("ad_lacp_rate", "lacp_rate", "slow"),
        "bond-miimon": Option("miimon", "miimon", 0),
        "bond-min-links": Option("min_links", "min_links", 0),
        "bond-xmit-hash-policy": Option("xmit_hash_policy", "xmit_hash_policy", "layer2"),
        "es-sys-mac": Option("ad_actor_system", "ad_actor_system", "00:00:00:00:00:00"),
    },
    "bridge": {"bridge-vlan-aware": Option("vlan_filtering", "vlan_filtering", 0, (("yes", 1, "1"),))},
    "vlan": {"vlan-id": Option("id", "id")},
    "vxlan": {
        "vxlan-id": Option("id", "id"),
        "vxlan-local-tunnelip": Option("local", "local"),
        "vxlan-remoteip": Option("remote", "remote"),
        "vxlan-port": Option("port", "dstport"),
        "vxlan-learning": Option("learning", "", True, (("no", False, "nolearning"),)),
        "vxlan-tos": Option("tos", "tos", "0", (("inherit", "0x1", "inherit"),)),
    },
}
# A bridge port's settings: the line, and the key and value in the kernel's reply.
PORT_FLAGS = {
    "bridge-learning off": ("learning", False),
    "bridge-arp-nd-suppress on": ("neigh_suppress", True),
}
AGEING = 300  # the kernel's default, in seconds

# The settings of an anycast gateway, each with the kernel's default.
_GATEWAY = {
    # A host's answer may arrive at another switch than the one that asked, which must then learn from it.
    "net.ipv4.conf.{}.arp_accept=1": "0",
    "net.ipv6.conf.{}.accept_untracked_na=1": "0",
    # In IPv6 it takes a second answer to make that neighbor reachable.
    "net.ipv6.neigh.{}.retrans_time_ms=200": "1000",
    "net.ipv6.neigh.{}.mcast_solicit=15": "3",
    # Every switch has the same link-local address here.
    "net.ipv6.conf.{}.dad_transmits=0": "1",
    # With multihoming, zebra withdraws a host's route whenever its neighbor entry goes stale.
    "net.ipv4.neigh.{}.base_reachable_time_ms=1080000": "30000",
    "net.ipv6.neigh.{}.base_reachable_time_ms=1080000": "30000",
}


def group_line(name: str, group: int) -> str:
    return f"post-up ip link set dev {name} group {group}"


def group(name: str, stanza: Tree) -> str:
    default = "0" if is_fixed(name) else str(OWN_GROUP)
    return next((each.split()[-1] for each in values(stanza, "post-up ip link set dev")), default)


def gateway_lines(name: str) -> list[str]:
    return [f"post-up sysctl -w {setting.format(name)}" for setting in _GATEWAY]


def _sysctls(name: str) -> Iterator[tuple[str, Path, str, str]]:
    """Each line of a gateway, with its file, its value and the default."""
    for line, default in zip(gateway_lines(name), _GATEWAY.values()):  # noqa: B905
        key, _, value = line.split()[-1].partition("=")
        yield line, Path("/proc/sys", *key.split(".")), value, default


def set_sysctls(name: str, was: Tree, stanza: Tree) -> None:
    for line, path, value, default in _sysctls(name):
        if (line in stanza) != (line in was):
            path.write_text(value if line in stanza else default)


def kind_of_link(link: Link) -> str:
    return str(link.get("linkinfo", {}).get("info_kind", ""))


def is_fixed(name: str) -> bool:
    """Whether the device is there whatever the config says."""
    return name in ("lo", "eth0") or bool(syntax.PORT.fullmatch(name))


def is_ours(link: Link) -> bool:
    """A device that we made is in one of our groups. The operator's own are neither read nor changed."""
    name, kind = link["ifname"], kind_of_link(link)
    # The name of a rack's bridge is reserved, because release 0.1.0 made those without a group.
    if is_fixed(name) or (kind == "bridge" and re.fullmatch(r"vlan\d+", name)):
        return True
    if link.get("group") not in _GROUPS:
        return False
    return kind == "vrf" or (kind in _NAMES and bool(_NAMES[kind].fullmatch(name)))


def ours(kind: str) -> list[Link]:
    links = run_json(["ip", "-json", "-details", "link", "show", "type", kind])
    return [link for link in links if link and is_ours(link)]


def table(link: Link) -> int | None:
    """That of a VRF."""
    return link["linkinfo"]["info_data"]["table"] if kind_of_link(link) == "vrf" else None


def kind(name: str, stanza: Tree) -> str:
    """Empty for a device that cannot be made."""
    if values(stanza, "vrf-table"):
        return "vrf"
    if values(stanza, "vlan-id"):
        return "vlan"
    return next((each for each in ("bond", "bridge", "vxlan") if _NAMES[each].fullmatch(name)), "")


def creation(name: str, stanza: Tree) -> str:
    """The `ip` command that makes the device, which is then down."""
    its_kind = kind(name, stanza)
    words = [f"link add name {name}", *(f"link {each}" for each in values(stanza, "vlan-raw-device"))]
    words.append(f"group {OWN_GROUP} type {its_kind}")
    for keyword, option in _OPTIONS.get(its_kind, {}).items():
        for value in values(stanza, keyword):
            words += [option.argument, next((each[2] for each in option.words if each[0] == value), value)]
    if its_kind == "bridge":
        words.append("mcast_snooping 0")
        # Otherwise every port that joins is in VLAN 1 with all the others.
        words += ["vlan_default_pvid 0"] if "bridge-vlan-aware yes" in stanza else []
    return " ".join(filter(None, words))


def lines(link: Link, has_our_master: bool) -> Iterator[str]:
    """What `link` has of the settings that this module knows."""
    name, its_kind, info = link["ifname"], kind_of_link(link), link.get("linkinfo", {})
    data = info.get("info_data", {})
    for keyword, option in ({} if is_fixed(name) else _OPTIONS[its_kind]).items():
        if (value := data.get(option.key, option.default)) != option.default:
            yield f"{keyword} {next((each[0] for each in option.words if each[1] == value), value)}"
    if its_kind == "vlan":
        yield f"vlan-raw-device {link['link']}"
        if link["link"] == BRIDGE:
            sysctls = _sysctls(name)
            yield from (line for line, path, value, _ in sysctls if _holds(path, value))
    if name == BRIDGE and (seconds := data["ageing_time"] // 100) != AGEING:
        yield f"bridge-ageing {seconds}"
    if has_our_master and info.get("info_slave_kind") == "bridge":
        yield from (line for line, (key, on) in PORT_FLAGS.items() if info["info_slave_data"].get(key) == on)
    elif has_our_master and info.get("info_slave_kind") == "vrf":
        yield f"vrf {link['master']}"
    if link.get("group") in (str(TENANT_GROUP), str(CLOSED_GROUP)):
        yield group_line(name, link["group"])


def vlan_lines(found: list[dict[str, Any]]) -> Iterator[str]:
    """From a port's VLANs as `bridge -json vlan show` prints them. Only a hand edit sets one flag alone."""
    for each in found:
        pvid, untagged = (flag in each.get("flags", ()) for flag in ("PVID", "Egress Untagged"))
        if pvid and untagged:
            yield f"bridge-{'access' if len(found) == 1 else 'pvid'} {each['vlan']}"
        else:
            yield f"bridge-vids {each['vlan']}{'/pvid' * pvid}{'/untagged' * untagged}"


def vlans(stanza: Tree) -> dict[str, str]:
    """Each VLAN of a bridge port, with its flags for `bridge vlan add`."""
    tagged = dict(each.partition("/")[::2] for each in values(stanza, "bridge-vids"))
    untagged = values(stanza, "bridge-access") + values(stanza, "bridge-pvid")
    return tagged | dict.fromkeys(untagged, "pvid untagged")


def _holds(path: Path, value: str) -> bool:
    return path.exists() and path.read_text().strip() == value
