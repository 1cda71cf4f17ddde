"""Lossless RoCE, with its watchdog and adaptive routing.

NVUE's RoCE mode sets up the buffers and queues of every port. Lossless traffic is always in traffic class 3
and congestion notices in class 6, so a profile with other priorities is mapped onto these.
"""

from collections.abc import Iterator

from netwright_compiler.gsc import Gsc, Port, Roce, Watchdog
from netwright_vendors.api.accepted import range_check
from netwright_vendors.api.platform import Unrenderable, require_range
from netwright_vendors.platforms.cumulus.render.names import Names
from netwright_vendors.platforms.cumulus.tree import Part

LOSSLESS_CLASS, _NOTICE_CLASS = 3, 6
_EVERY_PORT = "default-global"
_USUAL_CABLE_M = 100  # what NVUE keeps headroom for
_POLL_MS = 100
_ADAPTIVE_CHIPS = ("spectrum-4", "spectrum-5")
_ADAPTIVE_SPEEDS = (200, 400)


def parts(gsc: Gsc, names: Names) -> Iterator[Part]:
    if not (roce := gsc.roce):
        return
    watchdog = roce.watchdog or Watchdog()
    adaptive = [
        each
        for each in gsc.ports
        if each.lossless and each.kind == "network" and roce.load_balancing != "hash"
    ]
    _require_watchdog(watchdog)
    _require_adaptive(gsc, roce, adaptive)
    yield {"qos": {"roce": {"state": "enabled", "mode": "lossless"}, **_classes(roce)}}
    if watchdog.enabled and watchdog.detection_ms:
        polls = watchdog.detection_ms // _POLL_MS
        yield {"qos": {"pfc-watchdog": {"polling-interval": _POLL_MS, "robustness": polls}}}
    for port in gsc.ports:
        name, profile = _pausing(roce, port)
        watched = port.lossless and watchdog.enabled and "enable"
        qos = {"pfc": {"profile": name}, "pfc-watchdog": {"state": watched}}
        yield {"qos": {"pfc": {name: profile}}, "interface": {names[port.name]: {"qos": qos}}}
    if roce.load_balancing != "hash":
        routing = {"router": {"adaptive-routing": {"state": "enabled"}}}
        yield {**routing, "interface": {names[port.name]: routing for port in adaptive}}


def _classes(roce: Roce) -> Part:
    """The mode's own mapping puts each run of eight DSCP values in one priority."""
    marks = {roce.dscp: roce.priority, roce.cnp_dscp: roce.cnp_priority}
    moved = {dscp: {"switch-priority": priority} for dscp, priority in marks.items() if dscp // 8 != priority}
    usual = {LOSSLESS_CLASS: LOSSLESS_CLASS, _NOTICE_CLASS: _NOTICE_CLASS}
    queues = dict.fromkeys(usual, 0) | {roce.priority: LOSSLESS_CLASS, roce.cnp_priority: _NOTICE_CLASS}
    requeued = {
        priority: {"traffic-class": each} for priority, each in queues.items() if usual.get(priority) != each
    }
    marking = {
        "ecn": "enable",
        "min-threshold": roce.ecn_min_kb * 1000,
        "max-threshold": roce.ecn_max_kb * 1000,
        "probability": roce.ecn_probability,
    }
    return {
        "mapping": {_EVERY_PORT: moved and {"trust": "both", "dscp": moved}},
        "egress-queue-mapping": {_EVERY_PORT: {"switch-priority": requeued}},
        "pfc": {_EVERY_PORT: {"switch-priority": {roce.priority: roce.priority != LOSSLESS_CLASS}}},
        "congestion-control": {_EVERY_PORT: {"traffic-class": {LOSSLESS_CLASS: marking}}},
    }


def _pausing(roce: Roce, port: Port) -> tuple[str, Part]:
    """The name and the settings of a port's PFC profile. Both are empty where the mode's own serves."""
    priority = {"switch-priority": {roce.priority: True}}
    if not port.lossless:
        return "lossy", {**priority, "rx": "disable", "tx": "disable"}
    if port.cable_m > _USUAL_CABLE_M or (port.cable_m and roce.headroom_by_cable):
        return f"cable-{port.cable_m}m", {
            **priority,
            "rx": "enable",
            "tx": "enable",
            "cable-length": port.cable_m,
        }
    return "", {}


@range_check
def _require_watchdog(watchdog: Watchdog) -> None:
    if not watchdog.enabled:
        return
    if watchdog.action != "drop" or watchdog.recovery_ms:
        key = "recovery_ms" if watchdog.recovery_ms else "action"
        message = "the PFC watchdog of cumulus always drops, and recovers as soon as the pauses stop"
        raise Unrenderable(message, feature=f"pfc-watchdog.{key}", help=f"remove `{key}`")
    feature = "pfc-watchdog.detection_ms"
    require_range("cumulus", "a detection time", watchdog.detection_ms, 0, 1000 * _POLL_MS, feature=feature)
    if watchdog.detection_ms % _POLL_MS:
        message = f"cumulus polls for storms every {_POLL_MS} ms, and {watchdog.detection_ms} is no multiple"
        raise Unrenderable(message, feature=feature, help=f"choose a multiple of {_POLL_MS}")


@range_check
def _require_adaptive(gsc: Gsc, roce: Roce, ports: list[Port]) -> None:
    if roce.load_balancing == "hash":
        return
    feature, help = "load-balancing", "set `load_balancing: hash`"
    if gsc.hardware.chip not in _ADAPTIVE_CHIPS:
        message = (
            f"cumulus has adaptive routing only on Spectrum-4 and later, which {gsc.hardware.model} lacks"
        )
        raise Unrenderable(message, feature=feature, help=help)
    if roce.flowlet_us:
        message = "adaptive routing on cumulus places each packet, and has no flowlets"
        raise Unrenderable(message, feature="roce.flowlet_us", help="remove `flowlet_us`")
    for port in ports:
        if port.speed not in _ADAPTIVE_SPEEDS or port.lag:
            kind = "is in a bond" if port.lag else f"runs at {port.speed}G"
            message = f"cumulus has adaptive routing only at 200G and 400G, unbonded; port {port.name} {kind}"
            raise Unrenderable(message, feature=feature, help=f"run the links at 400G, or {help}")
