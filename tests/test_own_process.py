"""The command's use of a fork, which a library call never makes."""

import subprocess
import sys

import pytest

SCRIPT = """
import os, sys, time
from functools import partial
from pathlib import Path
from rposat.own_process import may_fork, worked_ahead

may_fork.set(sys.argv[1] != "library")
parent = os.getpid()

def task(index):
    if os.getpid() != parent and index == 1:
        Path("reached").touch()
        print("from the fork")
        if sys.argv[1] == "crash":
            os.kill(os.getpid(), 9)
        time.sleep(600)
    return index, os.getpid() == parent

with worked_ahead([partial(task, index) for index in range(4)]) as value_of:
    for _ in range(3000 if may_fork.get() else 0):
        if Path("reached").exists() and not value_of(2)[1]:
            break
        time.sleep(0.01)
    print([value_of(index) for index in range(4)])
"""


@pytest.mark.parametrize("caller", ["library", "stall", "crash"])
def test_a_fork_does_the_last_tasks_and_nothing_waits_for_it(caller, tmp_path, monkeypatch):
    monkeypatch.setenv("RPOSAT_THREADS", "2")
    command = [sys.executable, "-c", SCRIPT, caller]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    here = caller == "library"
    assert (done.stdout, done.stderr) == (f"{[(0, True), (1, True), (2, here), (3, here)]}\n", "")


@pytest.mark.slow
def test_a_file_that_an_agent_leaves_open_is_written_out(tmp_path):
    (tmp_path / "agent.py").write_text("""
import rposat
LOG = open("log", "w")

class Logs(rposat.RPOSAT):
    def update(self, *episode):
        print("played", file=LOG)
        super().update(*episode)
""")
    line = "-m rposat run bandit --episodes 10 --agent agent.py:Logs --claim well-formed"
    subprocess.run([sys.executable, *line.split()], cwd=tmp_path, check=True)
    assert (tmp_path / "log").read_text() == "played\n" * 10
