"""Finding an order of jobs in which the twin sees no state lose traffic.

Depth first. The first candidate at each point is the obvious one: a canary for each role and platform,
then batches that grow fourfold, lowest tier first and a building at a time. Smaller batches, other roles
and at last single jobs in any order are tried only when the twin objects.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from netwright_compiler.base.listing import some
from netwright_controller.planning.jobs import KINDS, Job, Kind
from netwright_controller.planning.out_of_band import ManagementPaths
from netwright_controller.planning.plan import NoSafeOrder, Wave
from netwright_controller.planning.safety import SafetyCheck, Unsafe
from netwright_controller.planning.waves import PlanState, WaveBuilder
from netwright_twin.engine import Network
from netwright_twin.transitions import NotIndependent

GROWTH = 4
LARGEST_WAVE = 1024

Order = tuple[list[list[Wave]], Network]  # the waves of each batch of jobs, and the network after the last


class _ApartViolated(Unsafe):
    help = "loosen `apart` for this change: both ends of a link share a wave, as do all links of an outage"


@dataclass
class _Node:
    left: list[Job]
    current: PlanState
    network: Network
    waves: list[Wave]  # those that led here from the node before
    candidates: Iterator[tuple[list[Job], bool]]


def find_order(builder: WaveBuilder, safety: SafetyCheck, network: Network, max_tries: int) -> Order:
    """Gives up once the twin has objected `max_tries` times without the search getting any further."""
    domains = builder.domains
    first_of_domain: dict[tuple[str, str], int] = {}
    for name in sorted(domains.role, key=domains.order.__getitem__):
        first_of_domain.setdefault((domains.role[name], domains.domain[name]), domains.order[name])

    def rank(job: Job) -> tuple[int, str, int, int, int]:
        name = job.switch
        domain = first_of_domain[domains.role[name], domains.domain[name]]
        return KINDS.index(job.kind), domains.building[name], domains.tier[name], domain, domains.order[name]

    jobs = sorted(builder.work.jobs, key=rank)
    start = PlanState(dict(builder.running), set(), {})
    management = ManagementPaths(builder.running, builder.wanted)
    path = [_Node(jobs, start, network, [], _candidates(jobs, jobs, builder, management))]
    dead_ends: set[frozenset[Job]] = set()
    objection: Unsafe | None = None
    postponed: set[Job] = set()  # so that one job which must wait does not hold up the batches behind it
    tries, fewest = max_tries, len(jobs)
    while path and path[-1].left and tries:
        here = path[-1]
        batch, canary = next(here.candidates, ([], False))
        if not batch:
            dead_ends.add(frozenset(path.pop().left))
            continue
        taken = set(batch)
        left = sorted((job for job in here.left if job not in taken), key=postponed.__contains__)
        if dead_ends and frozenset(left) in dead_ends:
            continue
        waves = builder.waves(batch, current := here.current.copy(), canary=canary)
        try:
            management.check(waves, here.current.state, builder.gscs)
            waves, network = _checked(waves, here.network, builder, safety, len(batch))
        except NotIndependent:
            continue
        except Unsafe as unsafe:
            if len(batch) == 1:
                objection = objection or unsafe
                postponed.update(batch)
            tries -= 1
            continue
        if len(left) < fewest:
            tries, fewest = max_tries, len(left)
        path.append(_Node(left, current, network, waves, _candidates(jobs, left, builder, management)))
    if path and not path[-1].left:
        return [node.waves for node in path], path[-1].network
    found = (
        "no order of this change is safe" if tries else "no safe order was found within the search's limit"
    )
    raise NoSafeOrder(f"{found}. {objection or ''}", help=(objection or Unsafe).help)


def _checked(
    waves: list[Wave], network: Network, builder: WaveBuilder, safety: SafetyCheck, jobs: int
) -> tuple[list[Wave], Network]:
    """A wave that changes both ends of links is split only when there is no smaller batch to try."""
    passed = []
    for wave in waves:
        if found := builder.domains.kept_apart(wave.switches):
            text, names = found
            message = f"{some(names)} must change together, and `apart` lists `{text}`, which selects them"
            raise _ApartViolated(message)
        if wave.together and jobs > 1:
            whole, network = safety.wave(network, wave, builder.gscs)
            passed.append(whole)
        else:
            pieces, network = safety.pieces(network, wave, builder.gscs)
            passed += pieces
    if passed:
        safety.restored(network, passed[-1])
    return passed, network


def _candidates(
    jobs: list[Job], left: list[Job], builder: WaveBuilder, management: ManagementPaths
) -> Iterator[tuple[list[Job], bool]]:
    """Batches to try next, best first, each with whether it is a canary."""
    domains = builder.domains
    waiting = set(left)
    done = [job.switch for job in jobs if job not in waiting and _writes(job, builder)]
    proven = {(domains.role[name], domains.platform[name]) for name in done}
    count = Counter(domains.role[name] for name in set(done))
    visited = Counter(role for role, _ in {(domains.role[name], domains.domain[name]) for name in done})
    ready = [job for job in left if job.kind != "undrain" or Job("bring-up", job.switch) not in waiting]
    ready = management.ready(ready)

    def untried(name: str) -> bool:
        return (domains.role[name], domains.platform[name]) not in proven

    # A job that writes nothing needs no wave, and cannot serve as a canary.
    if idle := [job for job in ready if not _writes(job, builder)]:
        yield idle, False
        return

    offered: set[Job] = set()
    for kind in KINDS:
        canaries: dict[tuple[str, str], Job] = {}
        groups: dict[tuple[str, str], list[str]] = defaultdict(list)
        for job in (job for job in ready if job.kind == kind):
            name = job.switch
            if untried(name):
                canaries.setdefault((domains.role[name], domains.platform[name]), job)
            else:
                groups[domains.building[name], domains.role[name]].append(name)
        for job in canaries.values():
            offered.add(job)
            yield [job], True
        for (_, role), names in groups.items():
            size = min(LARGEST_WAVE, GROWTH * count[role])
            span = min(domains.most_domains[role], visited[role])
            offered.add(Job(kind, names[0]))
            yield from ((batch, False) for batch in _halving(kind, domains.take(names, size, span)))
    yield from (([job], untried(job.switch)) for job in ready if job not in offered)


def _writes(job: Job, builder: WaveBuilder) -> bool:
    return job.kind != "hitless" or job.switch not in builder.idle


def _halving(kind: Kind, names: list[str]) -> Iterator[list[Job]]:
    while names:
        yield [Job(kind, name) for name in names]
        names = names[: len(names) // 2]
