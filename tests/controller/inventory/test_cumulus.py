"""Rollouts through an inventory and the real driver, to the stand-in for Cumulus Linux."""

import pytest

VALUES = {"login-v1": "$6$planted$One", "login-v2": "$6$planted$Two", "snmp-v1": "planted-Community"}
INTENT = """\
schema: 1
network: one
defaults: {{platform: cumulus, hardware: nvidia-sn5600, release: {release}}}
addresses: {{loopbacks: [10.0.0.0/24]}}
management:
  users: {{ops: {{password: {login}}}}}
  snmp: {{community: snmp-v1}}
  ntp: [192.0.2.{ntp}]
roles: {{sw: {{}}}}
blocks: {{site: {{switches: {{sw: 1}}}}}}
build: site
"""


@pytest.fixture
def site(open_office, tmp_path, monkeypatch):
    """A switch that runs its bootstrap config, and a way to roll an intent out to it."""
    office = open_office()

    def submit(release="5.14", login="login-v1", ntp=1):
        (office.folder / "intent.yaml").write_text(INTENT.format(release=release, login=login, ntp=ntp))
        return office.submit()

    return office, submit
