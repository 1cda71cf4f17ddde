# The policies that sessions have unless a peering names others. Define one of the same name to replace it.
# Routes climb the tiers, may cross between equals, and then only descend. The one exception is a backup
# path: inside an aggregated block, the tier below hands the block's own routes up again.
# No term between switches both adds and removes communities: Batfish would lose the removal on EOS and NX-OS.
schema: 1

community_lists:
  descending: ["65000:1"]  # has come down or across, and may not go up
  backup: ["65000:2"]
  in-block: ["65000:3"]    # a route of this block, sent down by a switch that aggregates it
  external: ["65000:4"]
  from-above: ["65000:5"]
  shutting-down: [graceful-shutdown]

policies:
  to-upper:
    - {name: backup, backup: true, communities: in-block, add: ["65000:2"]}
    - {name: no-valley, action: deny, communities: descending}
    - {include: summarize}
    - {name: rest}
  from-lower:
    - {name: backup, backup: true, communities: backup, prefixes: pools, local_preference: 50, remove: ["65000:3"]}
    - {name: pools, prefixes: pools}
    - {name: external, communities: external}

  to-lower:
    - {name: backup, backup: true, communities: backup}
    - {name: offer-backup, backup: true, prefixes: summarized, add: ["65000:3"]}
    - {name: no-aggregates, action: deny, prefixes: aggregates}
    - {name: outer-block, backup: true, communities: in-block, remove: ["65000:3"]}
    - {name: rest}
  from-upper:
    - {name: pools, prefixes: pools, add: ["65000:1", "65000:5"]}
    - {name: external, communities: external, add: ["65000:1", "65000:5"]}

  to-peer:
    - {name: no-valley, action: deny, communities: from-above}
    - {include: summarize}
    - {name: rest}
  from-peer:
    - {name: pools, prefixes: pools, add: ["65000:1"]}
    - {name: external, communities: external, add: ["65000:1"]}

  to-external:
    - {name: no-transit, action: deny, communities: external}
    - {name: no-specifics, action: deny, prefixes: summarized}
    - {name: pools, prefixes: pools, remove: ["65000:1", "65000:2", "65000:3", "65000:5"]}
  from-external:
    - {name: not-ours, action: deny, prefixes: pools}
    - {name: accepted, prefixes: accepted, remove: ["65000:1", "65000:2", "65000:3", "65000:5"], add: ["65000:4"]}

  # A switch that aggregates still announces its own loopbacks, so that it can be reached while drained.
  summarize:
    - {name: own-loopbacks, prefixes: summarized-loopbacks}
    - {name: no-specifics, action: deny, prefixes: summarized}
