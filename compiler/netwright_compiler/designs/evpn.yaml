# Tenants over EVPN on pairs of leaves, with each host bonded to both leaves of its pair.
schema: 1
network: evpn

params:
  spines: 2
  leaves: 4  # in pairs
  hosts: 2  # on each pair
  tenants: 2
  bonded: true  # false makes the hosts routed, with a BGP session to each leaf
  speed: 100G
  mtu: 9100
  ipv6: true
  platform: frr

defaults: {platform: $platform, mtu: $mtu}

roles:
  leaf: {tier: 0, hardware: sw-128x100g, peers: [spine], needs: {spine: 1}}
  spine: {tier: 1, hardware: sw-512x100g, peers: [leaf], asn: per-block}

blocks:
  site:
    switches:
      leaf: {count: $leaves, pairs: true}
      spine: $spines
    hosts:
      server: {per_pair: leaf, count: $hosts}
    connect:
      - {bipartite: [leaf, spine], speed: $speed}
    attach:
      - {hosts: server, to: leaf, nics: 2, bond: $bonded, underlay: false, speed: 25G}
    require:
      - {reachable: [leaf, leaf]}
      - {reachable: [leaf, leaf], despite: one-link, when: $(spines > 1)}
build: site

# With this, the first tenant is added as hitlessly as any later one.
overlay: true

# `count` makes tenant1, tenant2 and so on. They have the same addresses, and a pair's hosts go to them in turn.
tenants:
  tenant:
    count: $tenants
    mtu: $(mtu - 100)
    subnets:
      main:
        prefixes: [172.16.0.0/16, "2001:db8:a000::/64"]
        hosts: server
        routed: $(not bonded)
        bgp: {when: $(not bonded), loopbacks: [172.17.0.0/16, "2001:db8:a001::/64"]}

addresses:
  ipv6: $ipv6
  loopbacks: [10.0.0.0/14, "2001:db8::/48"]
  links: [10.64.0.0/10, "2001:db8:1::/48"]
