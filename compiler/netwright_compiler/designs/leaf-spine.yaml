# Two tiers: every leaf links to every spine.
schema: 1
network: leaf-spine

params:
  spines: 2
  leaves: 4
  hosts: 0  # on each leaf
  speed: 100G
  mtu: 9100
  ipv6: true
  platform: frr

defaults: {platform: $platform, mtu: $mtu}

roles:
  leaf: {tier: 0, hardware: sw-128x100g, peers: [spine], needs: {spine: 1}, serves: true}
  spine: {tier: 1, hardware: sw-512x100g, peers: [leaf], asn: per-block}

blocks:
  site:
    switches: {leaf: $leaves, spine: $spines}
    hosts:
      server: {per: leaf, count: $hosts}
    connect:
      - {bipartite: [leaf, spine], speed: $speed}
    attach:
      - {hosts: server, to: leaf, speed: 25G}
    require:
      - {reachable: [leaf, leaf]}
      - {reachable: [leaf, leaf], despite: one-link, when: $(spines > 1)}
build: site

addresses:
  ipv6: $ipv6
  loopbacks: [10.0.0.0/14, "2001:db8::/48"]
  links: [10.64.0.0/10, "2001:db8:1::/48"]
  services: [10.128.0.0/9, "2001:db8:100::/40"]
