"""Schemathesis against the running server, with a token that has every role."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.controller.api.serving import NTP, ROLES

# Left alone, the generator would seldom name a thing that exists, and would wait for events.
SETTINGS = """
[parameters]
"query.wait" = 0
"path.target" = "sim"
"""


@pytest.mark.parametrize("examples", [15, pytest.param(400, marks=pytest.mark.sweep)])
def test_no_request_gives_a_server_error_or_a_reply_outside_the_schema(served, tmp_path, examples):
    served.deploy(served.submit()["change"])
    served.submit(NTP)
    (tmp_path / "schemathesis.toml").write_text(SETTINGS)
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{served.url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {served.issue('fuzzer', *ROLES)}", "--checks", checks]
    command += ["--phases", "coverage,fuzzing", "--max-examples", str(examples), "--seed", "1", "--no-color"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert " passed" in done.stdout
