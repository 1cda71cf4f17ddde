# Blocks of a front-end fabric. They use the roles `rack`, `fabric`, `spine`, `fadu` and `fauu`.
schema: 1

blocks:
  # Every rack switch links to every fabric switch. The fabric switches announce the pod's ranges.
  pod:
    params: {racks: 2, planes: 2, hosts: 0, speed: 100G, backup: true, confederation: false}
    place: row
    switches: {rack: $racks, fabric: $planes}
    hosts:
      server: {per: rack, count: $hosts}
    connect:
      - {bipartite: [rack, fabric], speed: $speed}
    attach:
      - {hosts: server, to: rack, speed: 25G}
    # A backup path runs through a second rack, so a pod of one rack is not aggregated.
    aggregate: {by: fabric, backup: $backup, when: $(racks > 1)}
    confederation: $confederation

  plane:
    params: {spines: 2}
    switches: {spine: $spines}

  # One unit of the aggregation layer: switches that face down to the fabrics, and others that face up.
  grid:
    params: {downs: 2, ups: 2, speed: 100G}
    place: row
    switches: {fadu: $downs, fauu: $ups}
    connect:
      - {bipartite: [fadu, fauu], speed: $speed}
