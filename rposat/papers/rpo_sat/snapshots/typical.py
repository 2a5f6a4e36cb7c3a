"""A coarse model of where a run of RPO-SAT goes, in time that grows with ln K."""

from math import sqrt

import numpy as np

from rposat.agents.simplex import project_rows
from rposat.mdp import MDP, occupancy
from rposat.papers.rpo_sat.state import Snapshot
from rposat.trace import Block


def every_transition(mdp: MDP) -> tuple[np.ndarray, np.ndarray]:
    """Each possible (h, s, a, s′) [M,4], in order, and its probability [M]."""
    table, repeats = mdp.successors, mdp.horizon // mdp.successors.layers
    cells = np.repeat(np.arange(mdp.costs.size), np.tile(np.diff(table.offsets), repeats))
    transitions = np.column_stack(
        [*np.unravel_index(cells, mdp.costs.shape), np.tile(table.targets, repeats)]
    )
    return transitions, np.tile(table.probabilities, repeats)


class TypicalRun:
    """Counts at their expected values, and many policy steps taken as one with Q held still."""

    def __init__(self, mdp: MDP, start: Snapshot, half_step: bool) -> None:
        self.mdp = mdp
        self.first_step_size = (0.5 if half_step else 1.0) / sqrt(mdp.actions * mdp.horizon**2)
        self.transitions, self.probabilities = every_transition(mdp)
        self.visits = start.visits.astype(np.float64)
        self.state = start

    def leap(self, episode: int, latest: Block) -> Snapshot:
        """The state after `episode` episodes, if Q and V stay as they end in `latest`."""
        mdp, before = self.mdp, self.state
        steps = 2 * (sqrt(episode) - sqrt(before.episode)) * self.first_step_size
        policy = project_rows(before.policy - steps * latest.q[..., -1])
        new_visits = (episode - before.episode) * occupancy(mdp, (before.policy + policy) / 2)
        self.visits += new_visits
        value_sums = before.value_sums + new_visits.sum(axis=2) * latest.v[..., -1]
        state_visits = self.visits.sum(axis=2)
        fires = state_visits >= sqrt(mdp.states**3 * mdp.actions * mdp.horizon**3 * episode)
        counts = np.rint(self.visits[tuple(self.transitions[:, :3].T)] * self.probabilities).astype(np.int64)
        v_ref = np.divide(value_sums, state_visits, out=before.v_ref.copy(), where=fires)
        self.state = Snapshot(
            episode, self.transitions, counts, np.empty_like(policy), value_sums, v_ref, policy
        )
        self.state.cost_sums[...] = self.state.visits * mdp.costs
        return self.state
