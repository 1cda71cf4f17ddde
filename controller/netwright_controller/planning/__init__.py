"""Deciding the order of a rollout. It reads neither a switch nor the store. The data types are in `plan`."""

from netwright_controller.planning.cables import Cables, End, ends_of
from netwright_controller.planning.impact import other_hardware, platform_impact
from netwright_controller.planning.jobs import carries_traffic, in_service, managed_by
from netwright_controller.planning.outages import connected
from netwright_controller.planning.planner import make_plan, renames
from netwright_controller.planning.safety import PreflightCheck, Unsafe
from netwright_controller.planning.variants import interface_of, with_switch_names
