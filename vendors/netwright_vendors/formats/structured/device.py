"""The `Device` of every platform whose switches run the agent."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import msgspec

from netwright_vendors.api import access, secrets
from netwright_vendors.api.device import (
    DeviceError,
    Identity,
    LldpNeighbor,
    PendingCommit,
    PortState,
    SessionState,
)
from netwright_vendors.api.platform import Config
from netwright_vendors.formats.structured.platform import StructuredPlatform
from netwright_vendors.onbox.client import Agent

T = TypeVar("T")


class AgentDevice:
    def __init__(self, agent: Agent, platform: StructuredPlatform) -> None:
        self._agent = agent
        self._platform = platform

    def close(self) -> None:
        self._agent.close()

    def identity(self) -> Identity:
        return self._get("identity", Identity)

    def running(self) -> Config:
        return self._get("running", dict[str, str])

    def startup(self) -> Config:
        return self._get("startup", dict[str, str])

    def compare(self, config: Config) -> str:
        running = self.running()
        self._agent.call("vet", running=running, config=dict(config))
        return self._platform.diff(running, config).text

    def commit(self, config: Config, *, name: str | None, revert_in: int | None, lease: int | None) -> None:
        switch = self._agent.endpoint.switch
        if unresolved := secrets.names(config):
            raise DeviceError(switch, "rejected", f"the secret {unresolved[0]} was given no value")
        access.require_admitted(switch, self._platform.allowed_sources(config), self._agent.source)
        try:
            self._agent.call("commit", config=dict(config), name=name, revert_in=revert_in, lease=lease)
        except DeviceError as error:
            detail = secrets.redact(
                error.message.removeprefix(f"{switch}: "), self._platform.secret_values(config)
            )
            raise DeviceError(switch, error.failure, detail) from None

    def pending(self) -> PendingCommit | None:
        found = self._agent.call("pending")
        return PendingCommit(found["name"], found["seconds_left"]) if found else None

    def confirm(self, name: str | None, *, lease: int | None) -> None:
        self._agent.call("confirm", name=name, lease=lease)

    def revert(self, name: str | None, *, lease: int | None) -> None:
        self._agent.call("revert", name=name, lease=lease)

    def save(self, *, lease: int | None) -> None:
        self._agent.call("save", lease=lease)

    def sessions(self) -> Sequence[SessionState]:
        return self._get("sessions", list[SessionState])

    def routes(self) -> Mapping[str, frozenset[str]]:
        return self._get("routes", dict[str, frozenset[str]])

    def ports(self) -> Mapping[str, PortState]:
        return self._get("ports", dict[str, PortState])

    def lldp(self) -> Mapping[str, LldpNeighbor]:
        return self._get("lldp", dict[str, LldpNeighbor])

    def ping(self, address: str, source: str) -> bool:
        return self._get("ping", bool, address=address, source=source)

    def _get(self, operation: str, shape: type[T], **arguments: Any) -> T:
        try:
            return msgspec.convert(self._agent.call(operation, **arguments), shape)
        except msgspec.ValidationError as error:
            detail = f"its reply to `{operation}` has the wrong shape: {error}"
            raise DeviceError(self._agent.endpoint.switch, "bad-reply", detail) from None


class TenantAgentDevice(AgentDevice):
    """Of a platform that renders tenants or bonds."""

    def vrf_sessions(self) -> Mapping[str, Sequence[SessionState]]:
        return self._get("vrf_sessions", dict[str, list[SessionState]])

    def vrf_routes(self) -> Mapping[str, Mapping[str, frozenset[str]]]:
        return self._get("vrf_routes", dict[str, dict[str, frozenset[str]]])

    def tunnels(self) -> Mapping[int, frozenset[str]]:
        return {int(vni): peers for vni, peers in self._get("tunnels", dict[str, frozenset[str]]).items()}

    def bonds(self) -> Mapping[int, frozenset[str]]:
        return {int(lag): ports for lag, ports in self._get("bonds", dict[str, frozenset[str]]).items()}
