"""Devices that the operator made, with names like ours. `test_tenants.py` has the kinds that need a guest."""

import json

import pytest

from netwright_vendors.api.device import DeviceError

pytestmark = pytest.mark.lab

TUNNEL = "\niface vni{0}\n    vxlan-id {0}\n    vxlan-port 4789\n"


def test_the_operators_devices_outlast_commits_and_their_names_are_refused(bench, device):
    def devices():
        links = json.loads(bench.shell("ip -json link show"))
        return {link["ifname"]: link for link in links if link["ifname"].startswith(("vni", "bridge"))}

    def with_tunnel(vni):
        return {**bench.base, "interfaces": bench.base["interfaces"] + TUNNEL.format(vni)}

    bench.shell("ip link add bridge type bridge; ip link add vni7 master bridge type vxlan id 7 dstport 4789")
    theirs = devices()
    assert device.compare(bench.base) == ""

    device.commit(with_tunnel(8), name="ours", revert_in=300, lease=1)
    assert "UP" in devices()["vni8"]["flags"]
    device.revert("ours", lease=1)
    assert devices() == theirs

    refusal = "needs the name vni7, which the switch's own device vni7 has; .* on the switch$"
    with pytest.raises(DeviceError, match=refusal):
        device.compare(with_tunnel(7))
    with pytest.raises(DeviceError, match=refusal):
        device.commit(with_tunnel(7), name="clash", revert_in=300, lease=1)
    assert (devices(), device.pending()) == (theirs, None)
    bench.shell("ip link delete vni7; ip link delete bridge")
