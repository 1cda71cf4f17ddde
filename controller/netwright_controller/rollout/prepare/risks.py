"""Finds the risks in a plan that need the operator's consent, and puts them in words."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from netwright_compiler.base.listing import some
from netwright_compiler.gsc import BETWEEN_SWITCHES
from netwright_controller.changes.submit import reverting
from netwright_controller.planning import carries_traffic, in_service
from netwright_controller.planning.plan import Outage, OutageKind
from netwright_controller.rollout.devices import spare_ports
from netwright_controller.rollout.plans import Need, Proposal
from netwright_controller.rollout.prepare.inputs import PlanInputs

_NOUNS = {"hosts": "hosts behind", "peers": "external peers of", "addresses": "addresses on"}


def risks(inputs: PlanInputs, proposal: Proposal) -> Iterator[Need]:
    context, written = inputs.context, proposal.plan.final_gscs()
    # A scheduler can clear only hosts, and only those that come back.
    outages = proposal.plan.outages
    uncleared = (o for o in outages if not context.rules.scheduler or o.removed or o.kind != "hosts")
    yield from (Need("outage", loss) for loss in describe_outages(uncleared))
    yield from _undrained(inputs, outages)
    yield from _timers(inputs, written)
    yield from spare_ports.needs(inputs.configs, inputs.start.records, proposal)
    yield from _deletions(inputs, proposal, written)
    failed = set(inputs.before.rolled_back).intersection(proposal.carries)
    unreverted = reverting.unreverted(context.changes, proposal.carries) if failed and written else ()
    if again := [str(number) for number in unreverted if number in failed]:
        yield Need("retry", f"it carries change {some(again)}, which was rolled back here")
    if proposal.drops:
        yield Need("undo", f"it undoes change {some([*map(str, proposal.drops)])}, which is deployed")


def describe_outages(
    outages: Iterable[Outage], listed: Callable[[Sequence[str]], str] = some
) -> Iterator[str]:
    alike: dict[tuple[OutageKind, bool, str], list[Outage]] = {}
    for each in outages:
        alike.setdefault((each.kind, each.removed, each.tenant), []).append(each)
    for (kind, removed, tenant), group in alike.items():
        names = listed(list(dict.fromkeys(name for each in group for name in each.hosts)))
        if kind == "routes":
            yield f"some traffic to {names}{f' of the tenant {tenant}' * bool(tenant)} is no longer delivered"
        elif kind == "members":
            yield f"the tenant {tenant} loses {names}"
        else:
            switches = listed(list(dict.fromkeys(each.switch for each in group)))
            yield f"the {_NOUNS[kind]} {switches} are {'removed' if removed else 'cut off'}: {names}"


def _undrained(inputs: PlanInputs, outages: Iterable[Outage]) -> Iterator[Need]:
    """Nothing is written to a switch that is to be replaced, and its neighbors cannot move its hosts."""
    listed = {(each.switch, name) for each in outages for name in each.hosts}
    down = inputs.failures.links
    for name, digest in sorted(inputs.start.swapped.items()):
        gsc = inputs.context.gscs[digest]
        ports = [port for port in gsc.ports if port.enabled]
        links = [port for port in ports if port.kind in BETWEEN_SWITCHES]
        # A dead switch cannot be drained, and its hosts have left it already.
        is_dead = links and all((port.peer, port.peer_port) in down for port in links)
        attached = dict.fromkeys(port.peer for port in ports if port.kind in ("host", "external"))
        losing = [peer for peer in attached if peer and (name, peer) not in listed]
        if losing and carries_traffic(gsc) and not is_dead:
            yield Need(
                "outage",
                f"{name} is unplugged while in use, so {some(losing)} will lose traffic until failover "
                f"(to avoid that, first roll out `netwright drain {name}`)",
            )


def _timers(inputs: PlanInputs, written: Mapping[str, str]) -> Iterator[Need]:
    if untimed := [name for name in written if not inputs.switches.has_timer(name)]:
        yield Need("no-timer", f"{some(untimed)} cannot undo a commit that cuts off management")
    target, by_software = inputs.context.name, dict[str, list[str]]()
    for name in written:
        if software := inputs.start.records[name].untried:
            by_software.setdefault(software, []).append(name)
    for software, names in by_software.items():
        yield Need(
            "untried-timer",
            f"no switch of {target} has yet taken a timed commit on {software}, so {some(names)} "
            f"may not undo a bad one (`netwright qualify {names[0]} --target {target}` tries it)",
        )


def _deletions(inputs: PlanInputs, proposal: Proposal, written: Mapping[str, str]) -> Iterator[Need]:
    gscs, records, limit = inputs.context.gscs, inputs.start.records, inputs.context.rules.max_deletion
    live = {name for name, record in records.items() if in_service(gscs[record.runs.gsc])}
    removed = {name for name, digest in written.items() if name in live and not in_service(gscs[digest])}
    if len(removed) * 100 > limit * len(live):
        yield Need("deletion", f"it removes {len(removed):,} of {len(live):,} switches")

    def lines(config: str) -> int:
        return sum(text.count("\n") for text in inputs.configs.load(config).values())

    shrunk = [
        name
        for name, digest in written.items()
        if name not in removed and (old := records[name].runs.config)
        if lines(proposal.configs[digest].config) * 100 < (100 - limit) * lines(old)
    ]
    if shrunk:
        yield Need("deletion", f"it deletes over {limit}% of the config of {some(shrunk)}")
