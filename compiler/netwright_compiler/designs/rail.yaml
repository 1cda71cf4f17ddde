# Rail-optimized units of eight-GPU nodes under one tier of spines, for up to 8 units.
schema: 1
network: rail
imports: [netwright:ai]

params:
  units: 1
  nodes: 32  # in each unit
  rails: 8  # GPUs in a node, and leaves in a unit
  # This follows the size until you give it a number. Do that before the spines are cabled.
  spines: $(32 if units > 4 else 16 if units > 2 else 8 if units > 1 else 4)
  tenants: 0  # each gets whole nodes, in turn
  speed: 400G
  mtu: 9100
  ipv6: true
  platform: eos
  roce: $("none" if platform == "frr" else "rocev2")  # FRR has no PFC or ECN

defaults: {platform: $platform, mtu: $mtu, roce: $roce}

roles:
  leaf: {tier: 0, hardware: sw-64x400g, peers: [spine], needs: {spine: 1}, oversubscription: "1:1"}
  spine: {tier: 1, hardware: sw-64x400g, peers: [leaf], asn: per-block}

blocks:
  cluster:
    switches: {spine: $spines}
    contains:
      unit: {count: $units, with: {nodes: $nodes, rails: $rails, speed: $speed, underlay: $(tenants == 0)}}
    connect:
      - {bipartite: [unit/leaf, spine], links: $(ceil(nodes / spines)), speed: $speed}
    require:
      - {reachable: [leaf, leaf], despite: one-link}
build: cluster

tenants:
  tenant:
    count: $tenants
    mtu: $(mtu - 100)
    subnets:
      gpu: {prefixes: [172.16.0.0/16, "2001:db8:a000::/64"], routed: true, hosts: node}

addresses:
  ipv6: $ipv6
  loopbacks: [10.0.0.0/14, "2001:db8::/48"]
  links: [10.64.0.0/10, "2001:db8:1::/48"]
  services: [10.128.0.0/9, "2001:db8:100::/40"]
