"""Simulated cables that stay where they are until someone moves them. All others follow the configs."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from msgspec.structs import replace

from netwright_compiler.cabling import Run
from netwright_twin.sim.fleet import Fleet
from netwright_twin.sim.state import Lead

_Leads = dict[str, dict[str, Lead]]  # by switch and port


def hold(fleet: Fleet, old: Collection[Run], new: Collection[Run]) -> None:
    """Leaves the `old` cables in and the `new` ones out. Cables that differ from the configs stay too."""
    with fleet.state.writing():
        ins, outs = _leads(fleet, old), _leads(fleet, new)
        for name, chassis in list(fleet.state.chassis.items()):
            if chassis.leads or name in ins or name in outs:
                leads = {port: Lead(port) for port in outs[name]} | ins[name]
                meant = fleet.leads_meant(chassis)
                unfinished = (each for each in chassis.leads if each != meant.get(each.port, Lead(each.port)))
                leads.update({each.port: each for each in unfinished})
                fleet.state.put(replace(chassis, leads=tuple(leads.values())))


def recable(fleet: Fleet, old: Collection[Run], new: Collection[Run]) -> None:
    with fleet.state.writing():
        outs, ins = _leads(fleet, old), _leads(fleet, new)
        for name in sorted({*outs, *ins}):
            chassis = fleet.chassis(name)
            leads = {e.port: Lead(e.port) if e == outs[name].get(e.port) else e for e in chassis.leads}
            meant = fleet.leads_meant(chassis)
            leads.update({p: lead for p, lead in ins[name].items() if p in leads or lead != meant.get(p)})
            if tuple(leads.values()) != chassis.leads:
                fleet.state.put(replace(chassis, leads=tuple(leads.values())))


def _leads(fleet: Fleet, runs: Iterable[Run]) -> _Leads:
    found, names = defaultdict[str, dict[str, Lead]](dict), fleet.state.names
    for run in runs:
        ends = (run.a, run.a_port), (run.b, run.b_port)
        for (switch, port), (peer, peer_port) in (ends, ends[::-1]):
            if switch in names:
                found[names[switch]][port] = Lead(port, names.get(peer, peer), peer_port, run.speed)
    return found
