"""What a Junos config says about its addresses, and about the routes and servers of its management port."""

import re
from collections.abc import Iterable
from ipaddress import ip_address, ip_interface

from netwright_vendors.api.access import is_name
from netwright_vendors.api.survey import Naming, Survey, gather
from netwright_vendors.formats.text.platform import MainTable, Static
from netwright_vendors.formats.text.tree import Tree, paths
from netwright_vendors.platforms.junos.dialect import DIALECT

_BGP_PREFERENCE = 170
_PORT = r"(?m)^interfaces (?:re\d:)?(?:mgmt-|em|fxp|v?me)\d* unit \d+ family "
_ROUTE = r"(?m)^routing-options (?:rib \S+ )?static route ([\da-f.:]+/\d+) "
_SERVER = r"(?m)^system (?:tacplus-server|radius-server|name-server|ntp server|syslog host) (\S+)"
_NAMING = Naming("lo0", r"(re\d:)?(em|fxp|vme|me|mgmt-)\d*", "irb")


def survey(config: Tree) -> Survey:
    lines = "\n".join(paths(config))
    asn = re.search(r"(?m)^routing-options autonomous-system ([\d.]+)", lines)
    in_vrfs = set(re.findall(r"(?m)^routing-instances \S+ interface (\S+)\.(\d+)$", lines))
    units = re.findall(r"(?m)^interfaces (\S+) unit (\d+) family inet6? address (\S+)", lines)
    addresses = [(name, address) for name, unit, address in units if (name, unit) not in in_vrfs]
    unused = re.findall(_ROUTE + "no-install", lines)
    discards = re.findall(
        r"(?m)^routing-options (?:rib inet6\.0 )?static route (\S+/\d+) (?:discard|reject)", lines
    )
    discards = [prefix for prefix in discards if prefix not in unused]
    return gather(asn[1] if asn else "", dict.fromkeys(addresses), discards, _NAMING)


def in_force(config: Tree) -> list[str]:
    """What a group holds counts, as management settings are often kept in one."""
    return [re.sub(r"^groups \S+ ", "", line) for line in DIALECT.respell(config) if "inactive: " not in line]


def main_table(config: Tree) -> MainTable:
    lines = "\n".join(in_force(config))
    preferences = dict(re.findall(_ROUTE + r"preference (\d+)", lines))
    elsewhere = re.findall(_SERVER + " .*routing-instance ", lines)
    return MainTable(
        re.findall(_PORT + r"inet6? address ([\da-f.:]+/\d+)", lines),
        [
            Static(prefix, hop, int(preferences.get(prefix, 5)) <= _BGP_PREFERENCE)
            for prefix, hops in re.findall(_ROUTE + r"next-hop (.*)", lines)
            for hop in hops.split()
        ],
        bool(re.search(_PORT + "inet dhcp", lines)),  # a lease's default route has the preference 12
        [each for each in dict.fromkeys(re.findall(_SERVER, lines)) if each not in elsewhere],
    )


def off_the_fabric(lines: str, next_hops: Iterable[str]) -> set[str]:
    """The next hops, each given alone or in a list, that are on no subnet of a front-panel port or a VLAN."""
    held = re.findall(
        r"(?m)^interfaces (?:et-\S+|ae\d+|irb) unit \d+ family inet6? address ([\da-f.:]+/\d+)", lines
    )
    subnets = [ip_interface(each).network for each in held]
    words = {word for each in next_hops for word in each.strip("[ ]").split()}
    return {word for word in words if is_name(word) or not any(ip_address(word) in each for each in subnets)}
