"""Reads a target's switches, and tells which of the configs on record each one runs."""

from netwright_controller.rollout.devices.cabling import Cabling, check_cabling, far_end
from netwright_controller.rollout.devices.configs import Configs
from netwright_controller.rollout.devices.counters import (
    LosslessTotals,
    has_lossless_ports,
    lossless_totals,
    read_ports,
)
from netwright_controller.rollout.devices.inspection import Finding, inspect, is_blank, on_record
from netwright_controller.rollout.devices.switches import TICK, Reading, Switches
