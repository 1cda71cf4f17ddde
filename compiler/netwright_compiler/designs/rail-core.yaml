# Rail-optimized units with a group of spines for each rail, and cores above them, for up to 256 units.
schema: 1
network: rail-core
imports: [netwright:ai]

params:
  units: 1
  nodes: 32  # in each unit
  rails: 8  # GPUs in a node, and leaves in a unit
  # These two follow the size until you give them numbers. Do that before the spines are cabled.
  spines: $(32 if units > 16 else 16 if units > 8 else 8 if units > 4 else 4 if units > 2 else units)  # in a group
  cores: $(32 if units > 128 else 16 if units > 64 else 8 if units > 32 else 4)  # in each plane
  # The units that half a spine's 64 ports serve. Each further batch has its own group of spines for each rail.
  batch: $(max(1, 32 // max(1, ceil(nodes / spines))))
  speed: 400G
  mtu: 9100
  ipv6: true
  platform: eos
  roce: $("none" if platform == "frr" else "rocev2")  # FRR has no PFC or ECN

defaults: {platform: $platform, mtu: $mtu, roce: $roce}

roles:
  leaf: {tier: 0, hardware: sw-64x400g, peers: [spine], needs: {spine: 1}, oversubscription: "1:1"}
  spine: {tier: 1, hardware: sw-64x400g, peers: [leaf, core], asn: per-block, oversubscription: "1:1"}
  core: {tier: 2, hardware: sw-64x400g, peers: [spine], asn: per-role}

blocks:
  rail:
    switches: {spine: $spines}
  plane:
    switches: {core: $cores}
  cluster:
    contains:
      unit: {count: $units, with: {nodes: $nodes, rails: $rails, speed: $speed}}
      rail: $(rails * ceil(units / batch))
      plane: $spines  # spine N of every group links to plane N
    connect:
      - bipartite: [unit/leaf, rail/spine]
        batches: {unit: $batch, rail: $rails}
        align: {leaf: rail}
        links: $(ceil(nodes / spines))
        speed: $speed
      - bipartite: [rail/spine, plane/core]
        align: {spine: plane}
        links: $(ceil(max(nodes, min(units, batch) * ceil(nodes / spines)) / cores))
        speed: $speed
    require:
      - {reachable: [leaf, leaf], despite: one-link}
build: cluster

addresses:
  ipv6: $ipv6
  loopbacks: [10.0.0.0/14, "2001:db8::/48"]
  links: [10.64.0.0/10, "2001:db8:1::/48"]
  services: [10.128.0.0/9, "2001:db8:100::/40"]
