"""A program written against any release keeps working."""

from pathlib import Path

import pytest

from tests.releases.surface import breaks, surface


@pytest.mark.parametrize(
    "kept", sorted(Path(__file__).parent.glob("[0-9]*/surface.txt")), ids=lambda path: path.parent.name
)
def test_no_command_flag_route_key_or_name_has_gone(kept):
    assert breaks(set(kept.read_text().splitlines()), set(surface())) == []


def test_what_counts_as_a_break():
    released = {"plan", "plan: --all", "plan: --target", "plan: --target is required"}
    assert breaks(released, {"plan", "plan: --all", "plan: --target", "new", "new: x is required"}) == []
    assert breaks(released, released - {"plan: --all"}) == ["plan: --all"]
    assert breaks(released, released | {"plan: --all is required"}) == ["plan: --all is required"]
