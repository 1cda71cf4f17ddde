"""EOS quality of service for RoCEv2."""

import re

from netwright_compiler.gsc import Hardware, Roce
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.formats.text.tree import Tree, overlaps, paths

_DEFAULT_CLASS = (1, 0, 2, 3, 4, 5, 6, 7)  # of each run of eight DSCP values
_TOMAHAWK = re.compile(r"(?<!\d)7(?:060|260|320|368|388)[a-z]")  # the families, as in `arista-7060cx-32s`
_JERICHO = re.compile(r"(?<!\d)7(?:020|28\d|5[01]\d|8[01]\d)[a-z]")  # these guarantee no bandwidth
_WATCHDOG = {"default timeout": "0.20", "default recovery-time": "0.20", "action": "drop"}


def profile(roce: Roce, hardware: Hardware, snippets: Tree) -> str:
    # Queues are strict by default, and `no priority` makes this one and all below it share the link.
    if roce.cnp_priority <= roce.priority:
        message = "eos can serve congestion notices first only from a class above the lossless one"
        raise Unrenderable(message, feature="roce", help="raise cnp_priority above priority")
    is_tomahawk = hardware.chip.startswith("tomahawk") or _TOMAHAWK.search(hardware.model)
    queue = "uc-tx-queue" if is_tomahawk else "tx-queue"
    # The watchdog skips a queue with no guarantee, which a strict queue could starve until it looked stuck.
    in_snippet = rf"qos profile {roce.name} (uc-)?tx-queue {roce.priority} bandwidth guaranteed "
    guarantee = "      bandwidth guaranteed percent 1\n"
    if _JERICHO.search(hardware.model) or any(re.match(in_snippet, line) for line in paths(snippets)):
        guarantee = ""
    return (
        f"qos profile {roce.name}\n"
        "   qos trust dscp\n"
        "   priority-flow-control on\n"
        f"   priority-flow-control priority {roce.priority} no-drop\n"
        "   !\n"
        f"   {queue} {roce.priority}\n"
        f"      no priority\n{guarantee}"
        f"      random-detect ecn minimum-threshold {roce.ecn_min_kb} kbytes"
        f" maximum-threshold {roce.ecn_max_kb} kbytes max-mark-probability {roce.ecn_probability}\n"
    )


def watchdog(snippets: Tree) -> str:
    """EOS holds one value of each setting, so one that the operator gives is left out."""
    settings = {f"priority-flow-control pause watchdog {key}": value for key, value in _WATCHDOG.items()}
    return "".join(
        f"{setting} {value}\n"
        for setting, value in settings.items()
        if not any(overlaps(line, setting) for line in snippets)
    )


def maps(roce: Roce) -> str:
    return "".join(
        f"qos map dscp {dscp} to traffic-class {traffic_class}\n"
        for dscp, traffic_class in ((roce.dscp, roce.priority), (roce.cnp_dscp, roce.cnp_priority))
        if _DEFAULT_CLASS[dscp // 8] != traffic_class
    )
