from hypothesis import given, settings
from hypothesis import strategies as st

from netwright_controller.history.lines import edits, outline_diff

lines = st.lists(st.sampled_from("abcdefgh"), max_size=12)


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(lines, lines)
def test_the_edits_turn_one_version_into_the_other(old, new):
    result = list(old)
    for edit in reversed(list(edits(old, new))):
        result[edit.old_start : edit.old_end] = new[edit.new_start : edit.new_end]
    assert result == new


def test_edits_are_shown_under_what_encloses_them():
    old = "router\n a\n  one\n  two\n b\n  three\nend\n"
    new = "router\n a\n  one\n  2\n b\n  three\n  four\nend\n"
    assert outline_diff(old, new) == " router\n  a\n-  two\n+  2\n  b\n+  four\n"


def test_a_line_that_moved_is_a_difference():
    assert outline_diff("acl\n permit\n deny\n", "acl\n deny\n permit\n") != ""
