"""LACP on EOS, and the Ethernet segment of a bond that ends on two switches."""

from textwrap import wrap

from netwright_compiler.gsc import Gsc, Segment

_UPLINKS = "link tracking group netwright-uplinks"
UPSTREAM = f"   {_UPLINKS} upstream\n"
_RECOVERY_SECONDS = 60  # for BGP to converge before the hosts send again


def member(lag: int) -> str:
    return f"   channel-group {lag} mode active\n   lacp timer fast\n"


def is_multihomed(gsc: Gsc) -> bool:
    return any(lag.segment for lag in gsc.lags)


def tracking(gsc: Gsc) -> str:
    """EOS shuts the group's downstream interfaces while none of its upstream ones is up."""
    return f"{_UPLINKS}\n   recovery delay {_RECOVERY_SECONDS}\n" if is_multihomed(gsc) else ""


def segment(segment: Segment) -> str:
    """The route target is the one that RFC 7432 derives from the ESI, as the other platforms do."""
    octets = segment.esi.split(":")
    return (
        "   !\n"
        "   evpn ethernet-segment\n"
        f"      identifier {':'.join(wrap(''.join(octets), 4))}\n"
        f"      route-target import {':'.join(octets[1:7])}\n"
        f"   lacp system-id {'.'.join(wrap(segment.system_id.replace(':', ''), 4))}\n"
        f"   {_UPLINKS} downstream\n"
    )
