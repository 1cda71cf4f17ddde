"""The hooks through which a feature takes part in compiling, locating and draining."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.base.sources import Location
from netwright_compiler.features.provenance import Entries, Named, SwitchSources, Variant
from netwright_compiler.gsc import ABSENT, Acl, Gsc, Level
from netwright_compiler.model import Filter, Traffic

# The schema and the earlier stages import the features, so features import them only as types.
if TYPE_CHECKING:
    from netwright_compiler.allocation.addresses import AddressPlan
    from netwright_compiler.allocation.allocations import Allocations
    from netwright_compiler.allocation.ids import Ids
    from netwright_compiler.allocation.ledger import Ledger
    from netwright_compiler.features.policy import Policies
    from netwright_compiler.features.tenants import Tenancy
    from netwright_compiler.intent.intent import Intent
    from netwright_compiler.intent.sections import Document
    from netwright_compiler.topology.hosts import Hosts
    from netwright_compiler.topology.parts import Device, End, Topology
    from netwright_compiler.topology.selectors import Selectors


@dataclass
class Context:
    """What the features of one compile share. Each stage adds its results."""

    intent: "Intent"
    problems: Problems
    platform: str | None  # replaces the platform of every switch
    earlier: "list[Allocations]"  # the previous allocations, then the held and the restored ones
    policies: "Policies" = field(init=False)  # from `resolve` on, like the next two
    acls: dict[str, Acl] = field(default_factory=dict)
    tenants: "dict[str, Tenancy]" = field(default_factory=dict)
    topology: "Topology" = field(init=False)  # from `check_topology` on, like the next four
    hosts: "Hosts" = field(init=False)
    selectors: "Selectors" = field(init=False)
    ledger: "Ledger" = field(init=False)
    has_overlay: bool = False
    plan: "AddressPlan" = field(init=False)  # from `prepare` on, like the next
    ids: "Ids" = field(init=False)
    filters: dict[str, tuple[Filter, ...]] = field(default_factory=dict)  # by switch, from `build` on
    traffic: Traffic | None = None  # from the end of `prepare` on


@dataclass(slots=True)
class Switch:
    """One switch while its GSC is being built."""

    device: "Device"
    ends: "list[End]"  # its ends of the cables that are in place, in port order
    fields: dict[str, Any]  # of its GSC, as far as the features have filled them in

    @classmethod
    def of(cls, device: "Device") -> "Switch":
        in_place = [end for end in device.ends if end.state not in ABSENT]
        return cls(device, sorted(in_place, key=attrgetter("cage", "lane")), {})

    def change_ports(self, changes: Mapping[str, Mapping[str, Any]]) -> None:
        """Sets fields of the ports that `changes` names."""
        ports = self.fields["ports"]
        self.fields["ports"] = tuple(replace(p, **changes[p.name]) if p.name in changes else p for p in ports)

    def add(self, name: str, items: Iterable[object]) -> None:
        """Appends to one of the GSC's lists."""
        self.fields[name] = (*self.fields.get(name, ()), *items)


class Feature:
    """A feature overrides the hooks that it needs. They are listed in the order in which they run.

    Each compile makes one instance. The static hooks also run on stored GSCs, when there is no compile.
    """

    def __init__(self, context: Context) -> None:
        self.context = context
        self.problems = context.problems

    @property
    def document(self) -> "Document":
        return self.context.intent.document

    def check(self) -> None:
        """Checks the feature's sections: names that must be defined, and keys that must go together."""

    def resolve(self) -> None:
        """Completes those sections, at the end of the schema gate and once every `check` has passed."""

    def check_topology(self) -> None:
        """Checks the feature's settings against the switches and links, before anything is allocated."""

    def prepare(self) -> None:
        """Does the work and the checks that span switches, once ports and addresses are allocated."""

    def build(self, switch: Switch) -> None:
        """Adds the feature's part of the GSC to `switch.fields`."""

    def record_network(self) -> Entries:
        """The places in the intent of what the feature defines for the whole network."""
        return {}

    def record_switch(self, switch: Switch, gsc: Gsc, /) -> Entries:
        """The places of a switch's settings, which `SwitchSources.setting` finds again by the same keys.

        It runs once for all switches that have the same settings, link entries, snippets and kinds of block.
        """
        return {}

    @staticmethod
    def locate(gsc: Gsc, sources: SwitchSources, name: str, key: str, item: str) -> Location | None:
        """The place of a value that a platform refused, where that is not simply the setting `name`."""
        return None

    @staticmethod
    def provenance(gsc: Gsc, sources: SwitchSources, /) -> Iterable[Named | Variant]:
        """Tells `blame` which entry of the intent each of the feature's values in `gsc` comes from."""
        return ()

    @staticmethod
    def drain_switch(gsc: Gsc, level: Level) -> Gsc:
        """Makes the feature stop attracting traffic to the switch."""
        return gsc

    @staticmethod
    def drain_interfaces(gsc: Gsc, names: Collection[str], level: Level) -> Gsc:
        """Makes the feature stop using these interfaces."""
        return gsc
