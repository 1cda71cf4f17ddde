"""Junos class of service for RoCEv2."""

from collections.abc import Mapping

from netwright_compiler.gsc import Gsc, Roce, Watchdog
from netwright_vendors.api.platform import Unrenderable, require_range
from netwright_vendors.formats.headroom import sized_length
from netwright_vendors.formats.text.tree import Tree
from netwright_vendors.formats.watchdog import require_times
from netwright_vendors.platforms.junos.notation import leaves, section
from netwright_vendors.platforms.junos.render.interfaces import LARGEST_FRAME

_FULL_QUEUE_KB = 10_000  # Junos sets ECN thresholds as shares of a queue, whose size depends on the chip
_POLLS_MS, _POLLS_TO_DETECT = (100, 10, 1), range(2, 16)
_FRAMING = 22  # header, tag and checksum


def class_of_service(gsc: Gsc, names: Mapping[str, str]) -> Tree:
    if not (roce := gsc.roce):
        return {}
    if roce.ecn_max_kb > _FULL_QUEUE_KB:
        message = f"junos takes ECN thresholds of at most {_FULL_QUEUE_KB} kB, not {roce.ecn_max_kb}"
        raise Unrenderable(message, feature="roce.ecn_max_kb", help="lower the threshold")
    low = min(99, max(1, round(100 * roce.ecn_min_kb / _FULL_QUEUE_KB)))
    high = max(low + 1, round(100 * roce.ecn_max_kb / _FULL_QUEUE_KB))
    name = roce.name
    classes = {"roce-cnp": roce.cnp_dscp, "roce-data": roce.dscp}
    classifier = leaves("import default")
    for each, dscp in classes.items():
        classifier[f"forwarding-class {each}"] = leaves(f"loss-priority low code-points {dscp:06b}")
    marking = leaves(f"fill-level [ {low} {high} ]", f"drop-probability [ 0 {roce.ecn_probability} ]")
    dropping = f"drop-profile-map loss-priority any protocol any drop-profile {name}"
    body = {
        "classifiers": {f"dscp {name}": classifier},
        "drop-profiles": {name: {"interpolate": marking}},
        "forwarding-classes": leaves(
            f"class roce-cnp queue-num {roce.cnp_priority}",
            f"class roce-data queue-num {roce.priority} no-loss pfc-priority {roce.priority}",
        ),
        "congestion-notification-profile": {
            each: _notification(roce, *size) for each, size in (_sizes(gsc, roce) or {name: (0, 0)}).items()
        },
        **section("interfaces", _bindings(gsc, names, roce)),
        "scheduler-maps": {name: leaves(*(f"forwarding-class {each} scheduler {each}" for each in classes))},
        "schedulers": {
            "roce-cnp": leaves("transmit-rate percent 5", "priority strict-high"),
            "roce-data": leaves(dropping, "explicit-congestion-notification"),
        },
    }
    return {"class-of-service": body}


def _notification(roce: Roce, metres: int, mtu: int) -> Tree:
    """Junos works out the headroom itself, from the speed, the cable and the largest frame."""
    pause = {f"code-point {roce.priority:03b}": leaves(f"flow-control-queue {roce.priority}")}
    lossless = leaves("pfc", metres and f"mru {min(mtu + _FRAMING, LARGEST_FRAME)}")
    return {
        **_watchdog(roce.watchdog or Watchdog()),
        "input": {
            **leaves(metres and f"cable-length {metres}"),
            "dscp": {f"code-point {roce.dscp:06b}": lossless},
        },
        "output": {"ieee-802.1": pause},
    }


def _watchdog(watchdog: Watchdog) -> Tree:
    if not watchdog.enabled:
        return {}
    require_times("junos", watchdog, range(2, 1501), range(200, 10_001))
    settings = []
    if time := watchdog.detection_ms:
        poll = next((each for each in _POLLS_MS if not time % each and time // each in _POLLS_TO_DETECT), 0)
        if not poll:
            message = f"junos detects a storm after 2 to 15 polls of 1, 10 or 100 ms, and not after {time} ms"
            raise Unrenderable(message, feature="pfc-watchdog.detection_ms", help="write such a time, as 200")
        settings += [f"poll-interval {poll}", f"detection {time // poll}"]
    recovery = watchdog.recovery_ms and f"recovery {watchdog.recovery_ms}"
    action = watchdog.action != "drop" and f"watchdog-action {watchdog.action}"
    return {"pfc-watchdog": leaves(*settings, recovery, action)}


def _holders(gsc: Gsc) -> dict[str, tuple[int, int]]:
    """Each lossless port or bond, with the cable and MTU to size it for. Members take a bond's settings."""
    found: dict[str, tuple[int, int]] = {}
    for port in (each for each in gsc.ports if each.lossless):
        holder, size = f"lag{port.lag}" if port.lag else port.name, (sized_length(gsc, port), port.mtu)
        found[holder] = max(size, found.get(holder, size))
    return found


def _profile(roce: Roce, metres: int) -> str:
    return f"{roce.name}-{metres}m" if metres else roce.name


def _sizes(gsc: Gsc, roce: Roce) -> dict[str, tuple[int, int]]:
    """Each congestion notification profile's cable, and the largest MTU among its ports."""
    return {_profile(roce, size[0]): size for size in sorted(set(_holders(gsc).values()))}


def _bindings(gsc: Gsc, names: Mapping[str, str], roce: Roce) -> Tree:
    classifier = {"classifiers": leaves(f"dscp {roce.name}")}
    parents = {each.parent for each in gsc.subinterfaces}
    return {
        names[each]: {
            **leaves(
                f"congestion-notification-profile {_profile(roce, metres)}", f"scheduler-map {roce.name}"
            ),
            "unit *" if each in parents else "unit 0": classifier,
        }
        for each, (metres, _) in _holders(gsc).items()
    }


def load_balancing(roce: Roce | None) -> Tree:
    if not roce or roce.load_balancing == "hash":
        return {}
    mode = leaves("per-packet")
    if roce.load_balancing == "dynamic":
        if idle := roce.flowlet_us:
            require_range("junos", "a flowlet's idle time", idle, 16, 65_535, feature="roce.flowlet_us")
        mode = {"flowlet": leaves(idle and f"inactivity-interval {idle}")}
    return {
        "forwarding-options": {
            "hash-key": {"family inet": leaves("layer-3", "layer-4")},
            "enhanced-hash-key": {"ecmp-dlb": {**mode, "ether-type": leaves("ipv4", "ipv6")}},
        }
    }
