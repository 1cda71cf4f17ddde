"""Collects the operational state of switches, and judges it."""

from netwright_controller.rollout.health.checks import (
    Baseline,
    OperState,
    SwitchBaseline,
    Table,
    bfd_check,
    describe_before,
    describe_down,
    from_peers,
    link_faults,
    rising,
    route_faults,
    seen_down,
    session_faults,
    session_key,
    switch_baseline,
)
from netwright_controller.rollout.health.collect import if_supported, observe, survey
from netwright_controller.rollout.health.hooks import run_command
from netwright_controller.rollout.health.probes import probe_partners, probes_between, probing_switches
