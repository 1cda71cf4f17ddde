"""What drivers of a vendor's API share: one kind of error, no secret in it, and the checks before a write."""

import abc
import functools
import re
from collections.abc import Callable, Sequence
from typing import Concatenate, ParamSpec, Protocol, TypeVar, cast

from netwright_vendors.api import access, read_back, secrets
from netwright_vendors.api.device import DeviceError, Endpoint, Failure, PendingCommit
from netwright_vendors.api.platform import Config, Platform
from netwright_vendors.api.survey import Surveyor
from netwright_vendors.transport.https import Client

P = ParamSpec("P")
T = TypeVar("T")
D = TypeVar("D", bound="GuardedDevice")

PATIENCE = 10  # applying or saving a config may take this many of the endpoint's time-outs
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}")
_LONGEST_DETAIL = 400


def guarded(member: Callable[Concatenate[D, P], T]) -> Callable[Concatenate[D, P], T]:
    @functools.wraps(member)
    def call(self: D, /, *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return member(self, *args, **kwargs)
        except Exception as error:  # a library, or a reply of another shape, may raise anything
            explained = self._scrubbed(error if isinstance(error, DeviceError) else self._explain(error))
        raise explained  # out here, so that it keeps no link to an error that quotes the config

    return call


class Guard(Protocol):
    """What these checks ask of a platform."""

    def allowed_sources(self, config: Config) -> Sequence[str]: ...

    def masked(self, text: str) -> str: ...


class GuardedDevice(abc.ABC):
    _client: Client | None = None  # on a platform that is reached over HTTPS

    def __init__(self, endpoint: Endpoint, platform: Guard) -> None:
        self._endpoint = endpoint
        self._platform = platform
        self._secrets = {endpoint.password}
        try:
            self._open()
        except DeviceError:
            self.close()
            raise

    def close(self) -> None:
        if self._client:
            self._client.close()

    @abc.abstractmethod
    def pending(self) -> PendingCommit | None: ...

    @abc.abstractmethod
    def _open(self) -> None: ...

    def _ends(self) -> access.Ends | None:
        return self._client.ends if self._client else None

    def _require_name(self, name: str) -> None:
        if not _NAME.fullmatch(name):
            raise self._error("rejected", "a commit's name holds up to 40 letters, digits and _.-")

    def _require_read_back(self, sent: Config, shown: Config, unmanaged: Sequence[str]) -> None:
        """A config that the switch spells otherwise would be committed, read back as another, and undone."""
        platform = self._platform
        if lines := read_back.explain(cast(Platform, platform), sent, shown, unmanaged):
            printable = "".join(each if each.isprintable() or each == "\n" else " " for each in lines)
            detail = (
                f"it shows the new config otherwise than it was sent, so nothing was committed{printable}"
            )
            raise _Misspelt(self._endpoint.switch, "rejected", detail)

    def _require_admitted(self, config: Config, running: Config) -> None:
        """These switches do not say which address they see, so only one that cannot be translated counts."""
        platform, ends = self._platform, self._ends()
        if (
            ends
            and isinstance(platform, Surveyor)
            and (allowed := platform.allowed_sources(config))
            and ends.share_a_link(platform.survey(running).management)
            # Let in by an ACL that leaves our address out, we must be seen under another after all.
            and access.admits(platform.allowed_sources(running), ends.ours)
        ):
            access.require_admitted(self._endpoint.switch, allowed, ends.ours)

    def _require_settled(self) -> None:
        if pending := self.pending():
            raise self._error("locked", f"the commit {pending.name} is waiting to be confirmed")

    def _require_pending(self, name: str) -> PendingCommit:
        pending = self.pending()
        # `pending` describes someone else's commit in words that no commit of ours can be called.
        if pending is None or pending.name != name or not _NAME.fullmatch(name):
            raise self._error("no-pending-commit", f"no commit called {name} is pending")
        return pending

    def _explain(self, error: Exception) -> DeviceError:
        return self._error("bad-reply", f"its reply could not be read ({type(error).__name__})")

    def _scrubbed(self, error: DeviceError) -> DeviceError:
        if isinstance(error, _Misspelt):
            return error
        detail = self._redacted(error.message.removeprefix(f"{error.switch}: "))
        printable = "".join(each if each.isprintable() else " " for each in " ".join(detail.split()))
        return DeviceError(error.switch, error.failure, printable[:_LONGEST_DETAIL], help=error.help)

    def _redacted(self, text: str) -> str:
        return secrets.redact(self._platform.masked(text), self._secrets)

    def _error(self, failure: Failure, detail: str, help: str = "") -> DeviceError:
        return DeviceError(self._endpoint.switch, failure, detail, help=help)


class _Misspelt(DeviceError):
    """Its lines are already masked, and are shown whole."""
