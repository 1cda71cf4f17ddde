"""Plans the waves that take the switches from what they run to what a change wants."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping

from msgspec.structs import replace

from netwright_compiler.drain import drain_ports
from netwright_compiler.gsc import Gsc, PeerGroup, digest
from netwright_compiler.gsc.interfaces import without_descriptions
from netwright_controller.planning.domains import Domains
from netwright_controller.planning.impact import other_serial, was_upgraded
from netwright_controller.planning.jobs import classify, in_service
from netwright_controller.planning.out_of_band import refuse_lockouts
from netwright_controller.planning.outages import find_outages, only_exits
from netwright_controller.planning.plan import (
    NoSafeOrder,
    OldHardware,
    Plan,
    Planned,
    Request,
    UndoGroup,
    Wave,
)
from netwright_controller.planning.safety import SafetyCheck
from netwright_controller.planning.search import Order, find_order
from netwright_controller.planning.variants import retired, with_group_names, with_switch_names
from netwright_controller.planning.waves import WaveBuilder
from netwright_controller.planning.withdrawal import refuse_stuck_moves, withdrawals
from netwright_controller.planning.work_orders import with_work
from netwright_twin.engine import Failures, Network
from netwright_twin.transitions import Declared, Homes
from netwright_vendors.api.platform import Impact

_FEWEST_TRIES = 40
SEARCH_EFFORT = 20_000  # failed tries times switches


def make_plan(request: Request, failures: Failures | None = None) -> Planned:
    """`failures` is what is known to be down already. Raises `NoSafeOrder`."""
    renamed = renames(request.running, request.wanted)
    start, rewrite = dict(request.running), dict(request.rewrite)
    if renamed:
        start = {}
        for old in request.running.values():
            new = with_switch_names(old, renamed)
            start[new.name] = new
            if new != old:
                rewrite[new.name] = max(rewrite.get(new.name, Impact.NONE), request.impact(old, new))
    _refuse_reused_names(start, request.wanted)
    # The switch runs the new release by now, so not even a drain can be written for the old one.
    for name, old in start.items():
        if (then := request.wanted.get(name)) and name not in request.swapped and was_upgraded(old, then):
            start[name] = replace(old, release=then.release)
            impact = max(request.impact(old, start[name]), Impact.HITLESS)
            rewrite[name] = max(rewrite.get(name, Impact.NONE), impact)

    out = request.quarantined
    rewrite = {name: impact for name, impact in rewrite.items() if name not in out}
    rewrite.update(dict.fromkeys(request.swapped, Impact.RELOAD))
    wanted = _final_state(start, request.wanted, out)
    refuse_lockouts(start, wanted)
    models = [model for model in (request.deployed, request.model) if model]
    domains = Domains(models, [start, wanted])
    known = failures or Failures()
    network = Network(start, replace(known, switches=known.switches | out))
    after = network.becoming(wanted, Failures())
    # A switch that is put in quarantine may well be forwarding until its neighbors drain it.
    before = network.changed(failures=known) if out else network
    safety = SafetyCheck(network, after, request.model, declared=Declared(request.model, request.deployed))
    deployed = request.deployed or request.model
    exits = only_exits(network, after)

    # Each try costs about a recomputation of the network, so a large one gets fewer.
    tries = max(_FEWEST_TRIES, SEARCH_EFFORT // max(1, len(domains.role)))
    gscs: dict[str, Gsc] = {}
    waves: list[Wave] = []
    groups: list[UndoGroup] = []
    running = {name: gsc for name, gsc in start.items() if name not in out}
    refuse_stuck_moves(start, request.wanted, out)
    first, withdrawn = withdrawals(running, {**running, **wanted}), 0
    for name in sorted(request.swapped & first.keys()):
        raise NoSafeOrder(
            f"{name} is to be replaced, and would first have to give up what the change takes from its hosts",
            help="replace the switch in a change of its own",
        )
    for goal in filter(None, [first, *_stages({**running, **first}, wanted, request.impact)]):
        due = {name: rewrite.pop(name) for name in list(rewrite) if name in goal}
        work = classify(running, goal, domains.tier, request.impact, due, exits, Homes(running, deployed))
        builder = WaveBuilder(running, goal, work, domains, frozenset(due), gscs)
        preferred = _keeping_every_path(builder, safety, network)
        batches, network = preferred or find_order(builder, safety, network, tries)
        for batch in batches:
            if any(wave.together for wave in batch):
                groups.append(UndoGroup(len(waves) + 1, len(waves) + len(batch)))
            waves += batch
        running, withdrawn = {**running, **goal}, len(waves) if goal is first else withdrawn

    outages = find_outages(before, after, (deployed, request.model), waves, gscs)
    _refuse_writes_to_old_hardware(waves, request.swapped)
    swapped = tuple(OldHardware(name, digest(start[name])) for name in sorted(request.swapped))
    checked, ordered = safety.states_checked, with_work(waves, start, gscs, request)
    plan = Plan(ordered, outages, tuple(renamed.items()), checked, swapped, tuple(groups), withdrawn)
    named = {push.gsc: gscs[push.gsc] for push in plan.pushes()}
    return Planned(plan, named, start, safety.sampled_peers if _alters_routing(waves, named, start) else 0)


def _alters_routing(waves: Iterable[Wave], gscs: Mapping[str, Gsc], start: Mapping[str, Gsc]) -> bool:
    """Anything counts but an edit of descriptions or management settings that disturbs no link."""
    return any(wave.links or wave.restarts for wave in waves) or any(
        (old := start.get(gsc.name)) is None
        or without_descriptions(replace(gsc, management=old.management)) != without_descriptions(old)
        for gsc in gscs.values()
    )


def _keeping_every_path(builder: WaveBuilder, safety: SafetyCheck, network: Network) -> Order | None:
    """An order of hitless edits in which no path goes away, if one is found soon.

    A path that a policy withdraws loses the packets on it until routing has converged on the others.
    """
    jobs, role = builder.work.jobs, builder.domains.role
    if any(job.kind != "hitless" for job in jobs) or len({role[job.switch] for job in jobs}) < 2:
        return None
    strict = safety.keeping_every_path()
    try:
        return find_order(builder, strict, network, _FEWEST_TRIES)
    except NoSafeOrder:
        return None
    finally:
        safety.states_checked += strict.states_checked


def renames(running: Mapping[str, Gsc], wanted: Mapping[str, Gsc]) -> dict[str, str]:
    return {old: new for old, new in _moved(running, wanted) if old not in wanted and new not in running}


def _moved(running: Mapping[str, Gsc], wanted: Mapping[str, Gsc]) -> Iterator[tuple[str, str]]:
    """A loopback is never reused while a target may run it, so finding it under a new name means a rename."""
    names = {_identity(gsc): name for name, gsc in wanted.items()}
    for old, gsc in running.items():
        identity = _identity(gsc)
        if identity is None or (old in wanted and _identity(wanted[old]) == identity):
            continue
        if (new := names.get(identity)) and not other_serial(gsc, wanted[new]):
            yield old, new


def _identity(gsc: Gsc) -> Hashable:
    """A fabric node of a scheduled fabric has no loopback."""
    return gsc.loopbacks or (gsc.dsf.switch_id if gsc.dsf else None)


def _refuse_reused_names(start: Mapping[str, Gsc], wanted: Mapping[str, Gsc]) -> None:
    for old, new in _moved(start, wanted):
        raise NoSafeOrder(
            f"{old} becomes {new}, and {old if old in wanted else new} names another switch as well",
            help="split it: roll out the change that frees the name, then the one that uses it again",
        )


def _refuse_writes_to_old_hardware(waves: Iterable[Wave], swapped: Collection[str]) -> None:
    waiting = set(swapped)
    for wave in waves:
        for name in sorted(waiting.intersection(wave.switches)):
            if wave.action != "change" or name not in wave.restarts:
                raise NoSafeOrder(
                    f"{name} is to be replaced, and would first have to drain its links to a neighbor",
                    help="replace switches that are cabled to each other in separate changes",
                )
            waiting.remove(name)


def _final_state(
    running: Mapping[str, Gsc], wanted: Mapping[str, Gsc], out: frozenset[str]
) -> dict[str, Gsc]:
    final = {}
    for name, gsc in wanted.items():
        if name not in out and (in_service(gsc) or (gsc.state != "planned" and name in running)):
            facing = {port.name for port in gsc.ports if port.peer in out} if out else ()
            final[name] = drain_ports(gsc, facing, "drained") if facing else gsc
    for name, gsc in running.items():
        if name not in final and name not in out and in_service(gsc):
            final[name] = retired(gsc)
    return final


def _stages(
    running: Mapping[str, Gsc], wanted: Mapping[str, Gsc], impact: Callable[[Gsc, Gsc], Impact]
) -> list[Mapping[str, Gsc]]:
    """The states to reach, one after the other.

    Editing a peer group's password resets all its sessions at once. So its members move, a drained link at
    a time, to a second group with the new settings, and then back to the first, which has them too by then.
    """
    aliases: dict[str, dict[str, str]] = defaultdict(dict)
    for name, new in wanted.items():
        old = running.get(name)
        if not (old and old.bgp and new.bgp) or old.bgp.groups == new.bgp.groups:
            continue
        before = {group.name: group for group in old.bgp.groups}
        for group in new.bgp.groups:
            was = before.get(group.name, group)
            if was.password != group.password or (
                _timers(was) != _timers(group) and impact(old, new) > Impact.HITLESS
            ):
                aliases[name][group.name] = f"{group.name}-next"
    if not aliases:
        return [wanted]
    return [{name: with_group_names(gsc, aliases.get(name, {})) for name, gsc in wanted.items()}, wanted]


def _timers(group: PeerGroup) -> tuple[object, ...]:
    return group.keepalive, group.hold, group.bfd
