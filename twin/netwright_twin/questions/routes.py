"""One switch's table in one VRF."""

from netwright_compiler.base.collector import collector_paused
from netwright_compiler.base.errors import BadInput
from netwright_compiler.base.frozen import Frozen
from netwright_compiler.base.listing import some
from netwright_twin.analysis import outside
from netwright_twin.engine import Network
from netwright_twin.explain import tables
from netwright_twin.inputs.selectors import one_switch
from netwright_twin.inputs.subject import Subject
from netwright_twin.overlay import Overlay
from netwright_twin.overlay.leaves import has_overlay

DEFAULT_VRF = "default"


class Table(Frozen, omit_defaults=False):
    switch: str
    vrf: str
    converged: bool
    routes: tuple[tables.Entry, ...]


def routes(subject: Subject, switch: str, vrf: str = DEFAULT_VRF) -> Table:
    """With every external peer announcing what is accepted from it."""
    name = one_switch(subject.model, subject.gscs, switch)
    with collector_paused():
        network, tenants = Network(subject.gscs), [each.name for each in subject.gscs[name].vrfs]
        known = [DEFAULT_VRF, *tenants, *(network.nodes[name].vrfs if name in network.nodes else ())]
        if vrf not in known:
            raise BadInput(
                "unknown-vrf", f"{name} routes no VRF named {vrf!r}", help=f"it has only {some(known)}"
            )
        if vrf in tenants:
            overlay = Overlay(network.with_peers(outside.speakers(network)), subject.model)
            overlay = overlay.with_peers(overlay.peers)
            converged = overlay.network.converged and not overlay.transport.unstable
            return Table(name, vrf, converged, tables.tenant_entries(overlay, name, vrf))
        if vrf != DEFAULT_VRF:
            network = network.in_vrf(vrf)
        elif any(map(has_overlay, subject.gscs.values())):
            network = Overlay(network, subject.model).underlay
        network = network.with_peers(outside.speakers(network))
        return Table(name, vrf, network.converged, tables.entries(network, name))
