"""Reports on plans, rollouts and what switches run. Nothing here writes."""

from netwright_controller.rollout.status.live import Drift, Status, drift, read_status
from netwright_controller.rollout.status.narration import Narrator
from netwright_controller.rollout.status.views import (
    Carried,
    PlanView,
    RolloutView,
    State,
    SwitchState,
    WaveState,
    WaveView,
    hardware_awaited,
    last_rollout,
    plan_view,
    rollout_view,
    wave_views,
)
