# Blocks of an AI back end. `zone` uses the roles `rtsw` and `ctsw`, `unit` the role `leaf`,
# and `scheduled-fabric` the roles `rdsw` and `fdsw`.
schema: 1

roce_profiles:
  rocev2: {dscp: 26, priority: 3, cnp_dscp: 48, cnp_priority: 6}

blocks:
  # Racks of 16 GPUs under cluster switches, with as much speed up as down.
  zone:
    params: {racks: 2, ctsws: 16, speed: 400G}
    switches: {rtsw: $racks, ctsw: $ctsws}
    hosts:
      server: {per: rtsw, count: 2}
    connect:
      - {bipartite: [rtsw, ctsw], links: $(ceil(16 / ctsws)), speed: $speed}
    attach:
      - {hosts: server, to: rtsw, nic: gpu, nics: 8, gpu: true, speed: $speed}
    # A backup path runs through a second rack, so a zone of one rack is not aggregated.
    aggregate: {by: ctsw, when: $(racks > 1)}

  # A rail-optimized unit: GPU N of every node attaches to leaf N.
  unit:
    params: {nodes: 32, rails: 8, speed: 400G, underlay: true}
    place: row
    switches: {leaf: $rails}
    hosts: {node: $nodes}
    attach:
      - {hosts: node, to: leaf, nic: gpu, nics: $rails, gpu: true, speed: $speed, length: 30m, underlay: $underlay}

  # One stage of a disaggregated scheduled fabric. Its links carry cells, and have no IP.
  scheduled-fabric:
    params: {rdsws: 2, fdsws: 2, links: 1, speed: 400G}
    switches: {rdsw: $rdsws, fdsw: $fdsws}
    hosts:
      server: {per: rdsw, count: 2}
    connect:
      - {bipartite: [rdsw, fdsw], protocol: cell, links: $links, speed: $speed}
    attach:
      - {hosts: server, to: rdsw, nic: gpu, nics: 8, gpu: true, speed: $speed}
