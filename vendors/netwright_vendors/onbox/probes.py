"""What any Linux switch can be asked in the same way."""

from __future__ import annotations

import contextlib
import ipaddress
import shutil
import socket
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from netwright_vendors.onbox.system import attempt, run_json


def identity() -> dict[str, str]:
    """The platform is what the switch turns out to be, whichever driver asks."""
    if Path("/etc/sonic/sonic_version.yml").exists():
        platform = "sonic"
    elif Path("/opt/fboss").is_dir() or Path("/etc/coop").is_dir():
        platform = "fboss"
    else:
        platform = "frr" if shutil.which("vtysh") else "linux"
    return {"hostname": socket.gethostname(), "platform": platform, "serial": firmware("product_serial")}


def firmware(field: str) -> str:
    with contextlib.suppress(OSError):
        return Path("/sys/class/dmi/id", field).read_text().strip()
    return ""


def kernel_routes() -> dict[str, list[str]]:
    """What BGP has had installed. An aggregate's discard route leaves by no port, and is left out."""
    return {prefix: sorted({hop["dev"] for hop in hops}) for _, prefix, hops in _bgp_routes("main")}


def vrf_routes(tables: Mapping[int, str]) -> dict[str, dict[str, list[str]]]:
    """BGP's routes in each VRF of `tables`, with their remote tunnel endpoints."""
    found: dict[str, dict[str, list[str]]] = {name: {} for name in tables.values()}
    names = {str(table): name for table, name in tables.items()}
    for table, prefix, hops in _bgp_routes("all") if tables else ():
        if table in names:
            # zebra writes an endpoint as an on-link gateway, and in an IPv6 route as ::ffff:10.0.0.1.
            gateways = (hop.get("gateway", "") for hop in hops if "onlink" in hop.get("flags", ()))
            found[names[table]][prefix] = sorted(
                {each.rpartition(":")[2] for each in gateways if "." in each}
            )
    return found


def _bgp_routes(table: str) -> Iterator[tuple[str, str, list[dict[str, Any]]]]:
    """Each route's table, prefix and live next hops."""
    for family, everything in (("-4", "0.0.0.0/0"), ("-6", "::/0")):
        for route in run_json(["ip", "-json", family, "route", "show", "table", table, "protocol", "186"]):
            hops = [hop for hop in route.get("nexthops", [route]) if "dead" not in hop.get("flags", ())]
            if route.get("type", "unicast") == "unicast" and hops:
                prefix = ipaddress.ip_network(everything if route["dst"] == "default" else route["dst"])
                yield route.get("table", ""), str(prefix), hops


def lldp(lldpcli: list[str]) -> dict[str, dict[str, str]]:
    """Linux and SONiC send a MAC address or an alias as the port's id, and often the name as description."""

    def first(parent: dict[str, Any], key: str) -> dict[str, Any]:
        return dict((parent.get(key) or [{}])[0])

    neighbors = {}
    for seen in first(run_json([*lldpcli, "-f", "json0", "show", "neighbors"]), "lldp").get("interface", []):
        port = first(seen, "port")
        named = first(port, "id").get("type") != "mac" or not port.get("descr")
        neighbors[seen["name"]] = {
            "hostname": first(first(seen, "chassis"), "name").get("value", ""),
            "port": first(port, "id" if named else "descr").get("value", ""),
        }
    return neighbors


def ping(address: str, source: str) -> bool:
    origin = ["-I", source] if source else []
    return attempt(["ping", "-n", "-q", "-c", "1", "-w", "3", *origin, "--", address]).returncode == 0
