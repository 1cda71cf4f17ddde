"""The kinds of plain value, each read from the text that its author wrote."""

import ipaddress
import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from math import ceil
from typing import Annotated, Any

from netwright_compiler.base import limits
from netwright_compiler.gsc import WELL_KNOWN, PrefixRule

Interface = ipaddress.IPv4Interface | ipaddress.IPv6Interface
Network = ipaddress.IPv4Network | ipaddress.IPv6Network
TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
SHARED_PREFIX_HELP = "to originate one prefix from several switches, give them `announce`"
HOSTNAME = r"[a-z]([a-z0-9-]{0,61}[a-z0-9])?"
_DECIMAL = r"([0-9]{1,9}(?:\.[0-9]{1,9})?)"
_LARGEST = 10**12
_RESERVED_ASNS = (0, 23456, 65535, 2**32 - 1)
_USE_UNICAST = "use unicast addresses, such as those in 10.0.0.0/8"
_SPECIAL = {
    ipaddress.ip_network("0.0.0.0/8"): "unspecified addresses",
    ipaddress.ip_network("127.0.0.0/8"): "a host's own loopback",
    ipaddress.ip_network("169.254.0.0/16"): "link-local addresses",
    ipaddress.ip_network("224.0.0.0/4"): "multicast",
    ipaddress.ip_network("240.0.0.0/4"): "class E and broadcast",
    ipaddress.ip_network("::/16"): "unspecified, loopback and IPv4-mapped addresses",
    ipaddress.ip_network("fe80::/10"): "link-local addresses",
    ipaddress.ip_network("ff00::/8"): "multicast",
}


class Misread(ValueError):
    """Says why a value is wrong, where its kind's example would not."""

    def __init__(self, cause: str, help: str = "", code: str = "bad-value") -> None:
        super().__init__(cause)
        self.help = help
        self.code = code


@dataclass(frozen=True)
class Kind:
    noun: str
    example: str
    parse: Callable[[str], Any]  # raises ValueError
    json_types: tuple[str, ...] = ("string",)
    verbatim: bool = False  # `$` and surrounding space are ordinary text
    # Finds a value that is well formed, and that a switch would refuse or misread. Release 0.1.0 accepted
    # such values, so they are found apart from parsing, where a stored intent can be excused.
    flaw: Callable[[Any], Misread | None] = lambda value: None


def _groups(pattern: str, text: str) -> tuple[Any, ...]:
    found = re.fullmatch(pattern, text, re.IGNORECASE | re.ASCII)
    if not found:
        raise ValueError(text)
    return found.groups()


def _shaped(noun: str, example: str, pattern: str, *, lower: bool = False) -> Kind:
    def parse(text: str) -> str:
        _groups(pattern, text)
        return text.lower() if lower else text

    return Kind(noun, example, parse, ("string", "number"))


def is_secret_name(text: str) -> bool:
    return bool(re.fullmatch(r"[a-z0-9][\w.-]{0,63}", text, re.IGNORECASE | re.ASCII))


def _secret(text: str) -> str:
    if not is_secret_name(text):
        help = "write a name such as bgp-v1; the value stays out of the intent, and an inventory locates it"
        raise Misread("that is not the name of a secret", help)
    return text


def integer(text: str) -> int:
    """Always decimal: YAML would take `010` for eight."""
    _groups(r"[+-]?[0-9][0-9_]{0,24}(\.0+)?", text)
    return int(text.partition(".")[0])


def whole(low: int, high: int) -> Kind:
    def parse(text: str) -> int:
        if not low <= (value := integer(text)) <= high:
            raise ValueError(text)
        return value

    return Kind(f"a whole number from {low} to {high}", str(max(low, 1)), parse, ("integer",))


def _unbounded(low: int) -> Kind:
    """The ceiling only keeps arithmetic cheap, so it is named only to someone who has passed it."""

    def parse(text: str) -> int:
        if (value := integer(text)) > _LARGEST:
            raise Misread("that is too large")
        if value < low:
            raise ValueError(text)
        return value

    return Kind("a whole number above 0" if low else "a whole number", "1", parse, ("integer",))


class Percentage(int):
    """A number that was written with `%`."""


def _minimum(text: str) -> int:
    value = _unbounded(0).parse(text.removesuffix("%").rstrip())
    return Percentage(value) if text.endswith("%") else int(value)


def _flag(text: str) -> bool:
    if text.lower() not in TRUTHS:
        raise ValueError(text)
    return TRUTHS[text.lower()]


def _speed(text: str) -> int:
    number, unit = _groups(_DECIMAL + r"\s*(?:([mgt])(?:bps|b/s|bit/s|bit|be|b|e|ige)?)?", text)
    speed = Fraction(number) * Fraction({"m": "0.001", "g": "1", "t": "1000"}[(unit or "g").lower()])
    if speed.denominator != 1 or not 1 <= speed <= 12_800:
        raise ValueError(text)
    return int(speed)


def _percent(text: str) -> int:
    if not 1 <= (value := int(_groups(r"([0-9]{1,3})\s*%?", text)[0])) <= 100:
        raise ValueError(text)
    return value


def _rate(text: str) -> int:
    """In Mb/s, unless it is a `Percentage`. A bare number is refused, as it could be either."""
    if text.endswith("%"):
        return Percentage(_percent(text))
    number, unit = _groups(_DECIMAL + r"\s*([mgt])(?:bps|b/s|bit/s|bit)?", text)
    rate = Fraction(number) * 1000 ** "mgt".index(unit.lower())
    if rate.denominator != 1 or not rate:
        raise Misread("a rate is a whole number of Mb/s above 0")
    return int(rate)


def _metres(text: str) -> Fraction:
    number, unit = _groups(_DECIMAL + r"\s*(m|km|ft)?", text)
    return Fraction(number) * Fraction({"m": "1", "km": "1000", "ft": "0.3048"}[(unit or "m").lower()])


def _length(text: str) -> int:
    return max(1, ceil(_metres(text)))


def _whole_length(text: str) -> int:
    """Rounded up, a cable would be given a run that it is too short for."""
    if (metres := _metres(text)) != _length(text):
        help = f"write {int(metres)}m, which that cable covers" if metres > 1 else "leave it out"
        raise Misread("cables are counted in whole metres, from 1", help)
    return int(metres)


def _centimetres(text: str) -> int:
    number, unit = _groups(_DECIMAL + r"\s*(m|cm|mm|ft|in)?", text)
    each = {"m": "100", "cm": "1", "mm": "0.1", "ft": "30.48", "in": "2.54"}[(unit or "m").lower()]
    if (length := ceil(Fraction(number) * Fraction(each))) > 10_000:
        raise Misread("it is over 100 m", "give it a unit, such as 600mm")
    return length


def _ratio(text: str) -> Fraction:
    down, up = _groups(rf"{_DECIMAL}(?:\s*(?::|to)\s*{_DECIMAL})?", text)
    if not Fraction(down) or not Fraction(up or 1):
        raise ValueError(text)
    return Fraction(down) / Fraction(up or 1)


def _asn(text: str) -> int:
    high, low = _groups(r"(?:as ?)?([0-9]{1,10})(?:\.(0|[1-9][0-9]{0,4}))?", text)
    value = int(high) if low is None else int(high) << 16 | int(low)
    if value >= 2**32 or int(low or 0) > 65535:
        raise ValueError(text)
    if value in _RESERVED_ASNS:
        raise Misread("that AS number is reserved", "use a private one, such as 65001 or 4200000001")
    return value


def _asn_range(text: str) -> tuple[int, int]:
    first, last = (_asn(part.strip()) for part in _groups(r"([^-]+)-([^-]+)", text))
    if first > last or any(first <= reserved <= last for reserved in _RESERVED_ASNS):
        raise Misread("the range runs backwards, or holds 23456 or 65535", "write 4200000000-4294967294")
    return first, last


def _asn_scheme(text: str) -> str | int:
    return text.lower() if text.lower() in ("per-switch", "per-block", "per-role") else _asn(text)


def _community(text: str) -> str:
    if re.fullmatch(r"(rt|target|soo):.*", text):
        raise Misread("the GSC has no extended communities", "write one such as 65000:100", "not-modelled")
    written = _groups(r"([0-9]{1,10}):([0-9]{1,10})(?::([0-9]{1,10}))?", WELL_KNOWN.get(text.lower(), text))
    parts = [int(part) for part in written if part]
    if max(parts) >= (2**32 if parts[2:] else 2**16):
        raise ValueError(text)
    community = ":".join(map(str, parts))
    if parts[:-1] == [65535] and community not in WELL_KNOWN.values():
        help = f"the well-known ones are {', '.join(WELL_KNOWN)}"
        raise Misread("it is reserved, and routers differ in what they do with it", help, "not-modelled")
    return community


def _interface(text: str) -> Interface:
    _groups(r"[0-9a-f:.]+(/[0-9.]+)?", text)
    return ipaddress.ip_interface(text)


def _address(text: str) -> str:
    _groups(r"[0-9a-f:.]+", text)
    return str(ipaddress.ip_address(text))


def _prefix(text: str) -> Network:
    written = _interface(text)
    if written.ip != written.network.network_address:
        raise Misread("it has host bits set", f"write {written.network}")
    return written.network


def is_special(network: Network) -> bool:
    return network.is_multicast or network.is_loopback or network.is_link_local or not network[0].packed[0]


def lies_in(inner: Network, outer: Network) -> bool:
    return inner[0] in outer and inner[-1] in outer


def _special_range(prefix: Network) -> Misread | None:
    for special, meaning in _SPECIAL.items():
        if special.version == prefix.version and special.overlaps(prefix):
            verb = "takes in" if prefix.prefixlen < special.prefixlen else "lies in"
            return Misread(f"it {verb} {special}, which is kept for {meaning}", _USE_UNICAST)
    return None


def _special_address(text: str) -> Misread | None:
    try:
        return _special_range(ipaddress.ip_network(text))
    except ValueError:  # It is a DNS name.
        return None


def _matches_all(community: str) -> Misread | None:
    cause = "routers read it as `internet`, which matches every route"
    return Misread(cause, "use another, such as 65000:100") if community == "0:0" else None


def _unicast(network: Network) -> Network:
    if is_special(network):
        raise Misread("it lies in a special range", _USE_UNICAST)
    return network


def _own_interface(text: str) -> Interface:
    _unicast((interface := _interface(text)).network)
    return interface


def _loopback(text: str) -> Network:
    network = _own_interface(text).network
    if network.num_addresses != 1:
        help = f"write it with /{network.max_prefixlen}, or with no length; {SHARED_PREFIX_HELP}"
        raise Misread("it must be one address", help)
    return network


def _prefix_rule(text: str) -> PrefixRule:
    written, low, high = _groups(r"(\S+)(?:\s+ge\s+([0-9]{1,3}))?(?:\s+le\s+([0-9]{1,3}))?", text)
    prefix = _prefix(written)
    lengths = int(low or prefix.prefixlen), int(high or (prefix.max_prefixlen if low else prefix.prefixlen))
    if not prefix.prefixlen <= lengths[0] <= lengths[1] <= prefix.max_prefixlen:
        raise Misread(f"its lengths must rise from {prefix.prefixlen} to at most {prefix.max_prefixlen}")
    return PrefixRule(str(prefix), lengths if lengths[1] > prefix.prefixlen else None)


def _server(text: str) -> str:
    if ":" in text or re.fullmatch(r"[0-9.]+", text):
        return _address(text)
    _groups(r"[a-z0-9][a-z0-9.-]{0,252}", text)
    return text.lower()


def spans(text: str) -> tuple[range, ...]:
    """`1-4, 7` as ranges, which cost nothing however long they are."""
    found = []
    for part in text.split(","):
        first, last = _groups(r"\s*([0-9]{1,12})\s*(?:-\s*([0-9]{1,12})\s*)?", part)
        if not 1 <= int(first) <= int(last or first):
            raise ValueError(text)
        found.append(range(int(first), int(last or first) + 1))
    return tuple(found)


def _port(text: str) -> tuple[int, int]:
    if re.fullmatch(r"[0-9]+-[A-Za-z]{3}|[A-Za-z]{3}-[0-9]+|[0-9]+([/.-])[0-9]+\1[0-9]+", text):
        raise Misread("it looks like a date", "format the column as text, and write the cage and lane as 7/2")
    cage, lane = _groups(r"([0-9]{1,5})(?:/([1-9][0-9]?))?", text)
    if not 1 <= int(cage) <= limits.CAGES:
        raise ValueError(text)
    return int(cage), int(lane or 0)


def _breakout(text: str) -> tuple[int, int]:
    count, speed = _groups(r"([2-9]|1[0-6])\s*x\s*(.+)", text)
    return int(count), _speed(speed)


def _mac(text: str) -> str:
    _groups(r"[0-9a-f][02468ace]([:-][0-9a-f]{2}){5}", text)
    if not text.strip("0:-"):
        raise ValueError(text)
    return text.lower().replace("-", ":")


def _line(text: str) -> str:
    if len(text) > 200 or not re.fullmatch(r"\w[\w .,:/@()+=-]*", text, re.ASCII):
        raise Misread(
            "it would not be safe in a config",
            "start with a letter or digit, and use at most 200 letters, digits, spaces and .,:/@()+=-_",
        )
    return " ".join(text.split())


def _native(text: str) -> str:
    if not all(line.replace("\t", " ").isprintable() for line in text.split("\n")):
        raise Misread("it holds a control character", "remove it")
    return text


_WORD = "a name of letters, digits and hyphens"
Flag = Annotated[bool, Kind("true or false", "true", _flag, ("boolean",))]
Count = Annotated[int, _unbounded(0)]
Positive = Annotated[int, _unbounded(1)]
Minimum = Annotated[int, Kind("a whole number or percentage", "2 or 50%", _minimum, ("integer", "string"))]
Mtu = Annotated[int, whole(1280, 16_000)]
Name = Annotated[str, _shaped(_WORD, "edge-1", r"[a-z][a-z0-9_.-]{0,62}", lower=True)]
# The index follows a group's name, so the name cannot end in a digit.
GroupName = Annotated[
    str, _shaped(f"{_WORD} that ends in a letter", "edge", r"([a-z][a-z0-9-]{0,30})?[a-z]", lower=True)
]
BlockName = Annotated[str, _shaped(_WORD, "pod or pod@2", r"[a-z][a-z0-9-]{0,31}(@[0-9.]{1,9})?", lower=True)]
Label = Annotated[str, _shaped(_WORD, "100g-dr", r"[a-z0-9]([a-z0-9_.-]{0,61}[a-z0-9])?", lower=True)]
Hostname = Annotated[str, _shaped("a hostname", "pod1-rack1", HOSTNAME, lower=True)]
Release = Annotated[str, _shaped("a software release", "5.15", r"\w[\w.()+-]{0,63}")]
Word = Annotated[str, _shaped("one word of letters, digits and _.-", "mgmt", r"\w[\w.-]{0,63}")]
Secret = Annotated[str, Kind("the name of a secret", "bgp-v1", _secret, ("string", "number"))]
TenantName = Annotated[str, _shaped(_WORD, "red", r"[a-z]([a-z0-9-]{0,30}[a-z0-9])?", lower=True)]
HostSelector = Annotated[
    str,
    _shaped("a selector of hosts", "pair1/server[1-4]:eth1", r"[\w*][\w*/|\[\]:, -]{0,40000}", lower=True),
]
Mac = Annotated[str, Kind("a unicast MAC address", "02:00:00:00:00:01", _mac)]
PeerPort = Annotated[str, _shaped("a port's name", "Ethernet1/1", r"\w[\w./:-]{0,63}")]
Selector = Annotated[str, _shaped("a selector", "pod1/rack[1-4]", r"[\w*][\w*/|\[\], -]{0,4000}", lower=True)]
Path = Annotated[str, _shaped("a path", "pod1/rack2", r"[a-z][a-z0-9-]*(/[a-z][a-z0-9-]*)*", lower=True)]
SshKey = Annotated[
    str, _shaped("an OpenSSH public key", "ssh-ed25519 AAAA...", r"[\w@.-]+ [a-z0-9+/=]+( [\w@.:+-]+)*")
]
Line = Annotated[str, Kind("one line of text", "Row 4", _line, ("string", "number"))]
Prose = Annotated[str, Kind("text", "text", str, verbatim=True)]
NativeText = Annotated[str, Kind("text", "text", _native, verbatim=True)]
Speed = Annotated[int, Kind("a speed", "100G", _speed, ("string", "integer"))]
Percent = Annotated[int, Kind("a whole percentage from 1 to 100", "80%", _percent, ("string", "integer"))]
Rate = Annotated[int, Kind("a rate in bits a second, or up to 100% of a NIC", "2.5G or 50%", _rate)]
Length = Annotated[int, Kind("a length", "30m or 2km", _length, ("string", "number"))]
WholeLength = Annotated[int, Kind("a length", "30m or 2km", _whole_length, ("string", "number"))]
Centimetres = Annotated[int, Kind("a length", "0.6m or 600mm", _centimetres, ("string", "number"))]
Ratio = Annotated[Fraction, Kind("a ratio", "7:1", _ratio, ("string", "number"))]
Asn = Annotated[int, Kind("an AS number", "65001 or 64086.59905", _asn, ("string", "number"))]
AsnRange = Annotated[tuple[int, int], Kind("a range of AS numbers", "64512-65534", _asn_range)]
AsnScheme = Annotated[
    str | int,
    Kind(
        "an AS scheme", "per-switch, per-block, per-role or an AS number", _asn_scheme, ("string", "number")
    ),
]
Community = Annotated[
    str, Kind("a community", "65000:100, 4200000000:1:2 or no-export", _community, flaw=_matches_all)
]
Address = Annotated[str, Kind("an IP address", "192.0.2.1", _address, flaw=_special_address)]
Server = Annotated[str, Kind("an IP address or a DNS name", "192.0.2.1", _server, flaw=_special_address)]
Prefix = Annotated[Network, Kind("a prefix", "10.0.0.0/16", _prefix)]
OwnPrefix = Annotated[
    Network, Kind("a prefix", "10.0.0.0/16", lambda text: _unicast(_prefix(text)), flaw=_special_range)
]
Loopback = Annotated[Network, Kind("an IP address", "10.0.0.1", _loopback, flaw=_special_range)]
PortAddress = Annotated[
    Interface,
    Kind(
        "an address with its length",
        "10.64.0.0/31",
        _own_interface,
        flaw=lambda own: _special_range(own.network),
    ),
]
Rule = Annotated[PrefixRule, Kind("a prefix rule", "10.0.0.0/8 ge 24 le 32", _prefix_rule)]
Spans = Annotated[tuple[range, ...], Kind("a number or a range", "1-4", spans, ("string", "integer"))]
PortName = Annotated[
    tuple[int, int], Kind("a cage, or cage and lane", "7 or 7/2", _port, ("string", "integer"))
]
Breakout = Annotated[tuple[int, int], Kind("a breakout mode", "4x25G", _breakout)]
