"""The step at which a packet leaves its tenant and that tenant's partners."""

from netwright_twin.overlay import Branch, Hosts
from netwright_twin.overlay.packets import Tunnelled
from netwright_twin.overlay.parts import Access, Bridge, Table


def crossing(hosts: Hosts, branch: Branch, tenant: str, address: str) -> str:
    """Empty if the packet stays among them."""
    for end in (branch.steps[0], branch.steps[-1]):
        if isinstance(end, Access) and (end.vrf != end.owner or (end.nic and end.nic.unused)):
            return in_wrong_place(end)
    last, tunnel = None, None
    for step in branch.steps:
        if isinstance(step, Tunnelled):
            tunnel = step
        elif last and (other := _vrf_of(step)) not in hosts.circle(tenant):
            if isinstance(last, Table) and last.name != tenant and other in hosts.circle(last.name):
                hairpin = f"{tenant} has a route to {last.name} that covers {address}"
                return f"{hairpin}, and {last} has one to {other}"
            return _way_in(last, tunnel, step)
        elif not isinstance(step, Access):
            last, tunnel = step, None
    return ""


def in_wrong_place(access: Access) -> str:
    place = f"VLAN {access.bridge.vlan.id} of " if access.bridge else ""
    tag = f" with the tag {access.jack[2]}" if access.jack[2] else ""
    belongs = f"is in {access.owner}" if access.owner else "is in no tenant"
    return f"{access}{tag} is in {place}{access.vrf or 'the underlay'}, and {access.peer} {belongs}"


def _way_in(last: Table | Bridge, tunnel: Tunnelled | None, step: Table | Bridge | Access) -> str:
    """How a packet gets from the last place in which it may be to the first in which it may not."""
    other = _vrf_of(step)
    if isinstance(last, Table) and last.vrf and other in last.vrf.imports:
        return f"{last} imports {other}"
    if tunnel is None or isinstance(step, Access):
        return f"{last} leads into {other or 'the underlay'}"
    if isinstance(step, Bridge):
        theirs, place = step.vlan.vni, f"{step} of {other}"
    else:
        theirs, place = step.vrf.vni if step.vrf else None, str(step)
    wanted = (
        last.targets
        if isinstance(last, Bridge)
        else [t for v in last.importers for t in v.vni.import_targets]
    )
    if common := sorted(set(wanted).intersection(theirs.export_targets if theirs else ())):
        return f"{last} imports the route target {common[0]}, which {place} exports"
    return f"{last} sends with the VNI {tunnel.vni}, which {place} has"


def _vrf_of(place: Table | Bridge | Access) -> str:
    if isinstance(place, Access):
        return place.vrf
    return place.vlan.vrf if isinstance(place, Bridge) else place.name
