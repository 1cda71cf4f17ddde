# A disaggregated scheduled fabric of one stage: rack nodes spray cells over fabric nodes.
schema: 1
network: dsf
imports: [netwright:ai]

params:
  rdsws: 192  # with 16 GPUs each
  fdsws: 40
  links: 1  # from each rack node to each fabric node
  speed: 400G
  mtu: 9100
  ipv6: true
  platform: fboss

defaults: {platform: $platform, mtu: $mtu}

roles:
  rdsw: {tier: 0, hardware: sw-64x400g, peers: [fdsw], needs: {fdsw: 1}, dsf: interface, roce: rocev2}
  fdsw: {tier: 1, hardware: sw-256x400g, peers: [rdsw], dsf: fabric}

blocks:
  cluster:
    contains:
      zone:
        block: scheduled-fabric
        count: 1
        with: {rdsws: $rdsws, fdsws: $fdsws, links: $links, speed: $speed}
    require:
      - {reachable: [rdsw, rdsw], despite: one-link, when: $(fdsws * links > 1)}
build: cluster

addresses:
  ipv6: $ipv6
  loopbacks: [10.0.0.0/14, "2001:db8::/48"]
  links: [10.64.0.0/10, "2001:db8:1::/48"]
  services: [10.128.0.0/9, "2001:db8:100::/40"]
