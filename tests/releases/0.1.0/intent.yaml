# Pods of racks, joined by planes of spines. Fabric switch N of each pod links to plane N.
schema: 1
network: fabric
imports: [netwright:front-end]

params:
  pods: 2
  racks: 1  # in each pod
  planes: 2
  spines: 1  # in each plane
  hosts: 0  # in each rack
  speed: 100G
  backup: true  # without it, a pod's aggregate hides a failed rack uplink
  confederations: false  # one for each pod, whose switches then reuse the same AS numbers
  mtu: 9100
  ipv6: true
  platform: frr

defaults: {platform: $platform, mtu: $mtu}

roles:
  rack: {tier: 0, hardware: sw-32x100g, peers: [fabric], needs: {fabric: 1}, serves: true}
  fabric: {tier: 1, hardware: sw-128x100g, peers: [rack, spine]}
  spine: {tier: 2, hardware: sw-128x100g, peers: [fabric], asn: per-block}

blocks:
  site:
    contains:
      pod:
        count: $pods
        with:
          racks: $racks
          planes: $planes
          hosts: $hosts
          speed: $speed
          backup: $backup
          confederation: $confederations
      plane: {count: $planes, with: {spines: $spines}}
    connect:
      - {bipartite: [pod/fabric, plane/spine], align: {fabric: plane}, speed: $speed}
    require:
      - {reachable: [rack, rack]}
      - {reachable: [rack, rack], despite: one-link, when: $(planes > 1)}
build: site

addresses:
  ipv6: $ipv6
  loopbacks: [10.0.0.0/14, "2001:db8::/48"]
  links: [10.64.0.0/10, "2001:db8:1::/48"]
  services: [10.128.0.0/9, "2001:db8:100::/40"]

overrides:
  pod2: {with: {racks: 2}}
  plane1/spine1: {platform: eos}
routing: {password: bgp-v1}
