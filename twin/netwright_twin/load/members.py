"""The switches and NICs between which the model's jobs send."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from netwright_compiler.base.errors import BadInput
from netwright_compiler.gsc import Family, family_of
from netwright_compiler.model import Flows, Job
from netwright_twin.engine.prefixes import parse
from netwright_twin.overlay import Endpoint, Hosts, Overlay
from netwright_twin.overlay.hosts import jacks_of
from netwright_twin.overlay.parts import Access


@dataclass(frozen=True, slots=True, eq=False)
class Member:
    name: str
    host: str  # or the switch
    address: str  # what is sent to it goes here; a service prefix if it has no address of its own
    endpoint: Endpoint | None = None  # a switch has none

    @property
    def switches(self) -> list[str]:
        return [jack[0] for jack in self.endpoint.uplinks] if self.endpoint else [self.host]

    @property
    def speaks_bgp(self) -> bool:
        return bool(self.endpoint and self.endpoint.interfaces[0].bgp)

    def entrances(self, state: Overlay) -> list[tuple[str, Access | None]]:
        """Where its traffic may enter the network. Without any, it is cut off."""
        found: Sequence[tuple[str, Access | None]] = [(self.host, None)]
        if self.endpoint:
            found = [(access.switch, access) for access in state.uplinks(self.endpoint)]
        gscs = state.network.gscs
        return [
            each for each in found if state.is_running(each[0]) and gscs[each[0]].state in ("live", "warm")
        ]


@dataclass(frozen=True, eq=False)
class Demand:
    """One of a job's `Flows`, with its members."""

    job: Job
    flows: Flows
    sources: Sequence[Member]
    targets: Sequence[Member]

    @property
    def is_ring(self) -> bool:
        return self.job.pattern == "all-reduce"

    @property
    def is_tunnelled(self) -> bool:
        """The compiler lets no traffic pass between a tenant and the underlay."""
        return bool((endpoint := self.sources[0].endpoint) and endpoint.tenant)

    @cached_property
    def members(self) -> list[Member]:
        return list(dict.fromkeys([*self.sources, *self.targets]))

    @cached_property
    def switches(self) -> list[str]:
        return list(dict.fromkeys(switch for member in self.members for switch in member.switches))

    @cached_property
    def speaks_bgp(self) -> bool:
        return any(source.speaks_bgp for source in self.sources)

    @cached_property
    def targets_on(self) -> dict[str, list[Member]]:
        """By host."""
        found: dict[str, list[Member]] = defaultdict(list)
        for target in self.targets:
            found[target.host].append(target)
        return dict(found)

    def hops(self) -> Iterator[tuple[Member, Member]]:
        """Each member of a ring, with the next."""
        return zip(self.sources, [*self.sources[1:], self.sources[0]], strict=True)


def demands_of(hosts: Hosts) -> list[Demand]:
    """Each is in IPv4 if all its members have it, and otherwise in IPv6."""
    model, known = hosts.model, dict[str, dict[Family, Member]]()
    prefixes: dict[str, dict[Family, str]] = defaultdict(dict)
    for kind in ("service", "loopback"):
        for each in (each for each in model.prefixes if each.kind == kind):
            prefixes[each.switch].setdefault(family_of(each.prefix), each.prefix)
    found = []
    for job in model.traffic.jobs if model.traffic else ():
        for flows in job.flows:
            names = (*flows.sources, *flows.targets)
            known |= {name: _member(name, hosts, prefixes) for name in names if name not in known}
            if not (families := set.intersection(*(set(known[name]) for name in names))):
                message = f"the members of the job {job.name} have no address family in common"
                raise BadInput("not-modelled", message, help="give each family a job of its own")
            family = min(families)
            sources, targets = (
                [known[name][family] for name in side] for side in (flows.sources, flows.targets)
            )
            found.append(Demand(job, flows, sources, targets or sources))
    return found


def _member(name: str, hosts: Hosts, prefixes: dict[str, dict[Family, str]]) -> dict[Family, Member]:
    host, _, interface = name.partition(":")
    if not interface:
        return {family: Member(name, host, prefix) for family, prefix in prefixes[host].items()}
    nic = next(each for each in hosts.interfaces[host] if each.name == interface)
    endpoints = [each for each in hosts.of_host[host] if any(own is nic for own in each.interfaces)]
    if not endpoints:  # It is on its rack's VLAN, and gets its address elsewhere.
        jacks = jacks_of(nic)
        served = prefixes[nic.cables[0].switch].values()
        endpoints = [Endpoint(host, "", prefix, parse(prefix), jacks, jacks, (nic,)) for prefix in served]
    return {each.family: Member(name, host, each.address, each) for each in reversed(endpoints)}
