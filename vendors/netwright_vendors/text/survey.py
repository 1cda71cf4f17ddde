"""The AS number and the addresses in a config that is a tree of lines."""

import re

from netwright_vendors.survey import Survey, gather
from netwright_vendors.text.tree import Tree, paths


def indented(config: Tree) -> Survey:
    """EOS and NX-OS."""
    lines = "\n".join(paths(config))
    asn = re.search(r"(?m)^router bgp ([\d.]+)$", lines)
    addresses = re.findall(r"(?m)^interface (\S+) ip(?:v6)? address (?:virtual )?(\S+)", lines)
    return gather(asn[1] if asn else "", addresses, r"[Ll]oopback\d+", r"Management\S+|mgmt0", r"Vlan\d+")


def junos(config: Tree) -> Survey:
    lines = "\n".join(paths(config))
    asn = re.search(r"(?m)^routing-options autonomous-system ([\d.]+)", lines)
    found = re.findall(r"(?m)^interfaces (\S+) unit \d+ family inet6? address ([^\s;]+)", lines)
    return gather(
        asn[1] if asn else "", dict.fromkeys(found), "lo0", r"(re\d:)?(em|fxp|vme|me|mgmt-)\d*", "irb"
    )
