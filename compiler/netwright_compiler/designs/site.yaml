# A whole 1,024-GPU site on real switch models: back end, tenants, storage, borders and out-of-band.
schema: 1
network: site

params:
  pods: 2  # up to 4; each is a row with two bays
  nodes: 32  # in a bay
  rails: 8  # GPUs in a node
  spines: 8  # of the back end; more than 2 pods need 16
  stores: 12
  mtu: 9100
  ipv6: true
  platform: cumulus
  # Each vendor's 64 x 800G switch, and its switch for management ports.
  model: >-
    $("nvidia-sn5600" if platform == "cumulus" else "juniper-qfx5240-64od" if platform == "junos" else
    "cisco-9364e-sg2" if platform == "nxos" else "arista-7060x6-64pe")
  oob_model: >-
    $("nvidia-sn2201" if platform == "cumulus" else "juniper-qfx5120-48y" if platform == "junos" else
    "cisco-93180yc-fx3" if platform == "nxos" else "arista-7010tx-48")
  balancing: $("hash" if platform == "sonic" else "dynamic")  # SONiC has no dynamic load balancing

racks: {units: 48}

roce_profiles:
  training: {dscp: 26, priority: 3, cnp_dscp: 48, cnp_priority: 6, headroom_by_cable: true, load_balancing: $balancing}

port_maps:
  rail: {hosts: {cages: 1-32, breakout: 2x400G}, backspine: {cages: 33-64, breakout: 2x400G}}
  backspine: {rail: {cages: 1-64, breakout: 2x400G}}
  leaf: {hosts: {cages: 1-32, breakout: 4x200G}, spine: 57-64}

defaults:
  platform: $platform
  hardware: $model
  mtu: $mtu
  hostname: "{network}-{role}{index:02}"
  out_of_band: oob

# `per_rack` keeps the switches that back each other up in different racks.
roles:
  rail: {tier: 0, port_map: rail, roce: training, oversubscription: "1:1", hostname: "{network}-p{pod:02}-rail{index}"}
  backspine: {tier: 1, per_rack: 2, port_map: backspine, roce: training, asn: per-role}
  leaf: {tier: 0, per_rack: 1, port_map: leaf, hostname: "{network}-p{pod:02}-leaf{index:a}"}
  storeleaf: {tier: 0, per_rack: 1, port_map: leaf}
  border: {tier: 0, per_rack: 1}
  spine: {tier: 1, per_rack: 1, asn: per-role}
  oob: {tier: 0, hardware: $oob_model, vlan: 10, mtu: 1500, evpn: false, hostname: "{network}-oob{number:02}"}
  oobspine: {tier: 1, per_rack: 1, hardware: $oob_model, mtu: 1500, evpn: false, asn: per-role}

blocks:
  bay:
    switches: {oob: 1}
    hosts:
      node: {count: $nodes, height: 8, per_rack: 4, hostname: "{network}-p{pod:02}-gpu{number:03}"}
    attach:
      - {hosts: node, to: oob, nic: bmc, speed: 1G}
  pod:
    place: row
    switches: {rail: $rails, leaf: {count: 2, pairs: true}}
    contains: {bay: 2}
    attach:
      - {hosts: bay/node, to: rail, nic: gpu, nics: $rails, gpu: true, speed: 400G, underlay: false}
      - {hosts: bay/node, to: leaf, nics: 2, bond: true, speed: 200G, underlay: false}
  storage:
    switches: {storeleaf: {count: 2, pairs: true}, oob: 1}
    hosts:
      store: {count: $stores, height: 2, hostname: "{network}-store{index:02}"}
    attach:
      - {hosts: store, to: storeleaf, nics: 2, bond: true, speed: 200G, underlay: false}
      - {hosts: store, to: oob, nic: bmc, speed: 1G}
  site:
    switches: {backspine: $spines, spine: 4, border: 2, oobspine: 2}
    contains: {pod: $pods, storage: 1}
    connect:
      - {bipartite: [rail, backspine], links: $(ceil(2 * nodes / spines)), speed: 400G}
      - {bipartite: [leaf | storeleaf, spine], links: 2, speed: 800G}
      - {bipartite: [border, spine], speed: 400G}
      - {bipartite: [oob, oobspine], speed: 1G}
    require:
      - {reachable: [rail, rail], despite: one-link}
      - {reachable: [red, store], despite: one-switch}
      - {isolated: [red, blue]}
build: site

# Two customers have a bay in each pod. No link joins the back end to the front end, so each has a tenant on both.
tenants:
  red-gpu:
    subnets:
      rails: {prefixes: 172.16.0.0/16, routed: true, hosts: "pod/bay1:gpu"}
  blue-gpu:
    subnets:
      rails: {prefixes: 172.17.0.0/16, routed: true, hosts: "pod/bay2:gpu"}
  red:
    reaches: [storage, internet]
    subnets:
      nodes: {prefixes: 172.20.0.0/22, hosts: "pod/bay1:bond0"}
  blue:
    reaches: [storage, internet]
    subnets:
      nodes: {prefixes: 172.21.0.0/22, hosts: "pod/bay2:bond0"}
  storage:
    subnets:
      stores: {prefixes: 172.24.0.0/24, hosts: "store:bond0"}
  internet:
    client_ranges: [172.20.0.0/14]

external:
  firewall1: &firewall
    switch: border1
    tenant: internet
    asn: 64500
    speed: 400G
    addresses: [198.51.100.1/30]
    accept: [0.0.0.0/0]
    export: to-external
  firewall2: {<<: *firewall, switch: border2, addresses: [198.51.100.5/30]}

traffic:
  red-training: {all_reduce: "pod/bay1:gpu", rate: 75%}
  blue-experts: {all_to_all: "pod/bay2:gpu", rate: 75%}
  checkpoints: {matrix: [{from: "node:bond0", to: "store:bond0", rate: 10G}]}
utilization: 90%

routing: {bfd: true, password: bgp-v1}
management:
  vrf: mgmt
  ntp: [192.0.2.11, 192.0.2.12]
  dns: [192.0.2.53]
  syslog: [192.0.2.14]

addresses:
  ipv6: $ipv6
  loopbacks: [10.0.0.0/22, "2001:db8::/48"]
  links: [10.64.0.0/16, "2001:db8:1::/48"]
  services: [10.128.0.0/16, "2001:db8:100::/40"]
  management: [10.255.0.0/24]
