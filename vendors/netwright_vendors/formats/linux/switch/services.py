"""Drop-in files for the system's own daemons, and the management ACL."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from netwright_vendors.formats.linux.switch import nftables
from netwright_vendors.onbox import outlines
from netwright_vendors.onbox.replacing import Part
from netwright_vendors.onbox.system import has_systemd, run, write

Services = Mapping[str, tuple[str, str]]
"""For each file of the config, its place and the unit that reads it."""

SERVICES: Services = {
    "chrony.sources": ("/etc/chrony/sources.d/netwright.sources", "chrony"),
    "resolved.conf": ("/etc/systemd/resolved.conf.d/netwright.conf", "systemd-resolved"),
    "rsyslog.conf": ("/etc/rsyslog.d/netwright.conf", "rsyslog"),
    "snmpd.conf": ("/etc/snmp/snmpd.conf.d/netwright.conf", "snmpd"),
    "dnsmasq.conf": ("/etc/dnsmasq.d/netwright.conf", "dnsmasq"),
    "lldpd.conf": ("/etc/lldpd.d/netwright.conf", "lldpd"),
}


def part(services: Services) -> Part:
    return Part(partial(_read, services), partial(_apply, services))


def _read(services: Services) -> dict[str, str]:
    files = {name: Path(path).read_text() for name, (path, _) in services.items() if Path(path).exists()}
    return files | nftables.read("nftables.conf")


def _apply(services: Services, old: Mapping[str, str], new: Mapping[str, str]) -> None:
    def differs(name: str) -> bool:
        return outlines.plain(old.get(name, "")) != outlines.plain(new.get(name, ""))

    for name, (path, unit) in services.items():
        if not differs(name):
            continue
        if name in new:
            write(Path(path), new[name], mode=0o600 if name == "snmpd.conf" else 0o644)
        else:
            Path(path).unlink()
        if has_systemd():
            run(["systemctl", "restart" if name in new else "try-restart", unit])
    nftables.apply("nftables.conf", old, new)
