"""EOS quality of service for RoCEv2."""

import re

from netwright_compiler.gsc import Gsc, Hardware, Roce, Watchdog
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.formats.headroom import sized_kb
from netwright_vendors.formats.text.tree import Tree, overlaps, paths
from netwright_vendors.formats.watchdog import require_drop, require_times

_DEFAULT_CLASS = (1, 0, 2, 3, 4, 5, 6, 7)  # of each run of eight DSCP values
_TOMAHAWK = re.compile(r"(?<!\d)7(?:060|260|320|368|388)[a-z]")  # the families, as in `arista-7060cx-32s`
_JERICHO = re.compile(r"(?<!\d)7(?:020|28\d|5[01]\d|8[01]\d)[a-z]")  # these guarantee no bandwidth
_USUAL_MS = 200
_TIMES = range(10, 60_001, 10)  # EOS takes seconds, with two decimals
_BUFFERS = "platform trident mmu queue profile"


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
    if _is_jericho(hardware) or any(re.match(in_snippet, line) for line in paths(snippets)):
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


def _is_jericho(hardware: Hardware) -> bool:
    return hardware.chip.startswith(("jericho", "qumran")) or bool(_JERICHO.search(hardware.model))


def watchdog(roce: Roce, snippets: Tree) -> str:
    """EOS holds one value of each setting, so a usual one is left out where a snippet gives another."""
    wanted = roce.watchdog or Watchdog()
    if not wanted.enabled:
        return ""
    require_times("eos", wanted, _TIMES, _TIMES)
    require_drop("eos", wanted)
    text = ""
    for name, given in (
        ("default timeout", wanted.detection_ms),
        ("default recovery-time", wanted.recovery_ms),
        ("action", 0),
    ):
        setting = f"priority-flow-control pause watchdog {name}"
        if not any(overlaps(line, setting) for line in snippets):
            text += f"{setting} {'drop' if name == 'action' else f'{(given or _USUAL_MS) / 1000:.2f}'}\n"
        elif given:
            message = f"both the RoCE profile and a snippet set `{setting}`"
            raise Unrenderable(message, feature="pfc-watchdog", help="keep one")
    return text


def load_balancing(roce: Roce) -> str:
    if roce.load_balancing == "hash":
        return ""
    if roce.load_balancing == "per-packet":
        message = "per-packet load balancing is not rendered for eos"
        raise Unrenderable(message, feature="load-balancing", help="write `load_balancing: dynamic`")
    if roce.flowlet_us:
        message = "the idle time of flowlets is not rendered for eos"
        raise Unrenderable(message, feature="roce.flowlet_us", help="remove it, or set it in a snippet")
    return "ip hardware fib load-balance distribution dynamic\n"


def headroom(gsc: Gsc, roce: Roce, snippets: Tree) -> tuple[str, str]:
    """The buffer profile, and the line that applies it. It is one for all ports, so the neediest decides."""
    most = max((sized_kb(gsc, port) for port in gsc.ports), default=0)
    theirs = any(line.startswith(_BUFFERS) for line in snippets)
    if roce.headroom_by_cable and _is_jericho(gsc.hardware):
        message = f"eos has no headroom to set on {gsc.hardware.model}, whose buffers are deep"
        raise Unrenderable(message, feature="cable-headroom", help="remove `headroom_by_cable`")
    if roce.headroom_by_cable and theirs:
        message = "eos applies one buffer profile, and a snippet has its own"
        raise Unrenderable(
            message, feature="cable-headroom", help="remove `headroom_by_cable`, or the snippet"
        )
    if not most or theirs or _is_jericho(gsc.hardware):
        return "", ""
    return (
        f"{_BUFFERS} {roce.name}\n   ingress headroom bytes {most * 1024}\n",
        f"{_BUFFERS} {roce.name} apply\n",
    )


def maps(roce: Roce) -> str:
    return "".join(
        f"qos map dscp {dscp} to traffic-class {traffic_class}\n"
        for dscp, traffic_class in ((roce.dscp, roce.priority), (roce.cnp_dscp, roce.cnp_priority))
        if _DEFAULT_CLASS[dscp // 8] != traffic_class
    )
