"""The standard suite catches ordinary bugs, with `restore` and without, and passes correct agents."""

from dataclasses import replace

import numpy as np
import pytest

import rposat
from checks import learners
from checks.claims.test_data_claims_fire import BLIND, Deaf, blind
from checks.generated_runs import AGENTS, generated_run
from checks.learning.failures import all_failures
from checks.mutation.fate import fate
from rposat import RPOSAT

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_forecast")]


def given(**settings):
    def __init__(self, S, A, H, told):
        RPOSAT.__init__(self, S, A, H, replace(told, **settings))

    return {"__init__": __init__}


def clip_and_rescale(self, points):
    clipped = np.maximum(points - (points.sum(axis=-1, keepdims=True) - 1) / self.A, 0)
    return clipped / clipped.sum(axis=-1, keepdims=True)


def k_in_the_logarithms(self):
    self.L1 = np.log(10 * self.S * self.A * self.H**2 * self.k / self.settings.delta)
    RPOSAT.evaluate_policy(self)


def no_zero_probabilities(self, h):
    self.p_bar[h] = np.maximum(self.p_bar[h], 1e-6)
    return RPOSAT.q_backup(self, h)


BUGS = {
    "ignores δ": given(delta=0.1),
    "2 for A": {"step_size": lambda self: 1 / np.sqrt(2 * self.H**2 * self.k)},
    "S for H": {"step_size": lambda self: 1 / np.sqrt(self.A * self.S**2 * self.k)},
    "a projection for A = 2": {"project": clip_and_rescale},
    "starts in state 0": {"update": lambda self, s, a, c: RPOSAT.update(self, np.append(0, s[1:]), a, c)},
    "whole costs": {"update": lambda self, s, a, c: RPOSAT.update(self, s, a, c.astype(int))},
    "k for K": {"evaluate_policy": k_in_the_logarithms},
    "dense rows": {"q_backup": no_zero_probabilities},
}


@pytest.mark.parametrize("bug", BUGS)
@pytest.mark.parametrize("restore", [RPOSAT.restore, None], ids=["restore", "no-restore"])
def test_an_ordinary_bug_fails(bug, restore):
    assert fate(type("Buggy", (RPOSAT,), BUGS[bug] | {"restore": restore})) == "violation"


def test_a_policy_that_is_not_restored_fails():
    def restore(self, snapshot):
        RPOSAT.restore(self, replace(snapshot, policy=np.full(snapshot.policy.shape, 1 / self.A)))

    assert fate(type("Buggy", (RPOSAT,), {"restore": restore})) == "violation"


def failures(agent, **options):
    return [failure.claim for failure in all_failures(agent, **options)]


@pytest.mark.parametrize("agent", [Deaf, blind(BLIND["rising"])], ids=["deaf", "blind"])
def test_a_general_spec_fails_an_agent_that_ignores_its_data(agent):
    assert "q-learns" in failures(agent, spec="optimistic")


@pytest.mark.parametrize(
    "agent",
    [
        "ucbvi",
        "ucbvi-bernstein",
        "pomd",
        "oppo",
        "uniform",
        "rpo-sat-classic",
        "rpo-sat-kl",
        learners.Doubling,
        learners.EveryTwenty,
        learners.QLearning,
    ],
)
def test_a_correct_rival_passes(agent):
    if isinstance(agent, str):
        assert failures(agent) == []
    else:
        assert failures(rposat.maximising(agent), spec="value-iteration") == []


class Greedy(learners.Ucbvi):
    restore = None


class WholeRewards(Greedy):
    def update(self, states, actions, rewards):
        super().update(states, actions, np.floor(rewards))


class StartsInStateZero(Greedy):
    def update(self, states, actions, rewards):
        super().update(np.append(0, states[1:]), actions, rewards)


class TwoActions(Greedy):
    def value(self, q, H):
        return q[..., :2].max(axis=-1)

    def choose(self, q):
        return np.eye(q.shape[-1])[q[..., :2].argmax(axis=-1)]


class OwnStateForSuccessor(Greedy):
    def model(self):
        return self.counts.sum(axis=-1, keepdims=True) * np.eye(self.counts.shape[1])[:, None], self.paid


@pytest.mark.parametrize("agent", [WholeRewards, StartsInStateZero, TwoActions, OwnStateForSuccessor])
def test_a_general_spec_fails_an_ordinary_bug_without_restore(agent):
    assert {"optimism-optimal", "sandwich"} & set(failures(rposat.maximising(agent), spec="value-iteration"))


@pytest.mark.parametrize("seed", range(2 * len(AGENTS)))
def test_no_false_alarm_in_a_generated_run(seed):
    assert generated_run(seed, longest=300).failed == []
