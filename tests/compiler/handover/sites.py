"""A small site with a back end, a front end and storage, and short ways to read what is handed over."""

import csv

import yaml

from netwright_compiler.host_files import HostFiles
from netwright_compiler.hosts import host_interfaces
from tests.compiler.intents import build

# The front end's NIC sorts after the GPUs', and no link joins the two fabrics.
SITE = """
schema: 1
network: site
params: {units: 2, platform: frr}
defaults: {platform: $platform, hardware: sw-32x100g}
roles:
  rail: {tier: 0}
  spine: {tier: 1}
  front: {tier: 0}
blocks:
  unit:
    switches: {rail: 2}
    hosts: {node: 2}
    attach:
      - {hosts: node, to: rail, nic: gpu, nics: 2, gpu: true}
  site:
    switches: {spine: 1, front: 1}
    contains: {unit: $units}
    hosts: {store: 1}
    connect:
      - {bipartite: [unit/rail, spine]}
    attach:
      - {hosts: unit/node, to: front, nic: north}
      - {hosts: store, to: front}
build: site
addresses:
  loopbacks: [10.0.0.0/16, "2001:db8::/48"]
  links: [10.64.0.0/16, "2001:db8:1::/48"]
  services: [10.128.0.0/12, "2001:db8:100::/40"]
"""

# On real models, in racks, with management cables. The second spine is only planned.
PLACED = """
schema: 1
network: hall
racks: {units: 24}
defaults: {platform: eos, out_of_band: oob, management: {vrf: mgmt}}
port_maps: {twin: {hosts: {cages: 1-8, breakout: 2x400G}}}
roles:
  leaf: {hardware: arista-7060x6-64pe, port_map: twin}
  spine: {tier: 1, hardware: juniper-qfx5230-64cd, platform: junos}
  oob: {hardware: arista-7050sx3-48yc8, vlan: 10}
blocks:
  rack:
    place: rack
    switches: {leaf: 1}
    hosts: {node: {count: 2, height: 8, hostname: "gpu{number:02}"}}
    attach: [{hosts: node, to: leaf, nic: gpu, gpu: true, speed: 400G}]
  pod: {place: row, contains: {rack: 2}}
  site:
    switches: {spine: 2, oob: 1}
    contains: {pod: 1}
    connect: [{bipartite: [leaf, spine], speed: 400G}]
build: site
addresses:
  loopbacks: [10.0.0.0/24]
  links: [10.1.0.0/24]
  services: [10.32.0.0/16]
  management: [192.0.2.0/24]
overrides: {spine2: {state: planned}}
"""


def site(extra="", after=None, text=SITE):
    return build(text + extra, after)


def files(compiled, host):
    return HostFiles(compiled.model, compiled.gscs).of(host_interfaces(compiled.model)[host])


def netplan(compiled, host):
    return yaml.safe_load(files(compiled, host)["netplan.yaml"])["network"]


def rows(text):
    return list(csv.DictReader(text.splitlines()))
