"""NX-API's tables, read into the values of a `Device`."""

import ipaddress
import re
from collections.abc import Iterator, Mapping
from typing import Any

from netwright_vendors.api.device import LosslessState, PortState, SessionState
from netwright_vendors.formats import ages

_LEARNED = ("bgp", "ospf", "isis")
_EVPN = "70"  # its subsequent address family
_VRF_HEADER = re.compile(r'(?m)^IP(?:v6)? Rout\w+ Table for VRF "(.+)"')
_ROUTE = re.compile(r"(?m)^(\S+/\d+), ubest.*((?:\n[ \t]+\S.*)*)")
_BEST_PATH = re.compile(r"(?<!\*)\*via (.*(?:\n(?![ \t]*\**via ).*)*)")


def rows(parent: Any, *names: str) -> Iterator[Any]:
    """The rows of nested tables. NX-API gives a table or a row as a list only when there are several."""
    if not names:
        yield parent
        return
    for table in _listed((parent or {}).get(f"TABLE_{names[0]}")):
        for row in _listed(table.get(f"ROW_{names[0]}")):
            yield from rows(row, *names[1:])


def uptime(version: Any) -> int:
    units = {"days": "d", "hrs": "h", "mins": "m", "secs": "s"}
    return sum(int(version[f"kern_uptm_{key}"]) * ages.SECONDS[unit] for key, unit in units.items())


def release(version: Any) -> str:
    """The key has changed twice since release 7."""
    return str(version.get("nxos_ver_str") or version.get("sys_ver_str") or version["kickstart_ver_str"])


def serial(inventory: Any) -> str:
    parts = rows(inventory, "inv")
    return next((part["serialnum"] for part in parts if part["name"].strip('"') == "Chassis"), "")


def bfd(neighbors: Any) -> dict[str, dict[str, bool]]:
    """By VRF, whether each session is up, by address or, if that is link-local, by port."""
    found: dict[str, dict[str, bool]] = {}
    for row in rows(neighbors, "bfdNeighbor"):
        # The other family's address is given as all zeros.
        written = (row.get(key) for key in ("dest_ip_addr", "dest_ipv6_addr"))
        for address in map(ipaddress.ip_address, filter(None, written)):
            if not address.is_unspecified:
                peer = _port(row["intf"]) if address.is_link_local else str(address)
                found.setdefault(row.get("vrf_name", "default"), {})[peer] = row["local_state"] == "Up"
    return found


def evpn(neighbors: Any) -> dict[str, bool]:
    """Whether each neighbor that is to carry EVPN has agreed to."""
    return {
        _peer(row.get("neighbor") or row.get("ipv6neighbor") or row["interfaceneighbor"]): any(
            str(family["af-safi"]) == _EVPN and str(family["af-recvd"]).lower() == "true"
            for family in rows(row, "af", "saf")
        )
        for row in rows(neighbors, "neighbor")
    }


def sessions(
    summary: Any, detection: Mapping[str, Mapping[str, bool]], overlay: Mapping[str, bool]
) -> dict[str, list[SessionState]]:
    """By VRF. A range of dynamic neighbors is no session."""
    found: dict[str, dict[str, SessionState]] = {}
    for row in rows(summary, "vrf"):
        vrf = row["vrf-name-out"]
        own = found.setdefault(vrf, {})
        for peer in rows(row, "af", "saf", "neighbor"):
            name = _peer(peer["neighborid"])
            if "/" not in name or name.startswith("Ethernet"):
                established = peer["state"] == "Established"
                age = float(ages.seconds(peer["time"])) if established else 0.0
                carries = established and overlay[name] if vrf == "default" and name in overlay else None
                own[name] = SessionState(name, established, age, detection.get(vrf, {}).get(name), carries)
    return {vrf: list(own.values()) for vrf, own in found.items()}


def vrf_routes(text: str) -> dict[str, dict[str, frozenset[str]]]:
    """From the text of `show ip route vrf all`, or of its IPv6 form, which maps IPv4 next hops into IPv6."""
    _, *parts = _VRF_HEADER.split(text)
    if text.strip() and not parts:
        raise ValueError("no table")
    found: dict[str, dict[str, frozenset[str]]] = {}
    for vrf, table in zip(parts[::2], parts[1::2], strict=True):
        own = found[vrf] = {}
        for prefix, block in _ROUTE.findall(table):
            best = [path for path in _BEST_PATH.findall(block) if "bgp-" in path and "Null0" not in path]
            hops = (re.split("[%,/]", path)[0] for path in best if "encap: VXLAN" in path)
            if best:
                own[str(ipaddress.ip_network(prefix))] = frozenset(h.removeprefix("::ffff:") for h in hops)
    return found


def tunnels(vnis: Any, replication: str) -> dict[int, frozenset[str]]:
    """`replication` is the text of `show nve vni ingress-replication`, which has a line for each endpoint."""
    parts = re.split(r"(?m)^nve\d+ +(\d+)", replication)[1:]
    floods = {
        int(vni): frozenset(re.findall(r"(\S+) +BGP-IMET", block))
        for vni, block in zip(parts[::2], parts[1::2], strict=True)
    }
    up = (int(row["vni"]) for row in rows(vnis, "nve_vni") if row["vni-state"] == "Up")
    return {vni: floods.get(vni, frozenset()) for vni in up}


def bonds(summary: Any) -> dict[int, frozenset[str]]:
    return {
        int(row["group"]): frozenset(_port(m["port"]) for m in rows(row, "member") if m["port-status"] == "P")
        for row in rows(summary, "channel")
    }


def routes(table: Any) -> dict[str, frozenset[str]]:
    best = {
        str(ipaddress.ip_network(row["ipprefix"])): [
            path for path in rows(row, "path") if str(path["ubest"]).lower() == "true"
        ]
        for row in rows(table, "vrf", "addrf", "prefix")
    }
    attached = {
        to: path["ifname"] for to, paths in best.items() for path in paths if path["clientname"] == "direct"
    }
    lengths = sorted({int(prefix.partition("/")[2]) for prefix in attached}, reverse=True)

    def leaves_by(path: Any) -> str:
        """A BGP route may name only its next hop."""
        if "ifname" in path:
            return _port(path["ifname"])
        hop = path.get("ipnexthop") or path["ipv6nexthop"]
        around = (str(ipaddress.ip_network((hop, length), strict=False)) for length in lengths)
        return next((_port(attached[prefix]) for prefix in around if prefix in attached), hop)

    learned = {
        prefix: frozenset(leaves_by(p) for p in paths if p["clientname"].startswith(_LEARNED)) - {"Null0"}
        for prefix, paths in best.items()
    }
    return {prefix: ports for prefix, ports in learned.items() if ports}


def ports(interfaces: Any, flow_control: Any) -> dict[str, PortState]:
    pauses = {
        row["if_name_str"]: int(row["rx-stats"]) + int(row["tx-stats"])
        for row in rows(flow_control, "module", "pfc_interface")
    }
    states = {}
    for row in rows(interfaces, "interface"):
        if (name := row["interface"]).startswith("Ethernet") and "." not in name:
            errors = int(row.get("eth_inerr", 0)) + int(row.get("eth_outerr", 0))
            states[name] = PortState(row["state"] == "up", errors, pauses.get(name))
    return states


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _peer(name: str) -> str:
    return _port(name.rpartition("%")[2])


def _port(name: str) -> str:
    return re.sub(r"^Po(?=\d)", "port-channel", re.sub(r"^Eth(?=\d)", "Ethernet", name))


def lossless(queues: Any, watchdog: Any, priority: int) -> dict[str, LosslessState]:
    """Either reply may be None."""
    drops = {}
    for port in _queuing(queues):
        groups = (
            each for each in rows(port, "qosgrp_egress_stats") if str(each["eq-qosgrp"]) == str(priority)
        )
        counts = [
            int(entry["eq-uc-stat-value"])
            for group in groups
            for entry in rows(group, "qosgrp_egress_stats_entry")
            if "Drop" in entry["eq-stat-type"] and entry["eq-stat-units"] == "Pkts"
        ]
        if counts:
            drops[_port(port["if_name_str"])] = sum(counts)
    found = {name: LosslessState(count) for name, count in drops.items()}
    for port in _queuing(watchdog):
        groups = (each for each in rows(port, "qosgrp_stats") if str(each["eq-qosgrp"]) == str(priority))
        entries = [entry for group in groups for entry in rows(group, "qosgrp_stats_entry")]
        if any("q-shutdown" in entry for entry in entries):
            stuck, restored = (
                sum(int(each.get(key, 0)) for each in entries) for key in ("q-shutdown", "q-restored")
            )
            name = _port(port["if_name_str"])
            found[name] = LosslessState(drops.get(name), stuck, stuck > restored)
    return found


def _queuing(reply: Any) -> list[Any]:
    """Cisco's reference has the ports at the top, and switches put them under their module."""
    return [*rows(reply, "queuing_interface"), *rows(reply, "module", "queuing_interface")]


def awaiting_reload(text: str) -> list[str]:
    """From `show system config reload-pending`, which numbers the commands."""
    return [command.partition(" ;")[0].strip() for command in re.findall(r"(?m)^\d+\s+(\S.*)", text)]
