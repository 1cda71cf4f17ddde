"""What a switch is made of, as its hosts see it. None of it depends on what is up at the moment."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from netwright_compiler.gsc import Acl, Gsc, Segment, Vlan, Vrf
from netwright_compiler.hosts import HostInterface
from netwright_twin.engine.policy import Clause
from netwright_twin.engine.policy import Route as Attributes
from netwright_twin.engine.prefixes import Key
from netwright_twin.overlay.hosts import Jack
from netwright_twin.overlay.prefix_map import PrefixMap

Kind = Literal["connected", "static", "aggregate", "bgp", "host"]


class Export(NamedTuple):
    """What a switch sends to a host that speaks BGP."""

    clauses: tuple[Clause, ...]
    default_originate: bool


@dataclass(slots=True, eq=False)
class Access:
    """The frames with one tag on one port that leads to a host or an external router."""

    jack: Jack
    interface: str  # the name of the port, the LAG or the subinterface
    peer: str
    external: bool
    enabled: bool
    mtu: int
    acl_in: Acl | None
    acl_out: Acl | None
    segment: Segment | None = None
    bridge: "Bridge | None" = None
    vrf: str = ""  # that of the bridge, if it has one
    addresses: frozenset[str] = frozenset()  # the switch's own here, without their length
    nic: HostInterface | None = None  # the host's interface with this tag
    owner: str | None = None  # the tenant that the model gives the far end; None if it does not know it
    fault: str = ""  # why the host cannot use it
    sessions: dict[int, str] = field(default_factory=dict)  # by address width, why one gives no routes
    exports: dict[int, Export] = field(default_factory=dict)  # the same for those that do

    @property
    def switch(self) -> str:
        return self.jack[0]

    def __str__(self) -> str:
        return f"{self.switch} port {self.interface}"


@dataclass(slots=True, eq=False)
class Bridge:
    switch: str
    vlan: Vlan
    acl_in: Acl | None
    acl_out: Acl | None
    accesses: list[Access] = field(default_factory=list)
    neighbors: dict[Key, list[Access]] = field(default_factory=dict)  # by the hosts' addresses

    @property
    def targets(self) -> tuple[str, ...]:
        return self.vlan.vni.import_targets if self.vlan.vni else ()

    def __str__(self) -> str:
        return f"{self.switch} VLAN {self.vlan.id}"


@dataclass(slots=True, eq=False)
class Table:
    """A VRF's routes that do not come from EVPN. That of the default VRF has only the connected ones."""

    gsc: Gsc
    name: str
    vrf: Vrf | None
    routes: "PrefixMap[Route]" = field(default_factory=PrefixMap)  # with those that it takes from other VRFs
    importers: tuple[Vrf, ...] = ()  # the VRFs whose EVPN routes it holds: itself, then those that it imports
    imports: int = 0  # equal for tables whose importers have the same names, VNIs, families and targets

    @property
    def switch(self) -> str:
        return self.gsc.name

    def __str__(self) -> str:
        return f"{self.switch} VRF {self.name or 'default'}"


@dataclass(slots=True, eq=False)
class Route:
    """A route that one switch has of its own while its `access` is up.

    One of the kind `host` is EVPN's type 2, and is in no table of that switch. Others travel as type 5.
    """

    prefix: Key
    kind: Kind
    table: Table
    access: Access | None = None
    bridge: Bridge | None = None
    in_bgp: bool = False
    attributes: Attributes = field(default_factory=Attributes)  # after the import policy
    stays: bool = False  # a community keeps it from other switches
    optional: bool = False  # a host may announce it, and the model does not say that it does
    next_hop: Key | None = None  # of a static route that does not discard

    @property
    def switch(self) -> str:
        return self.table.switch

    @property
    def discards(self) -> bool:
        return self.kind == "static" and self.next_hop is None
