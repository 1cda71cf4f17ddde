"""Short ways to compile, and to compare two compiles."""

import pytest

from netwright_compiler import designs
from netwright_compiler.base.diagnostics import IntentError
from netwright_compiler.intent.inputs import inputs_of
from netwright_compiler.pipeline import compile_network
from netwright_twin.verify import verify

SMALL = {
    "leaf-spine": {},
    "evpn": {},
    "fabric": {},
    "fabric-aggregator": {"racks": 2},
    "ai-zone": {},
    "rail": {"nodes": 2, "rails": 2, "spines": 2, "units": 2},
    "rail-core": {"nodes": 2, "rails": 2, "units": 2, "cores": 2},
    "rail-planes": {"nodes": 2, "rails": 2, "spines": 2, "units": 2},
    "site": {"pods": 1, "nodes": 2, "rails": 2, "spines": 2, "stores": 1},
    "dsf": {"rdsws": 3, "fdsws": 2},
    "supercluster": {"buildings": 2, "zones": 1, "racks": 2, "row": 1, "planes": 2, "trunk": 1},
}
POOLS = """
addresses:
  loopbacks: [10.0.0.0/16, "2001:db8::/48"]
  links: [10.64.0.0/16, "2001:db8:1::/48"]
  services: [10.128.0.0/12, "2001:db8:100::/40"]
"""


def design(name, extra="", after=None, files=None, **params):
    inputs = inputs_of({"intent.yaml": designs.text(name) + extra, **(files or {})}, params)
    return compile_network(inputs, after and after.allocations)


def build(text, after=None, files=None, **options):
    inputs = inputs_of({"intent.yaml": text, **(files or {})})
    return compile_network(inputs, after and after.allocations, **options)


def refusal(compiler, *args, **kwargs):
    with pytest.raises(IntentError) as caught:
        compiler(*args, **kwargs)
    return caught.value


def facts(compiled):
    """Every allocation, by the identity of what holds it. Read from the model, not from the allocations."""
    model = compiled.model
    paths = {switch.name: switch.path for switch in model.switches}
    found = {}
    for switch in model.switches:
        found["asn", switch.path] = switch.asn
        found["loopbacks", switch.path] = switch.loopbacks
    for prefix in model.prefixes:
        if prefix.kind == "service":
            key = "services", paths[prefix.switch]
            found[key] = (*found.get(key, ()), prefix.prefix)
    for link in model.links:
        a, b = paths[link.a], paths[link.b]
        found["end", a, b, link.ordinal] = link.a_port, link.a_addresses
        found["end", b, a, link.ordinal] = link.b_port, link.b_addresses
    for each in model.attachments:
        found["host", paths[each.switch], each.peer, each.peer_port] = each.port, each.addresses
    return found


def moved(before, after):
    old, new = facts(before), facts(after)
    return {key for key in old.keys() & new.keys() if old[key] != new[key]}


def touched(before, after):
    """The switches that are in both, with another GSC."""
    return {name for name, gsc in before.gscs.items() if after.gscs.get(name, gsc) != gsc}


def failed_checks(compiled, **options):
    report = verify(compiled.model, compiled.gscs, sources=compiled.sources, exhaustive=True, **options)
    return [check for check in report.checks if check.result == "fail"]
