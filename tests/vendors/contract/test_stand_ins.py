"""The contract, on the drivers for EOS, Junos, NX-OS and Cumulus Linux against stand-ins."""

import pytest

from tests.vendors.contract.suite import Contract, Rig
from tests.vendors.standins.fixtures import STAND_INS, only


@only(*(pytest.param(name, marks=[pytest.mark.sweep] * (name == "cumulus-5.11")) for name in STAND_INS))
class TestStandIn(Contract):
    @pytest.fixture
    def rig(self, box):
        return Rig(
            box.platform,
            box.endpoint(),
            box.config,
            shortest_timer=60,
            wait=box.wait,
            patient=True,
            someone_elses_lock=box.someone_elses_lock,
            leftovers=box.leftovers,
        )
