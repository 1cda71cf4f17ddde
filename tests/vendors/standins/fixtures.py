"""Import `box` and `connect` to use them, and name the stand-ins with `only`."""

import contextlib

import pytest
from msgspec.structs import replace

from netwright_vendors.api import registry
from tests.vendors import samples
from tests.vendors.standins.cumulus import Cumulus
from tests.vendors.standins.eos import Eos
from tests.vendors.standins.junos import Junos
from tests.vendors.standins.nxos import Nxos

STAND_INS = {
    "eos": Eos,
    "eos-4.28": lambda folder, config: Eos(folder, config, version="4.28.3M"),
    "junos": Junos,
    "nxos": Nxos,
    "cumulus": Cumulus,
    "cumulus-5.11": Cumulus,
}


def only(*names):
    return pytest.mark.parametrize("box", names, indirect=True)


@pytest.fixture
def box(request, tmp_path):
    """A stand-in that runs the sample switch."""
    platform, _, release = request.param.partition("-")
    config = samples.resolved(replace(samples.switch(platform), release=release))
    with STAND_INS[request.param](tmp_path, config) as started:
        started.config = config
        yield started


@pytest.fixture
def connect(box):
    with contextlib.ExitStack() as stack:
        yield lambda **fields: stack.enter_context(
            contextlib.closing(registry.platform(box.platform).connect(box.endpoint(**fields)))
        )
