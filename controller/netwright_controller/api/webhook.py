"""Posts rollout events to one address: in order, at least once, and whichever process recorded them."""

import hashlib
import hmac
import logging
import os
import threading
from pathlib import Path
from urllib.parse import urlsplit

import requests

from netwright_compiler.base.errors import BadInput, NetwrightError
from netwright_controller.base import documents
from netwright_controller.services.history import Entry, Follower, entry
from netwright_controller.store import Store

SECRET_VARIABLE = "NETWRIGHT_WEBHOOK_SECRET"
_TOPICS = [
    f"rollout.{name}"
    for name in (
        *("started", "wave-started", "wave-passed", "work-ordered", "work-done", "paused", "resumed"),
        *("turned-back", "completed", "rolled-back", "refused", "withdrawn"),
    )
]
_POLL_SECONDS = 0.5
_LONGEST_PAUSE = 60
_TIMEOUT = 10
_logger = logging.getLogger("netwright.webhook")


class Webhook(threading.Thread):
    """`cursor` is a file that holds how far delivery has come, so that a restart loses no event."""

    def __init__(self, store: Store, url: str, cursor: Path) -> None:
        super().__init__(name="webhook", daemon=True)
        _check(url)
        self._store, self._url = store, url
        self._secret = os.environb.get(SECRET_VARIABLE.encode(), b"")
        self._stopping = threading.Event()
        self._follower = Follower(store, _TOPICS, cursor)

    def stop(self) -> None:
        self._stopping.set()
        self.join(_TIMEOUT)

    def run(self) -> None:
        pause = _POLL_SECONDS
        while not self._stopping.wait(pause):
            try:
                for record in self._follower.pull():
                    self._post(entry(record))
                pause = _POLL_SECONDS
            except (OSError, NetwrightError) as error:
                pause = min(2 * pause, _LONGEST_PAUSE)
                # The text of an error from `requests` quotes the address, which often holds a secret.
                cause = error.message if isinstance(error, NetwrightError) else type(error).__name__
                _logger.warning("The webhook failed (%s); trying again in %g s", cause, pause)

    def _post(self, event: Entry) -> None:
        body = documents.encode({"network": self._store.network, "event": event})
        headers = {"Content-Type": "application/json"}
        if self._secret:
            headers["Netwright-Signature"] = (
                "sha256=" + hmac.new(self._secret, body, hashlib.sha256).hexdigest()
            )
        with requests.post(
            self._url, body, headers=headers, timeout=_TIMEOUT, allow_redirects=False, stream=True
        ) as answer:
            if answer.status_code // 100 != 2:
                raise NetwrightError("webhook", f"status {answer.status_code}")


def _check(url: str) -> None:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return
    except ValueError:
        pass
    raise BadInput("webhook", "the webhook's address is not an http:// or https:// URL")
