"""The switches, blocks, links, hosts and tenants that an operator names."""

from collections.abc import Mapping

from netwright_compiler.base.diagnostics import suggest
from netwright_compiler.base.errors import BadInput
from netwright_compiler.base.listing import some
from netwright_compiler.gsc import Gsc
from netwright_compiler.model import Attachment, Model
from netwright_vendors.api import registry

End = tuple[str, str]
"""A switch and a port; without a port, the whole switch."""


def select(model: Model, gscs: Mapping[str, Gsc], text: str, *, hosts: bool = False) -> list[End]:
    """A switch by name or path, a block, or links as `SWITCH:PEER` or `SWITCH:PORT`.

    With `hosts`, also cables to hosts and peers: as links are named, or as `HOST`, `HOST:NIC` or `PEER`.
    """
    if hosts and (cables := host_cables(model, text)):
        return [(cable.switch, cable.port) for cable in cables]
    known = {key.lower(): each.name for each in model.switches for key in (each.name, each.path)}
    name, colon, far = text.strip().lower().partition(":")
    name = name.rstrip("/")
    cables = [each for each in model.attachments if each.kind in ("host", "external")] if hosts else []
    if name not in known:
        inside = [(s.name, "") for s in model.switches if s.path.startswith(f"{name}/") and s.name in gscs]
        if inside and not colon:
            return inside
        if not colon and (outside := [(c.switch, c.port) for c in cables if _is_peer(c, name)]):
            return outside
        blocks = [block.path for block in model.blocks if block.path]
        of_role = some([each.name for each in model.switches if each.role == name])
        others = [*(each.name for each in model.tenants), *_hosts(model)] if hosts else []
        help = f"that is a role; name switches of it: {of_role}" if of_role else ""
        what = "switch, block or host" if others else "switch or block"
        help = help or suggest(name, [*known, *blocks, *others])
        raise BadInput("unknown-switch", f"there is no {what} named {name!r}", help=help)
    switch = known[name]
    if not colon:
        return [(switch, "")]
    peers = {link.a_port: link.b for link in model.links if link.a == switch}
    peers |= {link.b_port: link.a for link in model.links if link.b == switch}
    peers |= {c.port: c.peer for c in cables if c.switch == switch}
    ports = [p for p, peer in peers.items() if far == p or known.get(far, far.replace("/", "-")) == peer]
    ports = ports or [c.port for c in cables if c.switch == switch and _is_peer(c, far)]
    if not ports and switch in gscs:
        gsc = gscs[switch]
        native = registry.platform(gsc.platform).port_name
        ports = [p.name for p in gsc.ports if p.name in peers and native(gsc.hardware, p).lower() == far]
    if not ports:
        help = suggest(far, [*peers.values(), *peers])
        raise BadInput("unknown-link", f"{switch} has no link to or on {far!r}", help=help)
    return [(switch, port) for port in ports]


def one_switch(model: Model, gscs: Mapping[str, Gsc], text: str, *, hosts: bool = False) -> str:
    """`hosts` says that a host would have done too, so that a misspelt name is matched with theirs."""
    (name, port), *more = select(model, gscs, text, hosts=hosts)
    if port or more:
        raise BadInput("unknown-switch", f"{text!r} is not one switch", help=f"name one, such as {name}")
    if name not in gscs:
        raise BadInput("unknown-switch", f"{name} is planned or decommissioned, and has no config")
    return name


def host_cables(model: Model, text: str) -> list[Attachment]:
    """Those of a host, by name or path, or of `HOST:NIC` or `HOST:BOND`. Any other text has none."""
    name, colon, nic = text.strip().lower().partition(":")
    name, link = name.rstrip("/").replace("/", "-"), nic.partition(".")[0]
    cables = [each for each in model.attachments if each.kind == "host" and each.peer.lower() == name]
    if not (cables and colon):
        return cables
    if named := [each for each in cables if link and link in (each.peer_port.lower(), each.bond.lower())]:
        return named
    nics = list(dict.fromkeys(filter(None, (n for each in cables for n in (each.peer_port, each.bond)))))
    raise BadInput(
        "unknown-host", f"{cables[0].peer} has no NIC {nic!r}", help=f"it has {some(nics, most=10)}"
    )


def tenant_named(model: Model, text: str) -> str:
    """Empty if the text is no tenant's name, or is also that of a switch or a block."""
    name = text.strip().lower()
    found = next((each.name for each in model.tenants if each.name.lower() == name), "")
    taken = (*(each.name for each in model.switches), *(each.path for each in model.blocks)) if found else ()
    return "" if name in taken else found


def _is_peer(cable: Attachment, name: str) -> bool:
    """By the name of the external router, or of any entry that is on the cable."""
    return cable.kind == "external" and name in (
        cable.peer.lower(),
        *(each.name.lower() for each in cable.peers),
    )


def _hosts(model: Model) -> list[str]:
    return list(dict.fromkeys(each.peer for each in model.attachments if each.kind == "host"))
