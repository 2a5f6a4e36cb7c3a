"""A toy paper for the tests of the core: play uniformly, and let Q be the mean cost less a bonus."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sympy import Symbol

import rposat
from rposat import Case, Statement, at_most, claim, equal
from rposat.algebra import kernel
from rposat.algebra.proof import proof
from rposat.compiled import inlined

SMALL = "random:states=2,actions=3,horizon=2"


@dataclass(frozen=True)
class Settings(rposat.BaseSettings):
    width: float = 3.0

    def outside_premises(self):
        return "width is below 3" if self.width < 3 else None


class Averager:
    def __init__(self, S, A, H, settings):
        self.width = settings.width * settings.bonus_scale
        self.policy, self.v = np.full((H, S, A), 1 / A), np.zeros((H, S))
        self.counts, self.paid, self.q = np.zeros((3, H, S, A))

    def update(self, states, actions, costs):
        cells = np.arange(len(actions)), states[:-1], actions
        self.counts[cells] += 1
        self.paid[cells] += self.taken(costs)
        n = np.maximum(self.counts, 1)
        self.q = np.maximum(self.paid / n - self.width / np.sqrt(n), 0)

    def taken(self, costs):
        return costs


class Doubles(Averager):
    """It counts every cost twice."""

    def taken(self, costs):
        return np.minimum(2 * costs + 0.5, 1)


class Learner(NamedTuple):
    width: float
    policy: np.ndarray
    q: np.ndarray
    v: np.ndarray
    counts: np.ndarray
    paid: np.ndarray


def start(snapshot, settings):
    H, S, A = snapshot.shape
    q, counts, paid = np.zeros((3, H, S, A))
    return Learner(
        settings.width * settings.bonus_scale,
        np.full((H, S, A), 1 / A),
        q,
        np.zeros((H + 1, S)),
        counts,
        paid,
    )


@inlined
def learn(learner, played, t, k):
    for h in range(len(played.actions)):
        cell = h, played.states[h, t], played.actions[h, t]
        learner.counts[cell] += 1
        learner.paid[cell] += played.costs[h, t]
        n = learner.counts[cell]
        learner.q[cell] = max(learner.paid[cell] / n - learner.width / np.sqrt(n), 0.0)


@rposat.shared
def sums(run):
    return run.over_visits("paid", run.costs)


@claim("sums", needs="paid", line=1)
def adds_up(run):
    """The agent's sums are those of the costs."""
    return equal(run.paid, sums(run))


@claim("near", failure_event=True)
def near(run):
    """The mean cost is within 3/√n."""
    n = np.maximum(run.n, 1)
    return at_most(abs(sums(run) / n - run.mean_costs), 3 / np.sqrt(n), where=run.n > 0, exercised=n > 9)


@claim("below", given=near, rests_on_bonus=True, exercised_where="Q > 0")
def below(run):
    """Q ≤ c."""
    return at_most(run.q, run.mean_costs, exercised=run.q > 0)


@proof("squares", "Lemma 3", "2x ≤ x² + 1")
def squares(one=1):
    d, x = kernel.Derivation(), Symbol("x", real=True)
    return d.proved(d.show(kernel.at_most(2 * x, x**2 + one), (x - 1) ** 2))


CASES = [
    Case("small", SMALL, 1500),
    Case("small-bonus", "random:states=3,actions=2,horizon=4", 100, options={"bonus_scale": 0.01}),
]
PAPER = rposat.Paper(
    id="toy",
    title="A toy",
    citation="Nobody (never)",
    agents={"averager": Averager, "compiled": rposat.CompiledAgent(start, learn)},
    settings=Settings,
    quantities=[rposat.Quantity("paid", "H,S,A")],
    claims=[adds_up, near, below],
    statements=[
        Statement("algorithm-1", "Average the costs.", "definition", implemented_if=adds_up),
        Statement("lemma-1", "Means concentrate.", "probability", claims=near),
        Statement(
            "lemma-2", "Q ≤ c.", "likely", r"Q \leq c", rests_on=["algorithm-1", "lemma-1"], claims=below
        ),
        Statement("lemma-3", "Squares are not negative.", proofs=squares),
        Statement("theorem-1", "So Q ≤ c.", "likely", rests_on=["lemma-2", "lemma-3"], claims=below),
    ],
    suites={"standard": CASES},
    proofs=[squares],
    mutants=[
        rposat.Mutant("doubles", Doubles, adds_up, line=1),
        rposat.Variant("same", Averager, "Nothing."),
    ],
)
