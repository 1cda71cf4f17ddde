"""NAPALM's EOS driver over eAPI, as a `Device`.

Its commit copies the startup config, which a new switch lacks. Its confirm and rollback also save, and its
rollback with nothing pending loads an old startup config. So those three are sent as commands.
"""

import contextlib
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

from napalm.base.exceptions import ReplaceConfigException, UnsupportedVersion
from napalm.eos import EOSDriver
from pyeapi.eapilib import CommandError, EapiConnection

from netwright_vendors.api.device import (
    DeviceError,
    Identity,
    LosslessState,
    PendingCommit,
    PortState,
    SessionState,
)
from netwright_vendors.api.platform import Config
from netwright_vendors.formats.text.device import CandidateDevice, guarded
from netwright_vendors.platforms.eos import getters
from netwright_vendors.transport.https import Client

_OURS = re.compile(r"netwright_(.+)_[0-9a-f]{6}")
_CHANNEL = re.compile(r"Port-Channel(\d+)")
_LONGEST_TIMER = 86_399  # The timer is written as a time of day.
_OLDEST, _NEWEST = (4, 23), (4, 36)  # of the releases whose captures the tests read
_EPOCH = 10**9  # no uptime is as long


class _Eapi(EapiConnection):  # type: ignore[misc]
    def __init__(self, endpoint_client: Client, **_: object) -> None:
        super().__init__()
        self._client = endpoint_client

    def send(self, data: str) -> Any:
        reply = self._client.post("/command-api", data)
        if "error" in reply:
            error = reply["error"]
            causes = [cause for each in error.get("data", ()) for cause in each.get("errors", ())]
            raise CommandError(error["code"], error["message"], command_error="; ".join(causes))
        return reply


class EosDevice(CandidateDevice):
    @guarded
    def _open(self) -> None:
        endpoint = self._endpoint
        self._client = Client(endpoint)
        # NAPALM's own lock would wait, and cannot tell a session that we left from someone else's.
        options = {"transport": _Eapi, "endpoint_client": self._client, "lock_disable": True}
        self._driver = cast(Any, EOSDriver)(endpoint.host, endpoint.username, "", optional_args=options)
        # NAPALM compares releases as text, which puts 4.9 after 4.23, so its verdict is not used.
        with contextlib.suppress(UnsupportedVersion):
            self._driver.open()
        self._release = str(self._driver._eos_version.version)
        if not (found := re.match(r"(\d+)\.(\d+)", self._release)):
            raise self._error("bad-reply", f"it gives `{self._release}` as its release, which is none of EOS")
        self._train = (int(found[1]), int(found[2]))
        if self._train < _OLDEST:
            oldest = ".".join(map(str, _OLDEST))
            detail = f"it runs EOS {self._release}, and the oldest supported release is {oldest}"
            raise self._error("unsupported", detail, "upgrade the switch")

    @guarded
    def identity(self) -> Identity:
        version, name = self._show("show version", "show hostname")
        newest = ".".join(map(str, _NEWEST))
        caution = f"EOS {self._release} is newer than {newest}, the last whose output was tested."
        return Identity(
            name["hostname"],
            "eos",
            version["serialNumber"],
            self._release,
            caution if self._train > _NEWEST else "",
            source=self._source(),
        )

    @guarded
    def startup(self) -> Config:
        """A switch that has never saved has none."""
        [reply] = self._run("show startup-config")
        return super().startup() if self._platform.parse(reply["output"]) else {self._platform.file: ""}

    @guarded
    def pending(self) -> PendingCommit | None:
        timed = self._timed_session()
        if timed is None:
            return None
        ours = _OURS.fullmatch(timed.name)
        return PendingCommit(ours[1] if ours else f"session {timed.name}", timed.seconds_left)

    @guarded
    def sessions(self) -> Sequence[SessionState]:
        return self._sessions().get("default", [])

    @guarded
    def routes(self) -> Mapping[str, frozenset[str]]:
        four, six = self._show("show ip route", "show ipv6 route")
        tables = four["vrfs"]["default"], six["vrfs"]["default"] if "vrfs" in six else six
        leaving_by = {
            prefix: frozenset(via["interface"] for via in vias if "interface" in via)
            for table in tables
            for prefix, vias in getters.learned(table).items()
        }
        return {prefix: ports for prefix, ports in leaving_by.items() if ports}

    @guarded
    def vrf_sessions(self) -> Mapping[str, Sequence[SessionState]]:
        own = self._own_vrfs()
        return {vrf: sessions for vrf, sessions in self._sessions().items() if vrf not in own}

    @guarded
    def vrf_routes(self) -> Mapping[str, Mapping[str, frozenset[str]]]:
        own = self._own_vrfs()
        found: dict[str, dict[str, frozenset[str]]] = {}
        for reply in self._show("show ip route vrf all", "show ipv6 route vrf all"):
            for vrf in reply["vrfs"].keys() - own:
                found.setdefault(vrf, {}).update(
                    (prefix, frozenset(via["vtepAddr"] for via in vias if "vtepAddr" in via))
                    for prefix, vias in getters.learned(reply["vrfs"][vrf]).items()
                )
        return found

    @guarded
    def tunnels(self) -> Mapping[int, frozenset[str]]:
        [reply] = self._show("show interfaces")
        return getters.tunnels(reply["interfaces"].get("Vxlan1"))

    @guarded
    def bonds(self) -> Mapping[int, frozenset[str]]:
        """LACP may not list a port channel whose ports are all shut."""
        [reply] = self._show("show interfaces")
        names = list(filter(None, map(_CHANNEL.fullmatch, reply["interfaces"])))
        lacp = self._show("show lacp interface detailed")[0]["portChannels"] if names else {}
        return {int(name[1]): getters.distributing(lacp.get(name[0], {})) for name in names}

    @guarded
    def ports(self) -> Mapping[str, PortState]:
        [reply] = self._show("show interfaces")
        pauses = {}
        with contextlib.suppress(CommandError):  # not every model has PFC
            counters = self._show("show priority-flow-control counters")[0]["interfaceCounters"]
            pauses = {name: each["rxFrames"] + each["txFrames"] for name, each in counters.items()}
        states = {}
        for name, port in reply["interfaces"].items():
            if name.startswith("Ethernet") and "." not in name:
                counts = port.get("interfaceCounters", {})
                errors = counts.get("totalInErrors", 0) + counts.get("totalOutErrors", 0)
                states[name] = PortState(port["lineProtocolStatus"] == "up", errors, pauses.get(name))
        return states

    @guarded
    def lossless(self, priority: int) -> Mapping[str, LosslessState]:
        queues = watchdog = None
        with contextlib.suppress(CommandError):
            [queues] = self._show("show interfaces counters queue drops")
        with contextlib.suppress(CommandError):
            [watchdog] = self._show("show priority-flow-control counters watchdog")
        return getters.lossless(queues, watchdog, priority)

    def _own_vrfs(self) -> set[str]:
        return {"default", self._platform.management_vrf(self.running())}

    def _sessions(self) -> dict[str, list[SessionState]]:
        """By VRF. A session that carries both families is in both replies."""
        replies = self._peers("show ip bgp neighbors vrf all"), self._peers("show ipv6 bgp peers vrf all")
        peers = [(vrf, peer) for each in replies for vrf in each for peer in each[vrf].get("peerList", ())]
        tables = self._show("show bfd peers")[0]["vrfs"] if peers else {}
        bfd = {vrf: getters.bfd_states(table) for vrf, table in tables.items()}
        found: dict[str, dict[str, SessionState]] = {}
        for vrf, peer in peers:
            session = getters.session(peer, bfd.get(vrf, {}))
            found.setdefault(vrf, {})[session.peer] = session
        return {vrf: list(sessions.values()) for vrf, sessions in found.items()}

    def _peers(self, command: str) -> Any:
        try:
            [reply] = self._show(command)
        except CommandError as error:
            if "BGP inactive" in str(error):  # It has no `router bgp`.
                return {}
            raise
        return reply["vrfs"]

    def _is_whole(self, text: str) -> bool:
        return text.rstrip().endswith("\nend")

    def _difference(self, text: str) -> str:
        with self._session("compare", text):
            difference: str = self._driver.compare_config()
            self._driver.discard_config()
        return difference

    def _replace(self, text: str, name: str, revert_in: int) -> None:
        if not 0 < revert_in <= _LONGEST_TIMER:
            raise self._error("unsupported", f"its revert timer runs for 1 to {_LONGEST_TIMER} s")
        [reply] = self._show("show configuration sessions")
        uncommitted = [session for session, each in reply["sessions"].items() if each["state"] == "pending"]
        if others := [session for session in uncommitted if not _OURS.fullmatch(session)]:
            raise self._error("locked", f"someone else has the config session {others[0]} open")
        for session in uncommitted:  # left by a controller that died
            self._run(f"configure session {session} abort")
        with self._riding_out_a_move(text, name) as moves, self._session(name, text):
            if moves and self._client:  # Waiting long for a reply that is lost would use up the timer.
                self._client.timeout = self._endpoint.timeout
            timer = time.strftime("%H:%M:%S", time.gmtime(revert_in))
            self._run(f"configure session {self._driver.config_session} commit timer {timer}")

    def _reconnect(self) -> None:
        """Each request already has a connection of its own."""

    def _confirm(self, name: str) -> None:
        self._settle(name, "commit")

    def _revert(self, name: str) -> None:
        self._settle(name, "abort")

    def _save(self) -> None:
        with self._patient():
            self._run("write memory")

    def _settle(self, name: str, verb: str) -> None:
        timed = self._timed_session()
        ours = timed and _OURS.fullmatch(timed.name)
        if not (ours and ours[1] == name):
            raise self._error("no-pending-commit", f"no commit called {name} is pending")
        with self._patient():
            self._run(f"configure session {ours[0]} {verb}")

    def _timed_session(self) -> PendingCommit | None:
        detail, version = self._show("show configuration sessions detail", "show version")
        timers = {
            session: each.get("commitBy", 0)
            for session, each in detail["sessions"].items()
            if "pendingCommitTimer" in each["state"]
        }
        if session := detail.get("commitTimerSessionName"):  # from EOS 4.32
            timers[session] = detail["commitTimerExpireTime"]
        for session, deadline in timers.items():
            now = version["uptime"] + (version["bootupTimestamp"] if deadline > _EPOCH else 0)
            return PendingCommit(session, max(0.0, deadline - now))
        return None

    @contextlib.contextmanager
    def _session(self, name: str, text: str) -> Iterator[None]:
        try:
            with self._patient():
                self._load(name, text)
                [shown] = self._run(f"show session-config named {self._driver.config_session}")
                self._require_same_spelling(text, shown["output"])
                yield
        except Exception:
            with contextlib.suppress(Exception):
                session = self._driver.config_session
                [reply] = self._show("show configuration sessions")
                if reply["sessions"][session]["state"] == "pending":  # and not committed, its reply lost
                    self._run(f"configure session {session} abort")
            raise
        finally:
            # While it knows the session, NAPALM aborts it on being closed or collected, timer and all.
            self._driver.config_session = None

    def _load(self, name: str, text: str) -> None:
        """Chips say either `tx-queue` or `uc-tx-queue`. A switch that refuses one is given the other."""

        def load(config: str) -> None:
            # EOS keeps finished sessions by name, and will not enter one again.
            self._driver.config_session = f"netwright_{name}_{os.urandom(3).hex()}"
            self._driver.load_replace_candidate(config=config)

        try:
            load(text)
        except ReplaceConfigException as error:
            if not (refused := re.search(r"'(uc-)?tx-queue \d+' failed", str(error))):
                raise
            load(re.sub(r"(?m)^( +)(?:uc-)?(?=tx-queue )", r"\1" if refused[1] else r"\1uc-", text))

    def _show(self, *commands: str) -> Any:
        return self._driver.device.run_commands(list(commands))

    def _run(self, command: str) -> Any:
        return self._driver.device.run_commands([command], encoding="text")

    def _explain(self, error: Exception) -> DeviceError:
        if isinstance(error, KeyError):
            return self._error("bad-reply", f"its reply lacks {error}")
        if isinstance(error, CommandError | ReplaceConfigException):
            text = str(error)
            if text.startswith("Error [1005]"):
                return self._forbidden()
            locked = re.search(
                r"(?i)\[.*(?:lock is held|locked by|acquire .*lock|pending commit timer)", text
            )
            return self._error("locked" if locked else "rejected", f"it refused a command: {text}")
        return super()._explain(error)
