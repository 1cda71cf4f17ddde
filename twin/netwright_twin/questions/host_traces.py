"""The way of a packet from a host, or from each host of a tenant."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

from netwright_compiler.base.diagnostics import suggest
from netwright_compiler.base.errors import BadInput
from netwright_compiler.gsc.packets import ICMP, ICMPV6, PROTOCOLS, TCP, UDP
from netwright_twin.analysis.tenants.cabling import Everywhere
from netwright_twin.analysis.tenants.claims import paired
from netwright_twin.analysis.tenants.pairs import Claim, Pairs
from netwright_twin.engine.prefixes import parse
from netwright_twin.explain.causes import line
from netwright_twin.explain.tenants import TenantCauses
from netwright_twin.inputs import selectors
from netwright_twin.inputs.subject import Subject
from netwright_twin.overlay import PING, Endpoint, Flow, Overlay, packets
from netwright_twin.overlay.packets import Tunnelled
from netwright_twin.questions.answers import HostBranch, Route, Traced

_PAIRS_LISTED = 8


def flow_of(protocol: str | None, port: int | None) -> Flow:
    """A ping by default. A port alone means TCP."""
    name = (protocol or ("icmp" if port is None else "tcp")).strip().lower()
    number = int(name) if name.isascii() and name.isdigit() and len(name) < 4 else PROTOCOLS.get(name)
    if number is None or not 0 < number < 256:
        help = suggest(name, PROTOCOLS) or "give a name such as tcp, or a number from 1 to 255"
        raise BadInput("usage", f"{protocol!r} is not an IP protocol", help=help)
    if (port is None) == (number in (TCP, UDP)):
        raise BadInput("usage", "TCP and UDP need --port, and no other protocol takes one")
    return PING if number in (ICMP, ICMPV6) else Flow(number, port or 0)


def endpoints(overlay: Overlay, text: str) -> list[Endpoint] | None:
    """Those of a tenant, a host or `HOST:NIC`. None if the text names neither a tenant nor a host."""
    hosts = overlay.hosts
    if tenant := selectors.tenant_named(hosts.model, text):
        if not hosts.of_tenant.get(tenant):
            raise BadInput("unknown-host", f"the tenant {tenant} has no host")
        return hosts.of_tenant[tenant]
    if not (cables := selectors.host_cables(hosts.model, text)):
        return None
    host, ports = cables[0].peer, {(cable.switch, cable.port) for cable in cables}
    _, dot, tag = text.strip().partition(":")[2].partition(".")
    found = [
        each
        for each in hosts.of_host.get(host, ())
        if any(jack[:2] in ports and (not dot or str(jack[2]) == tag) for jack in each.jacks)
    ]
    if not found and (dot or host not in hosts.interfaces or all(cable.unused for cable in cables)):
        help = "its interfaces are " + ", ".join(each.name for each in hosts.interfaces.get(host, ()))
        raise BadInput("bad-address", f"{text.strip()} has no address", help=help if dot else "")
    return found


def at_address(overlay: Overlay, address: str, sources: Sequence[Endpoint]) -> list[Endpoint]:
    """The host that has it in the sources' tenants or their partners; failing that, whatever does."""
    key, hosts = parse(bare := address.partition("/")[0]), overlay.hosts
    circle = {name for tenant in {each.tenant for each in sources} for name in hosts.circle(tenant)}
    near = [each for each in hosts.endpoints if each.key == key and each.tenant in circle]
    return near or [Endpoint("", "", bare, key, (), ())]


def between_hosts(
    subject: Subject,
    overlay: Overlay,
    name: str,
    sources: Sequence[Endpoint],
    targets: Sequence[Endpoint],
    flow: Flow,
    limit: int,
) -> Traced:
    """Every pair of addresses in one family is judged. Those that fail are listed first."""
    claims = [Claim(*sides, flow=flow) for sides in paired(overlay.hosts, sources, targets)]
    failing = (
        (loss.source, loss.target) for c in claims for loss in Pairs(overlay, c, Everywhere(overlay)).losses()
    )
    every = ((a, b) for claim in claims for a in claim.sources for b in claim.targets if a.family == b.family)
    others = ((a, b) for a, b in every if a.host != b.host)
    pairs = list(dict.fromkeys([*islice(failing, _PAIRS_LISTED), *islice(others, _PAIRS_LISTED + 1)]))
    if not pairs:
        same = {each.host for each in sources} == {each.host for each in targets}
        why = "it takes two hosts" if same else "the two have no address in the same family"
        raise BadInput("bad-address", f"there is nothing to trace: {why}")
    causes = TenantCauses(overlay, subject.sources)
    routes = tuple(_route(overlay, causes, *pair, flow, limit) for pair in pairs[:_PAIRS_LISTED])
    converged = overlay.underlay.converged and not overlay.transport.unstable
    return Traced(name, all(route.delivered for route in routes), converged, routes, len(pairs) > len(routes))


def _route(
    overlay: Overlay, causes: TenantCauses, source: Endpoint, target: Endpoint, flow: Flow, limit: int
) -> Route:
    found = overlay.trace(source, target, flow, limit + 1)
    branches = list(
        dict.fromkeys(islice((b for each in found for b in _expanded(overlay, each, limit + 1)), limit + 1))
    )
    delivered, complete = found[0].outcome == "delivered", len(branches) <= limit
    text, at = ("", None) if delivered else causes.why(source, target, found[0])
    return Route(
        target.address, delivered, tuple(branches[:limit]), complete, text, line(at), str(source), str(target)
    )


def _expanded(overlay: Overlay, branch: packets.Branch, limit: int) -> Iterator[HostBranch]:
    """One for each way that the underlay takes its tunnels."""
    legs: list[list[tuple[str, ...]]] = []
    for step in branch.steps:
        if isinstance(step, Tunnelled):
            address = overlay.network.space.text(overlay.transport.endpoints[step.switch])
            ways = overlay.network.trace(step.start, address, limit=limit).branches
            lost = step is branch.steps[-1] and branch.outcome == "black-holed"
            chosen = [way for way in ways if (way.outcome == "delivered") != lost] or ways
            legs.append([way.switches for way in chosen])
        else:
            legs.append([(step.switch,)])
    steps = tuple(map(str, branch.steps))
    for parts in product(*legs):
        names = [name for part in parts for name in part]
        switches = tuple(name for at, name in enumerate(names) if not at or names[at - 1] != name)
        yield HostBranch(switches, branch.outcome, steps)
