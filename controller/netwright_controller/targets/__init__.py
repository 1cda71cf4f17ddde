"""Where a rollout goes: the simulated fleet, the lab, or the switches of an inventory."""

from netwright_controller.targets.opening import check_name, open_target, rules_of
from netwright_controller.targets.target import (
    Breakable,
    Clock,
    Credential,
    RemoteTarget,
    Simulated,
    Target,
    Technician,
    WallClock,
)
