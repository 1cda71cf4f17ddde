# AI zones that are non-blocking inside, joined by aggregation switches at no more than 7 to 1.
schema: 1
network: ai-zone
imports: [netwright:ai]

params:
  zones: 2
  racks: 2  # in each zone, with 16 GPUs each
  # The next two follow the size until you give them numbers. Do that before a zone is cabled.
  ctsws: $(16 if racks > 4 else 2)  # in each zone
  atsws: $(ceil(racks * ceil(16 / ctsws) / 7) if zones > 1 else 0)
  speed: 400G
  mtu: 9100
  ipv6: true
  platform: eos
  roce: $("none" if platform == "frr" else "rocev2")  # FRR has no PFC or ECN

defaults: {platform: $platform, mtu: $mtu, roce: $roce}

roles:
  rtsw: {tier: 0, hardware: sw-32x400g, peers: [ctsw], needs: {ctsw: 1}, oversubscription: "1:1"}
  ctsw: {tier: 1, hardware: sw-256x400g, peers: [rtsw, atsw], oversubscription: "7:1"}
  atsw: {tier: 2, hardware: sw-256x400g, peers: [ctsw], asn: per-block}

blocks:
  cluster:
    switches: {atsw: $atsws}
    contains:
      zone: {count: $zones, with: {racks: $racks, ctsws: $ctsws, speed: $speed}}
    connect:
      - {bipartite: [zone/ctsw, atsw], speed: $speed}
    require:
      - {reachable: [rtsw, rtsw], despite: one-link}
build: cluster

addresses:
  ipv6: $ipv6
  loopbacks: [10.0.0.0/14, "2001:db8::/48"]
  links: [10.64.0.0/10, "2001:db8:1::/48"]
  services: [10.128.0.0/9, "2001:db8:100::/40"]
