"""The AS number and the addresses in a config that is a tree of lines."""

import re

from netwright_vendors.survey import Naming, Survey, gather
from netwright_vendors.text.tree import Tree, paths

_INDENTED = Naming(r"[Ll]oopback\d+", r"Management\S+|mgmt0", r"Vlan\d+")
_JUNOS = Naming("lo0", r"(re\d:)?(em|fxp|vme|me|mgmt-)\d*", "irb")


def indented(config: Tree) -> Survey:
    """EOS and NX-OS."""
    lines = "\n".join(paths(config))
    asn = re.search(r"(?m)^router bgp ([\d.]+)$", lines)
    addresses = re.findall(r"(?m)^interface (\S+) ip(?:v6)? address (?:virtual )?(\S+)", lines)
    discards = re.findall(r"(?m)^ip(?:v6)? route (\S+/\d+) Null0", lines)
    return gather(asn[1] if asn else "", addresses, discards, _INDENTED)


def junos(config: Tree) -> Survey:
    lines = "\n".join(paths(config))
    asn = re.search(r"(?m)^routing-options autonomous-system ([\d.]+)", lines)
    addresses = re.findall(r"(?m)^interfaces (\S+) unit \d+ family inet6? address (\S+)", lines)
    discards = re.findall(
        r"(?m)^routing-options (?:rib inet6\.0 )?static route (\S+/\d+) (?:discard|reject)", lines
    )
    return gather(asn[1] if asn else "", dict.fromkeys(addresses), discards, _JUNOS)
