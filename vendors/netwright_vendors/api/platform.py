"""What a platform provides. A package adds one under the entry point group `netwright.platforms`."""

import enum
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from netwright_compiler.base.errors import BadInput
from netwright_compiler.base.frozen import Frozen
from netwright_compiler.gsc import Gsc, Hardware, Port
from netwright_vendors.api.accepted import range_check
from netwright_vendors.api.device import Device, Endpoint, Identity

Config = Mapping[str, str]
"""A switch's native config: file name to text."""


class Impact(enum.IntEnum):
    """What applying a diff does to traffic. A line that no rule knows counts as a link flap."""

    NONE = 0
    HITLESS = 1
    SESSION_RESET = 2
    LINK_FLAP = 3
    RELOAD = 4


class ConfigDiff(Frozen):
    text: str  # for people; secrets are masked
    impact: Impact
    added: int = 0  # lines
    removed: int = 0


class InterfaceNames(Frozen):
    """What a platform calls the interfaces that are not on its front panel. The defaults are Linux's."""

    loopback: str = "lo"
    anycast: str = "lo"  # holds the virtual IPs
    management: str = "eth0"
    vlan: str = "vlan{}"  # with the VLAN's number
    lag: str = "bond{}"
    subinterface: str = "{}.{}"  # with its parent's name and its tag


class Capabilities(Frozen):
    features: frozenset[str]  # names from `features.FEATURES`
    port_naming: str  # an example, for the table
    max_name: int  # of a policy, list or peer group
    max_hostname: int
    reserved: frozenset[str]  # words that no name may be
    offline_check: str  # the tool or parser behind `Platform.check`
    atomic_replace: bool
    commit_timer: bool
    rollback: str  # how, in a few words
    checked_against: str  # a running router, a parser, a schema or a stand-in
    fenced: bool = False  # the switch refuses a lease older than one that it has seen
    transports: tuple[str, ...] = ("ssh",)  # `ssh` or `https`; an endpoint's port is that of the first
    interfaces: InterfaceNames = InterfaceNames()
    timer_assumed: bool = False  # the driver's timed commit rests on assumptions that no switch has confirmed
    esi_type: int = 0  # of the segment ids that it announces, on which both switches of a bond must agree
    https_port: int = 443  # of its API, where the inventory gives no port


class Unrenderable(BadInput):
    """Raised by `Platform.render` for a value outside what the platform takes of a feature that it has.

    `feature` leads to the line of the intent: a name from `features.FEATURES`, or `mtu`, `max-paths`,
    `timers`, `gateways`, `domain`, `port`, `policy`, `prefix-list`, `community-list` or `as-path-list`.
    A dot and a key of the intent lead to one value, as in `bfd.multiplier`, `timers.hold`, `roce.dscp`,
    `snmp.location`, `port.description` or `policy.med`. `item` says which of several is meant: a peer
    group, snippet, user, server, port or list by its name in the GSC, or a policy and term as `POLICY TERM`.
    """

    def __init__(self, message: str, *, feature: str = "", item: str = "", help: str = "") -> None:
        super().__init__("unsupported-value", message, help=help)
        self.feature = feature
        self.item = item


@range_check
def require_range(
    platform: str, what: str, value: int, least: int, most: int, *, feature: str, item: str = ""
) -> None:
    """`what` completes the message, as in `a BFD multiplier`."""
    if not least <= value <= most:
        message = f"{platform} takes {what} from {least} to {most}, not {value}"
        raise Unrenderable(message, feature=feature, item=item, help="choose a value in that range")


def require_mtu(platform: str, mtu: int, most: int) -> None:
    if mtu > most:
        message = f"{platform} takes an MTU of at most {most}, not {mtu}"
        raise Unrenderable(message, feature="mtu", help="lower the MTU")


class Platform(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def capabilities(self) -> Capabilities: ...

    def port_name(self, hardware: Hardware, port: Port) -> str: ...

    def render(self, gsc: Gsc) -> Config:
        """The whole config, with `secrets.placeholder(name)` wherever a secret goes."""

    def bootstrap(self, gsc: Gsc) -> Config:
        """Just enough to reach a new switch: hostname, management port and users."""

    def check(self, config: Config) -> Sequence[str]:
        """Syntax errors and dangling references; empty when there are none."""

    def canonical(self, config: Config, unmanaged: Sequence[str] = ()) -> str:
        """Text that is equal for a rendered config and for the same one read from a switch.

        Secrets are masked and `unmanaged` sections left out. Its digest is the switch's version.
        """

    def diff(self, old: Config, new: Config, unmanaged: Sequence[str] = ()) -> ConfigDiff: ...

    def secret_values(self, config: Config) -> Sequence[str]:
        """What `canonical` masks, in a stable order, for redaction and for the keyed fingerprint."""

    def carry_over(self, running: Config, new: Config, unmanaged: Sequence[str]) -> Config:
        """`new`, with its `unmanaged` sections as `running` has them."""

    def keeps_management(self, running: Config, new: Config, address: str) -> bool:
        """False when `new` visibly drops or shuts the management `address` that `running` serves."""

    def connect(self, endpoint: Endpoint) -> Device:
        """Opens a new connection. Drivers are imported here, so that rendering stays light."""


@runtime_checkable
class BatchChecker(Protocol):
    """A platform whose check starts a program adds this, so that a fleet does not start one a switch."""

    def check_all(self, configs: Mapping[str, Config]) -> Mapping[str, Sequence[str]]:
        """`Platform.check` for many switches; those without a fault may be left out."""


@runtime_checkable
class PortShutter(Protocol):
    """A platform that shuts the ports which a GSC does not use adds this, so that a plan can ask first."""

    def shut_ports(self, config: Config, ports: Collection[str], unmanaged: Sequence[str]) -> frozenset[str]:
        """Those of a switch's `ports`, by native name, that committing `config` leaves shut.

        Only front-panel ports count. One that `unmanaged` or a snippet names is not Netwright's to shut.
        """


class SharedTable(NamedTuple):
    """What a management port puts into the routing table that BGP uses. Empty if it has one of its own."""

    outranking: tuple[str, ...] = ()  # default routes through the port that BGP's cannot displace
    yielding: tuple[str, ...] = ()  # default routes through the port that BGP's displaces
    specific: tuple[str, ...] = ()  # the port's subnets, and its other routes
    peers: tuple[str, ...] = ()  # the controller and the management servers, which this table must reach
    remedy: str = ""  # for `outranking`


@runtime_checkable
class TableSharer(Protocol):
    """A platform adds this so that a plan can keep management and BGP from taking each other's traffic."""

    def shared_table(self, config: Config, identity: Identity) -> SharedTable:
        """The routes that it has once the switch runs `config`, which includes the unmanaged sections."""
