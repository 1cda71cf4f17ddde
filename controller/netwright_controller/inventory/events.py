"""What is recorded about the hardware behind an inventory's names."""

from netwright_controller.store import Event, event


@event("switch.replaced")
class Replaced(Event):
    target: str
    switch: str
    serial: str
    fingerprints: tuple[str, ...]
    previous_serial: str = ""
    previous_fingerprints: tuple[str, ...] = ()
    reason: str = ""


@event("switch.rekeyed")
class Rekeyed(Event):
    """The same switch, or a jump host, with a new host key or certificate."""

    target: str
    switch: str
    fingerprint: str
    previous_fingerprints: tuple[str, ...]


def stream_of(target: str) -> str:
    return f"inventory/{target}"
