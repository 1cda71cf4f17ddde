"""Network devices and their filters: read from the kernel as files, and set from those."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

from netwright_vendors.formats.linux.switch import (
    devices,
    gateways,
    lacp,
    lookups,
    nftables,
    physical,
    syntax,
    vrfs,
)
from netwright_vendors.formats.linux.switch.changes import Change, alias, fits_a_batch
from netwright_vendors.formats.linux.switch.devices import Link
from netwright_vendors.onbox.outlines import Tree, plain, values
from netwright_vendors.onbox.replacing import Part
from netwright_vendors.onbox.system import Failure, read_json, run, run_json, write
from netwright_vendors.onbox.transaction import STATE

OnPlaced = Callable[[Mapping[str, str]], None]

# The kernel cannot tell a port's configured speed, FEC or breakout, so what was last set is noted here.
_NOTES = STATE / "ports.json"
_UNUSED: Tree = {syntax.SHUT: {}}


def part(on_placed: OnPlaced = lambda vrfs: None) -> Part:
    """`on_placed` gets the VRF of each device that is new in it, before those get their addresses."""
    return Part(_read, partial(_apply, on_placed))


def vet(running: Mapping[str, str], config: Mapping[str, str]) -> None:
    if "interfaces" in config:
        _require_free(syntax.stanzas(running), syntax.stanzas(config))


def open_tunnels(config: Mapping[str, str]) -> None:
    """Follows the change of routing, which gives each VNI its route distinguisher.

    bgpd makes one up for a VNI that is up without it. If another VNI has that one, it loses its routes.
    """
    stanzas = syntax.stanzas(config)
    wanted = {n for n, stanza in stanzas.items() if values(stanza, "vxlan-id") and syntax.SHUT not in stanza}
    shut = (link["ifname"] for link in devices.ours("vxlan") if "UP" not in link["flags"]) if wanted else ()
    _batch("ip", (f"link set dev {name} up" for name in shut if name in wanted))


def _require_free(before: Tree, after: Tree) -> None:
    """Refuses to make a device whose name or routing table one of the operator's own has."""
    new = {n: stanza for n, stanza in after.items() if devices.kind(n, stanza) and before.get(n) != stanza}
    tables = {int(table): name for name, stanza in new.items() for table in values(stanza, "vrf-table")}
    for link in run_json(["ip", "-json", "-details", "link", "show"]) if new else ():
        name, table = link["ifname"], devices.table(link)
        if not devices.is_ours(link) and (name in new or table in tables):
            need = f"the name {name}" if name in new else f"the routing table {table}"
            raise Failure(
                "rejected",
                f"the new config needs {need}, which the switch's own device {name} has; "
                "Netwright did not make that device, so rename or delete it on the switch",
            )


def _read() -> dict[str, str]:
    links, rules = _links(), lookups.rules()
    notes = read_json(_NOTES) or {}
    stanzas: dict[str, list[str]] = {name: [] for name in links}
    for name, link in links.items():
        ours = (a for a in link["addr_info"] if a["scope"] not in ("host", "link") and not a.get("dynamic"))
        stanzas[name] += [f"address {each['local']}/{each['prefixlen']}" for each in ours]
        if name == "eth0":
            stanzas[name] += gateways.read(link, rules)
        elif name != "lo":
            stanzas[name] += [*_settings(link, links), *physical.settings(link, notes.get(name, []))]
    for name, line in (*_memberships(links), *_vrf_lines(links, rules)):
        stanzas[name].append(line)
    texts = (
        f"auto {name}\niface {name}\n" + "".join(f"    {each}\n" for each in lines)
        for name, lines in stanzas.items()
    )
    files = {"interfaces": "\n".join(texts), **nftables.read(nftables.FILTERS)}
    if notes.get("ports.conf"):
        files["ports.conf"] = "".join(f"{line}\n" for line in notes["ports.conf"])
    return files


def _settings(link: Link, links: Mapping[str, Link]) -> Iterator[str]:
    kind = devices.kind_of_link(link)
    parent = links.get(link.get("link", "")) if kind == "vlan" else None
    if link.get("ifalias"):
        yield f"alias {link['ifalias']}"
    if kind != "vrf":
        yield f"mtu {link['mtu']}"
    yield from devices.lines(link, link.get("master") in links)
    if parent and parent["address"] != link["address"]:
        yield f"hwaddress {link['address']}"
    # The kernel shuts a tagged interface with its parent, and brings it back with it.
    if "UP" not in link["flags"] and (not parent or "UP" in parent["flags"]):
        yield syntax.SHUT


def _memberships(links: Mapping[str, Link]) -> Iterator[tuple[str, str]]:
    """The lines that tell what is in each bridge, bond and VLAN, each with its stanza's name."""
    for name, link in links.items():
        master = links.get(link.get("master", ""))
        kind = devices.kind_of_link(master) if master else ""
        if master and kind in ("bridge", "bond"):
            yield master["ifname"], f"{'bridge-ports' if kind == 'bridge' else 'bond-slaves'} {name}"
            if devices.kind_of_link(link) == "vxlan":  # any other bridge's address is the kernel's choice
                yield master["ifname"], f"hwaddress {master['address']}"
    for each in run_json(["bridge", "-json", "vlan", "show"]) if devices.BRIDGE in links else ():
        name = each["ifname"]
        if name in links and devices.BRIDGE in (name, links[name].get("master")):
            yield from ((name, line) for line in devices.vlan_lines(each["vlans"]))


def _vrf_lines(links: Mapping[str, Link], rules: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    found = {name: link for name, link in links.items() if devices.kind_of_link(link) == "vrf"}
    yield from (("lo", line) for line in vrfs.installed_rules(rules))
    routes = vrfs.installed_routes() if found else set()
    for name, link in found.items():
        lines = vrfs.route_lines(link["linkinfo"]["info_data"]["table"])
        yield from ((name, line) for line in lines if line in routes)


def _apply(on_placed: OnPlaced, old: Mapping[str, str], new: Mapping[str, str]) -> None:
    try:
        _apply_links(on_placed, old, new)
    finally:
        # A port that fails must not keep a restore from giving management access back.
        gateways.apply(syntax.stanzas(new)["eth0"])


def _apply_links(on_placed: OnPlaced, old: Mapping[str, str], new: Mapping[str, str]) -> None:
    before, after = syntax.stanzas(old), syntax.stanzas(new)
    breakouts = plain(new.get("ports.conf", ""))
    if before == after and set(breakouts) == set(plain(old.get("ports.conf", ""))):
        nftables.apply(nftables.FILTERS, old, new)
        return
    links = _links()
    existing = set(links)
    notes = read_json(_NOTES) or {}
    if physical.split_cages(links, notes.get("ports.conf", []), breakouts):
        links = _links()
    after.update({name: _UNUSED for name in before if name not in after and syntax.PORT.fullmatch(name)})
    absent = [name for name in after if name not in links and not devices.kind(name, after[name])]
    refused = [name for name in absent if before.get(name) != after[name] and after[name] is not _UNUSED]
    before = {name: stanza for name, stanza in before.items() if name in links}
    after = {name: stanza for name, stanza in after.items() if name not in absent}
    try:
        for name in filter(syntax.PORT.fullmatch, after):
            if before.get(name) != after[name]:
                physical.configure(links[name], before.get(name, {}), after[name])
                notes[name] = [line for line in after[name] if line.startswith(("link-speed ", "link-fec "))]
    finally:
        write(_NOTES, json.dumps({**notes, "ports.conf": breakouts}))
    change = Change({name: _UNUSED for name in after if name in links} | before, after)
    _carry_out(
        change, partial(nftables.apply, nftables.FILTERS, old, new), on_placed, links.keys() - existing
    )
    if refused:
        raise Failure("rejected", f"there is no port {', '.join(refused[:5])}")


def _carry_out(change: Change, set_filters: Callable[[], None], on_placed: OnPlaced, split: set[str]) -> None:
    """Nothing joins a tenant before all has left, and nothing comes up before its filters are in place."""
    try:
        _require_free(change.before, change.after)  # a restore and a boot have not been vetted
        for name in change.changed:
            _keep_addresses(name)
        _batch("ip", change.departures())
        _batch("bridge", change.vlan_departures())
        set_filters()
        # zebra must never see a route in a VRF's table without knowing the VRF. It would file the table under
        # the default VRF too, and crash on that stale entry once the VRF has been deleted.
        vrfs.remove(change.before, {name: change.after.get(name, {}) for name in change.kept})
        _batch("ip", change.vrf_changes())
        on_placed({name: name for name in change.new_vrfs()})
        vrfs.add(change.kept, change.after)
        _batch("ip", change.placements())
        _batch("bridge", change.vlan_arrivals())
        for name, stanza in change.changed.items():
            _keep_addresses(name)
            devices.set_sysctls(name, change.kept.get(name, {}), stanza)
        on_placed(dict.fromkeys(split, "") | change.placed_with_addresses())
    except (Failure, OSError):
        # Ports stay down, but a restore must give management access back.
        _batch("ip", change.arrivals(("lo", "eth0")))
        raise
    with lacp.returning(change.returning):
        _batch("ip", change.arrivals(change.changed))
    for name, stanza in change.changed.items():
        if not fits_a_batch(alias(stanza)):
            run(["ip", "link", "set", "dev", name, "alias", alias(stanza)])


def _keep_addresses(name: str) -> None:
    """Otherwise an interface that is shut, even by hand, forgets its IPv6 addresses."""
    if name not in ("lo", "eth0"):
        with contextlib.suppress(OSError):
            Path(f"/proc/sys/net/ipv6/conf/{name}/keep_addr_on_down").write_text("1")


def _batch(program: str, commands: Iterable[str]) -> None:
    if text := "".join(f"{line}\n" for line in commands):
        run([program, "-force", "-batch", "-"], text)


def _links() -> dict[str, Link]:
    found = run_json(["ip", "-json", "-details", "address", "show"])
    return {link["ifname"]: link for link in found if devices.is_ours(link)}
