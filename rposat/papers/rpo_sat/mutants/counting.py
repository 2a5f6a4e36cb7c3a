"""Faults in lines 1–4: the start, the episode's number, the policy that is played, and the counts."""

import numpy as np

from rposat.papers.rpo_sat.agents.plain import RPOSAT
from rposat.papers.rpo_sat.mutants.declare import indirect_mutant, mutant
from rposat.papers.rpo_sat.state import Settings, Snapshot


@mutant("first-policy-random", 1, "policy-step")
class FirstPolicyRandom(RPOSAT):
    """π¹ is drawn at random, and is not uniform."""

    def __init__(self, states: int, actions: int, horizon: int, settings: Settings) -> None:
        super().__init__(states, actions, horizon, settings)
        self.policy = np.random.default_rng(0).dirichlet(np.ones(actions), (horizon, states))


@mutant("references-start-high", 1, "reference-update")
class ReferencesStartHigh(RPOSAT):
    """V^ref starts at H−h+1, which is optimistic only for rewards."""

    def __init__(self, states: int, actions: int, horizon: int, settings: Settings) -> None:
        super().__init__(states, actions, horizon, settings)
        self.v_ref += np.arange(horizon, 0, -1)[:, None]


@indirect_mutant("counts-start-at-one", 1, "bonus-formula", "q-backup", "reference-update")
class CountsStartAtOne(RPOSAT):
    """Counts start at 1, to avoid dividing by 0."""

    def __init__(self, states: int, actions: int, horizon: int, settings: Settings) -> None:
        super().__init__(states, actions, horizon, settings)
        self.visits += 1


@indirect_mutant("episode-ahead", 2, "policy-step", "reference-update")
class EpisodeAhead(RPOSAT):
    """k starts at 1 and is increased before its first use."""

    def __init__(self, states: int, actions: int, horizon: int, settings: Settings) -> None:
        super().__init__(states, actions, horizon, settings)
        self.k += 1

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        self.k += 1


@indirect_mutant("plays-with-noise", 3, "v-average", "policy-step")
class PlaysWithNoise(RPOSAT):
    """It plays π^k mixed with 1% of uniform noise, and learns as if it had played π^k."""

    learnt: np.ndarray | None = None

    def update(self, states: np.ndarray, actions: np.ndarray, costs: np.ndarray) -> None:
        if self.learnt is not None:
            self.policy = self.learnt
        super().update(states, actions, costs)
        self.learnt, self.policy = self.policy, 0.99 * self.policy + 0.01 / self.A


@indirect_mutant("counted-late", 4, "bonus-formula", "q-backup")
class CountedLate(RPOSAT):
    """Episode k is counted after Q^k, and `lagged` is not declared."""

    def update(self, states: np.ndarray, actions: np.ndarray, costs: np.ndarray) -> None:
        self.k += 1
        self.evaluate_policy()
        self.count(states, actions, costs)
        self.policy = self.policy_step()
        self.update_references(states)


@indirect_mutant("successor-is-own-state", 4, "bonus-formula", "q-backup")
class SuccessorIsOwnState(RPOSAT):
    """The transition is counted toward s_h, not s_{h+1}."""

    def count(self, states: np.ndarray, actions: np.ndarray, costs: np.ndarray) -> None:
        for h in range(self.H):
            cell = h, states[h], actions[h]
            self.visits[cell] += 1
            self.cost_sums[cell] += costs[h]
            self.transitions[*cell, states[h]] += 1


@indirect_mutant("cost-of-step-before", 4, "q-backup")
class CostOfStepBefore(RPOSAT):
    """Step h is charged costs[h − 1], as if the array counted from 1."""

    def count(self, states: np.ndarray, actions: np.ndarray, costs: np.ndarray) -> None:
        super().count(states, actions, np.roll(costs, 1))
