"""A small network that uses every kind of tenant attachment, for the tests of all packages."""

from netwright_compiler.intent.inputs import inputs_of
from netwright_compiler.pipeline import compile_network

FABRIC = """
schema: 1
network: cloud
params: {platform: frr, bonded: true}
defaults: {platform: $platform}
roles:
  leaf: {tier: 0, hardware: sw-32x100g}
  spine: {tier: 1, hardware: sw-32x100g, asn: per-block}
blocks:
  site:
    switches: {leaf: {count: 4, pairs: true}, spine: 2}
    hosts:
      dual: {per_pair: leaf, count: 2}
      node: {per_pair: leaf, count: 1}
      single: {per: leaf, count: 1}
      gpu: {per: leaf, count: 1}
      store: {per: leaf, count: 1}
    connect:
      - {bipartite: [leaf, spine], speed: 100G}
    attach:
      - {hosts: dual, to: leaf, nics: 2, bond: true, underlay: false, when: $bonded}
      - {hosts: dual, to: leaf, underlay: false, when: $(not bonded)}
      - {hosts: node, to: leaf, nics: 2, underlay: false}
      - {hosts: single, to: leaf, underlay: false}
      - {hosts: gpu, to: leaf, nics: 2, underlay: false}
      - {hosts: store, to: leaf, nics: 2, bond: true, underlay: false}
build: site
addresses:
  loopbacks: [10.0.0.0/16, "2001:db8::/48"]
  links: [10.64.0.0/16, "2001:db8:1::/48"]
"""

# red and blue have the same addresses. red exchanges routes with shared, which is only on leaf4.
TENANTS = """
tenants:
  red:
    reaches: [shared]
    subnets:
      web: {prefixes: [172.16.1.0/24, "fd00:1::/64"], hosts: [dual1, leaf1/single1, leaf1/store1]}
      db: {prefixes: 172.16.2.0/24, hosts: leaf3/single1, tagged: dual1}
      gpu: {prefixes: [172.16.3.0/24, "fd00:3::/64"], routed: true, hosts: ["gpu:eth1", leaf3/store1]}
  blue:
    subnets:
      web: {prefixes: [172.16.1.0/24, "fd00:1::/64"], hosts: dual2, tagged: leaf2/single1}
      gpu: {prefixes: 172.16.3.0/24, routed: true, tagged: "leaf[1,3]/gpu1:eth2"}
      pods:
        prefixes: [172.16.4.0/24, "fd00:4::/64"]
        routed: true
        hosts: node
        bgp: {loopbacks: [172.17.0.0/24, "fd00:17::/64"], accept: [172.18.0.0/16 le 26]}
  shared:
    subnets:
      services: {prefixes: [172.20.0.0/24, "fd00:20::/64"], hosts: leaf4/single1}
"""


def cloud(tenants=TENANTS, previous=None, *, fabric=FABRIC, **settings):
    """`bonded=False` leaves out multihoming, for platforms that lack it."""
    return compile_network(inputs_of({"intent.yaml": fabric + tenants}, settings), previous)
