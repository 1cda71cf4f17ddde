"""A Linux switch that runs FRR, as the agent sees it."""

from __future__ import annotations

import json
import shutil
import socket
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from netwright_vendors.formats.linux.switch import devices, gateways, lacp, links, services, vrfs
from netwright_vendors.formats.linux.switch.syntax import DEAD_PROCESSES, PORT
from netwright_vendors.onbox import outlines, probes
from netwright_vendors.onbox.replacing import Part, converge, read_all
from netwright_vendors.onbox.system import Failure, read_json, run_json, start_at_boot, write
from netwright_vendors.onbox.transaction import Configurable
from netwright_vendors.platforms.frr.switch import listing, releases, router_macs, segments, syntax, vtysh

HOME = Path("/etc/frr/netwright")
_STARTUP = HOME / "startup.json"
_FRR_STARTUP = Path("/etc/frr/frr.conf")


def _apply_routing(old: Mapping[str, str], new: Mapping[str, str]) -> None:
    for hostname in outlines.values(syntax.frr_conf(new["frr.conf"]), "hostname"):
        if hostname != socket.gethostname():
            socket.sethostname(hostname)
    router_macs.follow(new)
    vtysh.apply(old["frr.conf"], new["frr.conf"])


def _dead_processes() -> dict[str, str]:
    followers = (router_macs.FOLLOWER, segments.FOLLOWER)
    text = "".join(f"the process that {each.job} has died\n" for each in followers if each.has_died())
    return {DEAD_PROCESSES: text} if text else {}


def _settings(config: Mapping[str, str]) -> dict[str, str]:
    """Of a config that was read from the switch."""
    return {file: text for file, text in config.items() if file != DEAD_PROCESSES}


def _finish_overlay(old: Mapping[str, str], new: Mapping[str, str]) -> None:
    links.open_tunnels(new)
    segments.follow(new)
    lacp.finish(new)


# The ACL comes last, because it may cut the connection.
_PARTS = (
    links.part(vtysh.await_interfaces),
    Part(vtysh.read, _apply_routing),
    Part(_dead_processes, _finish_overlay),
    services.part(services.SERVICES),
)


class Switch(Configurable):
    home = HOME
    sessions = staticmethod(vtysh.sessions)
    routes = staticmethod(probes.kernel_routes)
    bonds = staticmethod(lacp.bonds)

    def identity(self) -> dict[str, Any]:
        found: dict[str, Any] = {**probes.identity(), "outranking_defaults": gateways.outranking_defaults()}
        if found["platform"] == "frr":
            release = vtysh.release()
            found.update(release=release, caution=releases.caution(release))
        return found

    def running(self) -> dict[str, str]:
        return read_all(_PARTS)

    def vet(self, running: Mapping[str, str], config: Mapping[str, str]) -> None:
        vtysh.require_daemons(config.get("frr.conf", ""))
        links.vet(running, config)

    def replace(self, running: Mapping[str, str] | None, config: Mapping[str, str]) -> None:
        for file in ("frr.conf", "interfaces"):
            if not outlines.plain(config.get(file, "")):
                raise Failure("rejected", f"the new config's {file} is empty")
        converge(_PARTS, running, _settings(config), syntax.described)
        listing.keep()

    def startup(self) -> dict[str, str]:
        saved: dict[str, str] = read_json(_STARTUP) or {"interfaces": "iface lo\n"}
        return {**saved, "frr.conf": _FRR_STARTUP.read_text() if _FRR_STARTUP.exists() else "!\n"}

    def save(self, program: str) -> None:
        config = _settings(self.running())
        routing = config.pop("frr.conf")
        start_at_boot(HOME, program, "After=frr.service network.target\nWants=frr.service")
        write(_STARTUP, json.dumps(config))
        vtysh.save(routing, _FRR_STARTUP)

    def boot(self) -> None:
        self.replace(None, self.startup())

    def ports(self) -> dict[str, dict[str, Any]]:
        return {
            link["ifname"]: {
                "up": link["operstate"] == "UP",
                "errors": link["stats64"]["rx"]["errors"] + link["stats64"]["tx"]["errors"],
            }
            for link in run_json(["ip", "-json", "-statistics", "link", "show"])
            if PORT.fullmatch(link["ifname"])
        }

    def tunnels(self) -> dict[str, list[str]]:
        return vtysh.tunnels(devices.is_ours)

    def vrf_sessions(self) -> dict[str, list[dict[str, Any]]]:
        found = vtysh.vrf_sessions()
        return {name: found.get(name, []) for name in vrfs.tenants().values()}

    def vrf_routes(self) -> dict[str, dict[str, list[str]]]:
        return probes.vrf_routes(vrfs.tenants())

    def lldp(self) -> dict[str, dict[str, str]]:
        if not shutil.which("lldpcli") or not Path("/run/lldpd.socket").exists():
            raise Failure("unsupported", "lldpd is not running")
        return probes.lldp(["lldpcli"])

    def show(self, command: str) -> Any:
        """FRR's own answer to a `show` command, for NAPALM's getters."""
        return run_json(["vtysh", "-c", f"show {command} json"])

    def facts(self) -> dict[str, Any]:
        return {
            "hostname": socket.gethostname(),
            "fqdn": socket.gethostname(),
            "vendor": "FRRouting",
            "model": probes.firmware("product_name"),
            "serial_number": probes.firmware("product_serial"),
            "os_version": vtysh.release(),
            "uptime": float(Path("/proc/uptime").read_text().split()[0]),
            "interface_list": [link["ifname"] for link in run_json(["ip", "-json", "link", "show"])],
        }
