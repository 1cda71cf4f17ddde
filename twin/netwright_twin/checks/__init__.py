"""The checks, in the order in which they run and are reported. Every engine is judged by the same ones."""

from netwright_twin.checks.acls import Acls
from netwright_twin.checks.bandwidth import Capacity, EcmpWidth, Mtu
from netwright_twin.checks.base import Check
from netwright_twin.checks.delivery import BlackHoles, EmptyGroups, External, Isolation, Loops, Reachability
from netwright_twin.checks.host_routes import HostRoutes
from netwright_twin.checks.load import Load, LoadDespite
from netwright_twin.checks.regression import BeforeAndAfter
from netwright_twin.checks.routes import Leaks, RouteLimits, Valleys
from netwright_twin.checks.sessions import Convergence, Sessions
from netwright_twin.checks.static_routes import StaticRoutes
from netwright_twin.checks.survival import Survival
from netwright_twin.checks.tenant_survival import HostSurvival
from netwright_twin.checks.tenants import HostRequirements, TenantIsolation, TenantReachability
from netwright_twin.checks.vrfs import Vrfs

LOAD_CHECKS = Load(), LoadDespite("one-link"), LoadDespite("one-switch")
CHECKS: tuple[Check, ...] = (
    Sessions(),
    Convergence(),
    Acls(),
    Reachability(),
    Isolation(),
    Loops(),
    BlackHoles(),
    StaticRoutes(),
    Vrfs(),
    TenantReachability(),
    TenantIsolation(),
    HostRoutes(),
    HostRequirements(),
    External(),
    Valleys(),
    Leaks(),
    RouteLimits(),
    EcmpWidth(),
    Capacity(),
    Mtu(),
    EmptyGroups(),
    BeforeAndAfter(),
    Survival("one-link"),
    Survival("one-switch"),
    Survival("one-domain"),
    HostSurvival(),
    *LOAD_CHECKS,
)


# Those that judge one state by itself, with no earlier state and no further failure.
_WHAT_IF = Convergence, Reachability, Isolation, Loops, BlackHoles, Vrfs, External, Valleys, Capacity, Mtu
_OF_HOSTS = TenantReachability, TenantIsolation, HostRoutes, HostRequirements, Load
WHAT_IF_CHECKS = tuple(check for check in CHECKS if isinstance(check, _WHAT_IF + _OF_HOSTS))
