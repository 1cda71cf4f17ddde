"""Faults on demand. None changes a switch's configuration, so none shows as drift.

Ports are named as in the GSC.
"""

from collections.abc import Iterable, Sequence

from netwright_compiler.base.errors import BadInput
from netwright_lab import hosts, loading, patching, system
from netwright_lab.lab import Lab
from netwright_lab.processes import in_parallel
from netwright_lab.wiring import MANAGEMENT, End, management_end

# On a real loss of carrier the kernel drops the port's next hops, and FRR 10 counts on that. It keeps those
# of a dormant port, so the port is shut for an instant, unless its config has it shut already.
_DROP_NEXT_HOPS = """if [ -n "$(ip link show dev {port} up)" ]; then
    printf 'link set {port} %s\\n' down up | ip -batch -
fi
"""


def link_down(lab: Lab, switch: str, port: str) -> None:
    """Cuts a cable. Both ends see the loss of link at once."""
    set_links(lab, [(switch, port)], up=False)


def link_up(lab: Lab, switch: str, port: str) -> None:
    set_links(lab, [(switch, port)], up=True)


def set_links(lab: Lab, ports: Iterable[tuple[str, str]], *, up: bool) -> None:
    """Cuts or mends the cables at many ports, each given with its switch."""
    _set_cables(lab, [lab.interface(*each) for each in ports], up=up)


def cut_management(lab: Lab, switch: str) -> None:
    """Open connections go silent and new ones fail. The switch keeps forwarding."""
    _require_frr(lab, switch)
    patching.ip(lab.backend, MANAGEMENT, [f"link set {management_end(switch)[1]} nomaster"])


def restore_management(lab: Lab, switch: str) -> None:
    _require_frr(lab, switch)
    patching.ip(lab.backend, MANAGEMENT, [f"link set {management_end(switch)[1]} master switches"])


def switch_down(lab: Lab, switch: str) -> None:
    """Cuts every cable of a switch, and kills its routing daemons."""
    cut_management(lab, switch)
    _set_cables(lab, [(switch, interface) for interface in lab.ports(switch)], up=False)
    lab.exec(switch, system.STOP_FRR)


def switch_up(lab: Lab, switch: str) -> None:
    """Boots a switch into its startup config, and mends all its cables. A running switch is rebooted."""
    _require_frr(lab, switch)
    lab.exec(switch, system.STOP_FRR)
    lab.exec(switch, system.START_FRR + loading.LOAD_STARTUP, stdin=loading.with_agent({}))
    _set_cables(lab, [(switch, interface) for interface in lab.ports(switch)], up=True)
    restore_management(lab, switch)


def _require_frr(lab: Lab, switch: str) -> None:
    lab.ports(switch)
    if platform := lab.record.platforms.get(switch):
        raise BadInput(
            "lab-fault",
            f"{switch} runs the {platform} image, on which only links can be cut",
            help=f"start the lab with no image for {platform}, and an FRR stand-in takes every fault",
        )


def _set_cables(lab: Lab, ends: Sequence[End], *, up: bool) -> None:
    # A veth loses carrier only when an end is shut, and that is configuration. A dormant port is down to
    # zebra and to a bridge; it would still send, so it gets a queue that drops in silence.
    record = lab.record
    scripts: dict[str, str] = {}
    far_ends = {end: record.wiring[end[0]][end[1]].far_end(end) for end in ends}
    near_ends = (end for end, far in far_ends.items() if far[0] not in record.hosts)
    for node, port in dict.fromkeys((*near_ends, *far_ends.values())):
        if node in record.hosts:
            # A bond heeds only carrier. A host's config is never read back, so its end can be shut.
            script = f"ip link set dev {port} {'up' if up else 'down'}\n"
            script += hosts.route_script(record.hosts[node]) if up else ""
        elif up:
            script = f"tc qdisc delete dev {port} root 2> /dev/null || true\n"
            script += f"ip link set {port} mode default state up\n"
        else:
            script = f"ip link set {port} mode dormant state dormant\n"
            script += f"tc qdisc replace dev {port} root blackhole\n"
            if node in record.wiring and node not in record.platforms:
                script += _DROP_NEXT_HOPS.format(port=port)
        scripts[node] = scripts.get(node, "") + script
    in_parallel(lambda node: lab.exec(node, scripts[node]), scripts)
