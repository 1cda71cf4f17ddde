"""Planning, approving, running and stopping rollouts."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response
from pydantic import Field

from netwright_controller.api.access import Approver, Bearer, Operator, Planner
from netwright_controller.api.background import Background
from netwright_controller.api.replies import reply, returns
from netwright_controller.api.requests import LARGEST_NUMBER, QUEUED, SLOW, Body, Served
from netwright_controller.api.workers import Worker
from netwright_controller.rollout import (
    Decisions,
    PlanView,
    Refusal,
    Risk,
    RolloutView,
    Status,
    last_rollout,
)
from netwright_controller.services import rollouts
from netwright_controller.services.rollouts import Session
from netwright_controller.store import Actor
from netwright_controller.targets import check_name
from netwright_controller.workspace import Workspace

router = APIRouter(prefix="/targets/{target}", tags=["targets"])
Work = Callable[[Session], RolloutView]


def _target(
    target: Annotated[str, Path(description="`sim`, `lab` or an inventory.")], workspace: Served
) -> str:
    return check_name(workspace, target)


Target = Annotated[str, Depends(_target)]


def _starter(
    request: Request, workspace: Served, target: Target, actor: Operator
) -> Callable[[Work], Response]:
    def start(work: Work) -> Response:
        background: Background = request.app.state.background
        view = background.begin(Session(workspace, target, actor), work)
        if view.state == "refused":
            raise Refusal(view.code, view.reason, help=view.help)
        return reply(view, 202)

    return start


Start = Annotated[Callable[[Work], Response], Depends(_starter)]


class OfChange(Body):
    change: int = Field(ge=1, le=LARGEST_NUMBER)


class PlanRequest(OfChange):
    repair: list[str] = Field([], description="Switches whose config may be overwritten. Takes patterns.")
    adopt: list[str] = Field([], description="Switches to start from as they are.")
    quarantine: list[str] = Field([], description="Switches to leave alone and route around.")
    emergency: str = Field("", description="The reason for waiving window, bake and approval.")
    replace: list[str] = Field([], description="Switches to drain, and swap for others of their kind.")


class Approval(OfChange):
    plan: str = Field(min_length=8, description="The digest of the plan that was reviewed, or its start.")


class RolloutRequest(OfChange):
    plan: str = Field("", description="A stored plan, refused if stale. By default the newest, or a new one.")
    accept: list[Risk] = Field([], description="Consent to the plan's `needs`.")


class Named(Body):
    plan: str = Field(
        default="", description="Refuse unless the rollout is of this plan, by the start of its digest."
    )
    change: int | None = Field(default=None, ge=1, le=LARGEST_NUMBER, description="Or of this change.")


class Takeover(Named):
    repair: list[str] = Field(default=[], description="Switches whose hand edits may be lost.")


class Resumption(Takeover):
    missing: list[str] = Field(default=[], description="Cables to go on without, each as SWITCH:PORT.")


@router.post("/plan", dependencies=[QUEUED], **returns(PlanView))
async def make_plan(
    body: PlanRequest, worker: Worker, actor: Planner, target: Target, token: Bearer
) -> Response:
    """Read the switches and store a plan. It writes to no switch."""
    if body.emergency and "operator" not in token.roles:
        raise HTTPException(403, "an emergency waives approval, so declaring one needs the role operator")
    odd = tuple(body.repair), tuple(body.adopt), tuple(body.quarantine)
    decisions = Decisions(*odd, body.emergency, tuple(body.replace))
    return await worker.answer(_plan, target, actor, body.change, decisions)


def _plan(workspace: Workspace, target: str, actor: Actor, change: int, decisions: Decisions) -> PlanView:
    return rollouts.plan(workspace, change, target, actor, decisions).view


@router.get("/plan", **returns(PlanView))
def show_plan(
    workspace: Served,
    target: Target,
    change: Annotated[int, Query(ge=1, le=LARGEST_NUMBER)],
    plan: Annotated[str, Query(description="The start of its digest; by default the newest.")] = "",
) -> Response:
    """Show a stored plan, with its approvals."""
    return reply(rollouts.stored_plan(workspace, target, change, plan))


@router.post("/approve", **returns(PlanView))
def approve(body: Approval, workspace: Served, actor: Approver, target: Target) -> Response:
    """Approve a plan. It does not count for the approver's own changes, and is void once the plan changes."""
    return reply(Session(workspace, target, actor).approve(body.change, body.plan))


@router.post("/rollout", dependencies=[SLOW], **returns(RolloutView, 202))
def roll_out(body: RolloutRequest, start: Start) -> Response:
    """Start a rollout. The reply comes once it has passed its gates, and it goes on in the server."""
    return start(lambda session: session.roll_out(body.change, accept=body.accept, plan=body.plan))


@router.get("/rollout", **returns(RolloutView))
def show_rollout(workspace: Served, target: Target) -> Response:
    """Show the last rollout's waves, and each switch as that rollout last saw it."""
    return reply(last_rollout(workspace.store, target))


@router.post("/pause", **returns(RolloutView, 202))
def pause(start: Start, body: Named | None = None) -> Response:
    """Tell a rollout to stop where it is, whichever process runs it."""
    asked = body or Named()
    return start(lambda session: session.pause(asked.plan, asked.change, wait=False))


@router.post("/resume", **returns(RolloutView, 202))
def resume(start: Start, body: Resumption | None = None) -> Response:
    """Go on with a paused rollout, or take over from a controller that has died."""
    asked = body or Resumption()
    return start(lambda session: session.resume(asked.plan, asked.change, asked.repair, asked.missing))


@router.post("/abort", **returns(RolloutView, 202))
def abort(start: Start, body: Takeover | None = None) -> Response:
    """Tell a rollout to take every switch back to what it ran before."""
    asked = body or Takeover()
    return start(lambda session: session.abort(asked.plan, asked.change, asked.repair, wait=False))


@router.get("/status", dependencies=[SLOW], **returns(Status))
def show_status(workspace: Served, actor: Planner, target: Target) -> Response:
    """Read the switches, and say which version each runs."""
    return reply(Session(workspace, target, actor).status())
