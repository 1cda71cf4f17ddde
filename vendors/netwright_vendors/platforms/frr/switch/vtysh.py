"""FRR's running config and its BGP sessions, through vtysh. SONiC has the same command."""

from __future__ import annotations

import contextlib
import re
import socket
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from netwright_vendors.onbox import outlines
from netwright_vendors.onbox.system import Failure, attempt, run_json, write
from netwright_vendors.platforms.frr.switch import delta, listing, releases, syntax, vty

_NEEDED = ("zebra", "bgpd", "staticd")
# The daemon behind a top-level line, for those that a config need not use. vtysh drops such a line in
# silence when its daemon is not running.
_OPTIONAL = {
    "bfd": "bfdd",
    "router ospf": "ospfd",
    "router ospf6": "ospf6d",
    "router isis": "isisd",
    "router rip": "ripd",
    "router ripng": "ripngd",
    "pbr-map": "pbrd",
}
_ZEBRA_SECONDS = 30
_PROBE_SECONDS = 7  # after a script that makes a route map, bgpd holds new neighbors back for up to 5 s
_RELEASE = re.compile(r"^FRRouting (\d+\.\d+\S*)", re.MULTILINE)
_CONFIG_STARTS = "Building configuration..."
_FAILED_LINE = re.compile(r"^line (\d+): ", re.MULTILINE)
_last_read: dict[str, str] = {}  # saves a change the time of starting vtysh once more


def release() -> str:
    """As FRR prints it, such as `10.3` or `8.5.1`."""
    return _release(listing.current())


def _release(done: CompletedProcess[str]) -> str:
    if found := _RELEASE.search(done.stdout):
        return found[1]
    said = " ".join((done.stdout.partition("\n")[0] or done.stderr).split())[:200]
    raise Failure("bad-reply", f"vtysh did not tell FRR's release; it said: {said or 'nothing'}")


def _daemons(done: CompletedProcess[str]) -> list[str]:
    return done.stdout.partition(_CONFIG_STARTS)[0].rstrip().rpartition("\n")[2].split()


def read() -> dict[str, str]:
    """vtysh leaves out, without a word, the config of a daemon that is not running."""
    done = listing.current()
    if refusal := releases.refusal(running := _release(done)):
        raise Failure("unsupported", refusal)
    _last_read["release"] = running
    text = done.stdout.partition(_CONFIG_STARTS)[2]
    daemons = _daemons(done)
    needed = (*_NEEDED, "mgmtd") if releases.number(running) >= releases.MGMTD else _NEEDED
    if absent := [name for name in needed if name not in daemons]:
        raise Failure(
            "bad-reply", f"vtysh cannot reach {', '.join(absent)}, so the config cannot be read whole"
        )
    if done.returncode or not text.rstrip().endswith("\nend"):
        raise Failure("bad-reply", "vtysh gave an empty or cut-off config")
    # vtysh and each daemon have a hostname of their own, and all that differ are printed.
    lines = text.partition("Current configuration:\n")[2].rstrip().splitlines()[:-1]
    others = (line for line in lines if not line.startswith("hostname "))
    return {"frr.conf": "\n".join([f"hostname {socket.gethostname()}", *others]) + "\n"}


def require_daemons(config: str) -> None:
    """Refuses a frr.conf that has lines for a daemon which is not running."""
    tree = syntax.frr_conf(config)
    used = {
        daemon: start
        for start, daemon in _OPTIONAL.items()
        if any(outlines.starts_with_any(line, [start]) for line in tree)
    }
    running = _daemons(listing.current()) if used else []
    for daemon, start in used.items():
        if daemon not in running:
            raise Failure(
                "unsupported", f"the new config has `{start}`, and FRR's {daemon} is not running; enable it"
            )


def apply(old: str, new: str) -> None:
    before, after = syntax.frr_conf(old), syntax.frr_conf(new)
    if before == after:
        return
    number = releases.number(_last_read.get("release") or release())
    # A forking vtysh has a reader for each daemon, and only one of them would get the text from a pipe.
    flags = ["--no-fork"] if number >= releases.FORKING_VTYSH else []
    for script in delta.scripts(before, after, probing=number in releases.WAITING_FOR_BFD):
        done = attempt(["vtysh", *flags, "-f", "/dev/stdin"], script)
        if done.returncode:
            raise Failure("rejected", _refusal(script, done.stdout + done.stderr))
        if script.endswith(delta.PROBE):
            time.sleep(_PROBE_SECONDS)


def await_interfaces(vrfs: Mapping[str, str]) -> None:
    """zebra hears of links and of addresses in two threads, and drops an address that overtakes its link."""
    deadline = time.monotonic() + _ZEBRA_SECONDS
    late = list(vrfs)
    while late:
        if time.monotonic() > deadline:
            raise Failure("timeout", f"zebra has not learned of {late[0]} in {_ZEBRA_SECONDS} s")
        known = vty.show("zebra", "interface vrf all")
        seen = {name: each.get("vrfName") for name, each in known.items() if each.get("index")}
        late = [name for name in late if seen.get(name) != (vrfs[name] or "default")]
        time.sleep(0.05 if late else 0)


def save(config: str, path: Path) -> None:
    # FRR prints nothing for forwarding that is on, and does not turn it on unless told.
    config += "".join(f"{ip} forwarding\n" for ip in ("ip", "ipv6") if f"no {ip} forwarding" not in config)
    write(path, config + delta.solo(syntax.frr_conf(config)), mode=0o640, like=path.parent)


def _refusal(script: str, output: str) -> str:
    lines = [line.strip() for line in delta.SPARE.sub("", script).splitlines()]
    numbers = sorted({int(number) for number in _FAILED_LINE.findall(output) if int(number) <= len(lines)})
    refused = ", ".join(f"`{syntax.SECRETS.hidden(lines[number - 1])}`" for number in numbers[:3])
    # The lines that start with `line N:` repeat the command, secret and all.
    reasons = [line.strip("% ") for line in output.splitlines() if line.startswith("%")]
    reason = f" ({reasons[0]})" if reasons else ""
    for value in syntax.SECRETS.values("\n".join(lines)):
        reason = reason.replace(value, "<secret>")
    return f"FRR refused {refused or 'the change'}{reason}"


def sessions() -> list[dict[str, Any]]:
    return _sessions({"default": vty.show("bgpd", "bgp neighbors")})["default"]


def vrf_sessions() -> dict[str, list[dict[str, Any]]]:
    """By the name of each VRF that has a BGP router, other than the default one."""
    routers = vty.show("bgpd", "bgp vrf all neighbors")
    return _sessions({vrf: neighbors for vrf, neighbors in routers.items() if vrf != "default"})


def _sessions(routers: Mapping[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """bgpd knows which sessions have BFD, and bfdd whether it is up."""
    active = {
        (vrf, peer): state
        for vrf, neighbors in routers.items()
        for peer, state in neighbors.items()
        if isinstance(state, dict) and state.get("addressFamilyInfo")
    }
    guarded = {key for key, state in active.items() if "peerBfdInfo" in state}
    up = _bfd_up() if guarded else set()
    found: dict[str, list[dict[str, Any]]] = {vrf: [] for vrf in routers}
    for (vrf, peer), state in active.items():
        established = state["bgpState"] == "Established"
        session = {"peer": peer, "established": established}
        session["uptime"] = state.get("bgpTimerUpMsec", 0) / 1000 * established
        session["bfd_up"] = (vrf, peer) in up if (vrf, peer) in guarded else None
        if "l2VpnEvpn" in state["addressFamilyInfo"]:
            families = state.get("neighborCapabilities", {}).get("multiprotocolExtensions", {})
            session["evpn_up"] = established and "advertisedAndReceived" in families.get("l2VpnEvpn", {})
        found[vrf].append(session)
    return found


def _bfd_up() -> set[tuple[str, str]]:
    """Each peer by its VRF and its address or, for a link-local one, its port. Without bfdd none is up."""
    peers = []
    with contextlib.suppress(Failure):
        peers = vty.show("bfdd", "bfd peers")
    return {
        (
            peer.get("vrf", "default"),
            peer.get("interface", "") if peer["peer"].startswith("fe80:") else peer["peer"],
        )
        for peer in peers
        if peer["status"] == "up"
    }


def tunnels(counts: Callable[[dict[str, Any]], bool] = lambda link: True) -> dict[str, list[str]]:
    """Each VNI that zebra has on a device that is up, with the endpoints that it floods to."""
    links = run_json(["ip", "-json", "-details", "link", "show", "up", "type", "vxlan"])
    up = {link["ifname"] for link in links if link and counts(link)}
    vnis = vty.show("zebra", "evpn vni")
    return {vni: each.get("remoteVteps", []) for vni, each in vnis.items() if each.get("vxlanIf") in up}
