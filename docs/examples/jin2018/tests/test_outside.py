"""Somebody else's Q-learner, which reports only a policy, q and v."""

from math import log, sqrt

import numpy as np
import pytest
from jin2018 import Settings

import rposat


class Outsider:
    def __init__(self, S, A, H, settings):
        self.H, self.A, self.counts = H, A, np.zeros((H, S, A))
        self.q, self.v = np.full((H, S, A), float(H)), np.full((H, S), float(H))
        iota = log(S * A * H * settings.episodes / settings.delta)
        self.width = settings.bonus_scale * settings.c * sqrt(H**3 * iota)

    @property
    def policy(self):
        return np.eye(self.A)[self.q.argmax(axis=2)]

    def update(self, states, actions, rewards):
        for h, (x, a) in enumerate(zip(states, actions, strict=False)):
            self.counts[h, x, a] += 1
            t, ahead = self.counts[h, x, a], self.v[h + 1, states[h + 1]] if h + 1 < self.H else 0
            error = rewards[h] + ahead + self.width / sqrt(t) - self.q[h, x, a]
            self.q[h, x, a] += (self.H + 1) / (self.H + t) * error
            self.v[h, x] = min(self.H, self.q[h, x].max())


class Drifting(Outsider):
    """Each update is off by a quarter of the tolerance, which is 10⁻⁹·H."""

    def update(self, states, actions, rewards):
        super().update(states, actions, rewards)
        self.q[0, 0, actions[0]] += 2.5e-10
        self.v[0, 0] = min(1, self.q[0, 0].max())


@rposat.parametrize_with_claims(Outsider, paper="jin2018")
def test_it_meets_the_paper(check):
    check()


def test_errors_within_the_tolerance_fail_once_they_add_up():
    result = rposat.run("bandit", 200, paper="jin2018", agent=Drifting)
    assert result["q-update"].outcome == "held"
    assert result["q-unrolled"].outcome == "violated"


@pytest.mark.parametrize("name", ["c", "c4"])
def test_a_constant_must_be_positive(name):
    with pytest.raises(rposat.InputError, match=f"{name} must be above 0"):
        rposat.run("bandit", 10, paper="jin2018", settings={name: 0})


def test_a_smaller_c_is_outside_the_premises():
    assert not Settings(episodes=10, c=0.5).as_stated
    assert Settings(episodes=10, c=4).as_stated
