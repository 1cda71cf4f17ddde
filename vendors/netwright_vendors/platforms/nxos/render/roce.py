"""NX-OS quality of service for RoCEv2."""

from collections.abc import Mapping

from netwright_compiler.gsc import Gsc, Port, Roce, Watchdog
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.formats.headroom import sized_kb
from netwright_vendors.formats.watchdog import require_drop, require_times
from netwright_vendors.platforms.nxos.limits import LARGEST_MTU, NOTICE_QUEUE

_WATCHDOG = "priority-flow-control watch-dog-interval on\n"  # needed for the switch, and again for each port
_POLL_MS, _POLLS_TO_DETECT, _POLLS_TO_RECOVER = 100, 1, 10  # the defaults, which NX-OS does not print
_PAUSE_AT = 12_480  # bytes into a port's own buffer, which is the least that NX-OS takes


def network_qos(roce: Roce) -> str:
    return (
        f"policy-map type network-qos {roce.name}-network\n"
        f"  class type network-qos c-8q-nq{roce.priority}\n"
        f"    mtu {LARGEST_MTU}\n"
        f"    pause pfc-cos {roce.priority}\n"
        "  class type network-qos c-8q-nq-default\n"
        f"    mtu {LARGEST_MTU}\n"
    )


def qos(gsc: Gsc, roce: Roce) -> str:
    classes = {"cnp": (roce.cnp_dscp, NOTICE_QUEUE), "data": (roce.dscp, roce.priority)}
    lines = []
    for kind, (dscp, _) in classes.items():
        lines += [f"class-map type qos match-all {roce.name}-{kind}", f"  match dscp {dscp}"]
    lines.append(f"policy-map type qos {roce.name}")
    for kind, (_, queue) in classes.items():
        lines += [f"  class {roce.name}-{kind}", f"    set qos-group {queue}"]
    lines.append(f"policy-map type queuing {roce.name}-queues")
    lines += ["  class type queuing c-out-8q-q7", "    priority level 1"]
    for queue in range(NOTICE_QUEUE - 1, -1, -1):
        share = 50 if queue in (0, roce.priority) else 0
        lines.append(f"  class type queuing c-out-8q-q{queue or '-default'}")
        lines.append(f"    bandwidth remaining percent {share}")
        if queue == roce.priority:
            lines.append(
                f"    random-detect minimum-threshold {roce.ecn_min_kb} kbytes"
                f" maximum-threshold {roce.ecn_max_kb}"
                f" kbytes drop-probability {roce.ecn_probability} weight 0 ecn"
            )
    for size in sorted({_headroom_kb(gsc, port) for port in gsc.ports} - {0}):
        lines += [
            f"policy-map type queuing {roce.name}-{size}k",
            f"  class type queuing c-in-q{roce.priority}",
        ]
        thresholds = f"pause-threshold {_PAUSE_AT} resume-threshold {_PAUSE_AT}"
        lines.append(f"    pause buffer-size {_PAUSE_AT + size * 1024} {thresholds}")
    lines += ["system qos", f"  service-policy type queuing output {roce.name}-queues"]
    lines.append(f"  service-policy type network-qos {roce.name}-network")
    return "\n".join(lines) + "\n"


def _headroom_kb(gsc: Gsc, port: Port) -> int:
    """The members of a port channel share its policy."""
    alike = [each for each in gsc.ports if each.lag == port.lag] if port.lag else [port]
    return max(sized_kb(gsc, each) for each in alike)


def on_port(gsc: Gsc, roce: Roce, port: Port, *, member: bool) -> str:
    """`member` is for a port in a port channel, which holds the policies."""
    text = "  priority-flow-control mode on\n"
    text += f"  {_WATCHDOG}" if (roce.watchdog or Watchdog()).enabled else ""
    if not member:
        text += f"  service-policy type qos input {roce.name}\n"
        size = _headroom_kb(gsc, port)
        text += f"  service-policy type queuing input {roce.name}-{size}k\n" if size else ""
    return text


def watchdog(roce: Roce) -> str:
    wanted = roce.watchdog or Watchdog()
    if not wanted.enabled:
        return ""
    require_times("nxos", wanted, range(_POLL_MS, 1001, _POLL_MS), range(_POLL_MS, 10_001, _POLL_MS))
    require_drop("nxos", wanted)
    text = _WATCHDOG
    if (polls := wanted.detection_ms // _POLL_MS) not in (0, _POLLS_TO_DETECT):
        text += f"priority-flow-control watch-dog shutdown-multiplier {polls}\n"
    if (polls := wanted.recovery_ms // _POLL_MS) not in (0, _POLLS_TO_RECOVER):
        text += f"priority-flow-control auto-restore multiplier {polls}\n"
    return text


def load_balancing(gsc: Gsc, roce: Roce, names: Mapping[str, str]) -> str:
    ports = [port for port in gsc.ports if port.lossless and port.kind == "network"]
    if roce.load_balancing == "hash" or not ports:
        return ""
    for port in ports:
        if port.lag or port.acl_out:
            cause = (
                "is in a port channel" if port.lag else "has an outbound ACL, which balanced flows would skip"
            )
            message = f"nxos cannot balance load on {names[port.name]}, as it {cause}"
            raise Unrenderable(message, feature="load-balancing", help="write `load_balancing: hash`")
    listed = ",".join(names[port.name].replace("Ethernet", "Eth") for port in ports)
    text = f"hardware profile dlb\n  dlb-interface {listed}\n"
    text += "  mode per-packet\n" if roce.load_balancing == "per-packet" else ""
    return text + (f"  flowlet-aging {roce.flowlet_us}\n" if roce.flowlet_us else "")
