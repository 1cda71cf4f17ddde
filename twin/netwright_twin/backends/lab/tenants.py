"""Compares the tenants' tables on real routers, and real pings between hosts, with the built-in engine."""

import time
from collections.abc import Iterator, Mapping, Sequence

from netwright_compiler.base.frozen import Frozen
from netwright_compiler.base.listing import counted
from netwright_lab import pings, vrfs
from netwright_lab.lab import Lab
from netwright_lab.pings import Outcome, Ping
from netwright_lab.processes import in_parallel
from netwright_twin.backends.lab import peers
from netwright_twin.overlay import Endpoint, Overlay, VrfRoute
from netwright_twin.report import CheckResult, Counterexample

# How many readings in a row must be the same. A state that was not predicted is given longer to pass.
_QUIET_AS_PREDICTED, _QUIET_OTHERWISE = 2, 8
_MAX_READINGS = 60
_PAUSE = 4.0  # between readings that disagree; a new leaf holds its bonds down for 15 s
_PING_ROUNDS = 3
_SHOWN = 10
_PARTNERS = 64  # the most addresses that one address pings
# A multihoming switch announces only hosts that have answered it, and an ACL may keep it from asking.
_ADDRESS_NEIGHBORS = """ip neighbor show nud stale | while read -r address _ device _; do
    case "$device $address" in
        *" fe80:"*) ;;
        vlan*) ping -c 1 -W 1 -I "$device" "$address" > /dev/null & ;;
    esac
done"""


class Comparison(Frozen):
    routes: int
    wrong_routes: tuple[Counterexample, ...]
    pings: int
    answered: int
    wrong_pings: tuple[Counterexample, ...]
    pairs_left_out: int


def compare(lab: Lab, overlay: Overlay) -> Comparison:
    """The lab must run all the switches and hosts of `overlay`, and its underlay must have settled."""
    peers.run_in_vrfs(lab, overlay)
    overlay = overlay.with_peers(overlay.peers)
    tables = _settled_tables(lab, overlay)
    pairs, left_out = _pairs(lab, overlay)
    outcomes = _ping(lab, overlay, pairs)
    faults = (_ping_fault(overlay, *pair, outcome) for pair, outcome in zip(pairs, outcomes, strict=True))
    return Comparison(
        routes=sum(len(table) for each in tables.values() for table in each.values()),
        wrong_routes=tuple(_route_faults(overlay, tables)),
        pings=len(pairs),
        answered=sum(bool(outcome.reached) and outcome.answered for outcome in outcomes),
        wrong_pings=tuple(filter(None, faults)),
        pairs_left_out=left_out,
    )


def checks(states: Sequence[Comparison], *, has_vrfs: bool) -> Iterator[CheckResult]:
    """With no states, the lab could not run all the switches and hosts."""
    scope = f"in {counted(len(states), 'state')}, against the built-in engine"
    routes, sent = sum(each.routes for each in states), sum(each.pings for each in states)
    wrong_routes = tuple(fault for each in states for fault in each.wrong_routes)
    wrong_pings = tuple(fault for each in states for fault in each.wrong_pings)
    left_out = sum(each.pairs_left_out for each in states)

    def verdict(name: str, count: int, noun: str, faults: tuple[Counterexample, ...]) -> CheckResult:
        if not states:
            return CheckResult(name, "not-run", "the lab does not run all the switches and their hosts")
        detail = f"{counted(count, noun)} {scope}"
        return CheckResult(
            name, "fail" if faults else "pass" if count else "not-run", detail, faults[:_SHOWN]
        )

    if has_vrfs:
        yield verdict("vrf-agreement", routes, "route", wrong_routes)
    if left_out and not wrong_pings:
        yield CheckResult(
            "host-traffic", "not-run", f"{sent:,} pings agree, and {left_out:,} were too many to send"
        )
    else:
        yield verdict("host-traffic", sent, "ping", wrong_pings)


def _settled_tables(lab: Lab, overlay: Overlay) -> dict[str, vrfs.Tables]:
    gscs = overlay.network.gscs
    leaves = [name for name in lab.switches if gscs[name].vrfs and overlay.is_running(name)]
    # The engine takes every host to have spoken, and a switch announces only those that have.
    greetings = [
        Ping(host, each.name, address.partition("/")[0], gateway)
        for host in lab.record.hosts
        for each in overlay.hosts.interfaces[host]
        for address, gateway in zip(each.addresses, each.gateways, strict=True)
    ]
    last: dict[str, vrfs.Tables] = {}
    quiet, as_predicted = 0, False
    for reading in range(_MAX_READINGS):
        if not as_predicted:
            if reading:
                in_parallel(lambda name: lab.exec(name, _ADDRESS_NEIGHBORS), leaves)
                time.sleep(_PAUSE)
            pings.send(lab, greetings, tries=1)
        time.sleep(1)
        tables = dict(zip(leaves, in_parallel(lambda name: vrfs.read(lab, name), leaves), strict=True))
        quiet, last = quiet + 1 if tables == last else 1, tables
        as_predicted = not any(_route_faults(overlay, tables))
        if quiet >= (_QUIET_AS_PREDICTED if as_predicted else _QUIET_OTHERWISE):
            break
    return last


def _route_faults(overlay: Overlay, tables: Mapping[str, vrfs.Tables]) -> Iterator[Counterexample]:
    for switch, found in tables.items():
        for vrf in sorted(found.keys() | {each.name for each in overlay.network.gscs[switch].vrfs}):
            real, ours = found.get(vrf, {}), {route.prefix: route for route in overlay.table(switch, vrf)}
            for prefix in sorted(real.keys() | ours.keys()):
                predicted = _next_hops(ours[prefix], real.get(prefix)) if prefix in ours else None
                if real.get(prefix) != predicted:
                    summary = f"{switch} reaches {prefix} in VRF {vrf} by {_shown(real.get(prefix))}"
                    summary += f"; the built-in engine says {_shown(predicted)}"
                    yield Counterexample(summary, switch, prefix)


def _next_hops(route: VrfRoute, real: frozenset[str] | None) -> frozenset[str]:
    """FRR leaks a connected subnet as a second lookup, in the VRF that has it."""
    lookup = frozenset([vrfs.lookup_in(route.leaked_from)])
    if route.leaked_from and not route.tunnels and real == lookup:
        return lookup
    return frozenset([*route.interfaces, *(vrfs.tunnel(hop.endpoint, hop.vni) for hop in route.tunnels)])


def _shown(hops: frozenset[str] | None) -> str:
    return "no route" if hops is None else ", ".join(sorted(hops)) or "no next hop"


def _pairs(lab: Lab, overlay: Overlay) -> tuple[list[tuple[Endpoint, str]], int]:
    """Each address of each host, with the addresses of the others. Also counts the pairs that do not fit."""
    running = lab.record.hosts
    endpoints = [each for each in overlay.hosts.endpoints if each.host in running]
    addresses = {f: sorted({each.address for each in endpoints if each.family == f}) for f in (4, 6)}
    pairs, left_out = [], 0
    for number, source in enumerate(endpoints):
        own = {each.address for each in overlay.hosts.of_host[source.host]}
        others = [address for address in addresses[source.family] if address not in own]
        step = len(others) // (_PARTNERS + 1) + 1
        chosen = others[number % step :: step]
        pairs += [(source, address) for address in chosen]
        left_out += len(others) - len(chosen)
    return pairs, left_out


def _ping(lab: Lab, overlay: Overlay, pairs: Sequence[tuple[Endpoint, str]]) -> list[Outcome]:
    """A ping that disagrees is sent again, as bonds may still be settling. No arrival is forgotten."""
    outcomes = [Outcome(frozenset(), False)] * len(pairs)
    due = list(range(len(pairs)))
    for _ in range(_PING_ROUNDS):
        asked = [Ping(s.host, s.interfaces[0].name, s.address, to) for s, to in (pairs[at] for at in due)]
        for at, new in zip(due, pings.send(lab, asked), strict=True):
            outcomes[at] = Outcome(outcomes[at].reached | new.reached, outcomes[at].answered or new.answered)
        if not (due := [at for at in due if _ping_fault(overlay, *pairs[at], outcomes[at])]):
            break
    return outcomes


def _ping_fault(overlay: Overlay, source: Endpoint, address: str, real: Outcome) -> Counterexample | None:
    """A real packet takes one branch. Where the engine's branches end differently, any end agrees."""
    possible = overlay.receivers(source, address)
    reached = [each for each in possible if each.host in real.reached]
    missed = [each for each in possible if each not in reached and overlay.delivers(source, each)]
    if strays := sorted(real.reached - {each.host for each in possible}):
        cause = f"reached {', '.join(strays)}, and the built-in engine says that it cannot"
    elif missed:
        cause = f"did not reach {missed[0].host}, and the built-in engine says that it does"
    elif not real.answered and any(overlay.delivers(each, source) for each in reached):
        cause = "got no reply, and the built-in engine says that it does"
    elif (
        real.answered and reached and not any(source in overlay.receivers(e, source.address) for e in reached)
    ):
        cause = "got a reply, and the built-in engine says that it cannot"
    else:
        return None
    return Counterexample(f"a ping from {source} to {address} {cause}", source.host, address)
