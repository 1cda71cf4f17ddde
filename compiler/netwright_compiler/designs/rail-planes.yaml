# Rail-optimized units on planes that share nothing: each GPU has a port on every plane, for up to 16 units.
schema: 1
network: rail-planes
imports: [netwright:ai]

params:
  planes: 2
  units: 1
  nodes: 64  # in each unit
  rails: 8  # GPUs in a node, and leaves in a unit on each plane
  # This follows the size until you give it a number. Do that before the spines are cabled.
  spines: $(64 if units > 8 else 32 if units > 4 else 16 if units > 2 else 8 if units > 1 else 4)  # in each plane
  speed: 400G  # of one port
  mtu: 9100
  ipv6: true
  platform: eos
  roce: $("none" if platform == "frr" else "rocev2")  # FRR has no PFC or ECN

defaults: {platform: $platform, mtu: $mtu, roce: $roce}

roles:
  leaf: {tier: 0, hardware: sw-128x400g, peers: [spine], needs: {spine: 1}, oversubscription: "1:1"}
  spine: {tier: 1, hardware: sw-128x400g, peers: [leaf], asn: per-block}

blocks:
  nodes:
    hosts: {node: $nodes}
  leaves:
    switches: {leaf: $rails}
  plane:
    switches: {spine: $spines}
    contains:
      unit: {block: leaves, count: $units}
    connect:
      - {bipartite: [unit/leaf, spine], links: $(ceil(nodes / spines)), speed: $speed}
    require:
      - {reachable: [leaf, leaf]}
      - {reachable: [leaf, leaf], despite: one-link, when: $(nodes > 1 or spines > 1)}
  cluster:
    contains:
      unit: {block: nodes, count: $units}
      plane: $planes
    attach:
      # With eight rails, rdma1 to rdma8 are on the first plane, rdma9 to rdma16 on the second, and so on.
      - hosts: unit/node
        to: plane/unit/leaf
        align: {unit: unit}
        nic: rdma
        nics: $(planes * rails)
        gpu: true
        planes: $planes
        speed: $speed
        length: 30m
build: cluster

addresses:
  ipv6: $ipv6
  loopbacks: [10.0.0.0/14, "2001:db8::/48"]
  links: [10.64.0.0/10, "2001:db8:1::/48"]
  services: [10.128.0.0/9, "2001:db8:100::/40"]
