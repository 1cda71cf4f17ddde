"""The management gateway. It carries the switch's own management traffic, and never outranks BGP.

In the main table its default route comes after any other. A second table holds only the management port's
routes, and rules send two kinds of the switch's own packets there: those from a management address, and those
to a management service for which the main table has nothing better than a default route. The config spells
these routes and rules as the `post-up` commands that make them.
"""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from netwright_vendors.formats.linux.switch import lookups
from netwright_vendors.formats.linux.switch.lookups import Route
from netwright_vendors.onbox.outlines import Tree, values
from netwright_vendors.onbox.system import run

# zebra reads the top byte as a distance: at 255, a default route from BGP is preferred.
METRIC = 255 << 24
_TABLE = "2000"
# TACACS+, DNS, NTP, syslog and RADIUS.
_SERVICE_PORTS = ("49", "53", "123", "514", "1812-1813")
# Every rule has `iif lo`, which leaves out transit traffic. Switch chips' drivers take no other kind of rule.
_OUR_RULE = re.compile(r"^(200[0-2]):\s+(from \S+ iif lo .*?) *$", re.MULTILINE)
COMMAND = re.compile(
    rf"ip -[46] (route replace \S+( via \S+)? dev eth0 table {_TABLE}"
    r"|rule add pref 200[0-2] from \S+ iif lo .+)"
)


def commands(addresses: Sequence[str], gateways: Sequence[str]) -> Iterator[str]:
    """The routes and rules for a management port, in an order in which they can be added."""
    for gateway in gateways:
        ip = "ip -6" if ":" in gateway else "ip -4"
        own = [ipaddress.ip_interface(each) for each in addresses if (":" in each) == (":" in gateway)]
        for subnet in dict.fromkeys(each.network for each in own if each.network.num_addresses > 1):
            yield f"{ip} route replace {subnet} dev eth0 table {_TABLE}"
        yield f"{ip} route replace default via {gateway} dev eth0 table {_TABLE}"
        yield from (f"{ip} rule add pref 2000 from {each.ip} iif lo lookup {_TABLE}" for each in own)
        yield f"{ip} rule add pref 2001 from all iif lo lookup main suppress_prefixlength 0"
        for port in _SERVICE_PORTS:
            yield f"{ip} rule add pref 2002 from all iif lo dport {port} lookup {_TABLE}"


def read(link: dict[str, Any], rules: Mapping[str, str]) -> list[str]:
    """The lines of the stanza of `link`, which is eth0. A gateway that DHCP gave is not configuration."""
    addresses = [each for each in link["addr_info"] if each["scope"] == "global"]
    leased = {":" in each["local"] for each in addresses if each.get("dynamic")}
    leased -= {":" in each["local"] for each in addresses if not each.get("dynamic")}
    routes = _routes()
    gateways = [
        route["gateway"]
        for route in _defaults(routes)
        if route.get("protocol", "boot") in ("boot", "static") and (":" in route["gateway"]) not in leased
    ]
    return [
        *(f"gateway {each}" for each in gateways),
        *(f"post-up {each}" for each in _installed(routes, rules)),
    ]


def apply(stanza: Tree) -> None:
    """Makes the routes and rules those of eth0's `stanza`, whose addresses and gateways are in place."""
    wanted = [each for each in values(stanza, "post-up") if COMMAND.fullmatch(each)]
    installed = _installed(_routes(), lookups.rules())
    for command in wanted:
        if command not in installed:
            run(command.split())
    if set(installed) - set(wanted):
        for command in reversed(_installed(_routes(), lookups.rules())):
            if command not in wanted:
                ip, family, kind, _, *rest = command.split()
                run([ip, family, kind, "delete", *rest])
    # Whatever brought the port up may have added the same gateway in a way that outranks BGP.
    for route in _defaults(_routes()) if wanted else ():
        if route["gateway"] in values(stanza, "gateway") and route.get("metric") != METRIC:
            via = ["default", "via", route["gateway"], "dev", "eth0", "metric"]
            run(["ip", "route", "replace", *via, str(METRIC)])
            run(["ip", "route", "delete", *via, str(route.get("metric", 0))])


def outranking_defaults() -> list[str]:
    """The default routes of eth0 that zebra prefers to eBGP's, whose distance is 20."""
    found = (route for route in _defaults(_routes()) if route.get("metric", 0) >> 24 <= 20)
    return sorted({"::/0" if ":" in route["gateway"] else "0.0.0.0/0" for route in found})


def _installed(routes: Sequence[Route], rules: Mapping[str, str]) -> list[str]:
    found = []
    for family in lookups.FAMILIES:
        ours = (each for each in routes if each.get("table") == _TABLE and lookups.family(each) == family)
        # A gateway can be added only after its subnet.
        for route in sorted(ours, key=lambda route: "gateway" in route):
            via = f" via {route['gateway']}" if "gateway" in route else ""
            found.append(f"ip {family} route replace {route['dst']}{via} dev eth0 table {_TABLE}")
        listed = _OUR_RULE.findall(rules[family])
        found += [f"ip {family} rule add pref {preference} {rule}" for preference, rule in listed]
    return found


def _routes() -> list[Route]:
    """Those that leave by eth0 alone."""
    return [route for route in lookups.routes("dev", "eth0") if "nexthops" not in route]


def _defaults(routes: Sequence[Route]) -> list[Route]:
    """Those of the main table, which `ip` does not name."""
    return [each for each in routes if each["dst"] == "default" and "gateway" in each and "table" not in each]
