"""Collects the operational state of switches, and judges it."""

from netwright_controller.rollout.health.cables import (
    CableInspector,
    CableReport,
    after_waiting,
    awaiting,
    failures_of,
)
from netwright_controller.rollout.health.checks import (
    bfd_check,
    describe_before,
    describe_down,
    from_peers,
    link_faults,
    rising,
    route_faults,
    seen_down,
    session_faults,
    switch_baseline,
    tenant_checks,
    with_tenants,
)
from netwright_controller.rollout.health.collect import if_supported, observe, survey
from netwright_controller.rollout.health.hooks import run_command
from netwright_controller.rollout.health.probes import probe_partners, probes_between, probing_switches
from netwright_controller.rollout.health.state import Baseline, OperState, SwitchBaseline, Table, session_key
from netwright_controller.rollout.health.tenants import TenantPredictions, from_hosts
