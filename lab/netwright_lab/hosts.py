"""Hosts as nodes of a lab, set up from the files that `compile` writes for them.

A host takes over the far ends of its cables from the edge node, so its switch's ports keep their settings.
"""

import shlex
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from netwright_compiler.base.errors import BadInput
from netwright_compiler.gsc import Gsc
from netwright_compiler.host_files import HostFiles
from netwright_compiler.hosts import HostInterface, host_interfaces
from netwright_compiler.model import Model
from netwright_lab import netplan, patching, processes, record, system
from netwright_lab.lab import Lab
from netwright_lab.namespaces.backend import Namespaces
from netwright_lab.processes import in_parallel
from netwright_lab.record import Record
from netwright_lab.wiring import EDGE, End, check_hostname, edge_end

MAX_HOSTS = 500

_RESET = """
ip -oneline link show | while read -r _ name _; do
    name=${name%:}; name=${name%@*}
    case " lo $NICS " in
        *" $name "*) printf '%s\\n' "address flush dev $name scope global" "link set dev $name nomaster" ;;
        *) echo "link delete dev $name" ;;
    esac
done | ip -force -batch - 2> /dev/null || true  # a tag goes with its bond, and cannot be deleted after it
for nic in $NICS; do ip link set dev "$nic" down; done
for family in -4 -6; do ip $family rule flush protocol static; done
"""


def can_run(lab: Lab) -> bool:
    return isinstance(lab.backend, Namespaces)


def is_active(interfaces: Iterable[HostInterface]) -> bool:
    """Whether a host starts with the lab. A plain host of the underlay starts only when it is asked for."""
    return any(each.tenant or each.bonded or each.bgp for each in interfaces)


def run(lab: Lab, model: Model, gscs: Mapping[str, Gsc], *, only: str = "") -> None:
    """Starts the active hosts of the lab's switches and brings the running up to date, or starts `only` one.

    A host whose files and cables are as before is not touched. One that `model` lacks is left as it is.
    """
    if not isinstance(backend := lab.backend, Namespaces):
        return
    with record.locked(lab.folder):
        before = lab.record
        wanted = {
            name: interfaces
            for name, interfaces in host_interfaces(model).items()
            if (name == only if only else name in before.hosts or is_active(interfaces))
            if any(cable.switch in before.wiring for each in interfaces for cable in each.cables)
        }
        if (count := len(before.hosts.keys() | wanted)) > MAX_HOSTS:
            message = f"a lab holds up to {MAX_HOSTS} hosts, and this one needs {count:,}"
            raise BadInput("lab-too-large", message, help="the `sim` target takes any size")
        render = HostFiles(model, gscs).of
        files = {check_hostname(name): render(interfaces) for name, interfaces in wanted.items()}
        for each in files.values():
            each.pop("roce.sh", None)  # a virtual NIC has no RDMA
        backend.add_hosts([name for name in wanted if name not in before.hosts])
        after, recabled = _recable(backend, before, _nics(before, wanted))
        changed = [name for name in wanted if name in recabled or files[name] != before.hosts.get(name)]
        # With no files on record, a host whose setup fails is set up again the next time.
        after = replace(after, hosts=before.hosts | {name: {} for name in changed})
        record.write(lab.folder, after)
        in_parallel(lambda name: _set_up(lab, name, files[name], fresh=name not in before.hosts), changed)
        record.write(lab.folder, replace(after, hosts=after.hosts | files))


def nics(found: Record, host: str) -> dict[str, End]:
    """Each NIC of a host that has a cable, and the switch's port at its other end."""
    return {far[1]: end for end, far in _cabled(found).items() if far[0] == host}


def route_script(files: Mapping[str, str]) -> str:
    """Puts back the routes that went when a NIC was shut. Those by a NIC that is still shut fail."""
    routes = netplan.routes(netplan.parse(files["netplan.yaml"])) if files else ()
    return _batch("ip -force", routes).rstrip() + " 2> /dev/null || true\n"


def _cabled(found: Record) -> dict[End, End]:
    return {
        (switch, interface): port.host
        for switch, ports in found.wiring.items()
        for interface, port in ports.items()
        if port.host
    }


def _nics(found: Record, hosts: Mapping[str, Sequence[HostInterface]]) -> dict[End, End]:
    """The host and NIC that each port is to lead to."""
    ends = {
        (switch, port.port): (switch, interface)
        for switch, ports in found.wiring.items()
        for interface, port in ports.items()
        if port.peer is None
    }
    cables = (cable for interfaces in hosts.values() for each in interfaces for cable in each.cables)
    return {ends[c.switch, c.port]: (c.peer, c.peer_port) for c in cables if (c.switch, c.port) in ends}


def _recable(backend: Namespaces, found: Record, wanted: Mapping[End, End]) -> tuple[Record, set[str]]:
    """Also returns the hosts that gained or lost a cable."""
    old, taken = _cabled(found), set(wanted.values())
    new = {end: far for end, far in old.items() if far not in taken} | dict(wanted)
    freed = {end: far for end, far in old.items() if new.get(end) != far}
    plugged = {end: far for end, far in new.items() if old.get(end) != far}
    backend.move_ports([(far, edge_end(end)) for end, far in freed.items()])
    patching.ip(backend, EDGE, [f"link set {edge_end(end)[1]} mtu 9500 up" for end in freed])
    for host, nic in (far for far in plugged.values() if far[0] in found.hosts):
        # Until now it may have had a NIC of this name without a cable.
        processes.run([*backend.enter(host), "ip", "link", "delete", "dev", nic], check=False)
    backend.move_ports([(edge_end(end), far) for end, far in plugged.items()])
    wiring = {
        switch: {name: replace(port, host=new.get((switch, name))) for name, port in ports.items()}
        for switch, ports in found.wiring.items()
    }
    return replace(found, wiring=wiring), {host for host, _ in (*freed.values(), *plugged.values())}


def _set_up(lab: Lab, host: str, files: Mapping[str, str], *, fresh: bool) -> None:
    plan, cabled = netplan.parse(files["netplan.yaml"]), nics(lab.record, host)
    script = "" if fresh else f"NICS={shlex.quote(' '.join(cabled))}\n{system.STOP_FRR}{_RESET}"
    # A NIC whose switch is not in the lab is there all the same, with no carrier.
    loose = [nic for nic in plan.ethernets if nic not in cabled and nic != "lo"]
    spares = [f"link add name {nic} type veth peer name unplugged{n}" for n, nic in enumerate(loose)]
    script += _batch("ip", [*spares, *netplan.commands(plan), *netplan.routes(plan)])
    script += "".join(_batch(f"ip -{f}", rules) for f in (4, 6) if (rules := list(netplan.rules(plan, f))))
    if "sysctl.conf" in files:
        script += f"printf %s {shlex.quote(files['sysctl.conf'])} | sysctl -q -p -\n"
    script += files.get("vrf.sh", "")
    if "frr.conf" in files:
        script += f"cat > /run/host.conf\n{system.START_HOST_FRR}vtysh -f /run/host.conf\n"
    lab.exec(host, script, stdin=files.get("frr.conf", ""))


def _batch(program: str, commands: Iterable[str]) -> str:
    text = "".join(f"{command}\n" for command in commands)
    return f"printf %s {shlex.quote(text)} | {program} -batch -\n"
