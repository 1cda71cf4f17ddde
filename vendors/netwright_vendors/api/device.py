"""One open connection to one switch: simulated, emulated or real. It serves one thread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, runtime_checkable

from netwright_compiler.base.errors import NetwrightError
from netwright_compiler.base.frozen import Frozen

Failure = Literal[
    "credentials",
    "host-key",
    "certificate",
    "timeout",
    "refused",
    "locked",  # by someone else, or another commit is pending
    "rejected",  # the switch did not take a line; others may have been applied
    "bad-reply",  # empty or cut off
    "no-pending-commit",  # its timer has fired, or it was never made
    "stale-lease",
    "unsupported",
]


class DeviceError(NetwrightError):
    """Its text holds no secret. After one from a write, the outcome is unknown until the switch is read."""

    def __init__(self, switch: str, failure: Failure, detail: str, *, help: str = "") -> None:
        super().__init__(f"device-{failure}", f"{switch}: {detail}", help=help)
        self.switch = switch
        self.failure = failure


@dataclass(frozen=True)
class Endpoint:
    """Where a switch is and how to log in. With no password and no key file, the SSH agent is used."""

    switch: str
    host: str
    username: str
    port: int | None = None  # the transport's usual one
    password: str = field(default="", repr=False)
    key_file: str = ""
    known_hosts: str = ""  # file of trusted SSH host keys
    ca_file: str = ""  # file of trusted certificates, for HTTPS
    verify: bool = True
    jump: "Endpoint | None" = None
    socket: str = ""  # a Unix socket that leads to the SSH server; `host` is then never dialled
    timeout: float = 30.0
    options: Mapping[str, str] = field(default_factory=dict)  # the platform's own


class Identity(Frozen):
    hostname: str
    platform: str
    serial: str = ""
    release: str = ""  # of the switch's software, as the switch prints it
    caution: str = ""  # a sentence for the operator when that release is outside what was tested
    lease: int = 0  # the highest that it has seen, on a platform that refuses an older one
    source: str = ""  # the address that this connection comes from, where the switch's routes must lead to it
    # The default routes through its management port that BGP's cannot displace, such as one from DHCP.
    outranking_defaults: tuple[str, ...] = ()


class PendingCommit(Frozen):
    name: str
    seconds_left: float


class SessionState(Frozen):
    peer: str  # the neighbor's address or, for an unnumbered session, the native port name
    established: bool
    uptime: float = 0.0
    bfd_up: bool | None = None  # None without BFD on the session, or where the platform does not report it
    evpn_up: bool | None = None  # whether both ends agreed to carry EVPN; None where it is not configured


class PortState(Frozen):
    up: bool
    errors: int = 0
    pfc_frames: int | None = None  # None where the platform does not report it
    lossless_drops: int | None = None
    watchdog_events: int | None = None  # this and the next are as in `LosslessState`
    stormed: bool | None = None


class LosslessState(Frozen):
    """One port's counters for the lossless class, since they were cleared. None is what is not reported."""

    drops: int | None = None
    watchdog_events: int | None = None  # the pause storms that the watchdog has found
    stormed: bool | None = None  # whether it is acting on one now


class LldpNeighbor(Frozen):
    hostname: str
    port: str


class Device(Protocol):
    """Ports have their native names. Every member raises `DeviceError`, and nothing else, when it fails.

    `lease` is the rollout's fencing number: a driver that can, refuses one below the highest that the
    switch has seen. A getter that a platform lacks raises the failure `unsupported`.
    """

    def close(self) -> None:
        """Leaves a pending commit and its timer alone."""

    def identity(self) -> Identity: ...

    def running(self) -> Mapping[str, str]:
        """The running config, secrets included. Never empty or partial: that is a `bad-reply`."""

    def startup(self) -> Mapping[str, str]: ...

    def compare(self, config: Mapping[str, str]) -> str:
        """The switch's own diff to `config`, secrets masked. Commits nothing and leaves no candidate."""

    def commit(self, config: Mapping[str, str], *, name: str, revert_in: int, lease: int) -> None:
        """Replaces the running config; the switch undoes that after `revert_in` seconds unless confirmed."""

    def pending(self) -> PendingCommit | None: ...

    def confirm(self, name: str, *, lease: int) -> None:
        """Keeps the pending commit called `name`, which another connection or process may have made."""

    def revert(self, name: str, *, lease: int) -> None:
        """Undoes the pending commit called `name` now."""

    def save(self, *, lease: int) -> None:
        """Makes the running config the startup config. Refused while a commit is pending."""

    def sessions(self) -> Sequence[SessionState]: ...

    def routes(self) -> Mapping[str, frozenset[str]]:
        """Each installed prefix that a routing protocol learned, with the ports that it leaves by."""

    def ports(self) -> Mapping[str, PortState]: ...

    def lldp(self) -> Mapping[str, LldpNeighbor]: ...

    def ping(self, address: str, source: str) -> bool: ...


@runtime_checkable
class LosslessDevice(Protocol):
    """What a `Device` also reports if its platform renders RoCE, unless `ports` gives all of it."""

    def lossless(self, priority: int) -> Mapping[str, LosslessState]:
        """By port, for the class of this PFC priority. A port that the switch says nothing of is left out."""


@runtime_checkable
class TenantDevice(Protocol):
    """What a `Device` also reports if its platform renders tenants or bonds. Its own getters see no VRF.

    VRFs have their names in the GSC, whatever the switch calls them. The management VRF is left out.
    """

    def vrf_sessions(self) -> Mapping[str, Sequence[SessionState]]:
        """By VRF. Here and in `sessions`, a dynamic neighbor is listed while it is connected."""

    def vrf_routes(self) -> Mapping[str, Mapping[str, frozenset[str]]]:
        """By VRF, each installed prefix that BGP learned, with the remote tunnel endpoints that it goes to.

        The set is empty for a route that leaves by one of the switch's own interfaces.
        """

    def tunnels(self) -> Mapping[int, frozenset[str]]:
        """Each VNI that is up. A VLAN's has the remote endpoints that it floods to, and a VRF's has none."""

    def bonds(self) -> Mapping[int, frozenset[str]]:
        """Each LAG by its number, with the ports on which LACP is distributing."""
