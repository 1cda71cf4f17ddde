# Switch models and media. An intent adds its own in the same form, or replaces one by using its name.
schema: 1

hardware:
  # Generic models, which stand for no product. The large ones stand for modular chassis.
  sw-32x100g: &100g {cages: 32, speeds: [100G, 40G], lanes: 4, breakouts: [2x50G, 4x25G, 4x10G]}
  sw-64x100g: {<<: *100g, cages: 64}
  sw-128x100g: {<<: *100g, cages: 128}
  sw-512x100g: {<<: *100g, cages: 512}
  sw-32x400g: &400g {cages: 32, speeds: [400G, 200G, 100G], lanes: 8, breakouts: [2x200G, 4x100G, 8x50G, 4x25G]}
  sw-64x400g: {<<: *400g, cages: 64}
  sw-128x400g: {<<: *400g, cages: 128}
  sw-256x400g: {<<: *400g, cages: 256}
  sw-512x400g: {<<: *400g, cages: 512}
  sw-64x800g: {cages: 64, speeds: [800G, 400G], lanes: 8, breakouts: [2x400G, 4x200G, 8x100G]}

  # Real models, less their 10G and 25G side ports. Each source is a file in github.com/sonic-net/sonic-buildimage.
  arista-7060cx-32s:
    cages: 32
    speeds: [100G, 40G]
    lanes: 4
    breakouts: [2x50G, 4x25G, 4x10G]
    source: device/arista/x86_64-arista_7060_cx32s/platform.json
  nvidia-sn4700:
    cages: 32
    speeds: [400G, 200G, 100G, 40G]
    lanes: 8
    breakouts: [2x200G, 4x100G, 4x50G, 4x25G, 4x10G]
    source: device/mellanox/x86_64-mlnx_msn4700-r0/platform.json
  nvidia-sn5600:
    cages: 64
    speeds: [800G, 400G, 200G, 100G]
    lanes: 8
    breakouts: [2x400G, 4x200G, 4x100G, 4x50G, 4x25G]
    breakout_lanes: {4x25G: 2}
    source: device/mellanox/x86_64-nvidia_sn5600-r0/platform.json

media:
  # A medium without a connector has its transceivers built in, and cannot pass a patch panel.
  # Reaches are the nominal ones of each optic's kind; check them against the parts that you buy.
  10g-dac: {speed: 10G, reach: 5m, fec: none, material: copper}
  10g-sr: {speed: 10G, reach: 300m, connector: lc, panels: 4, fec: none}
  10g-lr: {speed: 10G, reach: 10km, connector: lc, panels: 6, fec: none}
  25g-dac: {speed: 25G, reach: 3m, material: copper}
  25g-aoc: {speed: 25G, reach: 30m}
  25g-sr: {speed: 25G, reach: 100m, connector: lc, panels: 2}
  25g-lr: {speed: 25G, reach: 10km, connector: lc, panels: 6}
  40g-dac: {speed: 40G, reach: 5m, fec: none, material: copper}
  40g-sr4: {speed: 40G, reach: 150m, connector: mpo-12, panels: 2, fec: none}
  40g-lr4: {speed: 40G, reach: 10km, connector: lc, panels: 6, fec: none}
  50g-dac: {speed: 50G, reach: 3m, material: copper}
  50g-sr: {speed: 50G, reach: 100m, connector: lc, panels: 2}
  50g-lr: {speed: 50G, reach: 10km, connector: lc, panels: 6}
  100g-dac: {speed: 100G, reach: 3m, material: copper}
  100g-aoc: {speed: 100G, reach: 30m}
  100g-sr4: {speed: 100G, reach: 100m, connector: mpo-12, panels: 2}
  100g-cwdm4: {speed: 100G, reach: 2km, connector: lc, panels: 4}
  100g-lr4: {speed: 100G, reach: 10km, connector: lc, panels: 6, fec: none}
  200g-dac: {speed: 200G, reach: 3m, material: copper}
  200g-aoc: {speed: 200G, reach: 30m}
  200g-sr4: {speed: 200G, reach: 100m, connector: mpo-12, panels: 2}
  200g-fr4: {speed: 200G, reach: 2km, connector: lc, panels: 4}
  200g-lr4: {speed: 200G, reach: 10km, connector: lc, panels: 6}
  400g-dac: {speed: 400G, reach: 2m, material: copper}
  400g-aoc: {speed: 400G, reach: 30m}
  400g-dr4: {speed: 400G, reach: 500m, connector: mpo-12, panels: 4}
  400g-fr4: {speed: 400G, reach: 2km, connector: lc, panels: 4}
  400g-lr4: {speed: 400G, reach: 10km, connector: lc, panels: 6}
  800g-dac: {speed: 800G, reach: 2m, material: copper}
  800g-aoc: {speed: 800G, reach: 30m}
  800g-dr8: {speed: 800G, reach: 500m, connector: mpo-16, panels: 4}
  800g-2fr4: {speed: 800G, reach: 2km, connector: dual-lc, panels: 4}
