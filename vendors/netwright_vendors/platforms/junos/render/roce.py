"""Junos class of service for RoCEv2."""

from collections.abc import Mapping

from netwright_compiler.gsc import Gsc
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.formats.text.tree import Tree
from netwright_vendors.platforms.junos.notation import leaves, section

_FULL_QUEUE_KB = 10_000  # Junos sets ECN thresholds as shares of a queue, whose size depends on the chip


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
    pause = {f"code-point {roce.priority:03b}": leaves(f"flow-control-queue {roce.priority}")}
    notification: Tree = {
        "pfc-watchdog": {},
        "input": {"dscp": {f"code-point {roce.dscp:06b}": leaves("pfc")}},
        "output": {"ieee-802.1": pause},
    }
    dropping = f"drop-profile-map loss-priority any protocol any drop-profile {name}"
    body = {
        "classifiers": {f"dscp {name}": classifier},
        "drop-profiles": {name: {"interpolate": marking}},
        "forwarding-classes": leaves(
            f"class roce-cnp queue-num {roce.cnp_priority}",
            f"class roce-data queue-num {roce.priority} no-loss pfc-priority {roce.priority}",
        ),
        "congestion-notification-profile": {name: notification},
        **section("interfaces", _bindings(gsc, names, name)),
        "scheduler-maps": {name: leaves(*(f"forwarding-class {each} scheduler {each}" for each in classes))},
        "schedulers": {
            "roce-cnp": leaves("transmit-rate percent 5", "priority strict-high"),
            "roce-data": leaves(dropping, "explicit-congestion-notification"),
        },
    }
    return {"class-of-service": body}


def _bindings(gsc: Gsc, names: Mapping[str, str], profile: str) -> Tree:
    """A bond's members take their settings from it."""
    shared = leaves(f"congestion-notification-profile {profile}", f"scheduler-map {profile}")
    classifier = {"classifiers": leaves(f"dscp {profile}")}
    parents = {each.parent for each in gsc.subinterfaces}
    lossless = (f"lag{port.lag}" if port.lag else port.name for port in gsc.ports if port.lossless)
    return {
        names[each]: shared | {"unit *" if each in parents else "unit 0": classifier} for each in lossless
    }
