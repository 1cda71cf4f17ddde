"""NX-OS access lists, with the names that the switch prints for protocols and ports."""

from collections.abc import Iterator, Sequence

from netwright_compiler.gsc import Acl, Family, Lag, Port, Subinterface, Vlan
from netwright_vendors.formats import acls
from netwright_vendors.formats.text.routemaps import IP

_LAST = 4_000_000_000
_DISCOVERY = ("router-solicitation", "router-advertisement", "nd-ns", "nd-na")


def _names(text: str) -> dict[int, str]:
    return {int(number): name for number, _, name in (each.partition(":") for each in text.split())}


_PROTOCOLS = {
    4: _names("1:icmp 2:igmp 6:tcp 17:udp 47:gre 50:esp 51:ahp 88:eigrp 89:ospf 94:nos 103:pim 108:pcp"),
    6: _names("6:tcp 17:udp 50:esp 51:ahp 58:icmp 108:pcp 132:sctp"),
}
_PORTS = {
    "tcp": _names(
        "7:echo 9:discard 13:daytime 19:chargen 20:ftp-data 21:ftp 23:telnet 25:smtp 37:time 43:whois"
        " 49:tacacs 53:domain 70:gopher 79:finger 80:www 101:hostname 109:pop2 110:pop3 111:sunrpc 113:ident"
        " 119:nntp 179:bgp 194:irc 496:pim-auto-rp 512:exec 513:login 514:cmd 515:lpd 517:talk 540:uucp"
        " 543:klogin 544:kshell 3949:drip"
    ),
    "udp": _names(
        "7:echo 9:discard 37:time 42:nameserver 49:tacacs 53:domain 67:bootps 68:bootpc 69:tftp 111:sunrpc"
        " 123:ntp 137:netbios-ns 138:netbios-dgm 139:netbios-ss 161:snmp 162:snmptrap 177:xdmcp 195:dnsix"
        " 434:mobile-ip 496:pim-auto-rp 500:isakmp 512:biff 513:who 514:syslog 517:talk 520:rip"
        " 4500:non500-isakmp"
    ),
}


def render(lists: Sequence[Acl]) -> str:
    return "".join(f"{line}\n" for family in IP for acl in lists for line in _list(acl, family))


def _list(acl: Acl, family: Family) -> Iterator[str]:
    """The last entry keeps its number, because NX-OS permits everything while a list is empty."""
    rules = [f"permit icmp any any {kind}" for kind in _DISCOVERY if family == 6]
    rules += (_entry(entry, family) for entry in acls.entries(acl, family))
    last = f"deny {IP[family]} any any"
    rules = rules[: rules.index(last)] if last in rules else rules
    yield f"{IP[family]} access-list {acl.name}-v{family}"
    yield from (f"  {position * 10} {rule}" for position, rule in enumerate(rules, 1))
    yield f"  {_LAST} {last}"


def _entry(entry: acls.Entry, family: Family) -> str:
    number = entry.protocol
    protocol = IP[family] if number is None else _PROTOCOLS[family].get(number, str(number))
    source = (entry.source or "any") + _ports(protocol, entry.source_ports)
    destination = (entry.destination or "any") + _ports(protocol, entry.destination_ports)
    return f"{entry.action} {protocol} {source} {destination}" + " established" * entry.established


def _ports(protocol: str, span: tuple[int, int] | None) -> str:
    if span is None:
        return ""
    first, last = (_PORTS[protocol].get(port, port) for port in span)
    return f" eq {first}" if first == last else f" range {first} {last}"


def bindings(interface: Port | Lag | Vlan | Subinterface, *, bridged: bool = False) -> str:
    if not (interface.acl_in or interface.acl_out):
        return ""
    kind = "port " if bridged else ""
    return "".join(
        f"  {IP[family]} {kind}{command} {name}-v{family} {way}\n"
        for family, command in zip(IP, ("access-group", "traffic-filter"), strict=True)
        for name, way in ((interface.acl_in, "in"), (interface.acl_out, "out"))
        if name
    )
