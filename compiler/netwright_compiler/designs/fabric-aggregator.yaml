# Fabrics in several buildings, joined by grids of aggregation switches.
schema: 1
network: fabric-aggregator
imports: [netwright:front-end]

params:
  grids: 2
  downs: 1  # switches in each grid that face the fabrics
  ups: 1  # switches in each grid that face the backbone
  buildings: 2
  pods: 1  # in each building
  racks: 1  # in each pod
  planes: 2
  spines: 1  # in each plane
  hosts: 0  # in each rack
  speed: 100G
  mtu: 9100
  ipv6: true
  platform: frr

defaults: {platform: $platform, mtu: $mtu}

roles:
  rack: {tier: 0, hardware: sw-32x100g, peers: [fabric], needs: {fabric: 1}, serves: true}
  fabric: {tier: 1, hardware: sw-128x100g, peers: [rack, spine]}
  spine: {tier: 2, hardware: sw-128x100g, peers: [fabric, fadu], asn: per-block}
  fadu: {tier: 3, hardware: sw-512x100g, peers: [spine, fauu]}
  fauu: {tier: 4, hardware: sw-128x100g, peers: [fadu], asn: per-block}

blocks:
  building:
    place: building
    contains:
      pod: {count: $pods, with: {racks: $racks, planes: $planes, hosts: $hosts, speed: $speed}}
      plane: {count: $planes, with: {spines: $spines}}
    connect:
      - {bipartite: [pod/fabric, plane/spine], align: {fabric: plane}, speed: $speed}
  region:
    contains:
      building: $buildings
      grid: {count: $grids, with: {downs: $downs, ups: $ups, speed: $speed}}
    connect:
      - {bipartite: [building/plane/spine, grid/fadu], speed: $speed}
    require:
      - {reachable: [rack, rack]}
      - {reachable: [rack, rack], despite: one-link, when: $(planes > 1)}
build: region

addresses:
  ipv6: $ipv6
  loopbacks: [10.0.0.0/14, "2001:db8::/48"]
  links: [10.64.0.0/10, "2001:db8:1::/48"]
  services: [10.128.0.0/9, "2001:db8:100::/40"]
