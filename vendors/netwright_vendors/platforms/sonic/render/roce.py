"""SONiC's tables for RoCEv2."""

from collections.abc import Mapping
from typing import Any

from netwright_compiler.gsc import Hardware, Port, Roce, Watchdog
from netwright_vendors.formats.watchdog import require_times
from netwright_vendors.platforms.sonic.switch.tables import OUR_CABLES, OUR_TIMERS, WATCHED, Tables

_MAP = "NETWRIGHT"
_CABLE_STEPS = (5, 40, 300)  # the metres for which each hardware's pg_profile_lookup.ini has rows


def classes(roce: Roce, ports: list[str]) -> Tables:
    classes = {roce.dscp: roce.priority, roce.cnp_dscp: roce.cnp_priority}
    one_to_one = {str(number): str(number) for number in range(8)}
    groups = {number: number if int(number) == roce.priority else "0" for number in one_to_one}
    queues = {}
    for port in ports:
        queues[f"{port}|{roce.priority}"] = {"scheduler": "LOSSLESS", "wred_profile": "LOSSLESS"}
        queues[f"{port}|{roce.cnp_priority}"] = {"scheduler": "CNP"}
    maps = dict.fromkeys(("dscp_to_tc_map", "tc_to_queue_map", "tc_to_pg_map", "pfc_to_queue_map"), _MAP)
    paused = dict.fromkeys(("pfc_enable", WATCHED), str(roce.priority))
    return {
        "DSCP_TO_TC_MAP": {_MAP: {str(dscp): str(classes.get(dscp, 0)) for dscp in range(64)}},
        "TC_TO_QUEUE_MAP": {_MAP: one_to_one},
        "TC_TO_PRIORITY_GROUP_MAP": {_MAP: groups},
        "MAP_PFC_PRIORITY_TO_QUEUE": {_MAP: one_to_one},
        "WRED_PROFILE": {
            "LOSSLESS": {
                "ecn": "ecn_green",
                "wred_green_enable": "true",
                "green_min_threshold": str(roce.ecn_min_kb * 1024),
                "green_max_threshold": str(roce.ecn_max_kb * 1024),
                "green_drop_probability": str(roce.ecn_probability),
            },
            **({OUR_TIMERS: {"ecn": "ecn_none"}} if roce.watchdog else {}),
        },
        "SCHEDULER": {"LOSSLESS": {"type": "DWRR", "weight": "50"}, "CNP": {"type": "STRICT"}},
        "PORT_QOS_MAP": dict.fromkeys(ports, maps | paused),
        "QUEUE": queues,
    }


def headroom_and_watchdog(hardware: Hardware, roce: Roce, ports: Mapping[str, Port]) -> Tables:
    """SONiC's buffer manager sizes a port's headroom from its speed and the length of its cable."""
    cables: dict[str, dict[str, Any]] = {}
    for name, port in ports.items():
        if port.cable_m:
            metres = next((step for step in _CABLE_STEPS if step >= port.cable_m), port.cable_m)
            cables.setdefault(OUR_CABLES, {})[name] = f"{metres}m"
        else:
            # This entry is the image's, so the driver uses it only where the switch has no length of its own.
            cables.setdefault("AZURE", {})[name] = f"{_CABLE_STEPS[-1]}m"
    return {"CABLE_LENGTH": cables, "PFC_WD": _watchdogs(hardware, roce.watchdog or Watchdog(), list(ports))}


def _watchdogs(hardware: Hardware, wanted: Watchdog, ports: list[str]) -> dict[str, dict[str, Any]]:
    if not wanted.enabled:
        return {}
    require_times("sonic", wanted, range(100, 5001), range(100, 60_001))
    # SONiC's own default is 200 ms for each 32 ports, since one poll has to read them all.
    usual = min(200 * -(-hardware.cages // 32), 1000)
    detection, recovery = wanted.detection_ms or usual, wanted.recovery_ms or usual
    watchdog = {"action": wanted.action, "detection_time": str(detection), "restoration_time": str(recovery)}
    return {
        "GLOBAL": {"POLL_INTERVAL": str(min(usual, detection, recovery))},
        **dict.fromkeys(ports, watchdog),
    }
