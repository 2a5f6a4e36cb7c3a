"""Run by speed.py in rlberry's own venv: seconds per episode of its UCBVI, on the MDP in an .npz file."""

import json
import sys
import time

import numba
import numpy as np
from rlberry.envs import FiniteMDP
from rlberry_scool.agents.ucbvi import ucbvi


def seconds_per_episode(agent, budget):
    agent._run_episode()
    episodes, began = 0, time.perf_counter()
    while (spent := time.perf_counter() - began) < budget:
        for _ in range(1 + episodes // 10):
            agent._run_episode()
            episodes += 1
    return spent / episodes


def main(path, budget):
    stored = np.load(path)
    transitions = stored["transitions"]
    transitions[..., -1] += 1 - transitions.sum(axis=-1)  # it wants rows that sum to 1 within 1e-15
    world = FiniteMDP(1 - stored["costs"], np.maximum(transitions, 0))
    options = {"horizon": int(stored["horizon"]), "stage_dependent": True}
    shipped = seconds_per_episode(ucbvi.UCBVIAgent(world, **options), budget)
    ucbvi.backward_induction_sd = numba.njit(ucbvi.backward_induction_sd)
    agent = ucbvi.UCBVIAgent(world, **options)
    agent.set_writer(None)
    print(json.dumps({"shipped": shipped, "compiled": seconds_per_episode(agent, budget)}))


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
