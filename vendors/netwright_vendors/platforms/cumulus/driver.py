"""The driver, over NVUE's REST API.

A commit patches a new revision to what the config holds, and does not empty it first: NVUE hides password
hashes, so an account that was deleted could not be written again. The revision's message names the commit, by
which any process finds it. The switch cannot store a rollout's lease.
"""

import contextlib
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from netwright_vendors.api import secrets
from netwright_vendors.api.device import (
    DeviceError,
    Identity,
    LldpNeighbor,
    LosslessState,
    PendingCommit,
    PortState,
    SessionState,
)
from netwright_vendors.api.platform import Config
from netwright_vendors.formats.guarded import PATIENCE, GuardedDevice, guarded
from netwright_vendors.platforms.cumulus import accounts, canonical, getters, notation, releases
from netwright_vendors.platforms.cumulus.api import APPLIED, AWAITING, BLOCKING, MOVING, PROMPTS, Nvue, issues
from netwright_vendors.platforms.cumulus.notation import FILE, Document
from netwright_vendors.platforms.cumulus.tree import Tree, additions, at, merged, nested, removals, split

if TYPE_CHECKING:
    from netwright_vendors.platforms.cumulus import Cumulus

_MESSAGE = "netwright {} until uptime {}"
_OURS = re.compile(r"netwright (\S+) until uptime (\d+)")
_AUTO_SAVE = ("system", "config", "auto-save")
_LONGEST_POLL = 1.0  # seconds


class _Unsettled(NamedTuple):
    """A revision that keeps others from being applied."""

    id: str
    message: str


class CumulusDevice(GuardedDevice):
    _platform: "Cumulus"

    @guarded
    def _open(self) -> None:
        self._client = self._api = Nvue(self._endpoint)
        self._release = getters.release(self._api.get("system"))

    @guarded
    def identity(self) -> Identity:
        system = self._api.get("system")
        self._release = getters.release(system)
        product = str(system.get("product-name", "cumulus")).lower()
        is_known = releases.OLDEST <= releases.minor(self._release) <= releases.NEWEST
        return Identity(
            str(system["hostname"]),
            "cumulus" if "cumulus" in product else product,
            str(self._api.get("platform").get("serial-number", "")),
            self._release,
            "" if is_known else f"Netwright writes only to Cumulus Linux {releases.SUPPORTED}.",
        )

    @guarded
    def running(self) -> Config:
        return self._shown(self._whole("applied"))

    @guarded
    def startup(self) -> Config:
        return self._shown(self._whole("startup"))

    @guarded
    def compare(self, config: Config) -> str:
        with self._loaded(self._wanted(config)) as (_, before, after):
            return self._platform.diff(before, after).text

    @guarded
    def commit(self, config: Config, *, name: str, revert_in: int, lease: int) -> None:
        self._require_name(name)
        wanted = self._wanted(config)
        self._require_admitted(config, self.running())
        self._require_settled()
        self._stop_auto_save()
        with self._loaded(wanted) as (revision, _, _):
            self._require_settled()
            # The timer starts later than this, once the config is applied.
            deadline = getters.uptime(self._api.get("system")) + revert_in
            timer = {"state-controls": {"confirm": revert_in}, "message": _MESSAGE.format(name, deadline)}
            if self._apply(revision, **timer) != AWAITING:
                raise self._error("bad-reply", "it applied the config, but started no revert timer")

    @guarded
    def pending(self) -> PendingCommit | None:
        if not (revision := self._unsettled()):
            return None
        if not (ours := _OURS.fullmatch(revision.message)):
            return PendingCommit(f"someone else's revision {revision.id}", 0)
        return PendingCommit(ours[1], max(0, int(ours[2]) - getters.uptime(self._api.get("system"))))

    @guarded
    def confirm(self, name: str, *, lease: int) -> None:
        revision = self._ours(name)
        if self._at_rest(revision)["state"] == AWAITING:
            self._answer(revision, "confirm_yes")
            if self._at_rest(revision, AWAITING)["state"] in APPLIED:
                return
        raise self._error("no-pending-commit", f"the commit {name} was undone before it was confirmed")

    @guarded
    def revert(self, name: str, *, lease: int) -> None:
        revision = self._ours(name)
        state = self._at_rest(revision)["state"]
        if state in BLOCKING:
            self._answer(revision, PROMPTS.get(state, "confirm_no"))
            state = self._at_rest(revision, state)["state"]
        if state in APPLIED:
            raise self._error(
                "no-pending-commit", f"the commit {name} was confirmed before it could be undone"
            )

    @guarded
    def save(self, *, lease: int) -> None:
        self._require_settled()
        self._api.move("applied", "save")
        if (revision := self._at_rest("applied"))["state"] not in APPLIED:
            raise self._error("rejected", f"it did not save its config: {issues(revision)}")

    @guarded
    def sessions(self) -> Sequence[SessionState]:
        return getters.sessions(self._api, "default")

    @guarded
    def routes(self) -> Mapping[str, frozenset[str]]:
        return getters.routes(self._api)

    @guarded
    def ports(self) -> Mapping[str, PortState]:
        return getters.ports(self._api)

    @guarded
    def lldp(self) -> Mapping[str, LldpNeighbor]:
        return getters.lldp(self._api)

    def ping(self, address: str, source: str) -> bool:
        raise self._error("unsupported", "NVIDIA does not document how to ping through the REST API")

    @guarded
    def lossless(self, priority: int) -> Mapping[str, LosslessState]:
        return getters.lossless(self._api)

    @guarded
    def vrf_sessions(self) -> Mapping[str, Sequence[SessionState]]:
        return {vrf: getters.sessions(self._api, vrf) for vrf in getters.tenants(self._api)}

    @guarded
    def vrf_routes(self) -> Mapping[str, Mapping[str, frozenset[str]]]:
        return {vrf: getters.vrf_routes(self._api, vrf) for vrf in getters.tenants(self._api)}

    @guarded
    def tunnels(self) -> Mapping[int, frozenset[str]]:
        return getters.tunnels(self._api)

    @guarded
    def bonds(self) -> Mapping[int, frozenset[str]]:
        return getters.bonds(self._api)

    def _whole(self, revision: str) -> Tree:
        if not (tree := self._api.config(revision)):
            raise self._error("bad-reply", "its config came back empty")
        self._secrets.update(canonical.secret_values(tree))
        return tree

    def _shown(self, tree: Tree) -> Config:
        """Without the controller's own account, unless the intent lists it: no config could remove that."""
        tree = accounts.with_named_hashes(accounts.without_unmarked(tree, self._endpoint.username))
        return {FILE: notation.write(Document(tree, self._release))}

    def _wanted(self, config: Config) -> Tree:
        try:
            document = notation.read(config.get(FILE, ""))
        except ValueError as error:
            raise self._error("rejected", f"the new {FILE} cannot be read: {error}") from None
        if not document.tree:
            raise self._error("rejected", f"the new config has no {FILE}, or it is empty")
        self._secrets.update(canonical.secret_values(document.tree))
        self._release = getters.release(self._api.get("system"))
        if fault := releases.fault(document.release, self._release):
            help = "install the release that the intent states, or give the switch the `release` that it runs"
            raise self._error("unsupported", fault, help)
        return document.tree

    @contextlib.contextmanager
    def _loaded(self, wanted: Tree) -> Iterator[tuple[str, Config, Config]]:
        """A revision that holds `wanted`, with the config before and after. Unless applied, it is deleted."""
        revision = self._api.new_revision()
        try:
            held = self._whole(revision)
            target = self._with_what_stays(held, wanted)
            with self._api.waiting_longer(PATIENCE):
                # NVUE does not say in which order it would carry out the two halves of one patch.
                self._api.edit(revision, removals(held, target))
                self._api.edit(revision, additions(held, target))
            shown = self._shown(self._whole(revision))
            self._require_read_back(self._shown(target), shown, ())
            yield revision, self._shown(held), shown
        finally:
            with contextlib.suppress(DeviceError):
                if self._api.get("revision", revision).get("state") not in BLOCKING | APPLIED:
                    self._api.delete(revision)

    def _with_what_stays(self, held: Tree, wanted: Tree) -> Tree:
        try:
            users = accounts.reconciled(held, wanted, self._endpoint.username)
        except ValueError as error:
            raise self._error("rejected", str(error), "log in with another account first") from None
        target = merged(split(wanted, [*canonical.OWN, accounts.PATH])[0], split(held, canonical.OWN)[1])
        target = merged(target, nested(accounts.PATH, users) if users else {})
        if unresolved := secrets.names({FILE: notation.write(Document(target))}):
            raise self._error("rejected", f"the secret {unresolved[0]} was given no value")
        return target

    def _stop_auto_save(self) -> None:
        """It could save a commit before that is confirmed, so it is turned off by a revision of its own."""
        if at(self._api.config("applied"), *_AUTO_SAVE).get("state") != "disabled":
            revision = self._api.new_revision()
            self._api.edit(revision, nested(_AUTO_SAVE, {"state": "disabled"}))
            self._apply(revision, message="netwright turns auto-save off")

    def _apply(self, revision: str, **fields: object) -> str:
        """Returns the state in which the revision has been applied."""
        try:
            self._api.move(revision, "apply", **fields)
        except DeviceError as error:
            # A lost reply says nothing of the request, so the revision is asked.
            is_lost = error.failure in ("timeout", "bad-reply")
            if not is_lost or self._at_rest(revision)["state"] == "pending":
                raise
        found = self._at_rest(revision, "pending")
        if (state := found["state"]) in PROMPTS:
            self._api.move(revision, PROMPTS[state])
            self._at_rest(revision, state)
        if state != AWAITING and state not in APPLIED:
            raise self._error("rejected", f"it did not apply the config ({state}): {issues(found)}")
        return str(state)

    def _answer(self, revision: str, answer: str) -> None:
        """The switch refuses the answer if its timer has just fired, and the revision then says so."""
        try:
            self._api.move(revision, answer)
        except DeviceError as error:
            if error.failure != "rejected" or self._api.get("revision", revision)["state"] in BLOCKING:
                raise

    def _at_rest(self, revision: str, leaving: str = "") -> Tree:
        """Waits until the revision has stopped moving, and has left the state `leaving`."""
        patience, pause = PATIENCE * self._endpoint.timeout, 0.01
        deadline = time.monotonic() + patience
        while True:
            try:
                found = self._api.get("revision", revision)
                if found["state"] not in MOVING and found["state"] != leaving:
                    return found
            except DeviceError as error:
                # Applying may restart the web server, or take the management port down for a moment.
                if error.failure not in ("refused", "timeout", "bad-reply"):
                    raise
            if time.monotonic() >= deadline:
                raise self._error("timeout", f"its revision {revision} did not settle in {patience:g} s")
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_POLL)

    def _unsettled(self) -> _Unsettled | None:
        revisions = self._api.get("revision")
        busy = [name for name, each in revisions.items() if name.isdecimal() and each["state"] in BLOCKING]
        # One that waits its turn stands behind the one that has been applied.
        for name in sorted(busy, key=lambda name: revisions[name]["state"] != AWAITING):
            if (found := self._api.get("revision", name)).get("state") in BLOCKING:
                return _Unsettled(name, str(found.get("message", "")))
        return None

    def _ours(self, name: str) -> str:
        revision = self._unsettled()
        if not revision or not (ours := _OURS.fullmatch(revision.message)) or ours[1] != name:
            raise self._error("no-pending-commit", f"no commit called {name} is pending")
        return revision.id
