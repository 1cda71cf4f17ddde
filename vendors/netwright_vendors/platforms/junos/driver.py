"""NAPALM's Junos driver over NETCONF, as a `Device`. A commit's name is its log message."""

import contextlib
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

from jnpr.junos import exception as pyez
from napalm.base.exceptions import ReplaceConfigException
from napalm.junos.junos import JunOSDriver

from netwright_vendors.api.access import Ends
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
from netwright_vendors.formats.text.device import PATIENCE, CandidateDevice, guarded
from netwright_vendors.platforms.junos import getters, notation
from netwright_vendors.platforms.junos.getters import text_at
from netwright_vendors.platforms.junos.netconf import VerifiedDevice
from netwright_vendors.platforms.junos.render import management

_LOG = "netwright "
_TIMED = re.compile(r"commit confirmed, rollback in (\d+) ?min")
_LATENESS = 120  # seconds: Junos looks at its timer once a minute, and then has to commit
_OLDEST, _NEWEST = (23, 4), (24, 4)  # of the releases whose schemas the rendered text was held against
_IGNORED = re.compile(r"## Warning: .*ignored: unsupported platform.*\s+(?:##\s+)?(.*)")


class _Commit(NamedTuple):
    time: int
    log: str
    timer: int  # seconds; 0 for a commit without one


class JunosDevice(CandidateDevice):
    @guarded
    def _open(self) -> None:
        # The lock is ours to take: NAPALM keeps its own after a failed commit, and confirms without one.
        options = {"lock_disable": True, "ignore_warning": True}
        self._driver = cast(Any, JunOSDriver)("switch", self._endpoint.username, "", optional_args=options)
        self._driver.device = VerifiedDevice(self._endpoint)
        self._driver.open()
        self._driver.device.timeout = math.ceil(self._endpoint.timeout)

    def close(self) -> None:
        self._driver.close()

    @guarded
    def identity(self) -> Identity:
        reply = self._rpc.get_system_information()
        release = text_at(reply, "os-version")
        if not (found := re.match(r"(\d+)\.(\d+)", release)):
            raise self._error("bad-reply", f"it gives `{release}` as its release, which is none of Junos")
        caution = ""
        if "EVO" not in release or not _OLDEST <= (int(found[1]), int(found[2])) <= _NEWEST:
            known = " to ".join(f"{year}.{quarter}" for year, quarter in (_OLDEST, _NEWEST))
            caution = f"Configs are written for Junos OS Evolved {known}, and this is Junos {release}."
        name, serial = text_at(reply, "host-name"), text_at(reply, "serial-number")
        return Identity(name, "junos", serial, release, caution, source=self._source())

    @guarded
    def running(self) -> Config:
        config = super().running()
        if re.search(r"/\* (?:SECRET-DATA|ACCESS-DENIED) \*/", config[self._platform.file]):
            detail = (
                f"it hides part of its config from {self._endpoint.username}, so no backup would be whole"
            )
            raise self._error("credentials", detail, "give the user the class super-user")
        return config

    def startup(self) -> Config:
        """Junos boots what was last committed."""
        return self.running()

    @guarded
    def pending(self) -> PendingCommit | None:
        last = self._history()[0]
        if not last.timer:
            return None
        now = int(
            self._rpc.get_system_uptime_information().find(".//current-time/date-time").attrib["seconds"]
        )
        left = last.time + last.timer - now
        if left < -_LATENESS:  # `commit check` has confirmed it, which adds nothing to the history
            return None
        name = last.log.removeprefix(_LOG) if last.log.startswith(_LOG) else "of someone else"
        return PendingCommit(name, max(0, left))

    @guarded
    def sessions(self) -> Sequence[SessionState]:
        return self._sessions("master")

    @guarded
    def vrf_sessions(self) -> Mapping[str, Sequence[SessionState]]:
        peers = getters.every(self._rpc.get_bgp_neighbor_information(), "bgp-peer")
        instances = {text_at(peer, "peer-cfg-rti") for peer in peers} - {"", "master", management.INSTANCE}
        return {vrf: self._sessions(vrf) for vrf in sorted(instances)}

    def _sessions(self, instance: str) -> Sequence[SessionState]:
        """`instance=` would also take every instance whose name starts with this one."""
        neighbors = self._rpc.get_bgp_neighbor_information(exact_instance=instance)
        return getters.sessions(self._rpc.get_bgp_summary_information(exact_instance=instance), neighbors)

    @guarded
    def routes(self) -> Mapping[str, frozenset[str]]:
        found: dict[str, set[str]] = {}
        for table in ("inet.0", "inet6.0"):
            found |= getters.routes(self._rpc.get_route_information(table=table, active_path=True))
        bonded = any(name.startswith("ae") for names in found.values() for name in names)
        members = {f"ae{number}": ports for number, ports in self.bonds().items()} if bonded else {}
        return {
            prefix: frozenset(each for name in names for each in members.get(name, [name]))
            for prefix, names in found.items()
        }

    @guarded
    def vrf_routes(self) -> Mapping[str, Mapping[str, frozenset[str]]]:
        found: dict[str, dict[str, frozenset[str]]] = {vrf: {} for vrf in self._vrf_vnis()}
        for vrf, table in itertools.product(found, ("inet.0", "inet6.0")):
            reply = self._rpc.get_route_information(table=f"{vrf}.{table}", detail=True)
            found[vrf] |= getters.vrf_routes(reply)
        return found

    @guarded
    def tunnels(self) -> Mapping[int, frozenset[str]]:
        source = self._rpc.get_mac_vrf_vxlan_svtep_information(ignore_warning=True)
        remote = self._rpc.get_mac_vrf_vxlan_rvtep_information(ignore_warning=True)
        return dict.fromkeys(self._vrf_vnis().values(), frozenset[str]()) | getters.flood_lists(
            source, remote
        )

    def _vrf_vnis(self) -> dict[str, int]:
        return getters.vrf_vnis(self._rpc.get_evpn_l3_context_information(ignore_warning=True))

    @guarded
    def bonds(self) -> Mapping[int, frozenset[str]]:
        """Without a bond, Junos warns that LACP is not running."""
        return getters.bonds(self._rpc.get_lacp_interface_information(ignore_warning=True))

    @guarded
    def ports(self) -> Mapping[str, PortState]:
        counters = ("input-error-list/input-errors", "output-error-list/output-errors")
        found = {}
        for name, port in self._front_panel().items():
            errors = sum(int(text_at(port, each) or 0) for each in counters)
            found[name] = PortState(text_at(port, "oper-status") == "up", errors, getters.pause_frames(port))
        return found

    @guarded
    def lossless(self, priority: int) -> Mapping[str, LosslessState]:
        return {name: getters.lossless(port, priority) for name, port in self._front_panel().items()}

    def _front_panel(self) -> dict[str, Any]:
        ports = self._rpc.get_interface_information(extensive=True).iter("physical-interface")
        return {
            name: port for port in ports if (name := text_at(port, "name")).startswith(("et-", "xe-", "ge-"))
        }

    @guarded
    def lldp(self) -> Mapping[str, LldpNeighbor]:
        """NAPALM's getter takes a failed request for an empty table."""
        found = {}
        for each in self._rpc.get_lldp_neighbors_information().iter("lldp-neighbor-information"):
            near = text_at(each, "lldp-local-port-id") or text_at(each, "lldp-local-interface")
            far = text_at(each, "lldp-remote-port-id") or text_at(each, "lldp-remote-port-description")
            found[getters.port(near)] = LldpNeighbor(text_at(each, "lldp-remote-system-name"), far)
        return found

    def _replies(self, address: str, source: str) -> int:
        """NAPALM's getter sends a command line, where there is an RPC."""
        reply = self._rpc.ping(
            host=address, count="2", wait="1", rapid=True, **({"source": source} if source else {})
        )
        return int(text_at(reply, "probe-results-summary/responses-received") or 0)

    def _ends(self) -> Ends | None:
        return cast(VerifiedDevice, self._driver.device).ends

    def _candidate(self, config: Config, running: Config) -> str:
        text = super()._candidate(config, running)
        if management.PORT in text and management.PORT not in running[self._platform.file]:
            release = self.identity().release
            if "EVO" not in release:
                detail = f"it runs Junos {release}, and only Junos OS Evolved has the port {management.PORT}"
                raise self._error("unsupported", detail)
        return text

    def _is_whole(self, text: str) -> bool:
        return "system" in notation.parse(text) and not any(notation.faults(text))

    def _difference(self, text: str) -> str:
        # Never `commit check`, which would confirm a pending commit.
        with self._exclusive():
            self._load(text)
            return str(self._driver.compare_config())

    def _replace(self, text: str, name: str, revert_in: int) -> None:
        with self._riding_out_a_move(text, name) as moves, self._exclusive():
            self._require_settled()  # again, under the lock: any commit confirms a pending one
            self._load(text)
            if moves:  # Waiting long for a reply that is lost would use up the timer.
                self._driver.device.timeout = math.ceil(self._endpoint.timeout)
            self._driver.commit_config(_LOG + name, revert_in=60 * max(1, math.ceil(revert_in / 60)))

    def _load(self, text: str) -> None:
        self._driver.load_replace_candidate(config=text)
        shown = self._driver.get_config(retrieve="candidate")["candidate"]
        self._require_same_spelling(text, shown)
        # Junos commits a filter without the conditions that its chip lacks, and the term then matches more.
        for acl in re.findall(r"(?ms)^        filter acl-.*?^        }", shown):
            if ignored := _IGNORED.search(acl):
                detail = f"it would ignore `{ignored[1].rstrip('; {')}` in the filter {acl.split()[1]}"
                raise self._error("unsupported", detail, "rewrite the ACL without that condition")

    def _reconnect(self) -> None:
        self._driver.device.reopen()
        self._driver.device.timeout = math.ceil(self._endpoint.timeout)

    def _confirm(self, name: str) -> None:
        with self._exclusive():
            self._require_pending(name)
            self._driver.confirm_commit()
            # Confirming is an ordinary commit, which succeeds just as well after the timer has fired.
            if [each.log for each in self._history()[1:2]] != [_LOG + name]:
                raise self._error(
                    "no-pending-commit", f"it undid the commit {name} before that was confirmed"
                )

    def _revert(self, name: str) -> None:
        with self._exclusive():
            self._driver.device.cu.rollback(rb_id=1)
            # Had the timer fired first, rollback 1 would be the very config that is to go.
            self._require_pending(name)
            self._driver.commit_config(f"{_LOG}reverts {name}")

    def _save(self) -> None:
        """A commit is already permanent."""

    @contextlib.contextmanager
    def _exclusive(self) -> Iterator[None]:
        device = self._driver.device
        self._lock()
        timeout, device.timeout = device.timeout, device.timeout * PATIENCE
        try:
            yield
        finally:
            device.timeout = timeout
            try:
                self._driver.discard_config()
                device.cu.unlock()
            except Exception:  # whatever went wrong, closing releases the lock
                self.close()

    def _lock(self) -> None:
        try:
            self._rpc.lock_configuration()
        except (pyez.RpcTimeoutError, pyez.PermissionError):
            raise
        except pyez.RpcError as error:
            raise self._error("locked", f"its config cannot be locked: {error.message}") from None

    def _history(self) -> list[_Commit]:
        """Newest first."""
        return [
            _Commit(
                int(each.find("date-time").attrib["seconds"]),
                text_at(each, "log"),
                60 * int(timed[1]) if (timed := _TIMED.search(text_at(each, "comment"))) else 0,
            )
            for each in self._rpc.get_commit_information().iter("commit-history")
        ]

    @property
    def _rpc(self) -> Any:
        return self._driver.device.rpc

    def _explain(self, error: Exception) -> DeviceError:
        if isinstance(error, pyez.RpcTimeoutError):
            self.close()  # or its late reply could leave a lock behind
            return self._error("timeout", f"no answer to a request in {error.timeout} s")
        if isinstance(error, pyez.ConnectClosedError):
            return self._error("bad-reply", "the connection closed before its reply was whole")
        if isinstance(error, pyez.PermissionError):
            return self._forbidden()
        if isinstance(error, ReplaceConfigException | pyez.RpcError):
            faults = error.args[0] if isinstance(error, ReplaceConfigException) else error.errs
            causes = [
                ": ".join(filter(None, (each.get("edit_path"), each.get("bad_element"), each.get("message"))))
                for each in faults or ()
                if each.get("severity") != "warning"
            ]
            return self._error("rejected", f"it refused: {'; '.join(causes) or 'no cause was given'}")
        return super()._explain(error)
