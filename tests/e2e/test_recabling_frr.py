"""A rollout that waits for hands, on real FRR routers whose cables real LLDP checks."""

import os

import pytest

from tests.controller.rollout.world import INTENT
from tests.e2e.test_rollout_frr import LAB, PATIENT, started
from tests.lab import measuring, miscabling

pytestmark = [pytest.mark.lab, pytest.mark.timeout(1800)]
MOVED = "links: [{between: [leaf1, spine1], ports: [20, 21]}, {between: [leaf2, spine1], ports: [20, 22]}]\n"


@pytest.mark.skipif(os.geteuid(), reason="lldpd needs root")
def test_two_cables_move_to_other_ports_and_no_packet_is_lost(tmp_path):
    with started(tmp_path, INTENT + PATIENT) as bench:

        def run(*words, settle, status=0):
            rules = f"targets: {{lab: {{hands: manual, settle: {settle}}}}}"
            (tmp_path / "netwright.yaml").write_text(f"network: test\n{rules}\n")
            return bench.netwright.json(*words, *LAB, status=status)

        change = bench.submit(MOVED)
        with measuring.ContinuousPing(bench.lab, *next(bench.rack_pairs())) as ping:
            waiting = run("rollout", change, settle=10, status=3)
            assert (waiting["code"], len(waiting["work_order"])) == ("recable", 2)
            assert "leaf1 swp20 to spine1 swp21" in waiting["reason"]

            run("recable", settle=0)
            miscabling.swap_cables(bench.lab, "spine1", "21", "22")
            crossed = run("resume", settle=10, status=3)
            assert "leaf1 swp20 leads to spine1 swp22, not to spine1 swp21" in crossed["reason"]

            miscabling.unswap_cables(bench.lab, "spine1", "21", "22")
            done = run("resume", settle=120)
            loss = ping.stop()
        print(loss)
        checks = [check["detail"] for wave in done["waves"] for check in wave["checks"]]
        assert ("LLDP confirms 2 cables" in checks, loss.lost) == (True, 0)
        bench.deployed = change
        bench.assert_routes_as_predicted()
