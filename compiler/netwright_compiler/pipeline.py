"""The compiler's stages, in order. Each ends in a gate that reports all that it found."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from msgspec.structs import replace

from netwright_compiler.allocation.addresses import assign_addresses
from netwright_compiler.allocation.allocations import Allocations
from netwright_compiler.allocation.first_names import first_names
from netwright_compiler.allocation.host_ports import assign_host_ports
from netwright_compiler.allocation.ids import Ids
from netwright_compiler.allocation.ledger import Ledger, renames_of
from netwright_compiler.allocation.named import named_addresses
from netwright_compiler.allocation.names import Names
from netwright_compiler.allocation.numbers import assign_asns, assign_fabric_ids
from netwright_compiler.allocation.pools import Allocator
from netwright_compiler.allocation.racks import assign_positions
from netwright_compiler.base.collector import collector_paused
from netwright_compiler.base.diagnostics import Excused, Problems
from netwright_compiler.base.sources import Sources
from netwright_compiler.configs import build_gscs
from netwright_compiler.features import FEATURES
from netwright_compiler.features.feature import Context
from netwright_compiler.features.policy import Policies
from netwright_compiler.gsc import Gsc
from netwright_compiler.gsc.invariants import check_invariants
from netwright_compiler.intent import intent as language
from netwright_compiler.intent.inputs import Inputs
from netwright_compiler.locating import record_sources
from netwright_compiler.model import HostRequirement, Model, Requirement
from netwright_compiler.modelling import build_model, with_filters, with_host_mtus
from netwright_compiler.physical.cables import choose_cables
from netwright_compiler.physical.capacity import oversubscription
from netwright_compiler.physical.out_of_band import cable_management_ports
from netwright_compiler.physical.ports import assign_ports
from netwright_compiler.topology import rules
from netwright_compiler.topology.expansion import expand
from netwright_compiler.topology.hosts import Hosts
from netwright_compiler.topology.wiring import wire

COMPILER_VERSION = "1"
SCHEMA_VERSION = language.SCHEMA_VERSION


@dataclass(frozen=True)
class Compiled:
    model: Model
    gscs: dict[str, Gsc]
    allocations: Allocations
    sources: Sources
    seconds: dict[str, float]  # by stage; the only part that differs from run to run


@collector_paused()
def compile_network(
    inputs: Inputs,
    previous: Allocations | None = None,
    *,
    platform: str | None = None,
    restore: Allocations | None = None,
    held: Sequence[Allocations] = (),
    excused: Excused | None = None,
) -> Compiled:
    """Raises `IntentError` with the errors of the first gate that has any.

    `platform` replaces every switch's. `held` allocations may still be running on a target, so their values
    go to nothing else. `restore` gives values back to what returns, where they are still unused.
    """
    problems = Problems(inputs.files, excused)
    seconds: dict[str, float] = {}

    @contextmanager
    def gate(name: str) -> Iterator[None]:
        problems.gate, start = name, time.perf_counter()
        yield
        problems.check()
        seconds[name] = time.perf_counter() - start

    with gate("schema"):
        intent = language.read_intent(inputs, problems)
        earlier = [each for each in (previous, *held, restore) if each]
        context = Context(intent, problems, platform, earlier)
        features = [feature(context) for feature in FEATURES]
        for feature in features:
            feature.check()
        problems.check()
        context.policies = Policies(intent.document, problems)
        for feature in features:
            feature.resolve()
        document = intent.document
    with gate("topology"):
        topology, selectors = expand(intent, problems)
        renames = renames_of(intent, topology, problems)
        context.ledger = ledger = Ledger(topology, renames, previous, restore, held)
        names = Names(intent, ledger, problems)
        names.name_switches(topology, selectors)
        wire(topology, intent, selectors, names.name_hosts, problems)
        rules.check_links(topology, problems)
        context.topology, context.selectors, context.hosts = topology, selectors, Hosts(topology, problems)
        for feature in features:
            feature.check_topology()
        requirements = dict(rules.requirements(context))
        apart = tuple(
            rules.selection(text, selectors.devices(text, document.where("apart", index)))
            for index, text in enumerate(document.apart)
        )
    with gate("physical"):
        allocator = Allocator(ledger, problems, document.displace, named_addresses(topology, document))
        assign_positions(topology, document, ledger, problems)
        cable_management_ports(topology, intent, selectors, ledger, problems)
        assign_ports(topology, document, ledger, problems)
        choose_cables(topology, document, problems)
        ratios = oversubscription(topology, problems)
    with gate("addressing"):
        plan = assign_addresses(context, allocator)
        assign_asns(topology, document, allocator)
        problems.check()
        assign_host_ports(topology, allocator)
        assign_fabric_ids(topology, allocator)
        context.plan, context.ids = plan, Ids(allocator)
        for feature in features:
            feature.prepare()
        rules.check_prefixes(topology, document, problems)
    with gate("model"):
        model = replace(
            build_model(topology, document, plan, platform),
            requirements=tuple(each for each in requirements if isinstance(each, Requirement)),
            host_requirements=tuple(each for each in requirements if isinstance(each, HostRequirement)),
            tenants=tuple(tenant.modelled() for tenant in context.tenants.values()),
            apart=apart,
            traffic=context.traffic,
            oversubscription=ratios,
            renames=tuple(renames.items()),
            first_names=first_names(topology, ledger),
        )
        allocations = ledger.allocations()
    with gate("gsc"):
        gscs = build_gscs(context, features)
        model = with_host_mtus(model, topology, document, gscs)
        model = with_filters(model, context.acls, context.filters)
        required = {requirement.key: at for requirement, at in requirements.items()}
        sources = record_sources(context, features, gscs, required)
    with gate("invariants"):
        check_invariants(gscs, sources, problems)
    return Compiled(model, gscs, allocations, sources, seconds)
