"""Follows a page as a reader would: runs its `console` blocks, and makes its `diff` blocks' edits."""

import os
import re
import subprocess
import sys
from pathlib import Path

_BLOCK = re.compile(r"^```(console|diff)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def follow(page, folder, env, before=None):
    """`before` maps the start of a command to what the page tells people to do by hand ahead of it."""
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    chores = dict(before or {})
    blocks = _BLOCK.findall(page.read_text())
    assert blocks
    for kind, text in blocks:
        if kind == "diff":
            _edit(folder / "intent.yaml", text.splitlines())
            continue
        for command, *expected in (step.splitlines() for step in f"\n{text}".split("\n$ ")[1:]):
            for start in [start for start in chores if command.startswith(start)]:
                chores.pop(start)()
            folder = _run(command, expected, folder, env)
    assert not chores


def _run(command, expected, folder, env):
    script = f"{command}\nstatus=$?; pwd; exit $status"
    done = subprocess.run(
        ["bash", "-uc", script],
        cwd=folder,
        env=os.environ | env,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    *printed, now_in = done.stdout.splitlines()
    output, status = "\n".join(printed), re.search(r"# exits (\d)", command)
    assert done.returncode == (int(status[1]) if status else 0), f"$ {command}\n{done.stdout}"
    assert "Traceback" not in output, output
    for line in expected:
        assert " ".join(line.split()) in " ".join(output.split()), f"$ {command}\n{output}"
    return Path(now_in)


def _edit(intent, lines):
    """`-` lines are replaced by the `+` line after them, if there is one. Other `+` lines go at the end."""
    text, old = intent.read_text(), None
    for line in lines:
        if line.startswith("-"):
            old = f"{old}\n{line[1:]}" if old else line[1:]
            assert text.count(old) == 1, old
        elif old:
            text, old = text.replace(old, line[1:]), None
        else:
            text += f"{line[1:]}\n"
    intent.write_text(text.replace(f"{old}\n", "") if old else text)
