"""Junos switches with tenants, and their statements as `display set` has them."""

import functools

from netwright_vendors.platforms.junos import PLATFORM
from tests.compiler.tenancy import bordered


@functools.cache
def borders():
    return bordered(platform="junos").gscs


def statements(text):
    return PLATFORM.canonical({"junos.conf": text}).splitlines()


def rendered(gsc):
    config = PLATFORM.render(gsc)
    assert not PLATFORM.check(config)
    return statements(config["junos.conf"])


def under(lines, start):
    return [line.removeprefix(f"{start} ") for line in lines if line.startswith(f"{start} ")]
