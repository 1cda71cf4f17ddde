"""A SONiC switch, as the agent sees it."""

from __future__ import annotations

import json
import time
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from netwright_vendors.formats.linux.switch import gateways
from netwright_vendors.onbox import documents, outlines, probes
from netwright_vendors.onbox.replacing import Part, converge, read_all
from netwright_vendors.onbox.system import Failure, attempt, read_json, run, run_json, write
from netwright_vendors.onbox.transaction import STATE, Configurable
from netwright_vendors.platforms.frr.switch import releases, syntax, vtysh
from netwright_vendors.platforms.sonic.switch import admission, direct, lossless, ordering, patching, tables
from netwright_vendors.platforms.sonic.switch.tables import FILE, Tables

_ETC = Path("/etc/sonic")
_CHECKPOINT = "netwright"
_PATCH = STATE / "patch.json"
_PATCH_SECONDS = 900  # SONiC validates the whole config again for each step of a patch
_ASIC_SECONDS = 30


def _read_database() -> dict[str, str]:
    database = run_json(["sonic-cfggen", "-d", "--print-data"])
    if not database.get("DEVICE_METADATA") or not database.get("PORT"):
        raise Failure("bad-reply", "its config database is empty or still loading")
    return {FILE: documents.dump(database)}


def _hardware(running: Tables) -> Path:
    return Path("/usr/share/sonic/device", tables.metadata(running, "platform"))


def _target(running: Tables, wanted: Tables) -> Tables:
    cages = (read_json(_hardware(running) / "platform.json") or {}).get("interfaces", {})
    return patching.target(running, wanted, cages)


def _apply_database(old: Mapping[str, str], new: Mapping[str, str], checkpoint: str = "") -> None:
    """With a `checkpoint` that holds `new`, SONiC's own rollback is tried where order does not matter."""
    if tables.statements(old[FILE]) == tables.statements(new[FILE]):
        return
    running = tables.parse(old[FILE])
    target = _target(running, tables.parse(new[FILE]))
    if entries := direct.secret_entries(running, target):
        _load(["sonic-cfggen", "--write-to-db", "-j"], entries, old[FILE], new[FILE])
        running = tables.parse(_read_database()[FILE])
    first, start, end, last = direct.split(running, target)
    steps = ordering.steps(start, end)
    if steps and checkpoint and not ordering.is_needed(start, end):
        try:
            _configure(["config", "rollback", checkpoint], old[FILE], new[FILE])
        except Failure:
            _apply_database(_read_database(), new)
        return
    _write_directly(first)
    for step in steps:
        _load(["config", "apply-patch"], patching.patch(start, step), old[FILE], new[FILE])
        start = step
    _write_directly(last)


def _load(command: list[str], document: object, *configs: str) -> None:
    """Passes the document in a private file, because other users can read a command's arguments."""
    write(_PATCH, json.dumps(document))
    try:
        _configure([*command, str(_PATCH)], *configs)
    finally:
        _PATCH.unlink()


def _write_directly(writes: Iterable[direct.Write]) -> None:
    for command in writes:
        run(["sonic-db-cli", "CONFIG_DB", *command])


def _await_headroom(before: Tables) -> None:
    """The buffer manager only logs a port that it cannot size, so its work is read back."""
    deadline = time.monotonic() + _ASIC_SECONDS
    while True:
        groups = list(lossless.awaited(before, tables.parse(_read_database()[FILE])))
        lacking = [port for port, profile, found in groups if {"profile": profile} not in found.values()]
        if not lacking:
            break
        if time.monotonic() > deadline:
            raise Failure("rejected", f"SONiC's buffer manager gave {', '.join(lacking[:5])} no headroom")
        time.sleep(1)
    # A range such as the image's `3-4` covers the same priority, and at the next start its profile would win.
    _write_directly(
        ("HSET", f"BUFFER_PG|{key}", "profile", profile)
        for _, profile, found in groups
        for key, entry in found.items()
        if entry.get("profile") != profile
    )


def _await_filters(wanted: Tables) -> None:
    """The database takes an ACL that the ASIC has no room for, so each entry's state is read back."""
    entries = [
        f"{name}_TABLE|{key}"
        for name in ("ACL_TABLE", "ACL_RULE")
        for key in wanted.get(name, {})
        if key.startswith(tables.FILTER_PREFIX)
    ]
    deadline = time.monotonic() + _ASIC_SECONDS
    while entries:
        states = _dump("STATE_DB", f"ACL_*_TABLE|{tables.FILTER_PREFIX}*")
        if not (entries := [each for each in entries if states.get(each, {}).get("status") != "Active"]):
            return
        if states.get(entries[0], {}).get("status") == "Inactive" or time.monotonic() > deadline:
            raise Failure("rejected", f"the ASIC did not take the ACL {entries[0].partition('|')[2]}")
        time.sleep(1)


def _configure(command: list[str], *configs: str) -> None:
    """SONiC's own account of a failure may quote the database, and with it the secrets of `configs`."""
    done = attempt(command, seconds=_PATCH_SECONDS)
    if done.returncode:
        said = " ".join((done.stderr or done.stdout).rpartition("Error: ")[2].split())
        values = {
            value for config in configs for each in tables.statements(config).values() for value in each
        }
        for value in sorted(filter(None, values), key=len, reverse=True):
            said = said.replace(value, "<secret>").replace(patching.pointer(value), "<secret>")
        raise Failure("rejected", f"SONiC refused `{' '.join(command[:2])}`: {said[:400]}")


def _apply_routing(old: Mapping[str, str], new: Mapping[str, str]) -> None:
    vtysh.apply(_own_routing(old), _own_routing(new))


def _own_routing(config: Mapping[str, str]) -> str:
    tree = syntax.frr_conf(config["frr.conf"])
    return outlines.text({line: tree[line] for line in tree if not tables.IMAGE_ROUTING.fullmatch(line)})


def _described(config: Mapping[str, str]) -> dict[tuple[str, ...], str]:
    database = {each + values: " ".join(each) for each, values in tables.statements(config[FILE]).items()}
    return {**database, **syntax.described({"frr.conf": _own_routing(config)})}


_PARTS = (Part(_read_database, _apply_database), Part(vtysh.read, _apply_routing))


class Switch(Configurable):
    home = _ETC / "netwright"
    sessions = staticmethod(vtysh.sessions)
    tunnels = staticmethod(vtysh.tunnels)

    def identity(self) -> dict[str, Any]:
        found: dict[str, Any] = {**probes.identity(), "outranking_defaults": gateways.outranking_defaults()}
        if found["platform"] == "sonic":
            done = attempt(["decode-syseeprom", "-s"])
            found["serial"] = "" if done.returncode else done.stdout.strip()
            cautions = (admission.caution(), releases.caution(vtysh.release()))
            found.update(release=admission.release(), caution="; ".join(filter(None, cautions)))
        return found

    def running(self) -> dict[str, str]:
        return read_all(_PARTS)

    def vet(self, running: Mapping[str, str], config: Mapping[str, str]) -> None:
        try:
            wanted = tables.parse(config.get(FILE, ""))
        except ValueError as error:
            raise Failure("rejected", f"the new {FILE} cannot be used: {error}") from None
        if not outlines.plain(config.get("frr.conf", "")) or not tables.metadata(wanted, "hostname"):
            raise Failure("rejected", f"the new config's frr.conf is empty, or its {FILE} has no hostname")
        vtysh.require_daemons(config["frr.conf"])
        database = tables.parse(running[FILE])
        for cause in admission.unsupported(database, wanted):
            raise Failure("unsupported", cause)
        for cause in admission.unfit_secrets(database, wanted):
            raise Failure("rejected", cause)
        lookup = _hardware(database) / tables.metadata(database, "hwsku") / "pg_profile_lookup.ini"
        rows = lookup.read_text() if lookup.exists() else ""
        for cause in lossless.obstacles(database, _target(database, wanted), rows):
            raise Failure("rejected", cause)

    def prepare(self, running: Mapping[str, str], config: Mapping[str, str], program: str) -> None:
        _configure(["config", "checkpoint", _CHECKPOINT], running[FILE])

    def replace(self, running: Mapping[str, str] | None, config: Mapping[str, str]) -> None:
        if running:
            converge(_PARTS, running, config, _described)
            if tables.watched(tables.parse(config[FILE])):
                _await_headroom(tables.parse(running[FILE]))
            _await_filters(tables.parse(config[FILE]))
        else:
            back = Part(_read_database, partial(_apply_database, checkpoint=_CHECKPOINT))
            converge((back, _PARTS[1]), None, config, _described)

    def release(self) -> None:
        # A checkpoint holds the secrets in clear. One that cannot be deleted is overwritten by the next.
        attempt(["config", "delete-checkpoint", _CHECKPOINT])

    def startup(self) -> dict[str, str]:
        paths = {FILE: _ETC / FILE, "frr.conf": _ETC / "frr/frr.conf"}
        return {file: path.read_text() if path.exists() else "" for file, path in paths.items()}

    def save(self, program: str) -> None:
        routing = vtysh.read()["frr.conf"]
        # Whenever the SNMP service starts, it adds this file's communities and location to the database.
        if (seed := _ETC / "snmp.yml").exists():
            seed.replace(_ETC / "snmp.yml.unused")
        # The service reads its tables only then. Restarting it before the save lets a retry restart it too.
        saved, running = read_json(_ETC / FILE) or {}, tables.parse(_read_database()[FILE])
        if any(
            saved.get(name) != running.get(name) for name in {*saved, *running} if name.startswith("SNMP")
        ):
            attempt(["systemctl", "reset-failed", "snmp.service"])
            run(["systemctl", "try-restart", "snmp.service"])
        run(["config", "save", "-y"])
        vtysh.save(routing, _ETC / "frr/frr.conf")

    def ports(self) -> dict[str, dict[str, Any]]:
        states = _dump("APPL_DB", "PORT_TABLE:Ethernet*")
        counters = _dump("COUNTERS_DB", "COUNTERS*")
        lossless = _dump("CONFIG_DB", "PORT_QOS_MAP|*")

        def of(index: str, name: str) -> dict[str, str]:
            return counters.get(f"COUNTERS:{counters.get(f'COUNTERS_{index}_NAME_MAP', {}).get(name)}", {})

        def total(index: str, name: str, *fields: str) -> int:
            return sum(int(of(index, name).get(f"SAI_{field}", 0)) for field in fields)

        ports = {}
        for key, state in states.items():
            name = key.partition(":")[2]
            errors = total("PORT", name, "PORT_STAT_IF_IN_ERRORS", "PORT_STAT_IF_OUT_ERRORS")
            ports[name] = {"up": state.get("oper_status") == "up", "errors": errors}
            enabled = lossless.get(f"PORT_QOS_MAP|{name}", {}).get("pfc_enable")
            if enabled and name in counters.get("COUNTERS_PORT_NAME_MAP", {}):
                priorities = enabled.split(",")
                frames = (f"PORT_STAT_PFC_{each}_{way}_PKTS" for each in priorities for way in ("RX", "TX"))
                ports[name]["pfc_frames"] = total("PORT", name, *frames)
                ports[name]["lossless_drops"] = sum(
                    total("QUEUE", f"{name}:{each}", "QUEUE_STAT_DROPPED_PACKETS")
                    + total("PG", f"{name}:{each}", "INGRESS_PRIORITY_GROUP_STAT_DROPPED_PACKETS")
                    for each in priorities
                )
                queues = (of("QUEUE", f"{name}:{each}") for each in priorities)
                if watched := [queue for queue in queues if "PFC_WD_STATUS" in queue]:
                    storms = (queue.get("PFC_WD_QUEUE_STATS_DEADLOCK_DETECTED", 0) for queue in watched)
                    ports[name]["watchdog_events"] = sum(map(int, storms))
                    ports[name]["stormed"] = any(queue["PFC_WD_STATUS"] == "stormed" for queue in watched)
        return ports

    def routes(self) -> dict[str, list[str]]:
        """A subinterface is named after its parent, and not in the short form that Linux has."""
        found = probes.kernel_routes().items()
        return {prefix: list(map(tables.long_name, ports)) for prefix, ports in found}

    def vrf_sessions(self) -> dict[str, list[dict[str, Any]]]:
        found = vtysh.vrf_sessions()
        return {name: found.get(tables.VRF_PREFIX + name, []) for name in _tenants().values()}

    def vrf_routes(self) -> dict[str, dict[str, list[str]]]:
        return probes.vrf_routes(_tenants())

    def bonds(self) -> dict[str, list[str]]:
        """teamd enables a member once LACP has selected it."""
        lags = (key.partition(":")[2] for key in _dump("APPL_DB", "LAG_TABLE:PortChannel*"))
        found: dict[str, list[str]] = {lag: [] for lag in lags}
        for key, member in _dump("APPL_DB", "LAG_MEMBER_TABLE:PortChannel*").items():
            _, lag, port = key.split(":")
            if member.get("status") == "enabled":
                found.setdefault(lag, []).append(port)
        return {lag.removeprefix("PortChannel"): ports for lag, ports in found.items()}

    def lldp(self) -> dict[str, dict[str, str]]:
        return probes.lldp(["lldpcli"])


def _tenants() -> dict[int, str]:
    """The name of each tenant, by the kernel's table for its VRF."""
    links = filter(None, run_json(["ip", "-json", "-details", "link", "show", "type", "vrf"]))
    return {
        link["linkinfo"]["info_data"]["table"]: link["ifname"].removeprefix(tables.VRF_PREFIX)
        for link in links
        if link["ifname"].startswith(tables.VRF_PREFIX)
    }


def _dump(database: str, pattern: str) -> dict[str, dict[str, str]]:
    keys = run_json(["sonic-db-dump", "-n", database, "-k", pattern])
    return {key: each["value"] for key, each in keys.items()}
