"""Listing and following the event log."""

import asyncio
import time
from typing import Annotated

from fastapi import APIRouter, Query, Response
from starlette.concurrency import run_in_threadpool

from netwright_controller.api.replies import Page, reply, returns
from netwright_controller.api.requests import LARGEST_NUMBER, Limit, Moment, Served
from netwright_controller.history.log import Entry, log
from netwright_controller.store import Filter

router = APIRouter(prefix="/events", tags=["events"])
_POLL_SECONDS = 0.25
_LAST_POSITION = 2**63 - 1


@router.get("", **returns(Page[Entry]))
async def list_events(
    workspace: Served,
    limit: Limit = 50,
    before: Annotated[int | None, Query(ge=0, le=_LAST_POSITION, description="A page's `next`.")] = None,
    after: Annotated[int | None, Query(ge=0, le=_LAST_POSITION, description="Follow from here.")] = None,
    wait: Annotated[float, Query(ge=0, le=30, description="Seconds to wait for a first event.")] = 0,
    topic: Annotated[str, Query(description="`rollout` also matches `rollout.paused`.")] = "",
    actor: str = "",
    ticket: str = "",
    change: Annotated[int | None, Query(ge=0, le=LARGEST_NUMBER)] = None,
    target: str = "",
    since: Moment = None,
    until: Moment = None,
) -> Response:
    """List events, newest first. With `after` they come oldest first, and `next` is the next `after`."""
    which = Filter(topic, actor, ticket, change, target, since=since, until=until, after=after, before=before)
    following = after is not None
    # The waiting is done here and not in a thread: idle followers must not use up those that a pause needs.
    deadline = time.monotonic() + wait
    while True:
        found = await run_in_threadpool(log, workspace.store, which, limit + 1, oldest_first=following)
        if found or time.monotonic() >= deadline:
            break
        await asyncio.sleep(_POLL_SECONDS)
    items = found[:limit]
    if following:
        return reply(Page(items, items[-1].position if items else after))
    return reply(Page(items, items[-1].position if len(found) > limit else None))
