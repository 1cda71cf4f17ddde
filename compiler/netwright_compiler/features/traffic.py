"""The traffic that the network should carry, and how full it may make a link. No config depends on it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import product
from string import digits
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from netwright_compiler import model
from netwright_compiler.base.diagnostics import suggest
from netwright_compiler.base.listing import natural
from netwright_compiler.base.sources import Location
from netwright_compiler.features.feature import Feature
from netwright_compiler.features.provenance import Entries
from netwright_compiler.features.tenants import tenant_groups
from netwright_compiler.gsc import ABSENT
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import Section, key

if TYPE_CHECKING:
    from netwright_compiler.topology.hosts import HostLink

_PATTERNS = ("all_to_all", "all_reduce", "matrix")


class MatrixRow(Section):
    from_: v.HostSelector = key("The senders.")
    to: v.HostSelector = key("The receivers, among which each sender divides its rate equally.")
    rate: v.Rate | None = key("In place of the job's `rate`.", None)


class TrafficJob(Section):
    all_to_all: v.HostSelector = key("Each member sends equally to all members on other hosts.", "")
    all_reduce: v.HostSelector = key("A ring for each rail, in which each member sends to the next.", "")
    matrix: tuple[MatrixRow, ...] = key("Senders and their receivers.", ())
    rate: v.Rate | None = key("What each member sends, as `2.5G` or as `50%` of a NIC; by default all.", None)
    by_rail: v.Flag = key("Keeps traffic between NICs of the same name, as `all_reduce` always does.", False)
    tenant: v.TenantName = key(
        "Takes only this tenant's NICs. Each tenant of a `count` gets its own job.", ""
    )
    when: v.Flag = key("False leaves the job out.", True)


class Utilization(Section):
    shorthand: ClassVar[str] = "limit"
    limit: v.Percent = key("The most of its speed that a link may carry, also during a rollout.")
    host_cables: v.Percent | None = key("In place of `limit`, for cables to hosts.", None)
    one_link: v.Percent | None = key("The limit after any one link or cable has failed.", None)
    one_switch: v.Percent | None = key("The limit after any one switch has failed.", None)


class _Member(NamedTuple):
    name: str  # as the model has it
    host: str  # or the switch
    switch: str  # one that it is cabled to
    rail: str = ""
    tenant: str = ""
    speed: int = 0  # Gb/s; 0 for a switch


_ByTenant = dict[str | None, list[_Member]]
"""The members in each tenant. Under None, each NIC is in its untagged subnet, or else in its lowest tag's."""


class TrafficFeature(Feature):
    def check(self) -> None:
        for job in self.document.traffic.values():
            job.check_one_of(_PATTERNS, self.problems)
        if (limits := self.document.utilization) and not self.document.traffic:
            help = "declare a job, as in `traffic: {training: {all_to_all: server, rate: 50%}}`"
            self.problems.add("missing-key", "`utilization` needs `traffic` to judge", limits.at, help)

    def prepare(self) -> None:
        """Runs after the tenants' features, which say what subnets each NIC is in."""
        self._groups = tenant_groups(self.context.tenants) if self.document.traffic else {}
        self._selected: dict[str, _ByTenant] = {}
        jobs = [
            self._job(name, section, tenant)
            for name, section in self.document.traffic.items()
            if section.when
            for tenant in self._tenants(section)
        ]
        limits = self.document.utilization
        if jobs and limits:
            hosts, link, switch = limits.host_cables or limits.limit, limits.one_link, limits.one_switch
            self.context.traffic = model.Traffic(tuple(jobs), limits.limit, hosts, link or 0, switch or 0)
        elif jobs:
            self.context.traffic = model.Traffic(tuple(jobs))

    def record_network(self) -> Entries:
        return {f"traffic:{name}": job.at for name, job in self.document.traffic.items()}

    def _tenants(self, job: TrafficJob) -> list[str]:
        """Those that each get a copy of the job. An empty name stands for the job as it is written."""
        if job.tenant and job.tenant not in self._groups:
            self.problems.unknown("tenant", job.tenant, self._groups, job.where("tenant"))
            return []
        if job.tenant or self._is_tenant(job.all_to_all or job.all_reduce):
            return [each.name for each in self._groups[job.tenant or job.all_to_all or job.all_reduce]]
        return [""]

    def _is_tenant(self, text: str) -> bool:
        """A name is taken for switches first, as in a requirement."""
        return text in self._groups and not self.context.selectors.selects(text, self.context.topology.root)

    def _job(self, name: str, job: TrafficJob, tenant: str) -> model.Job:
        flows: list[model.Flows] = []
        for number, row in enumerate(job.matrix, 1):
            sides = [self._members(getattr(row, side), row.where(side), tenant) for side in ("from_", "to")]
            label = f"row {number}" if job.matrix[1:] else ""
            flows += self._flows(label, sides[0], sides[1], job, row if row.rate else job)
        if not job.matrix:
            pattern = "all_to_all" if job.all_to_all else "all_reduce"
            members = self._members(getattr(job, pattern), job.where(pattern), tenant)
            flows += self._flows("", members, members, job, job)
        is_copy = tenant and tenant not in (job.tenant, job.all_to_all, job.all_reduce)
        kind: model.Pattern = "matrix" if job.matrix else "all-to-all" if job.all_to_all else "all-reduce"
        return model.Job(f"{name}/{tenant}" if is_copy else name, kind, tuple(flows), f"traffic:{name}")

    def _flows(
        self,
        label: str,
        sources: Sequence[_Member],
        targets: Sequence[_Member],
        job: TrafficJob,
        rated: TrafficJob | MatrixRow,
    ) -> Iterator[model.Flows]:
        rails: dict[str, tuple[list[_Member], list[_Member]]] = defaultdict(lambda: ([], []))
        planes = self._planes([*sources, *targets])
        for side, members in enumerate((sources, targets)):
            for member in members:
                rail = member.rail if job.by_rail or job.all_reduce else planes.get(member.switch, "")
                rails[rail][side].append(member)
        for rail in sorted(rails, key=natural):
            senders, receivers = rails[rail]
            if senders and receivers and len({each.host for each in (*senders, *receivers)}) > 1:
                self._check_tenants(senders, receivers, job)
                yield model.Flows(
                    " ".join(filter(None, [label, rail])),
                    self._rate(senders, rated),
                    tuple(each.name for each in senders),
                    tuple(each.name for each in receivers) if job.matrix else (),
                )

    def _planes(self, members: Sequence[_Member]) -> dict[str, str]:
        """Each switch's plane, if a host has members on several networks that no link joins."""
        islands = {each.switch: self._islands[each.switch] for each in members}
        if len({(each.host, islands[each.switch]) for each in members}) == len(
            {each.host for each in members}
        ):
            return {}
        numbers = {island: number for number, island in enumerate(dict.fromkeys(islands.values()), 1)}
        return {switch: f"plane {numbers[island]}" for switch, island in islands.items()}

    @cached_property
    def _islands(self) -> dict[str, str]:
        return {device.name: first.name for device, first in self.context.topology.islands().items()}

    def _rate(self, senders: Sequence[_Member], rated: TrafficJob | MatrixRow) -> int:
        rate, slowest = rated.rate or v.Percentage(100), min(senders, key=lambda each: each.speed)
        if not isinstance(rate, v.Percentage):
            return rate
        if not slowest.speed:
            message = f"{slowest.name} is a switch, and has no NIC whose speed the rate could be a share of"
            self.problems.add("bad-value", message, rated.where("rate"), "give a rate such as `rate: 100G`")
        return slowest.speed * 10 * rate

    def _check_tenants(
        self, senders: Sequence[_Member], receivers: Sequence[_Member], job: TrafficJob
    ) -> None:
        tenants = self.context.tenants
        sides = [{each.tenant: each for each in side}.values() for side in (senders, receivers)]
        for one, other in product(*sides):
            partners = [each.name for each in tenants[one.tenant].partners] if one.tenant else []
            if other.tenant not in (one.tenant, *partners):
                a, b = (f"{each.name} in {each.tenant or 'no tenant'}" for each in (one, other))
                help = "select fewer NICs, as in `node:gpu`, or give the job a `tenant`"
                self.problems.add("bad-value", f"{a} would send to {b}, which it may not reach", job.at, help)
                return

    def _members(self, text: str, at: Location, tenant: str) -> list[_Member]:
        """In the order in which they are written, which is that of a ring."""
        found: dict[str, _Member] = {}
        for part in map(str.strip, text.split("|")):
            if self._is_tenant(part):
                names = [tenant] if tenant else [each.name for each in self._groups[part]]
                named = (name for name in names if part in (name, self.context.tenants[name].entry))
                members = [member for name in named for member in self._all_nics.get(name, ())]
            else:
                if part not in self._selected:
                    self._selected[part] = self._select(part, at)
                members = self._selected[part].get(tenant or None, [])
                if tenant and any(not each.speed for each in self._selected[part].get(None, ())):
                    message = f"`{part}` selects switches, which are in no tenant"
                    self.problems.add("bad-value", message, at, "select hosts, or remove `tenant`")
            found |= {member.name: member for member in members}
        return list(found.values())

    @cached_property
    def _all_nics(self) -> _ByTenant:
        return _nics(self.context.hosts.links)

    def _select(self, text: str, at: Location) -> _ByTenant:
        """A block stands for its hosts, and for its switches whose hosts the intent does not name."""
        selectors, hosts, root = self.context.selectors, self.context.hosts, self.context.topology.root
        devices = selectors.devices(text, at) if selectors.selects(text, root) else None
        found: _ByTenant = {}
        if devices is None:
            if not hosts.knows(name := text.partition(":")[0].strip(), root):
                paths = (link.path.rstrip(digits) for link in hosts.links[:2000])
                known = {*self._groups, *self.document.roles, *(path.rpartition("/")[2] for path in paths)}
                message = f"`{name}` selects no switch, block, host or tenant"
                self.problems.add("unknown-name", message, at, suggest(name, known))
                return found
            return _nics(hosts.select(text, at))
        if selectors.blocks(text):
            devices = [each for each in devices if each.services and not each.has_hosts]
            found = _nics(hosts.select(text, at) if hosts.knows(text, root) else ())
        for device in (each for each in devices if each.present):
            if not (device.services or device.loopbacks):
                message = f"{device.path} has no address, so no traffic starts or ends there"
                self.problems.add("bad-value", message, at, "select the switches that have hosts")
            found.setdefault(None, []).append(_Member(device.name, device.name, device.name))
        return found


def _nics(links: "Iterable[HostLink]") -> _ByTenant:
    found: dict[str | None, dict[object, _Member]] = defaultdict(dict)
    for link in sorted(links, key=lambda link: (natural(link.path), natural(link.name))):
        first, speed = link.ends[0], sum(end.speed for end in link.ends if end.state not in ABSENT)
        if not speed or not (first.memberships or first.in_underlay):
            continue
        subnets = sorted(first.memberships, key=lambda each: each.tag) or [model.Membership("", "", (), ())]
        for each in subnets:
            name = f"{link.host}:{link.name}" + (f".{each.tag}" if each.tag else "")
            # A host that speaks BGP sends from its loopback through all its NICs, and so is one member.
            identity = link.host if each.bgp and each.bgp.loopbacks else link
            for members in (found[each.tenant], *([found[None]] if each is subnets[0] else ())):
                if identity not in members:
                    members[identity] = _Member(
                        name, link.host, first.device.name, link.name, each.tenant, speed
                    )
                elif identity is not link:
                    members[identity] = members[identity]._replace(speed=members[identity].speed + speed)
    return {tenant: list(members.values()) for tenant, members in found.items()}
