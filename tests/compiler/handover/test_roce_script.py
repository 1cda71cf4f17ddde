"""`roce.sh`, run by a real shell. NVIDIA's programs and the NICs' files under /sys are stand-ins."""

import subprocess

from tests.compiler.handover.sites import SITE, files, site

ROCE = """
roce_profiles:
  odd: {dscp: 40, priority: 5, cnp_dscp: 56, cnp_priority: 7, mtu: 4200}
overrides:
  "rail | spine": {roce: odd, platform: eos}
"""


def run(script, root, nics, *, bonded=()):
    for name in ("ip", "mlnx_qos", "cma_roce_mode", "cma_roce_tos"):
        (root / name).write_text(f'#!/bin/sh\necho {name} "$@" >> {root}/log\n')
        (root / name).chmod(0o755)
    for nic, device in nics.items():
        folders = ["ecn/roce_rp/enable", "ecn/roce_np/enable"] + ["master"] * (nic in bonded)
        for folder in folders + [f"device/infiniband/{device}/tc/1"] * bool(device):
            (root / "net" / nic / folder).mkdir(parents=True)
    script = script.replace("/sys/class/", f"{root}/")
    done = subprocess.run(["/bin/sh", "-c", script], env={"PATH": str(root)}, capture_output=True)
    written = {str(p.relative_to(root)): p.read_text().strip() for p in root.glob("net/**/*") if p.is_file()}
    return done.returncode, (root / "log").read_text().splitlines(), written


def test_each_lossless_nic_gets_the_class_of_its_switch(tmp_path):
    built = site(ROCE, text=SITE.replace("gpu: true", "gpu: true, length: 30m"))
    script = files(built, "unit1-node1")["roce.sh"]
    status, commands, written = run(script, tmp_path, {"gpu1": "mlx5_4", "gpu2": "mlx5_0"})
    assert (status, len(commands), len(written)) == (0, 14, 10)
    assert commands[:7] == [
        "ip link set dev gpu1 mtu 4200",
        "mlnx_qos -i gpu1 --dcbx os --trust dscp",
        "mlnx_qos -i gpu1 --dscp2prio set,40,5",
        "mlnx_qos -i gpu1 --dscp2prio set,56,7",
        "mlnx_qos -i gpu1 --pfc 0,0,0,0,0,1,0,0 --cable_len 30",
        "cma_roce_mode -d mlx5_4 -p 1 -m 2",
        "cma_roce_tos -d mlx5_4 -p 1 -t 162",
    ]
    assert {path[9:]: value for path, value in written.items() if "gpu2" in path} == {
        "ecn/roce_rp/enable/5": "1",
        "ecn/roce_np/enable/5": "1",
        "ecn/roce_np/cnp_dscp": "56",
        "ecn/roce_np/cnp_802p_prio": "7",
        "device/infiniband/mlx5_0/tc/1/traffic_class": "162",
    }


def test_a_nic_without_rdma_fails_unless_its_bond_has_it(tmp_path):
    script, nics = files(site(ROCE), "unit1-node1")["roce.sh"], {"gpu1": "mlx5_bond_0", "gpu2": ""}
    for name in ("plain", "bonded"):
        (tmp_path / name).mkdir()
    assert run(script, tmp_path / "plain", nics)[0] != 0
    assert run(script, tmp_path / "bonded", nics, bonded=nics)[0] == 0


def test_a_host_without_a_lossless_port_has_no_script():
    assert "roce.sh" not in files(site(ROCE), "store1")
    lossy = site(ROCE, text=SITE.replace("gpu: true", "gpu: true, lossless: false"))
    assert "roce.sh" not in files(lossy, "unit1-node1")
