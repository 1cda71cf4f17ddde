"""How full the declared traffic makes the links, and what its jobs get. Rates are in Gb/s."""

from netwright_compiler.base.frozen import Frozen


class LinkLoad(Frozen):
    """One direction of a link or of a host's cable."""

    sender: str  # a switch or a host, like the receiver
    sender_port: str
    receiver: str
    receiver_port: str
    speed: int
    load: float  # what the jobs offer, which may be more than the speed
    utilization: float  # percent
    jobs: dict[str, float]  # each one's part of the load, the largest first

    @property
    def label(self) -> str:
        return f"{self.sender}:{self.sender_port} to {self.receiver}:{self.receiver_port}"

    def __str__(self) -> str:
        load = f"{gbps(self.load)} of {self.speed}G ({percent(self.utilization)})"
        parts = [f"{job} ({gbps(part)})" for job, part in self.jobs.items()]
        more = f" and {len(parts) - 3} more" if parts[3:] else ""
        jobs = f"the jobs {', '.join(parts[:3])}{more}" if parts[1:] else f"the job {next(iter(self.jobs))}"
        return f"{self.label} is offered {load} by {jobs}"


class FlowRate(Frozen):
    """One ring, one row of a matrix, or an all-to-all."""

    name: str
    senders: int
    rate: float  # what each sender asks for
    gets: float  # and what each gets, on average
    bottleneck: str  # the link that slows it down; empty if none does


class JobRate(Frozen):
    name: str
    pattern: str
    asks: float  # from all senders together, like the next
    gets: float
    share: float  # percent
    flows: tuple[FlowRate, ...]
    cut_off: tuple[str, ...]  # members that have no working switch or cable


class FailureLoad(Frozen):
    failure: str
    stands_for: int  # the failures that have these figures, itself included
    link: LinkLoad | None  # the fullest, like the next
    host_cable: LinkLoad | None
    shares: dict[str, float]  # the percentage that each job gets
    cut_off: dict[str, int]  # how many members each job loses, if any


class FailureSweep(Frozen):
    kind: str
    scope: str  # which failures were computed
    worst: tuple[FailureLoad, ...]  # by their fullest link, and then those that are worst for a job


class LoadReport(Frozen):
    limit: int | None
    links: tuple[LinkLoad, ...]  # between switches, the fullest first
    host_cables: tuple[LinkLoad, ...]
    jobs: tuple[JobRate, ...]
    failures: tuple[FailureSweep, ...]


def gbps(rate: float) -> str:
    return f"{rate:,.3f}".rstrip("0").rstrip(".") + "G"


def percent(share: float) -> str:
    return f"{share:,.2f}".rstrip("0").rstrip(".") + "%"
