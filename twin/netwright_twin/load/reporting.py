"""Loads in the words and numbers of a report."""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, islice

from netwright_compiler.base.sources import Sources
from netwright_compiler.model import Job, Traffic
from netwright_twin.explain.causes import line
from netwright_twin.load.failures import Trial
from netwright_twin.load.meter import Carried, Loads
from netwright_twin.load.sharing import paces
from netwright_twin.load.spreading import Hop
from netwright_twin.report import Counterexample
from netwright_twin.report.load import FailureLoad, FlowRate, JobRate, LinkLoad


def link_load(loads: Loads, hop: Hop) -> LinkLoad:
    port = loads.port(hop)
    ends = [(hop[0], port.name), (port.peer, port.peer_port)]
    sender, receiver = reversed(ends) if hop[2] else ends
    jobs = {job: float(part) for job, part in loads.by_job(hop).items()}
    return LinkLoad(*sender, *receiver, port.speed, float(loads.gbps(hop)), float(loads.percent(hop)), jobs)


def fullest(loads: Loads, most: int | None, *, of_hosts: bool) -> tuple[LinkLoad, ...]:
    levels = (hops for _, is_hosts, hops in loads.levels if is_hosts == of_hosts)
    # Shorter names first puts rack2 before rack10, and is quick enough to do for every failure.
    hops = chain.from_iterable(sorted(each, key=lambda h: (len(h[0]), h[0], len(h[1]), h)) for each in levels)
    return tuple(link_load(loads, hop) for hop in islice(hops, most))


def job_rates(loads: Loads, traffic: Traffic) -> tuple[JobRate, ...]:
    parts: dict[str, list[Carried]] = defaultdict(list)
    for each in loads.parts:
        parts[each.demand.job.name].append(each)
    found = paces(loads)

    def rate(job: Job) -> JobRate:
        flows, asks, gets = [], Fraction(0), Fraction(0)
        for each in parts[job.name]:
            (share, hop), offered, own = found[each], each.offered, each.demand.flows
            asks, gets = asks + offered.asked, gets + share * offered.carried
            each_gets = float(own.rate * share * offered.carried / offered.asked / 1000)
            bottleneck = link_load(loads, hop).label if hop else ""
            flows.append(
                FlowRate(own.name, offered.asked // own.rate, own.rate / 1000, each_gets, bottleneck)
            )
        cut_off = dict.fromkeys(member.name for each in parts[job.name] for member in each.offered.cut_off)
        totals = float(asks / 1000), float(gets / 1000), float(100 * gets / asks if asks else 100)
        return JobRate(job.name, job.pattern, *totals, tuple(flows), tuple(cut_off))

    return tuple(map(rate, traffic.jobs))


def failure_load(trial: Trial, traffic: Traffic) -> FailureLoad:
    loads, jobs = trial.loads, job_rates(trial.loads, traffic)
    link, cable = (next(iter(fullest(loads, 1, of_hosts=each)), None) for each in (False, True))
    cut_off = {job.name: len(job.cut_off) for job in jobs if job.cut_off}
    return FailureLoad(
        trial.case.label, trial.stands_for, link, cable, {j.name: j.share for j in jobs}, cut_off
    )


def overload(loads: Loads, hop: Hop, limit: int, sources: Sources, failure: str = "") -> Counterexample:
    link = link_load(loads, hop)
    job = next(each.demand.job for each in loads.parts if each.demand.job.name == next(iter(link.jobs)))
    at = line(sources.requirement(job.key))
    return Counterexample(f"{link}, and the limit is {limit}%", link.sender, failure=failure, intent=at)


def undelivered(loads: Loads, sources: Sources) -> Iterator[Counterexample]:
    for each in loads.parts:
        if pair := each.offered.lost:
            source, target, job = pair[0].name, pair[1].name, each.demand.job
            summary = (
                f"the job {job.name} sends from {source} to {target}, and not every branch delivers that"
            )
            cause = f"`netwright trace {source} {target}` shows where it is lost"
            yield Counterexample(summary, source, cause=cause, intent=line(sources.requirement(job.key)))
