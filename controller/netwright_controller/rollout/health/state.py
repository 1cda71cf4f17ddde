"""What a switch reports, and what is kept of that from before a wave."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import msgspec

from netwright_compiler.base.frozen import Frozen
from netwright_compiler.gsc import Neighbor
from netwright_twin.engine import Failures, Session
from netwright_vendors.api.device import PortState

Probe = tuple[str, str]  # destination, source
Table = Mapping[str, frozenset[str]]


@dataclass
class OperState:
    """What one switch reports, with ports named as in its GSC. None is what it cannot, or was not asked."""

    established: frozenset[str] | None = None  # each session's neighbor address or, unnumbered, its port
    bfd: Mapping[str, bool] = field(default_factory=dict)  # by the same names, where it is reported
    ports: Mapping[str, PortState] | None = None
    routes: Table | None = None
    probes: dict[Probe, bool] = field(default_factory=dict)
    unsupported: set[str] = field(default_factory=set)
    without_evpn: frozenset[str] = frozenset()  # established sessions that should carry EVPN, and do not
    vrf_sessions: frozenset[tuple[str, str]] | None = None  # the VRF and name of those that are established
    vrf_routes: Mapping[str, Table] | None = None  # by VRF, with the tunnel endpoints of each prefix
    tunnels: dict[int, frozenset[str]] | None = None
    bonded: frozenset[str] | None = None  # the ports on which LACP is distributing

    def is_established(self, vrf: str, session: str) -> bool | None:
        if vrf:
            return None if self.vrf_sessions is None else (vrf, session) in self.vrf_sessions
        return None if self.established is None else session in self.established


class SwitchBaseline(Frozen):
    """The ways in which one switch already differed from the twin, or knew more than the twin."""

    # Prefixes whose route was not the predicted one. Baselines are stored, so fields keep their first names.
    mispredicted: frozenset[str] = msgspec.field(default=frozenset(), name="odd")
    kept: frozenset[str] = frozenset()  # those of them that it had some route to
    unknown: frozenset[str] = frozenset()  # those of them that the twin did not expect at all
    external: frozenset[str] = frozenset()  # established sessions with routers that the twin cannot see
    ports_up: frozenset[str] = msgspec.field(default=frozenset(), name="lit")  # to hosts and those routers
    noisy: frozenset[str] = frozenset()  # ports whose counters were already rising
    dead_probes: frozenset[Probe] = frozenset()
    no_bfd: frozenset[str] = frozenset()  # established sessions whose BFD should have been up, and was down
    external_bfd: frozenset[str] = frozenset()  # those of `external` whose BFD was up
    without_evpn: frozenset[str] = frozenset()
    # What hosts and external peers had brought up. Sessions are named by VRF and address.
    host_sessions: frozenset[tuple[str, str]] = frozenset()
    vrf_sessions: frozenset[tuple[str, str]] = frozenset()
    vrf_routes: dict[str, frozenset[str]] = msgspec.field(default_factory=dict)
    bonded: frozenset[str] = frozenset()
    tenant_faults: dict[str, str] = msgspec.field(default_factory=dict)  # in words, by check and subject


class Baseline(Frozen):
    """The network just before a wave."""

    down: Failures  # its switches are those that did not answer, and may still be forwarding
    switches: dict[str, SwitchBaseline]
    # The prefixes that each border had from its external peers.
    from_peers: dict[str, frozenset[str]] = msgspec.field(default_factory=dict)


def session_key(session: Neighbor | Session) -> str:
    """How drivers name a session: by its neighbor's address, or if it is unnumbered by its interface."""
    return session.address or session.port
