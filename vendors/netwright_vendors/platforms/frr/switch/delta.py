"""The vtysh commands that turn one FRR config into another without a moment of half-made policy.

frr-reload.py deletes before it adds, and edits route maps while sessions use them. Here no route map or
list is ever edited: a changed one is built under a spare name, its users are moved to that, and then the
same is done again to get the proper name back.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from netwright_vendors.onbox.outlines import Tree, values
from netwright_vendors.platforms.frr.switch import policy, syntax

# A new value replaces the old one. Removing it first would reset a session or withdraw a route.
_SETTING = re.compile(
    r"(hostname|frr defaults|log syslog|description|bgp router-id|bgp confederation identifier|coalesce-time"
    r"|zebra nexthop-group keep|rd|bgp listen limit|evpn mh startup-delay|neighbor \S+ local-as"
    r"|maximum-paths( ibgp)?|(network|aggregate-address) \S+|detect-multiplier|(transmit|receive)-interval"
    r"|neighbor \S+ maximum-prefix"
    r"|neighbor \S+ (remote-as|password|description|timers connect|timers|bfd profile|allowas-in))(?= |$)"
)
# Whatever takes over from these must be in place before they go.
_REMOVED_LAST = re.compile(r"(ip route|ipv6 route|network|aggregate-address|profile|neighbor \S+ route-map) ")
_SECTION = re.compile(r"(route-map|router|profile|peer) ")
_NEGATED_WITHOUT_VALUE = re.compile(r"(neighbor \S+ |enable )?(description|password)(?= )")
SPARE = re.compile(r"-nw+(?=\s)")
"""What a spare name ends in."""
PROBE = "! the new neighbors try to connect\n"
_VRF_ROUTER = re.compile(r"router bgp \S+ vrf (\S+)")
_LEAK = re.compile(r"import vrf (?!route-map )")
_NEIGHBOR_ORDER = {"interface": 3, "remote-as": 4, "peer-group": 5, "activate": 7}


def scripts(old: Tree, new: Tree, probing: bool = False) -> list[str]:
    """To be run in order. Each relies on all that came before, so the first failure must stop the rest.

    With `probing`, a script may end in `PROBE`, and bgpd must then have time to act before the next.
    """
    if (released := _without_ties(old, new)) != old:
        return [_script(_removals(old, released, lambda line: True)), *scripts(released, new, probing)]
    before, after = policy.split(old)[0], policy.split(new)[0]
    edited = {name for name, lines in after.items() if before.get(name, lines) != lines}
    if not edited:
        return [script for script in _transition(old, new, probing) if script]
    uses = {name: policy.references(lines) for name, lines in after.items()}
    while users := {name for name, used in uses.items() if name not in edited and used & edited}:
        edited |= users
    suffix = "-nw"
    while any((kind, name + suffix) in before or (kind, name + suffix) in after for kind, name in edited):
        suffix += "w"
    spare = policy.renamed(new, edited, suffix)
    both = (*_transition(old, spare, probing), *_transition(spare, new, probing))
    return [script for script in both if script]


def _without_ties(old: Tree, new: Tree) -> Tree:
    """`old` without the VNIs and the leaking of the VRFs whose routers go. FRR asks for that first."""
    leaving = {found[1] for found in map(_VRF_ROUTER.fullmatch, old.keys() - new.keys()) if found}
    if not leaving:
        return old
    imports = {f"import vrf {name}" for name in leaving}
    result = dict(old)
    for header, section in old.items():
        if header.startswith("vrf ") and header.split()[1] in leaving:
            result[header] = _without(section, lambda line: line.startswith("vni "))
        elif _VRF_ROUTER.fullmatch(header):
            result[header] = _without(section, imports.__contains__ if header in new else _LEAK.match)
    return result


def _without(section: Tree, unwanted: Callable[[str], object]) -> Tree:
    return {line: _without(below, unwanted) for line, below in section.items() if not unwanted(line)}


def _transition(old: Tree, new: Tree, probing: bool) -> tuple[str, ...]:
    """For two configs in which policy objects of the same name are the same."""
    old_objects, old_rest = policy.split(old)
    new_objects, new_rest = policy.split(new)
    created: Tree = {}
    for name in sorted(new_objects.keys() - old_objects.keys(), key=lambda n: (n[0] == "route-map", n)):
        created.update(new_objects[name])
    deleted: Tree = {
        f"no {policy.definition(next(iter(old_objects[name])))}": {}
        for name in sorted(old_objects.keys() - new_objects.keys(), key=lambda n: (n[0] != "route-map", n))
    }
    departures: Tree = {}
    for header in old_rest.keys() & new_rest.keys():
        if header.startswith("router bgp ") and (names := _departing(old_rest[header], new_rest[header])):
            ranges = (line for line in old_rest[header] if _listening_group(line) in names)
            departures[header] = {f"no {line}": {} for line in ranges}
            departures[header] |= {f"no neighbor {name}": {} for name in names}
            old_rest[header] = _without_neighbors(old_rest[header], set(names))
    early, probes, ends = dict(new_rest), {}, {}
    for header in filter(_VRF_ROUTER.fullmatch, new_rest):
        # Leaking comes when both routers are whole. Otherwise FRR would make up the one that is missing.
        early[header] = _without_new_leaks(old_rest.get(header, {}), new_rest[header])
    for header, router in new_rest.items() if probing else ():
        if header.startswith("router bgp ") and (
            ports := _arriving_with_bfd(old_rest.get(header, {}), router)
        ):
            early[header] = _without_neighbors(early[header], set(ports))
            probes[header], ends[header] = _probes(ports)
    first = (
        departures,
        _removals(old_rest, new_rest, lambda line: not _REMOVED_LAST.match(line)),
        _additions(old_rest, early),
        probes,
    )
    second = (
        _additions(early, new_rest),
        _solo({header: section for header, section in new_rest.items() if old.get(header) != section}),
        ends,
        _removals(old_rest, new_rest, lambda line: bool(_REMOVED_LAST.match(line))),
    )
    changes = ["".join(map(_script, each)) for each in (first, second)]
    middle = [changes[0] + PROBE, changes[1]] if probes else ["".join(changes)]
    return _script(created), *middle, _script(deleted)


def _without_new_leaks(old: Tree, new: Tree) -> Tree:
    return {
        line: _without_new_leaks(old.get(line, {}), below)
        for line, below in new.items()
        if line in old or not _LEAK.match(line)
    }


def solo(config: Tree) -> str:
    """The commands that give every neighbor a queue of updates of its own.

    Neighbors with the same export policy share one. When a change of policy or a route refresh takes one of
    them out, FRR leaves its queued withdrawals behind, and it keeps those routes for good. FRR 8.4 neither
    prints `solo` for a group nor passes it on to new members, so the driver repeats it, outside the config.
    """
    return _script(_solo(config))


def _solo(config: Tree) -> Tree:
    commands: Tree = {}
    for header, router in config.items():
        declared = _declarations(router) if header.startswith("router bgp ") else {}
        members = {
            name for name, lines in declared.items() if any("peer-group" in each[:-1] for each in lines)
        }
        if names := [name for name in declared if name not in members]:
            commands[header] = {f"neighbor {name} solo": {} for name in names}
    return commands


def _arriving_with_bfd(old: Tree, new: Tree) -> dict[str, str]:
    """The ports of new unnumbered neighbors whose group has BFD, each with the neighbor's AS number."""
    return {
        words[0]: numbers[0]
        for words in (line.split() for line in values(new, "neighbor") if f"neighbor {line}" not in old)
        if words[1:3] == ["interface", "peer-group"]
        and f"neighbor {words[-1]} bfd" in new
        and (numbers := values(new, f"neighbor {words[0]} remote-as"))
    }


def _probes(ports: Mapping[str, str]) -> tuple[Tree, Tree]:
    """Commands that have new neighbors try to connect before they join their group, and their undoing.

    bgpd tells bfdd the port of a link-local peer only once it has tried to connect, and FRR 10.3.0 does not
    try while BFD is down. So a neighbor starts without BFD, and with a family in which nothing is announced.
    """
    family = "address-family ipv4 multicast"
    declared: Tree = {f"neighbor {port} interface remote-as {asn}": {} for port, asn in ports.items()}
    return (
        {**declared, family: {f"neighbor {port} activate": {} for port in ports}},
        {family: {f"no neighbor {port} activate": {} for port in ports}},
    )


def _departing(old: Tree, new: Tree) -> list[str]:
    """Neighbors and then groups that go, or that FRR can change only by deleting them."""
    before, after = _declarations(old), _declarations(new)
    names = {name for name, lines in before.items() if after.get(name) != lines}
    names |= _reclassified(old, new, before)
    groups = {name for name in names if ("peer-group",) in before[name]}
    # Deleting a group deletes its members.
    names |= {name for name, lines in before.items() if any(words[-1] in groups for words in lines)}
    return sorted(names, key=lambda name: (name in groups, name))


def _reclassified(old: Tree, new: Tree, declarations: Mapping[str, set[tuple[str, ...]]]) -> set[str]:
    """The neighbors whose kind a change of confederation alters. It resets their sessions in any case.

    FRR 10.3 files each update group under its neighbors' kind, and works that out again to remove the group.
    If a `bgp confederation` line has changed it meanwhile, a freed group stays on file, and bgpd dies.
    """
    if bool(values(old, "bgp confederation identifier")) != bool(values(new, "bgp confederation identifier")):
        return {name for name, lines in declarations.items() if ("peer-group",) not in lines}
    moved = set(values(old, "bgp confederation peers")) ^ set(values(new, "bgp confederation peers"))
    lines = map(str.split, values(old, "neighbor"))
    return {words[0] for words in lines if words[-2] == "remote-as" and words[-1] in moved}


def _declarations(router: Tree) -> dict[str, set[tuple[str, ...]]]:
    found: dict[str, set[tuple[str, ...]]] = {}
    for words in map(str.split, router):
        if words[0] == "neighbor" and words[2] in ("interface", "peer-group", "remote-as"):
            found.setdefault(words[1], set()).add(tuple(words[2:3] if words[2] == "remote-as" else words[2:]))
    return found


def _without_neighbors(section: Tree, names: set[str]) -> Tree:
    return _without(
        section,
        lambda line: (line.split()[1] if line.startswith("neighbor ") else _listening_group(line)) in names,
    )


def _listening_group(line: str) -> str:
    return line.split()[-1] if line.startswith("bgp listen range ") else ""


def _removals(old: Tree, new: Tree, due: Callable[[str], bool]) -> Tree:
    replaced = {_setting(line) for line in new if line not in old}
    commands: Tree = {}
    for line, below in reversed(old.items()):
        if line in new or syntax.CONTAINER.fullmatch(line):
            if inside := _removals(below, new.get(line, {}), due):
                commands[line] = inside
        elif due(line) and _setting(line) not in replaced:
            commands[_negated(line)] = {}
    return commands


def _additions(old: Tree, new: Tree) -> Tree:
    groups = {
        line.split()[1] for line in new if line.startswith("neighbor ") and line.endswith(" peer-group")
    }
    commands: Tree = {}
    for line in sorted(new, key=lambda line: _order(line, groups)):
        inside = _additions(old.get(line, {}), new[line]) if new[line] else {}
        if inside or line not in old:
            commands[line] = inside
    return commands


def _order(line: str, groups: set[str]) -> int:
    """A session gets its group and its policies before it is activated."""
    words = line.split()
    if words[0] == "neighbor":
        if words[1] in groups:
            return 1 if words[2] == "peer-group" else 2
        return _NEIGHBOR_ORDER.get(words[2], 6)
    if _listening_group(line):
        return 9
    return 8 if words[0] in ("address-family", "router") else 0


def _setting(line: str) -> str:
    """What two lines have in common when one replaces the other."""
    if found := _SETTING.match(line):
        return found[0]
    if used := policy.reference(line):
        start, end = used[1]
        return line[:start] + line[end:]
    return line


def _negated(line: str) -> str:
    if line.startswith("no "):
        return line[3:]
    found = _NEGATED_WITHOUT_VALUE.match(line)
    return f"no {found[0] if found else line}"


def _script(commands: Tree, indent: str = "") -> str:
    return "".join(
        f"{indent}{line}\n"
        + (f"{_script(below, indent + ' ')}{indent}exit\n" if below or _SECTION.match(line) else "")
        for line, below in commands.items()
    )
