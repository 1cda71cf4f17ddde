"""Records host keys and certificates. A changed one is accepted only if its fingerprint is given."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Literal

from netwright_compiler.base.errors import BadInput
from netwright_compiler.base.frozen import Frozen
from netwright_controller.inventory import Inventory, hostkeys, open_inventory, select
from netwright_controller.inventory.events import Rekeyed, stream_of
from netwright_controller.store import Actor
from netwright_controller.workspace import Workspace
from netwright_vendors.api import registry
from netwright_vendors.api.device import DeviceError, Endpoint

_AT_ONCE = 8  # OpenSSH starts to drop connections when ten have not yet logged in
State = Literal["recorded", "known", "replaced", "changed", "unreachable", "by-authority"]


class HostResult(Frozen, omit_defaults=False):
    name: str  # a switch or a jump host
    state: State
    kind: str = ""
    fingerprint: str = ""
    detail: str = ""


class Trusted(Frozen, omit_defaults=False):
    target: str
    hosts: tuple[HostResult, ...]

    @property
    def complete(self) -> bool:
        return not any(host.state in ("changed", "unreachable") for host in self.hosts)


def trust(
    workspace: Workspace,
    target: str,
    actor: Actor,
    patterns: Sequence[str] = (),
    fingerprints: Sequence[str] = (),
) -> Trusted:
    """`patterns` may also name jump hosts. The one host that they name must show all of `fingerprints`."""
    inventory = open_inventory(workspace.root, target)
    model = workspace.changes.latest().model
    jumps = [name for name in patterns if name in inventory.jumps]
    others = [name for name in patterns if name not in jumps]
    switches = select(model, others) if others or not jumps else []
    if not patterns:
        switches = [name for name in switches if inventory.has(name)]
        if not switches:
            message = f"the inventory {target} lists none of the network's switches"
            raise BadInput("inventory-switch", message, help="list each under its hostname in the intent")
    if fingerprints and len(jumps) + len(switches) != 1:
        raise BadInput("usage", "a fingerprint belongs to one host", help="name one switch or jump host")

    platforms = {switch.name: switch.platform for switch in model.switches}
    wanted = {name: records_of(inventory, name, platforms[name]) for name in switches}
    wanted |= {name: [_ssh(inventory.jump(name))] for name in jumps}

    def rekeyed(name: str, old: Sequence[hostkeys.HostKey], new: hostkeys.HostKey) -> None:
        happened = Rekeyed(target, name, new.fingerprint, tuple(key.fingerprint for key in old))
        workspace.store.add(stream_of(target), happened, actor)

    # A jump host is logged in to, so its own key has to be on record before anything behind it is asked.
    rounds: dict[int, dict[str, list[hostkeys.Record]]] = {}
    for name, records in wanted.items():
        hops = _hops(records[0].endpoint) if records else []
        for depth, hop in enumerate(hops):
            rounds.setdefault(depth, {})[hop.switch] = [_ssh(hop)]
        rounds.setdefault(len(hops), {})[name] = records
    seen: list[HostResult] = []
    for _, hosts in sorted(rounds.items()):
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            answers = list(pool.map(_probe, hosts.values()))
        for name, shown in zip(hosts, answers, strict=True):
            seen += _compare_and_record(name, shown, fingerprints if name in wanted else (), rekeyed)
    return Trusted(target, tuple(seen))


def records_of(inventory: Inventory, switch: str, platform: str) -> list[hostkeys.Record]:
    """One record for each of the driver's transports, but none for a certificate that `ca_file` signs."""
    endpoint = inventory.anonymous(switch)
    capabilities = registry.platform(platform).capabilities
    transports = capabilities.transports
    if transports[0] == "ssh":
        return [_ssh(endpoint)]
    records: list[hostkeys.Record] = []
    if not inventory.login(switch).ca_file:
        port = endpoint.port or capabilities.https_port
        records.append(hostkeys.CertificateFile(endpoint, port, inventory.certificate_file(switch)))
    if "ssh" in transports:
        records.append(_ssh(replace(endpoint, port=int(endpoint.options.get("ssh_port", 22)))))
    return records


def _ssh(endpoint: Endpoint) -> hostkeys.KnownHosts:
    return hostkeys.KnownHosts(endpoint, endpoint.port or 22, Path(endpoint.known_hosts))


def _hops(endpoint: Endpoint) -> list[Endpoint]:
    return [*_hops(endpoint.jump), endpoint.jump] if endpoint.jump else []


def _probe(records: Sequence[hostkeys.Record]) -> hostkeys.Presented | DeviceError:
    try:
        return hostkeys.presented_by(records)
    except DeviceError as error:
        return error


def _compare_and_record(
    name: str,
    shown: hostkeys.Presented | DeviceError,
    fingerprints: Sequence[str],
    rekeyed: Callable[[str, Sequence[hostkeys.HostKey], hostkeys.HostKey], None],
) -> Iterator[HostResult]:
    if isinstance(shown, DeviceError):
        yield HostResult(name, "unreachable", detail=shown.message.removeprefix(f"{name}: "))
        return
    lacking = hostkeys.missing_fingerprints(shown, fingerprints)
    if not shown:
        yield HostResult(name, "changed" if lacking else "by-authority", detail="`ca_file` vouches for it")
    for record, key in shown:
        old, detail = record.recorded(), ""
        state: State
        if lacking:
            state, detail = "changed", f"it does not show {lacking}"
        elif key in old:
            state = "known"
        elif old and not any(map(key.has_fingerprint, fingerprints)):
            state, detail = "changed", f"on record is {', '.join(each.fingerprint for each in old)}"
        else:
            state = "replaced" if old else "recorded"
            if old:
                rekeyed(name, old, key)
            record.record(key)
        yield HostResult(name, state, key.kind, key.fingerprint, detail)
