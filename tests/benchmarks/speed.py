"""Microseconds for an episode: python -m tests.benchmarks.speed [RLBERRY_PYTHON]

docs/measurements.md says how to read it, and docs/examples/record_rlberry.py how to make rlberry's venv.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np

import rposat
from checks.papers import reference_run, select, start_of
from rposat.running.judge import judge
from rposat.running.playing import played

DENSE = [(3, 2, 3), (5, 2, 5), (10, 4, 10), (50, 5, 20)]
GYM = [("gym:FrozenLake-v1", 20), ("gym:FrozenLake8x8-v1", 40), ("gym:Taxi-v4", 25)]
SECONDS, ROUNDS = 0.7, 5
LATE = 10**14


def seconds_per_episode(mdp, snapshot, threads, checked=True):
    """By the clock, over SECONDS of a long run. The first block is left out: it loads the compiled code."""
    os.environ["RPOSAT_THREADS"] = str(threads)
    start = start_of(mdp, snapshot)
    spec = select("rpo-sat", None, "none")
    # A run from a snapshot would skip the sums from episode 1. They mean nothing there, but take their time.
    spec = replace(spec, owes=tuple(replace(claim, cumulative=False) for claim in spec.owes))
    trial = reference_run(mdp, rposat.Settings(start.episode + 10**8), spec, start, seed=0)
    marks = []

    def blocks():
        for block in played(trial):
            yield block
            marks.append((time.perf_counter(), len(block)))
            if marks[-1][0] - marks[0][0] > SECONDS:
                return

    if checked:
        judge(trial, blocks(), advise=False)
    else:
        sum(map(len, blocks()))
    return (marks[-1][0] - marks[0][0]) / sum(episodes for _, episodes in marks[1:])


def rlberry_seconds(python, mdp):
    """Its FiniteMDP is stationary, so it gets the first step's tables."""
    transitions = np.stack([mdp.expect_next(0, column) for column in np.eye(mdp.states)], axis=-1)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(f"{folder}/mdp.npz", transitions=transitions, costs=mdp.costs[0], horizon=mdp.horizon)
        command = [python, Path(__file__).with_name("rlberry_speed.py"), f"{folder}/mdp.npz", str(SECONDS)]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[-1])


def one_round(mdp, late, python):
    found = {}
    for phase, snapshot in (("", None), (", Q>0", late)):
        found[f"bare{phase}"] = seconds_per_episode(mdp, snapshot, 1, checked=False)
        for threads in (1, 2):
            found[f"{threads} thread{phase}"] = seconds_per_episode(mdp, snapshot, threads)
    return found | (rlberry_seconds(python, mdp) if python else {})


def main(python=None):
    mdps = [rposat.load_mdp(f"random:states={S},actions={A},horizon={H}") for S, A, H in DENSE]
    for mdp in mdps + [rposat.load_mdp(name, horizon=horizon) for name, horizon in GYM]:
        late = rposat.snapshot(mdp, LATE)
        rounds = [one_round(mdp, late, python) for _ in range(ROUNDS if mdp in mdps else 1)]
        print(f"{mdp.name} (S, A, H = {mdp.states}, {mdp.actions}, {mdp.horizon})")
        print(
            "  " + "; ".join(f"{name} {median(one[name] for one in rounds) * 1e6:,.1f}" for name in rounds[0])
        )
        for phase in ("", ", Q>0"):
            cost = median(one[f"1 thread{phase}"] / one[f"bare{phase}"] for one in rounds)
            print(f"  1 thread{phase} over the bare agent: {cost:.2f}", flush=True)
        for peer in ("shipped", "compiled") if python else ():
            # A ratio is taken within each round, since a shared machine's speed drifts.
            ratios = {
                name: median(one[peer] / one[name] for one in rounds)
                for name in rounds[0]
                if "thread" in name
            }
            print(
                f"  {peer} over: " + "; ".join(f"{name} {ratio:.1f}" for name, ratio in ratios.items()),
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
