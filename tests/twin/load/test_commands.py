"""Load through the command line."""

from netwright_compiler import designs

TRAFFIC = """
traffic:
  shuffle: {all_to_all: leaf, rate: 120G}
utilization: {limit: 80%, one_link: 100%}
"""


def write(tmp_path, traffic=TRAFFIC):
    (tmp_path / "intent.yaml").write_text(designs.text("leaf-spine", ["spines=3"]) + traffic)


def test_load_verify_and_what_if_report_the_same_figures(netwright, tmp_path):
    write(tmp_path)
    asked = netwright.json("load", "--intent", "intent.yaml", "--limit", "0")["load"]
    assert [each["utilization"] for each in asked["links"]] == [40] * 24
    link, switch = asked["failures"]
    assert (link["scope"], link["worst"][0]["link"]["load"]) == ("all 12 failures", 60)
    assert {each["failure"]: each["shares"]["shuffle"] for each in switch["worst"]}["leaf2"] == 50

    verified = netwright.json("verify", "intent.yaml")
    assert [c["result"] for c in verified["checks"] if c["name"].startswith("load")] == ["pass", "pass"]
    assert (verified["load"]["jobs"], verified["load"]["links"]) == (asked["jobs"], asked["links"][:5])

    shown = netwright(
        "what-if", "--intent", "intent.yaml", "--fail", "spine1", "--drain", "spine2", status=1
    ).stdout
    assert "is offered 120G of 100G (120%) by the job shuffle, and the limit is 80%" in " ".join(
        shown.split()
    )
    assert "shuffle gets 400G of 480G" in shown


def test_a_failure_fails_only_above_a_limit_of_its_own(netwright, tmp_path):
    write(tmp_path, TRAFFIC.replace("100%", "55%"))
    failed = netwright.json("load", "--intent", "intent.yaml", status=1)["checks"][1]
    assert (failed["name"], failed["result"]) == ("load-one-link", "fail")
    assert failed["counterexamples"][0]["failure"] == "the link leaf1:1 to spine1"
    write(tmp_path, TRAFFIC.partition("utilization")[0])
    assert [each["result"] for each in netwright.json("load", "--intent", "intent.yaml")["checks"]] == [
        "not-run"
    ]
    write(tmp_path, "")
    assert netwright.json("load", "--intent", "intent.yaml", status=2)["error"]["code"] == "no-traffic"


def test_a_drain_that_overloads_is_rejected(netwright, tmp_path):
    netwright("init", "leaf-spine", ".", "--set", "spines=3")
    netwright("submit", "intent.yaml", "-m", "First")
    write(tmp_path)
    netwright("submit", "intent.yaml", "-m", "Declare the traffic")
    assert "all-to-all at 120G: leaf[1-4]" in netwright("diff", "1", "2").stdout
    netwright("drain", "spine1")
    refused = netwright("drain", "spine2", status=1)
    assert "offered 120G of 100G" in " ".join((refused.stdout + refused.stderr).split())
    assert netwright.json("load")["load"]["links"][0]["utilization"] == 60
