"""Short ways to ask for a network's loads."""

from collections import defaultdict

from netwright_twin import questions
from netwright_twin.inputs.subject import Subject
from netwright_twin.load.reporting import link_load
from netwright_twin.questions.supposing import suppose


def subject_of(built):
    return Subject(built.model, built.gscs, sources=built.sources)


def loads_of(built, fail=(), drain=()):
    return suppose(subject_of(built), fail, drain).load.loads


def gbps(built, fail=(), drain=()):
    """By "sender > receiver", the exact load on each link that carries any: one number, or a sorted list."""
    loads, found = loads_of(built, fail, drain), defaultdict(list)
    for hop in loads.hops:
        link = link_load(loads, hop)
        found[f"{link.sender} > {link.receiver}"].append(loads.gbps(hop))
    return {ends: sorted(each) if each[1:] else each[0] for ends, each in found.items()}


def between_switches(built, **supposed):
    names = set(built.gscs)
    return {ends: load for ends, load in gbps(built, **supposed).items() if names >= set(ends.split(" > "))}


def report_of(built, fail=(), drain=(), **options):
    return questions.load(subject_of(built), fail, drain, **options)


def jobs_of(built, **supposed):
    return {job.name: job for job in report_of(built, **supposed).load.jobs}
