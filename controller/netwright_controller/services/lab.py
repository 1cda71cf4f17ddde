"""The workspace's emulated network."""

from collections.abc import Sequence

from netwright_compiler.base.diagnostics import suggest
from netwright_compiler.base.errors import BadInput
from netwright_controller.workspace import Workspace
from netwright_lab import faults, hosts
from netwright_lab.lab import Lab
from netwright_lab.record import Options
from netwright_vendors.api.port_names import port_names


def start(workspace: Workspace, options: Options) -> tuple[Lab, int, dict[str, str]]:
    """Boots the head's switches. Also returns the head, and the platform of each that FRR stands in for."""
    head = workspace.changes.latest()
    gscs = dict(head.gscs.items())
    lab = Lab.start(workspace.lab_folder, gscs, options)
    try:
        hosts.run(lab, head.model, gscs)
    except BaseException:
        lab.down()
        raise
    stand_ins = {name: gsc.platform for name, gsc in gscs.items() if lab.adapt(gsc).platform != gsc.platform}
    return lab, head.number, stand_ins


def attach(workspace: Workspace) -> Lab:
    return Lab.attach(workspace.lab_folder)


def console(workspace: Workspace, node: str, command: Sequence[str], *, terminal: bool) -> list[str]:
    """The command line that runs `command` on a switch or a host. A host that is not running is started."""
    lab = attach(workspace)
    if node not in lab.switches and node not in lab.record.hosts:
        head = workspace.changes.latest()
        if any(cable.kind == "host" and cable.peer == node for cable in head.model.attachments):
            if not hosts.can_run(lab):
                help = "start the lab with `--backend namespaces`"
                raise BadInput("lab-unsupported", "hosts do not run on containerlab", help=help)
            hosts.run(lab, head.model, head.gscs, only=node)
    return lab.argv(node, command, terminal=terminal)


def stop(workspace: Workspace) -> bool:
    """False if no lab was running."""
    return Lab.down_in(workspace.lab_folder)


def set_fault(workspace: Workspace, kind: str, switch: str, port: str, *, clear: bool) -> None:
    """Injects or clears a fault of the kind `link`, `switch` or `management`."""
    if bool(port) != (kind == "link"):
        raise BadInput("usage", "a link fault takes a port, and the other faults take none")
    lab = attach(workspace)
    if kind == "link" and switch in lab.record.hosts:
        nics = hosts.nics(lab.record, switch)
        if port not in nics:
            raise BadInput(
                "lab-unknown-port", f"{switch} has no NIC {port} in the lab", help=suggest(port, nics)
            )
        switch, port = nics[port]
    if kind == "link":
        (faults.link_up if clear else faults.link_down)(lab, switch, _port(workspace, lab, switch, port))
    elif kind == "switch":
        (faults.switch_up if clear else faults.switch_down)(lab, switch)
    else:
        (faults.restore_management if clear else faults.cut_management)(lab, switch)


def _port(workspace: Workspace, lab: Lab, switch: str, name: str) -> str:
    """The GSC's name for a port, which may be given by that name, by Linux's or by its platform's."""
    wired = lab.ports(switch)
    ports = {linux: lab_port.port for linux, lab_port in wired.items()}
    if gsc := workspace.changes.latest().gscs.get(switch):
        ports = {native: port for port, native in port_names(gsc).items()} | ports
    if name not in ports and name not in ports.values():
        raise BadInput(
            "lab-unknown-port", f"{switch} has no port {name} in the lab", help=suggest(name, ports)
        )
    return ports.get(name, name)
