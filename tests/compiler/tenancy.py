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

# red leaves by shared's ISP. On the same cable blue has a peer of its own, with the ISP's link addresses, and
# the underlay has one too. It follows `TENANTS`.
PEERS = """
external:
  isp:
    switch: leaf4
    tenant: shared
    vlan: 100
    asn: 64500
    addresses: [198.51.100.2/30, "2001:db8:ff::2/64"]
    peer_addresses: [198.51.100.1/30, "2001:db8:ff::1/64"]
    accept: [0.0.0.0/0, "::/0"]
    export: to-isp
    bfd: true
    local_as: 64496
    remove_private_as: true
    graceful_shutdown: true
    graceful_restart: true
  office:
    switch: leaf4
    cable: isp
    tenant: blue
    vlan: 200
    asn: 64501
    addresses: [198.51.100.2/30]
    accept: [192.168.0.0/16 le 24]
    export: to-external
    default_originate: true
  campus:
    switch: leaf4
    cable: isp
    vlan: 300
    asn: 64502
    addresses: [198.51.100.6/30]
    accept: [192.0.2.0/24]
    import: from-campus
    export: to-external
community_lists:
  unwanted: ["64502:1:2"]
policies:
  to-isp: [{prefixes: pools, prepend: 1, add: [no-export, "64496:1:2"]}]
  from-campus: [{action: deny, communities: unwanted}, {prefixes: accepted}]
"""

ACLS = """
acls:
  from-outside:
    - {name: spoofed, action: deny, sources: [172.16.0.0/12, "fd00::/8"]}
    - {name: web, protocol: tcp, destinations: [172.16.1.0/24, "fd00:1::/64"], ports: [443, 8000-8080]}
    - {name: replies, protocol: tcp, established: true}
    - {name: dns, protocol: udp, source_ports: 53}
    - {name: ping, protocol: icmp}
  no-telnet:
    - {name: telnet, action: deny, protocol: [tcp, udp], ports: 23}
    - {name: rest}
  database:
    - {name: sql, protocol: tcp, sources: 172.16.1.0/24, ports: 5432}
    - {name: ping, protocol: icmp}
"""


def bordered(previous=None, *, acls=True, **settings):
    """`cloud` with external peers, and with ACLs on a peer, on ports, on bonds and on each kind of subnet."""
    fabric, rest = FABRIC, TENANTS + PEERS
    if acls:
        for hosts in ("single", "store"):
            fabric = fabric.replace(f"{{hosts: {hosts},", f"{{acl_in: no-telnet, hosts: {hosts},")
        rest = rest.replace("db: {", "db: {acl_out: database, ")
        rest = rest.replace("gpu: {prefixes: 172", "gpu: {acl_in: no-telnet, prefixes: 172")
        rest = rest.replace("hosts: node\n", "hosts: node\n        acl_in: database\n")
        rest = (
            rest.replace("vlan: 100\n", "vlan: 100\n    acl_in: from-outside\n    acl_out: no-telnet\n")
            + ACLS
        )
    return cloud(rest, previous, fabric=fabric, **settings)


def cloud(tenants=TENANTS, previous=None, *, fabric=FABRIC, **settings):
    """`bonded=False` leaves out multihoming, for platforms that lack it."""
    return compile_network(inputs_of({"intent.yaml": fabric + tenants}, settings), previous)
