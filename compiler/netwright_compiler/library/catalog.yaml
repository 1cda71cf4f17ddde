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

  # Real models. In `source`, a path under device/ is in github.com/sonic-net/sonic-buildimage, one under
  # device-types/ is in github.com/netbox-community/devicetype-library, and JVD is github.com/Juniper/jvd.
  # `buffer_mb` is the largest pool that SONiC sets up for the chip, unless the source says otherwise.
  arista-7010tx-48:
    groups:
      - {cages: 48, connector: rj45, speeds: [1G], names: {eos: "Ethernet[1-48]"}}
      - {cages: 4, connector: sfp28, speeds: [25G, 10G, 1G], names: {eos: "Ethernet[49-52]"}}
    height: 1
    load_balancing: [hash]
    source: device-types/Arista/DCS-7010TX-48-F.yaml
  arista-7050sx3-48yc8:
    groups:
      - {cages: 48, connector: sfp28, speeds: [25G, 10G, 1G], names: {eos: "Ethernet[1-48]", sonic: "Ethernet[0-47]"}}
      - &qsfp28
        cages: 8
        connector: qsfp28
        speeds: [100G, 40G]
        breakouts: [2x50G, 4x25G, 4x10G]
        names: {eos: "Ethernet[49-56]/1", sonic: "Ethernet[48-76]"}
    height: 1
    chip: trident3
    routes: 360000
    max_paths: 128
    buffer_mb: 32
    source: >-
      device/arista/x86_64-arista_7050sx3_48yc8 and device-types/Arista/DCS-7050SX3-48YC8-F.yaml. The limits are those
      of Arista's 7050X3 data sheet, at second hand. The breakouts are the usual ones of QSFP28.
  arista-7060cx-32s:
    groups:
      - {<<: *qsfp28, cages: 32, names: {eos: "Ethernet[1-32]/1", sonic: "Ethernet[0-124]"}}
      - &sfp {cages: 2, connector: sfp+, speeds: [10G], side: true}
    height: 1
    chip: tomahawk
    load_balancing: [hash]
    source: device/arista/x86_64-arista_7060_cx32s
  arista-7060dx5-32:
    groups:
      - &qsfp-dd
        cages: 32
        connector: qsfp-dd
        speeds: [400G, 200G, 100G, 40G]
        breakouts: [2x200G, 2x100G, 4x100G, 4x50G, 4x25G, 4x10G]
        breakout_lanes: {4x25G: 1, 4x10G: 1}
        names: {eos: "Ethernet[1-32]/1", sonic: "Ethernet[0-248]"}
      - {<<: *sfp, cages: 1, names: {eos: Ethernet33, sonic: Ethernet256}}
    height: 1
    chip: tomahawk4
    load_balancing: [hash, dynamic]
    source: device/arista/x86_64-arista_7060dx5_32
  arista-7060dx5-64s:
    groups:
      - <<: *qsfp-dd
        cages: 64
        breakouts: [2x200G, 2x100G, 4x100G, 8x50G, 8x25G, 8x10G]
        breakout_lanes: {}
        names: {eos: "Ethernet[1-64]/1", sonic: "Ethernet[0-504]"}
      - &arista-side {<<: *sfp, names: {eos: "Ethernet[65-66]", sonic: "Ethernet[512-513]"}}
    height: 2
    chip: tomahawk4
    routes: 800000
    max_paths: 128
    buffer_mb: 114
    load_balancing: [hash, dynamic]
    source: >-
      device/arista/x86_64-arista_7060dx5_64s and device-types/Arista/DCS-7060DX5-64S-F.yaml. The limits are those of
      Arista's 7060X5 data sheet, at second hand.
  arista-7060x6-64pe:
    groups:
      - &osfp
        cages: 64
        connector: osfp
        speeds: [800G, 400G]
        breakouts: [2x400G, 4x200G, 8x100G]
        names: {eos: "Ethernet[1-64]/1", sonic: "Ethernet[0-504]"}
      - *arista-side
    <<: &tomahawk5 {height: 2, chip: tomahawk5, buffer_mb: 158, load_balancing: [hash, dynamic, per-packet]}
    source: >-
      device/arista/x86_64-arista_7060x6_64pe and device-types/Arista/DCS-7060X6-64PE-F.yaml. No source has EOS's
      names for the side ports, which are taken from the 7060DX5-64S.

  cisco-93180yc-fx3:
    groups:
      - {cages: 48, connector: sfp28, speeds: [25G, 10G, 1G], names: {nxos: "Ethernet1/[1-48]"}}
      - {<<: *qsfp28, cages: 6, names: {nxos: "Ethernet1/[49-54]"}}
    height: 1
    max_paths: 128
    buffer_mb: 40
    source: >-
      device-types/Cisco/N9K-C93180YC-FX3.yaml. The limits are those of Cisco's data sheet, at second hand. The
      breakouts are the usual ones of QSFP28.
  cisco-9336c-fx2:
    groups:
      - {<<: *qsfp28, cages: 36, names: {nxos: "Ethernet1/[1-36]"}}
    height: 1
    load_balancing: [hash]
    source: device-types/Cisco/N9K-C9336C-FX2.yaml. The breakouts are the usual ones of QSFP28.
  cisco-9364d-gx2a:
    groups:
      - {<<: *qsfp-dd, cages: 64, breakouts: [2x200G, 4x100G, 4x25G, 4x10G], names: {nxos: "Ethernet1/[1-64]"}}
      - {<<: *sfp, names: {nxos: "Ethernet1/[65-66]"}}
    height: 2
    source: device-types/Cisco/N9K-C9364D-GX2A.yaml. The breakouts are the usual ones of QSFP-DD.
  cisco-9364e-sg2:
    groups:
      - {<<: *osfp, names: {nxos: "Ethernet1/[1-64]"}}
    height: 2
    chip: silicon-one-g200
    source: >-
      The N9364E-SG2-O, from third parties' notes on Cisco's data sheet and from replies of a real switch. The
      breakouts are the usual ones of an 800G cage.
  cisco-9364e-sg2-q: {like: cisco-9364e-sg2, connector: qsfp-dd}

  dell-z9864f:
    groups:
      - <<: *osfp
        speeds: [800G, 400G, 100G]
        breakouts: [2x400G, 2x200G, 2x100G, 4x200G, 4x100G, 8x100G, 8x50G]
        names: {sonic: "Ethernet[0-504]"}
      - &sfp28 {cages: 2, connector: sfp28, speeds: [25G, 10G], side: true, names: {sonic: "Ethernet[512-513]"}}
    <<: *tomahawk5
    buffer_mb: 155
    source: device/dell/x86_64-dell_z9864f-r0. The connector and the height are from a third party's notes.

  juniper-qfx5120-48y:
    groups:
      - cages: 48
        connector: sfp28
        speeds: [25G, 10G, 1G]
        names: {junos: "et-0/0/[0-47]", junos@10G: "xe-0/0/[0-47]", junos@1G: "ge-0/0/[0-47]"}
      - {<<: *qsfp28, names: {junos: "et-0/0/[48-55]", junos@10G: "xe-0/0/[48-55]"}}
    height: 1
    chip: trident3
    buffer_mb: 32
    source: device-types/Juniper/QFX5120-48Y-AFO2.yaml and JVD's 3stage_dc. The buffer is from a third party's table.
  juniper-qfx5230-64cd:
    groups:
      - {<<: *qsfp-dd, cages: 64, breakouts: [2x200G, 4x100G, 4x25G, 4x10G], names: {junos: "et-0/0/[0-63]"}}
      - &juniper-side {<<: *sfp, names: {junos: "et-0/0/[64-65]"}}
    height: 2
    chip: tomahawk4
    buffer_mb: 112
    load_balancing: [hash, dynamic, per-packet]
    source: >-
      JVD's 5stage_evpn_vxlan has the names. The cages and the buffer are from third parties' notes on Juniper's
      guides, and the breakouts are the usual ones of QSFP-DD.
  juniper-qfx5240-64od:
    groups:
      - {<<: *osfp, speeds: [800G, 400G, 100G], names: {junos: "et-0/0/[0-63]"}}
      - *juniper-side
    <<: *tomahawk5
    source: >-
      JVD's aiml_multitenancy_backend has the names and 2x400G. The cages are from third parties' notes on
      Juniper's guide, and the other breakouts are the usual ones of an 800G cage.
  juniper-qfx5240-64qd: {like: juniper-qfx5240-64od, connector: qsfp-dd}

  # `routes` is the IPv4 figure of the default profile in Cumulus Linux 5.15's "Forwarding Table Size and Profiles".
  nvidia-sn2201:
    groups:
      - {cages: 48, connector: rj45, speeds: [1G], names: {cumulus: "swp[1-48]", sonic: "Ethernet[0-47]"}}
      - cages: 4
        connector: qsfp28
        speeds: [100G, 50G, 40G, 25G, 10G]
        breakouts: [2x50G, 2x25G, 2x10G]
        breakout_lanes: {2x25G: 2, 2x10G: 2}
        names: {cumulus: "swp[49-52]", sonic: "Ethernet[48-60]"}
    height: 1
    chip: spectrum
    routes: 64000
    load_balancing: [hash]
    source: device/mellanox/x86_64-nvidia_sn2201-r0 and device-types/Nvidia/SN2201.yaml
  nvidia-sn4700:
    groups:
      - cages: 32
        connector: qsfp-dd
        speeds: [400G, 200G, 100G, 40G]
        breakouts: [2x200G, 4x100G, 4x50G, 4x25G, 4x10G]
        names: {cumulus: "swp[1-32]", sonic: "Ethernet[0-248]"}
    height: 1
    chip: spectrum-3
    routes: 82000
    buffer_mb: 58
    load_balancing: [hash]
    source: device/mellanox/x86_64-mlnx_msn4700-r0
  nvidia-sn5600:
    groups:
      - &spectrum-4
        cages: 64
        connector: osfp
        speeds: [800G, 400G, 200G, 100G]
        breakouts: [2x400G, 4x200G, 4x100G, 4x50G, 4x25G]
        breakout_lanes: {4x25G: 2}
        names: {cumulus: "swp[1-64]", sonic: "Ethernet[0-504]"}
      - {<<: *sfp28, cages: 1, names: {cumulus: swp65, sonic: Ethernet512}}
    height: 2
    chip: spectrum-4
    routes: 82000
    buffer_mb: 150
    load_balancing: [hash, dynamic, per-packet]
    source: device/mellanox/x86_64-nvidia_sn5600-r0 and device-types/Nvidia/SN5600.yaml
  nvidia-sn5610:
    like: nvidia-sn5600
    groups:
      - *spectrum-4
      - {<<: *sfp28, names: {cumulus: "swp[65-66]", sonic: "Ethernet[512-520]"}}
    source: device/mellanox/x86_64-nvidia_sn5610n-r0 and device-types/Nvidia/SN5610.yaml

media:
  # A medium without a connector has its transceivers built in, and cannot pass a patch panel.
  # Reaches are the nominal ones of each optic's kind; check them against the parts that you buy.
  # A `fallback` is chosen where nothing else will do: for RJ45 ports, or at a speed that has no other medium.
  1g-t: {speed: 1G, reach: 100m, connector: rj45, panels: 2, fec: none, fallback: true}
  1g-sx: {speed: 1G, reach: 550m, connector: lc, panels: 4, fec: none, fallback: true}
  1g-lx: {speed: 1G, reach: 10km, connector: lc, panels: 6, fec: none, fallback: true}
  10g-t: {speed: 10G, reach: 100m, connector: rj45, panels: 2, fec: none, fallback: true}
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
  800g-2lr4: {speed: 800G, reach: 10km, connector: dual-lc, panels: 6, fallback: true}
