# Five AI buildings and one for storage: over 100,000 GPUs, with a front end and a separate back end.
schema: 1
network: supercluster
imports: [netwright:ai, netwright:front-end]

params:
  buildings: 5  # of AI zones
  zones: 7  # in each AI building
  racks: 192  # in each zone, with 16 GPUs each
  row: 8  # AI racks that share one front-end switch, at the end of their row
  planes: 4  # of the front end
  storage_pods: $zones
  storage_racks: $(ceil(racks / 4))  # in each pod
  # The next four follow the size until you give them numbers. Do that before anything is cabled.
  ctsws: $(16 if racks > 4 else 2)  # in each zone
  atsws: $(ceil(racks * ceil(16 / ctsws) / 7))  # in each AI building
  spines: $(8 if racks > 4 else 1)  # in each plane of each building
  aggs: $(8 if racks > 4 else 2)  # front-end aggregation switches in each building
  trunk: 4  # parallel links between two buildings' aggregation switches
  mtu: 9100
  ipv6: true
  platform: eos
  roce: $("none" if platform == "frr" else "rocev2")  # FRR has no PFC or ECN

defaults: {platform: $platform, mtu: $mtu}

roles:
  rtsw: {tier: 0, hardware: sw-32x400g, peers: [ctsw], needs: {ctsw: 1}, roce: $roce, oversubscription: "1:1"}
  ctsw: {tier: 1, hardware: sw-256x400g, peers: [rtsw, atsw], roce: $roce, oversubscription: "7:1"}
  atsw: {tier: 2, hardware: sw-256x400g, peers: [ctsw, atsw], roce: $roce, asn: per-block}
  rack: {tier: 0, hardware: sw-32x100g, peers: [fabric], needs: {fabric: 1}, serves: true}
  fabric: {tier: 1, hardware: sw-128x100g, peers: [rack, spine]}
  spine: {tier: 2, hardware: sw-128x100g, peers: [fabric, agg], asn: per-block}
  agg: {tier: 3, hardware: sw-128x100g, peers: [spine, agg], asn: per-block}

blocks:
  # Zone N is the back end of its racks, and pod N is their front end.
  ai:
    place: building
    switches: {atsw: $atsws, agg: $aggs}
    contains:
      zone: {count: $zones, with: {racks: $racks, ctsws: $ctsws}}
      pod: {count: $zones, with: {racks: $(ceil(racks / row)), planes: $planes}}
      plane: {count: $planes, with: {spines: $spines}}
    connect:
      - {bipartite: [zone/ctsw, atsw], speed: 400G}
      - {bipartite: [pod/fabric, plane/spine], align: {fabric: plane}, speed: 100G}
      - {cyclic: [plane/spine, agg], width: "$(min(aggs, 4))", speed: 100G}
    attach:
      - {hosts: zone/server, to: pod/rack, align: {zone: pod}, share: $row, speed: 100G, length: 20m}
  storage:
    place: building
    switches: {agg: $aggs}
    contains:
      pod: {count: $storage_pods, with: {racks: $storage_racks, planes: $planes, hosts: 8}}
      plane: {count: $planes, with: {spines: $spines}}
    connect:
      - {bipartite: [pod/fabric, plane/spine], align: {fabric: plane}, speed: 100G}
      - {cyclic: [plane/spine, agg], width: "$(min(aggs, 4))", speed: 100G}
  campus:
    contains: {ai: $buildings, storage: 1}
    connect:
      - {mesh: atsw, align: {atsw: atsw}, links: $trunk, speed: 400G}
      - {mesh: agg, align: {agg: agg}, links: $trunk, speed: 100G}
    require:
      - {reachable: [rtsw, rtsw], despite: one-link}
      - {reachable: [rack, rack], despite: one-link}
      - {isolated: [rack, rtsw]}
      - {isolated: [rtsw, rack]}
build: campus

addresses:
  ipv6: $ipv6
  loopbacks: [10.0.0.0/14, "2001:db8::/48"]
  links: [10.64.0.0/10, "2001:db8:1::/48"]
  services: [10.128.0.0/9, "2001:db8:100::/40"]
