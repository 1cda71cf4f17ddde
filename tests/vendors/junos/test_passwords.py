"""Junos's YANG model forbids `peer-auto-discovery` in a group that has an `authentication-key`."""

import pytest

from netwright_compiler.base.diagnostics import IntentError
from netwright_vendors.api.rendering import render_all
from tests.compiler.intents import design


def test_a_password_on_unnumbered_links_is_refused_at_its_line():
    numbered = design("leaf-spine", "routing: {password: bgp-v1}", platform="junos")
    assert "authentication-key" in "".join(render_all(numbered.gscs)["leaf1"].values())
    unnumbered = design("leaf-spine", "routing:\n  unnumbered: true\n  password: bgp-v1", platform="junos")
    with pytest.raises(IntentError, match="takes no password") as caught:
        render_all(unnumbered.gscs, unnumbered.sources)
    assert caught.value.diagnostics[0].location == unnumbered.sources.setting("leaf1", "bgp-password")
