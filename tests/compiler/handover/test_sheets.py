"""The cabling sheet, the labels, and the ids on them."""

from netwright_compiler.handover import cable_ids
from netwright_compiler.handover.sheets import Sheets
from tests.compiler.handover.sites import rows
from tests.compiler.intents import design


def ids(compiled):
    found = rows(Sheets(compiled.model).cabling_csv())
    by_ends = {(r["a_switch"], r["b_switch"], r["ordinal"] or r["b_port"]): r["id"] for r in found}
    assert len(set(by_ends.values())) == len(found)
    return by_ends


def test_the_ids_are_those_on_labels_that_are_already_printed():
    found = ids(design("leaf-spine", hosts=1))
    assert (found["leaf1", "spine1", "1"], found["leaf1", "leaf1-server1", "eth1"]) == (
        "C-fe06-d215-72a8",
        "C-1269-1686-299a",
    )


def test_growth_other_ports_and_other_hostnames_move_no_id():
    before = ids(design("leaf-spine", leaves="[2, 4]", hosts=1))
    assert before.items() < ids(design("leaf-spine", hosts=2)).items()
    named = design("leaf-spine", "overrides: {leaf2: {name: tor}}", leaves="[2, 4]", hosts=1)
    assert set(ids(named).values()) == set(before.values())


def test_a_rename_moves_no_id_even_after_its_entry_has_gone():
    first = design("fabric", hosts=1)
    renamed = design("fabric", "renames: {pod2: pod5}", first, hosts=1, pods="[1, 5]")
    later = design("fabric", "", renamed, hosts=1, pods="[1, 5]")
    assert (
        ids(later)["pod5-rack1", "pod5-rack1-server1", "eth1"]
        == ids(first)["pod2-rack1", "pod2-rack1-server1", "eth1"]
    )
    assert set(ids(first).values()) == set(ids(renamed).values()) == set(ids(later).values())
    again = design("fabric", "renames: {pod5: pod7}", later, hosts=1, pods="[1, 7]")
    assert set(ids(again).values()) == set(ids(first).values())

    # A new pod under the old name has cables of its own, and keeps their ids when the other goes.
    both = design("fabric", "", later, hosts=1, pods="[1, 2, 5]")
    assert ids(later).items() < ids(both).items()
    assert ids(design("fabric", "", both, hosts=1)).items() < ids(both).items()


def test_a_rename_that_is_taken_back_leaves_no_trace():
    first = design("fabric", hosts=1)
    renamed = design("fabric", "renames: {pod2: pod5}", first, hosts=1, pods="[1, 5]")
    assert design("fabric", "", renamed, hosts=1).model == first.model


def test_two_cables_whose_digests_collide_get_different_ids(monkeypatch):
    real = cable_ids.blake2b
    monkeypatch.setattr(
        cable_ids, "blake2b", lambda data, digest_size: real(data[:5], digest_size=digest_size)
    )
    assert sum(each.count("-") == 4 for each in ids(design("leaf-spine", hosts=0)).values()) == 4


def test_each_end_has_a_label_that_names_both():
    built = design("leaf-spine", "overrides: {leaf2: {state: decommissioned}}", leaves=2, spines=1, hosts=1)
    names = {name: {port.name: f"Et{port.name}" for port in gsc.ports} for name, gsc in built.gscs.items()}
    labels = [
        (r["id"], r["device"], r["far_device"], r["far_interface"])
        for r in rows(Sheets(built.model, names).labels_csv())
    ]
    assert len(labels) == 4
    (cable,) = (each for each in built.model.attachments if each.switch == "leaf1")
    own = ids(built)["leaf1", "leaf1-server1", "eth1"]
    assert labels[2:] == [
        (own, "leaf1", "leaf1-server1", "eth1"),
        (own, "leaf1-server1", "leaf1", f"Et{cable.port}"),
    ]
