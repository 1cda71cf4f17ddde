"""What the wrappers of NAPALM's own drivers share: reading a whole config, and checked writes.

None of these switches can store a rollout's lease, so they confirm and revert by the commit's name alone.
"""

import abc
import contextlib
import ipaddress
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from ipaddress import ip_address
from typing import Any

from netwright_vendors.api import secrets
from netwright_vendors.api.device import DeviceError, LldpNeighbor
from netwright_vendors.api.platform import Config
from netwright_vendors.formats.guarded import PATIENCE as PATIENCE
from netwright_vendors.formats.guarded import GuardedDevice
from netwright_vendors.formats.guarded import guarded as guarded
from netwright_vendors.formats.text.platform import CandidatePlatform, TextPlatform


class NapalmDevice(GuardedDevice):
    _driver: Any  # NAPALM's drivers have no types
    _platform: TextPlatform

    @abc.abstractmethod
    def _is_whole(self, text: str) -> bool: ...

    @abc.abstractmethod
    def _difference(self, text: str) -> str: ...

    @abc.abstractmethod
    def _replace(self, text: str, name: str, revert_in: int) -> None: ...

    @abc.abstractmethod
    def _confirm(self, name: str) -> None: ...

    @abc.abstractmethod
    def _revert(self, name: str) -> None: ...

    @abc.abstractmethod
    def _save(self) -> None: ...

    @guarded
    def running(self) -> Config:
        return self._config("running")

    @guarded
    def startup(self) -> Config:
        return self._config("startup")

    @guarded
    def compare(self, config: Config) -> str:
        return self._redacted(self._difference(self._candidate(config, self.running())))

    @guarded
    def commit(self, config: Config, *, name: str, revert_in: int, lease: int) -> None:
        self._require_name(name)
        running = self.running()
        text = self._candidate(config, running)
        self._require_admitted(config, running)
        self._require_settled()
        self._replace(text, name, revert_in)

    @guarded
    def confirm(self, name: str, *, lease: int) -> None:
        if not self._require_pending(name).seconds_left:
            raise self._error("no-pending-commit", f"the timer of the commit {name} has run out")
        self._confirm(name)

    @guarded
    def revert(self, name: str, *, lease: int) -> None:
        self._require_pending(name)
        self._revert(name)

    @guarded
    def save(self, *, lease: int) -> None:
        self._require_settled()
        self._save()

    @guarded
    def lldp(self) -> Mapping[str, LldpNeighbor]:
        found = self._driver.get_lldp_neighbors()
        return {
            port: LldpNeighbor(each["hostname"], each["port"])
            for port, heard in found.items()
            for each in heard
        }

    @guarded
    def ping(self, address: str, source: str) -> bool:
        # Both go into a command line.
        address, source = (str(ipaddress.ip_address(each)) if each else "" for each in (address, source))
        return self._replies(address, source) > 0

    def _patient(self) -> AbstractContextManager[None]:
        assert self._client
        return self._client.waiting_longer(PATIENCE)

    def _replies(self, address: str, source: str) -> int:
        result = self._driver.ping(address, source=source, count=2, timeout=1).get("success")
        return int(result["probes_sent"] - result["packet_loss"]) if result else 0

    def _config(self, kind: str) -> Config:
        text = dict(self._driver.get_config(retrieve=kind))[kind]
        if not isinstance(text, str) or not self._is_whole(text):
            raise self._error("bad-reply", f"its {kind} config came back empty or cut off")
        return {self._platform.file: text.strip() + "\n"}

    def _candidate(self, config: Config, running: Config) -> str:
        """With the sections that belong to the box as it has them."""
        self._secrets.update(self._platform.secret_values(config))
        if unresolved := secrets.names(config):
            raise self._error("rejected", f"the secret {unresolved[0]} was given no value")
        if not self._platform.parse(config.get(self._platform.file, "")):
            raise self._error("rejected", f"the new config has no {self._platform.file}, or it is empty")
        self._secrets.update(self._platform.secret_values(running))
        return self._platform.carry_over(running, config, ())[self._platform.file]

    def _forbidden(self) -> DeviceError:
        return self._error("credentials", f"{self._endpoint.username} may not run a command that is needed")


class CandidateDevice(NapalmDevice):
    """What EOS and Junos share: checking a candidate's spelling, and moving the management port."""

    _platform: CandidatePlatform

    @abc.abstractmethod
    def _reconnect(self) -> None: ...

    def _source(self) -> str:
        """Empty through a jump host or a tunnel, where the switch sees another address."""
        ends = self._ends()
        return ends.ours if ends and not ip_address(ends.ours).is_loopback else ""

    def _require_same_spelling(self, text: str, shown: str) -> None:
        platform = self._platform
        if not platform.parse(shown):
            raise self._error("bad-reply", "its candidate config came back empty")
        sent = {platform.file: text}
        self._require_read_back(sent, {platform.file: shown}, platform.unmanaged_in(sent))

    @contextlib.contextmanager
    def _riding_out_a_move(self, text: str, name: str) -> Iterator[bool]:
        """Says whether the commit moves the management port to another VRF, which cuts every connection.

        Its reply may then never come, so a new connection asks whether the commit is pending.
        """
        platform = self._platform
        moves = platform.management_vrf(self.running()) != platform.management_vrf({platform.file: text})
        try:
            yield moves
        except Exception as error:
            failure = (error if isinstance(error, DeviceError) else self._explain(error)).failure
            if not (moves and failure in ("timeout", "bad-reply") and self._comes_back_with(name)):
                raise
        else:
            if moves:
                self._comes_back_with(name)

    def _comes_back_with(self, name: str) -> bool:
        deadline = time.monotonic() + self._endpoint.timeout
        while True:
            with contextlib.suppress(DeviceError):
                self._reconnect()
                if (pending := self.pending()) and pending.name == name:
                    return True
            if time.monotonic() >= deadline:
                return False
            time.sleep(1)
