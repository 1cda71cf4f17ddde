from hypothesis import given, settings
from hypothesis import strategies as st

from netwright_controller.store import trees


class Nodes(dict):
    reads = 0

    def get_many(self, digests):
        found = {digest: self[digest] for digest in digests}
        self.reads += len(found)
        return found


def fabric(pods, racks):
    return {f"pod{pod}/rack{rack}": "same" for pod in range(pods) for rack in range(racks)}


edits = st.dictionaries(
    st.from_regex(r"pod[0-3](/rack[0-9]{1,2}){0,2}", fullmatch=True), st.sampled_from("xy")
)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 70), edits, st.integers(0, 70), edits)
def test_a_tree_behaves_as_the_map_that_it_was_built_from(old_racks, old_edits, new_racks, new_edits):
    old, new, nodes = fabric(2, old_racks) | old_edits, fabric(2, new_racks) | new_edits, Nodes()
    before, after = trees.build(old, nodes), trees.build(new, nodes)
    assert trees.build(dict(reversed(new.items())), {}) == after
    assert trees.read(nodes, after) == new
    assert all(trees.lookup(nodes, after, path) == new.get(path) for path in old | new)
    assert trees.diff(nodes, before, after) == {
        path: (old.get(path), new.get(path)) for path in old | new if old.get(path) != new.get(path)
    }


def test_one_new_entry_costs_a_few_nodes_to_store_and_to_find():
    nodes, entries = Nodes(), {path: path for path in fabric(100, 100)}
    before = trees.build(entries, nodes)
    count = len(nodes)
    after = trees.build(entries | {"pod7/rack100": "new"}, nodes)
    assert count > 1000
    assert len(nodes) - count <= 4
    assert trees.diff(nodes, before, after) == {"pod7/rack100": (None, "new")}
    assert nodes.reads <= 8
