"""Sends real packets between a lab's switches, wherever the built-in engine says that they arrive."""

from collections.abc import Collection, Iterator

from netwright_compiler.base.listing import counted
from netwright_compiler.gsc import Gsc, family_of
from netwright_lab import probes
from netwright_lab.lab import Lab
from netwright_lab.processes import in_parallel
from netwright_twin.engine import Network, underlay_of
from netwright_twin.report import CheckResult, Counterexample

_BRANCHES = 256
_SHOWN = 10


def check(lab: Lab, network: Network) -> CheckResult:
    """Packets are as large as the source's links allow, so that a wrong MTU on the way loses them."""
    real, images = lab.switches, lab.record.platforms
    planned = {name: list(_pings(network, name, real)) for name in real if name not in images}
    planned = {name: pings for name, pings in planned.items() if pings}
    if not planned:
        return CheckResult("traffic", "not-run", "no two switches have all their paths on real routers")

    def lost(name: str) -> list[Counterexample]:
        size = min(port.mtu for port in network.gscs[name].ports if port.kind == "network")
        pings = planned[name]
        answered = probes.ping_all(lab, name, [(address, source) for _, address, source in pings], size=size)
        return [
            Counterexample(f"{name} loses full-size pings from {source} to {to} on {target}", name, to)
            for (target, to, source), reply in zip(pings, answered, strict=True)
            if not reply
        ]

    failed = [each for found in in_parallel(lost, planned) for each in found]
    total = sum(map(len, planned.values()))
    detail = f"{total - len(failed)} of {counted(total, 'ping')} answered"
    return CheckResult("traffic", "fail" if failed else "pass", detail, tuple(failed[:_SHOWN]))


def _pings(network: Network, name: str, real: list[str]) -> Iterator[tuple[str, str, str]]:
    """The target switch, its address, and the source address."""
    for addresses in (service_addresses, loopbacks):
        own = addresses(network.gscs[name])
        yield from (
            (target, address, own[family])
            for target in real
            for family, address in addresses(network.gscs[target]).items()
            if target != name
            and family in own
            and arrives(network, name, target, address, real)
            and arrives(network, target, name, own[family], real)
        )


def arrives(network: Network, source: str, target: str, address: str, real: Collection[str]) -> bool:
    """A path that loses only large packets counts: the lab is to find that out for itself."""
    trace = network.trace(source, address, limit=_BRANCHES)
    return trace.complete and all(
        (branch.outcome == "mtu-mismatch" or (branch.outcome, branch.switches[-1]) == ("delivered", target))
        and all(switch in real for switch in branch.switches)
        for branch in trace.branches
    )


def service_addresses(gsc: Gsc) -> dict[int, str]:
    gsc = underlay_of(gsc)
    hosts = [each for port in gsc.ports if port.kind == "host" and port.enabled for each in port.addresses]
    return _by_family([*(gateway for vlan in gsc.vlans for gateway in vlan.gateways), *hosts])


def loopbacks(gsc: Gsc) -> dict[int, str]:
    return _by_family(list(gsc.loopbacks))


def _by_family(addresses: list[str]) -> dict[int, str]:
    return {family_of(address): address.partition("/")[0] for address in reversed(addresses)}
