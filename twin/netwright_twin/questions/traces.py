"""Where traffic goes from a switch, a host or a tenant."""

import ipaddress
from collections.abc import Sequence

from msgspec.structs import replace

from netwright_compiler.base.collector import collector_paused
from netwright_compiler.base.errors import BadInput
from netwright_compiler.features.vxlan_guard import GUARD
from netwright_compiler.gsc import VXLAN_PORT
from netwright_compiler.model import Attachment
from netwright_twin.analysis import outside
from netwright_twin.checks.base import CheckContext, View
from netwright_twin.engine import Network
from netwright_twin.explain.causes import line
from netwright_twin.inputs import selectors
from netwright_twin.inputs.subject import Subject
from netwright_twin.overlay import PING, Flow
from netwright_twin.overlay.leaves import has_overlay
from netwright_twin.questions import host_traces
from netwright_twin.questions.answers import Branch, Route, Traced
from netwright_twin.questions.supposing import suppose


def trace(
    subject: Subject,
    source: str,
    destination: str,
    fail: Sequence[str] = (),
    drain: Sequence[str] = (),
    limit: int = 16,
    flow: Flow | None = None,
) -> Traced:
    """To an address, a prefix, a host, a tenant or a switch: its services, or its loopbacks if it has none.

    Every external peer announces what is accepted from it. From a host, the packet is a ping by default.
    """
    model = subject.model
    cables = selectors.host_cables(model, source)
    if not (name := cables[0].peer if cables else selectors.tenant_named(model, source)):
        start = selectors.one_switch(model, subject.gscs, source, hosts=True)
        if flow:
            raise BadInput("usage", "--protocol and --port are for a packet from a host")
        with collector_paused():
            return _from_switches(suppose(subject, fail, drain), start, [start], destination, limit)

    with collector_paused():
        context = suppose(subject, fail, drain)
        overlay = context.overlays(context.actual)[-1]
        sources = host_traces.endpoints(overlay, source) or []
        named = None if _as_address(destination) else host_traces.endpoints(overlay, destination)
        targets = named or [
            each
            for a in _addresses(subject, destination)
            for each in host_traces.at_address(overlay, a, sources)
        ]
        known = any(each.tenant for each in sources) or any(each.interfaces for each in targets)
        bound = {acl.name for gsc in subject.gscs.values() for acl in gsc.acls}
        filtered = bound if flow and flow.port == VXLAN_PORT else bound - {GUARD}
        if sources and (known or (filtered and named is None)):
            return host_traces.between_hosts(subject, overlay, name, sources, targets, flow or PING, limit)
        if filtered:
            message = f"{destination if sources else name} has no address in the intent to apply ACLs to"
            raise BadInput("not-modelled", message, help="trace from the host's switch, which passes no ACL")
        # With no ACL to apply, the way from the host's switches is the whole answer.
        switches = list(dict.fromkeys(cable.switch for cable in cables if _is_up(context, cable)))
        if not switches:
            return _lost(name, [each.address for each in targets], f"{name} has no working cable")
        if any(each.tenant for each in targets):
            return _lost(name, [each.address for each in targets], "the underlay has no route into a tenant")
        return _from_switches(context, name, switches, destination, limit)


def _lost(source: str, addresses: Sequence[str], cause: str) -> Traced:
    return Traced(source, False, True, tuple(Route(each, False, (), True, cause) for each in addresses))


def _is_up(context: CheckContext, cable: Attachment) -> bool:
    network = context.actual.network
    return cable.switch in network.nodes and network.link_up(cable.switch, cable.port)


def _from_switches(
    context: CheckContext, name: str, starts: Sequence[str], destination: str, limit: int
) -> Traced:
    network, addresses = context.actual.network, _addresses(context.subject, destination)
    cables = [] if _as_address(destination) else selectors.host_cables(context.model, destination)
    if cables and all((cable.switch, cable.port) in network.failures.links for cable in cables):
        return _lost(name, addresses, f"{cables[0].peer} has no working cable")
    if any(map(has_overlay, network.gscs.values())):
        network = context.overlays(context.actual)[0].underlay
    # A default route may lead towards a link of ours, but the peer at its end cannot deliver there.
    if not sum(map(network.learn_link, addresses)):
        network = network.with_peers(outside.speakers(network))
    routes = tuple(
        _route(context, network, start, address, limit) for start in starts for address in addresses
    )
    return Traced(name, all(route.delivered for route in routes), network.converged, routes)


def _route(context: CheckContext, network: Network, source: str, address: str, limit: int) -> Route:
    found, prefix = network.trace(source, address, limit=limit), network.space.destination(address)
    branches = tuple(Branch(each.switches, each.outcome) for each in found.branches)
    route = Route(address, found.delivered, branches, found.complete)
    if source not in network.nodes:
        return replace(route, cause=f"{source} is down")
    if prefix is None:
        return replace(route, cause="no switch serves or announces it, and no external peer may")
    if found.delivered:
        return route
    cause = context.causes(View(network, network)).of(found.branches[0], prefix)
    return replace(route, cause=cause.text, intent=line(cause.at))


def _as_address(text: str) -> str:
    """Empty if the text is a name."""
    try:
        address = ipaddress.ip_interface(text.strip())
    except ValueError:
        if not text.strip("0123456789./ ") or text.count(":") > 1:
            raise BadInput("bad-address", f"{text!r} is not an address or a prefix") from None
        return ""
    return str(address.network if "/" in text else address.ip).partition("%")[0]


def _addresses(subject: Subject, text: str) -> Sequence[str]:
    """In the underlay."""
    if address := _as_address(text):
        return [address]
    cables = selectors.host_cables(subject.model, text) or [
        each
        for each in subject.model.attachments
        if each.kind == "external" and each.peer == text.strip().lower()
    ]
    if cables or selectors.tenant_named(subject.model, text):
        return _of_host(subject, text.strip(), cables)
    gsc = subject.gscs[selectors.one_switch(subject.model, subject.gscs, text, hosts=True)]
    if not (gsc.services or gsc.loopbacks):
        raise BadInput("bad-address", f"{gsc.name} has no address to trace to")
    return gsc.services or gsc.loopbacks


def _of_host(subject: Subject, name: str, cables: Sequence[Attachment]) -> Sequence[str]:
    """Its own addresses or, where DHCP gives it those, the services of its switches."""
    cables = [each for each in cables if not (each.unused or any(m.tenant for m in each.memberships))]
    if not cables:
        help = "trace from a host, since a switch sends from the default VRF"
        raise BadInput("bad-address", f"{name} has no address in the underlay", help=help)
    announced = [a for cable in cables for m in cable.memberships if m.bgp for a in m.bgp.loopbacks]
    own = [
        each.partition("/")[0] for each in announced or [a for cable in cables for a in cable.peer_addresses]
    ]
    switches = (selectors.one_switch(subject.model, subject.gscs, cable.switch) for cable in cables)
    if not (found := own or [p for switch in switches for p in subject.gscs[switch].services]):
        raise BadInput("bad-address", f"{name} has no address to trace to")
    return list(dict.fromkeys(found))
