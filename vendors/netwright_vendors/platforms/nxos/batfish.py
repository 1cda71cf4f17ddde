"""NX-OS's config as Batfish takes it.

After a line that it cannot parse, Batfish also drops the rest of that interface. So the lines that it lacks,
none of which bears on the underlay's routes, are left out by name.
"""

import re

from netwright_compiler.gsc import WELL_KNOWN
from netwright_vendors.api.platform import Config

_LEFT_OUT = re.compile(
    r"^ *(evpn multihoming( core-tracking)?|ethernet-segment|esi system-mac .*|lacp rate fast"
    r"|ipv6 port traffic-filter .*|ip extcommunity-list .*|set extcomm-list \S+ delete"
    r"|export map \S+|route-map netwright-own-.*|match extcommunity netwright-own-\S+)\n",
    re.MULTILINE,
)
# On a VRF's own VLAN this line does not mean unnumbered BGP, as its warning would.
_VRF_VLAN = re.compile(r"(vrf member \S+\n  ip forward\n)  ipv6 address use-link-local-only\n")
_TUNNEL_QOS = re.compile(r"(interface nve1\n  no shutdown\n)  service-policy type qos input \S+\n")
_ROUTED_VNI = re.compile(r"^( +vni \d+) l3$", re.MULTILINE)
_COMMUNITIES = re.compile(r"^(ip community-list standard \S+| +set community) (.*)$", re.MULTILINE)
_NUMBERS = {name: WELL_KNOWN[name] for name in ("graceful-shutdown", "blackhole")}


def _numeric(line: re.Match[str]) -> str:
    return " ".join([line[1], *(_NUMBERS.get(word, word) for word in line[2].split())])


def files(name: str, config: Config) -> dict[str, str]:
    text = _ROUTED_VNI.sub(r"\1", _LEFT_OUT.sub("", "".join(config.values())))
    text = _TUNNEL_QOS.sub(r"\1", _VRF_VLAN.sub(r"\1", text))
    return {f"configs/{name}": "!RANCID-CONTENT-TYPE: cisco-nx\n" + _COMMUNITIES.sub(_numeric, text)}
