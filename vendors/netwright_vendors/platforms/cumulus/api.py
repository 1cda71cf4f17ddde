"""NVUE's REST API: its requests, and the states that a revision goes through."""

import json
from typing import Any
from urllib.parse import quote, urlencode

from netwright_vendors.api.device import DeviceError, Endpoint
from netwright_vendors.platforms.cumulus.profile import CAPABILITIES
from netwright_vendors.platforms.cumulus.tree import Tree, at, normalized
from netwright_vendors.transport.https import Client

AWAITING = "confirm"  # applied, under the timer
PROMPTS = {"ays": "ays_no", "ignore_fail": "ignore_fail_no"}  # each with the answer that gives up
APPLIED = frozenset({"applied", "applied_and_saved", "saved"})
# On its way in or out. Any state but these, a prompt and `AWAITING` is one in which a revision rests.
MOVING = frozenset(
    {"apply", "checking", "checked", "verifying", "verified", "readying", "ready", "reloading", "reloaded"}
    | {"ays_yes", "ays_no", "ignore_fail_yes", "ignore_fail_no", "confirm_yes", "confirm_no"}
    | {"auto_save", "auto_saving", "save", "saving"}
)
BLOCKING = MOVING | {AWAITING, *PROMPTS}


class Nvue(Client):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint, CAPABILITIES.https_port)

    def get(self, *path: str, **query: Any) -> Tree:
        """What does not exist, such as BGP on a switch without it, is empty."""
        return self._call("GET", path, query)

    def config(self, revision: str) -> Tree:
        """Without the defaults. `revision` is a number, `applied` or `startup`."""
        tree = self.get(rev=revision, filled="false")
        tree.pop("header", None)
        return normalized(tree)

    def new_revision(self) -> str:
        """It starts as a copy of the applied config."""
        [revision] = self._call("POST", ("revision",), {})
        return revision

    def edit(self, revision: str, patch: Tree) -> None:
        if patch:
            self._call("PATCH", (), {"rev": revision}, patch)

    def move(self, revision: str, state: str, **fields: Any) -> None:
        body = {"state": state, "auto-prompt": {"ays": "ays_yes"}, **fields}
        self._call("PATCH", ("revision", revision), {}, body)

    def delete(self, revision: str) -> None:
        self._call("DELETE", ("revision", revision), {})

    def _call(
        self, method: str, path: tuple[str, ...], query: dict[str, Any], body: Tree | None = None
    ) -> Tree:
        target = "/nvue_v1/" + "/".join(quote(each, safe="") for each in path)
        target += f"?{urlencode(query, doseq=True)}" if query else ""
        status, content = self.request(method, target, json.dumps(body) if body else "", "application/json")
        if status == 204:
            return {}
        reply = self.parsed(status, content)
        if not isinstance(reply, dict):
            raise self._error("bad-reply", f"its reply (HTTP {status}) is not an object")
        if status == 404 and method == "GET":
            return {}
        if status >= 300:
            raise self._refusal(method, status, reply)
        return reply

    def _refusal(self, method: str, status: int, reply: Tree) -> DeviceError:
        detail = f"{reply.get('detail') or reply.get('title')} (HTTP {status})"
        if status == 409:
            return self._error("locked", detail)
        return self._error("rejected" if method != "GET" and status < 500 else "bad-reply", detail)


def issues(revision: Tree) -> str:
    """Why a revision was not applied, as far as it says."""
    found = at(revision, "transition", "issue").values()
    messages = [str(each.get("message", "")) for each in found if isinstance(each, dict)]
    return "; ".join(messages) or str(at(revision, "transition").get("progress") or "it gave no reason")
