"""The pytest suite of my_paper.py: its agent meets every claim, and every claim could have failed."""

from dataclasses import replace
from types import SimpleNamespace

import my_paper
import numpy as np
from my_paper import Planner

import rposat


class Pessimist(Planner):
    """The bonus is subtracted."""

    def __init__(self, S, A, H, settings):
        super().__init__(S, A, H, SimpleNamespace(**vars(settings) | {"bonus_scale": -settings.bonus_scale}))


class Contrary(Planner):
    """It plays its worst action."""

    def plan(self):
        super().plan()
        self.policy = np.eye(self.sizes[1])[self.q.argmin(axis=2)]


MUTANTS = [
    rposat.Mutant("pessimist", Pessimist, "q-optimistic"),
    rposat.Mutant("contrary", Contrary, "greedy"),
]
PAPER = replace(my_paper.PAPER, mutants=MUTANTS)


@rposat.parametrize_with_claims(paper=PAPER)
def test_the_agent_meets_the_paper(check):
    check()


@rposat.parametrize_with_safeguards(PAPER)
def test_the_checks_could_fail(check):
    check()
