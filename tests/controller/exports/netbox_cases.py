"""The networks that are exported for NetBox, with or without one to load them."""

import csv
import re

from netwright_compiler import designs
from netwright_compiler.intent.inputs import inputs_of
from netwright_compiler.pipeline import compile_network

MIXED = """  management: [192.0.2.0/24, "2001:db8:ffff::/64"]
virtual_ips: {resolver: {switches: leaf}}
overrides:
  leaf: {vlan: 100}
  leaf1: {platform: eos, serial: JPE1234}
  leaf2: {platform: junos}
  leaf3: {platform: nxos}
  leaf4: {platform: sonic}
  leaf5: {platform: fboss}
  leaf6: {platform: cumulus}
external:
  isp: {switch: spine1, asn: 64500, addresses: [198.51.100.1/30], accept: [0.0.0.0/0]}
"""
STATES = """
overrides:
  pod1/rack1: {state: drained}
  pod1/rack2: {state: provisioning}
  pod1/rack3: {state: warm}
  pod2/rack2: {state: planned, platform: eos}
  pod2/rack3: {state: decommissioned, platform: junos}
links:
  - {between: [pod1/fabric1, plane1/spine1], state: planned}
  - {between: [pod1/fabric2, plane2/spine1], state: decommissioned}
  - {between: [pod2/fabric1, plane1/spine2], state: drained}
"""
BREAKOUTS = """
port_maps:
  split: {leaf: {cages: 1-8, breakout: 2x200G}}
overrides:
  spine: {port_map: split}
  spine2: {platform: sonic}
  unit1/leaf2: {platform: junos}
  leaf: {oversubscription: "2:1"}
links:
  - {between: [unit1/leaf2, spine1], state: planned}
"""
AWKWARD = f"""
hardware:
  acme.1: {{cages: 32, speeds: [100G]}}
  acme-1: {{cages: 32, speeds: [100G]}}
media:
  100g-coherent: {{speed: 100G, reach: 2000km, connector: lc, panels: 6}}
overrides:
  leaf1: {{hardware: acme.1, building: hall.a, serial: {"S" * 60}}}
  leaf2: {{hardware: acme-1, building: hall-a}}
  leaf3: {{building: {"b" * 63}}}
links:
  - {{between: [leaf1, spine1], description: {"x" * 200}}}
  - {{between: [leaf2, spine1], description: 'Row 4, tray 7 (east)'}}
  - {{between: [leaf3, spine1], length: 1200km}}
"""
CASES = {
    "leaf-spine": ("leaf-spine", {"leaves": 2}, ""),
    "mixed": ("leaf-spine", {"leaves": 6, "spines": 1, "hosts": 1}, MIXED),
    "states": ("fabric", {"racks": 3, "hosts": 1}, STATES),
    "breakouts": ("rail", {"nodes": 4, "rails": 2, "spines": 2, "speed": "200G"}, BREAKOUTS),
    "ai-zone": ("ai-zone", {"racks": 1, "ipv6": False}, ""),
    "dsf": ("dsf", {"rdsws": 2, "fdsws": 3, "ipv6": False}, "overrides: {zone1/fdsw3: {state: planned}}\n"),
    "supercluster": (
        "supercluster",
        {"buildings": 2, "zones": 1, "racks": 1, "planes": 2, "trunk": 1, "ipv6": False},
        "",
    ),
    "racks": ("fabric-aggregator", {"grids": 1}, "racks: {units: 48}\n"),
    "aggregator": ("fabric-aggregator", {"grids": 1}, ""),
    "awkward": ("leaf-spine", {"leaves": 3, "spines": 1}, AWKWARD),
}


def compiled(case, network="dc1", extra=None):
    design, params, edits = CASES[case]
    text = designs.text(design).replace(f"network: {design}\n", f"network: {network}\n")
    return compile_network(inputs_of({"intent.yaml": text + (edits if extra is None else extra)}, params))


def in_service(case):
    """The case's edits, with every switch and link live."""
    return re.sub(r"state: \w+", "state: live", CASES[case][2])


def tables(files):
    """From each kind of object, in the order of its file, to its rows."""
    return {name[3:-4]: list(csv.DictReader(files[name].splitlines())) for name in sorted(files)}
