"""The load of the declared traffic, for people."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from netwright_compiler.base.listing import counted, folded
from netwright_controller.cli.output import say

if TYPE_CHECKING:
    from netwright_twin.report.load import FailureLoad, JobRate, LoadReport


def print_load(load: "LoadReport") -> None:
    from netwright_twin.report.load import gbps, percent

    for title, links in (("Fullest links", load.links), ("Fullest cables to hosts", load.host_cables)):
        if links:
            say(title, style="bold")
        width = max((len(link.label) for link in links), default=0)
        for link in links:
            amount, jobs = f"{gbps(link.load)} of {link.speed}G", ", ".join(list(link.jobs)[:3])
            say(f"  {percent(link.utilization):>7}  {link.label:{width}}  {amount}  {jobs}")
    say("Jobs", style="bold")
    for job in load.jobs:
        say(f"  {percent(job.share):>7}  {job.name} gets {gbps(job.gets)} of {gbps(job.asks)}")
        for text in _slowed(job):
            say(f"{'':11}{text}", style="dim")
    for sweep in (each for each in load.failures if each.worst):
        say(f"After {sweep.kind.replace('-', ' ')} fails ({sweep.scope})", style="bold")
        for failure in sweep.worst:
            fullest = failure.link or failure.host_cable
            others = f", like {counted(failure.stands_for - 1, 'other')}" if failure.stands_for > 1 else ""
            say(f"  {percent(fullest.utilization if fullest else 0):>7}  without {failure.failure}{others}")
            for text in _after(failure, load.host_cables[0].utilization if load.host_cables else 0):
                say(f"{'':11}{text}", style="dim")


def _slowed(job: "JobRate") -> Iterator[str]:
    from netwright_twin.report.load import gbps

    slowed = [each for each in job.flows if each.bottleneck or not each.gets]
    for each in sorted(slowed, key=lambda each: each.gets / each.rate)[:3]:
        why = f"limited by {each.bottleneck}" if each.bottleneck else "as its way is broken"
        yield f"{each.name or 'all'}: each sender gets {gbps(each.gets)} of {gbps(each.rate)}, {why}"
    if slowed[3:]:
        yield f"and {len(slowed) - 3} more that are slowed"
    if job.cut_off:
        yield f"cut off: {folded(job.cut_off)}"


def _after(failure: "FailureLoad", usual: float) -> Iterator[str]:
    """`usual` is the utilization of the fullest cable to a host with nothing down."""
    from netwright_twin.report.load import percent

    link, cable = failure.link, failure.host_cable
    yield from [str(link)] if link else ()
    if cable and (link is None or cable.utilization > usual):
        yield str(cable)
    hurt = sorted(
        (job for job, share in failure.shares.items() if share < 100), key=failure.shares.__getitem__
    )
    for job in hurt[:3]:
        lost = f", with {counted(failure.cut_off[job], 'member')} cut off" if job in failure.cut_off else ""
        yield f"{job} gets {percent(failure.shares[job])}{lost}"
    if hurt[3:]:
        yield f"and {counted(len(hurt) - 3, 'more job')} get less than they ask for"
