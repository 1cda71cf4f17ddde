"""Takes a change to a target, and brings the target back to a known state when that fails."""

from netwright_controller.rollout.context import RolloutContext, open_context
from netwright_controller.rollout.devices import TICK, Switches
from netwright_controller.rollout.devices.timer_support import note_timer_taken
from netwright_controller.rollout.execute import Fault, injecting, parse_fault
from netwright_controller.rollout.operations import (
    RolloutSelector,
    abort,
    approve,
    pause,
    prepare_plan,
    recable,
    resume,
    roll_out,
)
from netwright_controller.rollout.plans import Decisions, Refusal, Risk, find_plan
from netwright_controller.rollout.prepare import describe_outages, preview, record_baseline
from netwright_controller.rollout.rehearsal import DryRun, Rehearsal, dry_run, rehearse
from netwright_controller.rollout.status import (
    Drift,
    Narrator,
    PlanView,
    RolloutView,
    State,
    Status,
    SwitchState,
    WaveState,
    WaveView,
    drift,
    hardware_awaited,
    last_rollout,
    plan_view,
    read_status,
)
