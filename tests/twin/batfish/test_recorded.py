"""The engine against replies that the real Batfish gave."""

from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from netwright_compiler.gsc import family_of
from netwright_twin.backends.batfish import dialects, flows, parsing
from netwright_twin.backends.batfish.engine import Batfish
from netwright_twin.backends.batfish.snapshot import Snapshot
from netwright_twin.inputs.gsc_files import model_of
from netwright_twin.inputs.subject import Subject
from netwright_twin.verify import verify
from tests.twin.batfish.cases import PLATFORMS, SOUND, exercise
from tests.twin.batfish.recordings import Replay
from tests.twin.sketch import sketch


def results(outcome):
    return {check.name: check.result for check in outcome.findings.checks}


@pytest.mark.parametrize("case", SOUND)
def test_batfish_reads_every_line_and_has_the_built_in_engines_routes_and_sessions(case):
    outcome = exercise(Replay.of(case))
    passed = dict.fromkeys(("parse", "references", "packets", "packet-loops"), "pass")
    assert results(outcome) == {**passed, "packets-kept": "not-run"}
    assert len(outcome.states) == 3
    for network, seen in outcome.states:
        assert set(seen.tables) == set(network.nodes)
        assert any(seen.tables.values())
        for switch in network.nodes:
            assert seen.tables[switch] == {
                p: ports for p, ports in network.table(switch).items() if family_of(p) == 4
            }
            up = {
                (s.port, s.address)
                for s in network.sessions(switch)
                if s.established and ":" not in s.address
            }
            assert seen.sessions[switch] == up
    assert outcome.states[0][1] != outcome.states[1][1] != outcome.states[2][1]


@pytest.mark.parametrize("platform", PLATFORMS)
def test_every_feature_parses_and_what_batfish_lacks_is_named(platform):
    outcome = exercise(Replay.of(f"every-feature-{platform}"))
    assert results(outcome)["parse"] == results(outcome)["references"] == "pass"
    assert {"IPv6", "BFD"} <= set(outcome.findings.not_modelled)
    lacking = f"Batfish does not model unnumbered BGP on {platform}, which sw1 uses"
    assert outcome.refusal == ("" if platform in ("frr", "sonic") else lacking)


def test_a_clean_parse_without_routes_is_not_a_pass():
    replay = Replay.of("every-feature-eos")
    gscs = replay.recording.gscs
    opener = lambda subject: nullcontext(Batfish(subject, replay, replay.render))  # noqa: E731
    assert verify(model_of(gscs), gscs, engine="batfish", observer=opener).result == "not-run"


def test_a_line_that_batfish_drops_fails_although_its_routes_look_right():
    outcome = exercise(Replay.of("unread-line"))
    assert [name for name, result in results(outcome).items() if result == "fail"] == ["parse"]
    [example] = outcome.check("parse").counterexamples
    assert example.summary.startswith("leaf1: neighbor 10.")
    assert example.summary.endswith(" shutdown")


def test_a_name_that_is_never_defined_fails():
    [example] = exercise(Replay.of("undefined-name")).check("references").counterexamples
    assert example.source == "leaf1"
    assert "absent is not defined" in example.summary


@pytest.mark.parametrize("name", ["packets", "packets-kept"])
def test_a_packet_filter_that_no_route_table_shows_is_found(name):
    check = exercise(Replay.of("packet-filter")).check(name)
    assert check.result == "fail"
    [example] = check.counterexamples
    assert (example.path, example.cause) == (("leaf2", "spine1"), "the filter quiet")


def test_static_routes_that_point_at_each_other_are_a_loop():
    outcome = exercise(Replay.of("static-loop"))
    assert [name for name, result in results(outcome).items() if result == "fail"] == ["packet-loops"]
    example = outcome.check("packet-loops").counterexamples[0]
    assert example.destination.startswith("203.0.113.")
    assert set(example.path) == {"leaf1", "spine1"}


def test_a_config_that_batfish_says_nothing_about_has_not_been_read():
    replay = Replay.of("mixed")
    for key, rows in replay.recording.replies.items():
        if key.startswith("fileParseStatus"):
            rows[:] = [row for row in rows if "leaf1" not in row["File_Name"]]
    assert [example.source for example in exercise(replay).check("parse").counterexamples] == ["leaf1"]


def test_a_line_that_bears_on_routes_is_listed_only_where_no_route_is_computed():
    unnumbered = Replay.of("every-feature-nxos").recording.gscs["sw1"]
    assert dialects.subject_of(unnumbered, "remote-as 65001") == "unnumbered BGP on nxos"
    assert dialects.subject_of(replace(unnumbered, ports=()), "remote-as 65001") == ""


def test_one_of_anything_is_singular():
    gsc = replace(sketch("a-b", serving="ab")["a"], platform="frr")
    read = {"File_Name": "configs/a", "Status": "PASSED", "File_Format": "CUMULUS_CONCATENATED"}
    replies = {"fileParseStatus": [read | {"Nodes": [{"name": "a"}]}]}
    service = SimpleNamespace(version="1", ask=lambda question, *_, **__: replies.get(question, []))
    snapshot = Snapshot({"a": gsc}, {})
    assert parsing.read(service, "", snapshot)[0][0].detail == "1 config, with no unlisted warning"
    packets = flows.reachability(service, "", snapshot, {"a": frozenset({"192.0.2.1"})})
    assert packets.detail == "every ping from 1 switch arrives"
    for platform in ("fboss", "cumulus"):
        foreign = {"a": replace(gsc, platform=platform)}
        notes = Batfish(Subject(model_of(foreign), foreign), service).findings().notes
        assert notes[1] == f"Batfish cannot read {platform}, so FRR stands in for 1 switch"
