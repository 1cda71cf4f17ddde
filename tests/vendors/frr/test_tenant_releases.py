"""Each release of FRR and of nft takes tenants' configs, and prints them as they were written.

Neither needs the devices that a config names, so this runs on any kernel.
"""

import pytest
from msgspec.structs import replace

from netwright_compiler.drain import drain_switch
from netwright_lab.lab import Lab
from netwright_lab.record import Options
from netwright_vendors.platforms.frr import PLATFORM
from tests.compiler.tenancy import TENANTS, bordered, cloud
from tests.vendors.frr import samples
from tests.vendors.tenant_samples import WITHOUT_BLUE, border, filtered

pytestmark = pytest.mark.lab


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    """Loading fails unless the switch reads back as it was told."""
    options = Options(tied=True, managed=False)
    with Lab.start(tmp_path_factory.mktemp("lab"), {"sw1": samples.switch(1)}, options) as lab:

        def load(gsc):
            lab.load_configs({"sw1": {**PLATFORM.render(gsc), "interfaces": "iface lo\n"}})

        yield load


def test_tenants_come_change_and_go(load):
    first = cloud()
    leaf = first.gscs["leaf1"]
    alone = TENANTS.replace("    reaches: [shared]\n", "").partition("  shared:")[0]
    for gsc in (
        leaf,
        drain_switch(leaf, "warm"),
        drain_switch(leaf, "drained"),
        cloud(WITHOUT_BLUE, first.allocations).gscs["leaf1"],
        cloud(alone, first.allocations).gscs["leaf1"],
        filtered(border(leaf)),
        samples.with_bgp(leaf, asn=64600),
        replace(first.gscs["spine1"], name="leaf1"),
    ):
        load(gsc)


def test_border_options_and_acls_come_and_go(load):
    load(bordered().gscs["leaf4"])
    load(cloud().gscs["leaf4"])
