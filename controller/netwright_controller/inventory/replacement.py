"""Replacing a switch's hardware: the new serial and host key go on the record."""

from netwright_controller.store import Event, Store, event


@event("switch.replaced")
class Replaced(Event):
    target: str
    switch: str
    serial: str
    fingerprint: str
    previous_serial: str = ""
    previous_fingerprints: tuple[str, ...] = ()
    reason: str = ""


def stream_of(target: str) -> str:
    return f"inventory/{target}"


def recorded_serials(store: Store, target: str) -> dict[str, str]:
    """The serial of each switch that was replaced. It wins over the one in the intent."""
    events = (record.event for record in store.read(stream_of(target)))
    return {each.switch: each.serial for each in events if isinstance(each, Replaced)}
