"""The part of EVPN multihoming that FRR leaves to a switch chip's driver, done with nftables.

zebra elects each segment's designated forwarder, knows its other switches and tracks the uplinks, but Linux
acts on none of that. A small process follows zebra and keeps rules in step with it.
"""

from __future__ import annotations

import contextlib
import json
import os
import socket
import time
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from netwright_vendors.formats.linux.switch import lacp, nftables, syntax
from netwright_vendors.onbox.system import Failure, detach, write
from netwright_vendors.onbox.transaction import STATE

_OWNER = STATE / "segments"  # names the one process that may write the rules
_ZEBRA = "/run/frr/zebra.vty"
_TABLES = _MARKING, _FLOODING, _HOLDING = [
    f"{each} netwright-segments" for each in ("ip", "bridge", "netdev")
]
_FIRST_MARK = 0x4E570000
_POLL_SECONDS = 0.5
_REFRESH_SECONDS = 30  # after which rules that someone has removed are back


def follow(config: Mapping[str, str]) -> None:
    """Starts the process, in place of any earlier one, or ends it when `config` has no segment."""
    if not (ports := lacp.multihomed(syntax.stanzas(config))):
        _OWNER.unlink(missing_ok=True)
        return
    name = os.urandom(8).hex()
    write(_OWNER, name)
    if not detach(lambda: _run(name, ports)):
        raise Failure("rejected", "the process that filters multihomed bonds could not be started")


def _run(name: str, ports: Collection[str]) -> None:
    written, due = None, 0.0
    try:
        while _OWNER.read_text() == name:
            # While zebra restarts, the kernel forwards as before, and so the rules stay too.
            with contextlib.suppress(OSError, ValueError, Failure):
                text = rules(_show("evpn es"), _show("evpn"), ports)
                if text != written or time.monotonic() > due:
                    nftables.replace(_TABLES, text)
                    written, due = text, time.monotonic() + _REFRESH_SECONDS
            time.sleep(_POLL_SECONDS)
    except FileNotFoundError:
        nftables.replace(_TABLES, "")


def rules(segments: list[dict[str, Any]], evpn: Mapping[str, Any], ports: Collection[str]) -> str:
    """From zebra's replies. `ports` are those of all multihomed bonds."""
    local = [each for each in segments if "local" in each.get("flags", ()) and "accessPort" in each]
    peers = sorted({peer for each in local for peer in each.get("vteps", ())})
    # A packet keeps its mark when it leaves the tunnel, which tells the bridge where it came from.
    marks = {peer: _FIRST_MARK + index for index, peer in enumerate(peers)}
    marking = [f"udp dport 4789 ip saddr {peer} meta mark set {mark}" for peer, mark in marks.items()]
    flooding = [rule for each in local for rule in _flooding(each, marks)]
    cut_off = evpn.get("uplinkConfigCount") and not evpn.get("uplinkActiveCount")
    starting = evpn.get("startupDelayTimer", "-")[0].isdigit()
    # zebra would set these ports "protodown", which few drivers can do.
    holding = lacp.holding(_HOLDING, ports if cut_off or starting else ())
    return _table(_MARKING, "input", marking) + _table(_FLOODING, "forward", flooding) + holding


def _flooding(segment: dict[str, Any], marks: Mapping[str, int]) -> Iterator[str]:
    """Of the frames flooded over VXLAN a host gets one copy, and none from a switch that it is also on."""
    flooded = f'meta pkttype {{ broadcast, multicast }} iifname "vni*" oifname "{segment["accessPort"]}"'
    if "nonDF" in segment["flags"]:
        yield f"{flooded} drop"
    else:
        yield from (f"{flooded} meta mark {marks[peer]} drop" for peer in segment.get("vteps", ()))


def _table(name: str, hook: str, lines: list[str]) -> str:
    chain = [f"chain {hook} {{", f"type filter hook {hook} priority 0;", *lines, "}"]
    return "\n".join([f"table {name} {{", *chain, "}\n"])


def _show(command: str) -> Any:
    """Asks zebra as vtysh does, which costs a small part of starting vtysh."""
    with socket.socket(socket.AF_UNIX) as zebra:
        zebra.settimeout(10)
        zebra.connect(_ZEBRA)
        zebra.sendall(f"show {command} json\0".encode())
        reply = b""
        while reply[-4:-1] != b"\0\0\0":  # and then a byte of status
            if not (more := zebra.recv(1 << 16)):
                raise ConnectionResetError
            reply += more
    return json.loads(reply[:-4])
