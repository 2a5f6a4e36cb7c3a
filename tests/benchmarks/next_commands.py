"""How often a correct agent passes the `next_command` of a run that was too short.

python -m tests.benchmarks.next_commands
"""

import contextlib
import io
import json
import shlex
from collections import Counter
from itertools import product

from rposat.cli import main

MDPS = (
    "bandit",
    "bandit:costs=0.1/0.5/0.9,horizon=2",
    "chain",
    "combination-lock:states=3",
    "hard",
    "river-swim:states=3,horizon=3",
    "river-swim",
    "random:states=2,horizon=2",
    "random:states=2,horizon=4,seed=5",
    "random:states=5,horizon=5,successors=2",
    "random:states=4,actions=3,horizon=3,noise=none",
    "gym:FrozenLake-v1 --horizon 8",
)
AGENTS = (
    "rpo-sat",
    "rpo-sat-repaired --seed 1",
    "rposat:RPOSAT --lagged",
    "pomd",
    "ucbvi-bernstein --seed 2",
)


def run(line):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.suppress(SystemExit):
        main([*shlex.split(line)[1:], "--json"])
    return json.loads(out.getvalue())


if __name__ == "__main__":
    tally = Counter()
    for mdp, agent in product(MDPS, AGENTS):
        short = run(f"rposat run {mdp} --agent {agent} --episodes 20")
        if short["exit_code"] == 3:
            then = short["next_command"] and run(short["next_command"])
            tally["no command" if not then else "failed" if then["exit_code"] else "passed"] += 1
            print(
                short["next_command"] or f"{mdp}, {agent}",
                "→",
                then["verdict"] if then else short["next_step"],
                flush=True,
            )
    print(dict(tally))
