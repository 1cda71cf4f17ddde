"""The history of a network with tenants, bonds and ACLs, through the command line."""

from tests.compiler import tenancy

OLD = tenancy.FABRIC + tenancy.TENANTS + tenancy.PEERS + tenancy.ACLS
NEW = (
    OLD.replace(
        "hosts: [dual1, leaf1/single1, leaf1/store1]", "hosts: [dual1, leaf1/store1], acl_in: no-telnet"
    )
    .replace("hosts: dual2, tagged", "hosts: [dual2, leaf1/single1], tagged")
    .replace(
        "tenants:\n", "tenants:\n  green: {subnets: {web: {prefixes: 172.19.0.0/24, hosts: leaf2/store1}}}\n"
    )
    .replace("    - {name: replies, protocol: tcp, established: true}\n", "")
    .replace(
        "    - {name: spoofed,",
        "    - {name: replies, protocol: tcp, established: true}\n    - {name: spoofed,",
    )
)


def test_diff_show_blame_revert_and_replay(netwright, tmp_path):
    netwright("init", "evpn", tmp_path)
    for text in (OLD, NEW):
        (tmp_path / "intent.yaml").write_text(text)
        netwright("submit", "intent.yaml", "-m", "A change")

    def run(*words):
        return netwright.json(*words)

    model = {(each["kind"], each["name"]): each for each in run("diff", 2, "--level", "model")["model"]}
    assert model["tenant", "green"]["action"] == "added"
    assert {name: each["details"] for (kind, name), each in model.items() if kind == "membership"} == {
        "leaf1-single1": ["eth1: red/web -> blue/web"],
        "leaf2-store1": ["bond0: green/web"],
    }
    assert ("network", "cloud") not in model

    tenants = {each["name"]: each for each in run("show", 2, "--network")["tenants"]}
    assert (tenants["green"]["hosts"], tenants["red"]["reaches"]) == (["leaf2-store1"], ["shared"])

    assert "leaf2-store1 in green" in " ".join(run("revert", 2)["notes"])
    assert run("diff", 1, 3, "--level", "gsc")["gsc"] == []
    netwright("replay")
