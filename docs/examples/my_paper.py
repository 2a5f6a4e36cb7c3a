"""A made-up paper: value iteration with a Hoeffding bonus, in rewards."""

import numpy as np

import rposat
from rposat import Statement, at_least, at_most, claim, equal


def radius(S, A, H, settings, n):
    """Hoeffding's, for a mean of n terms in [0, H], at every cell and count."""
    return H * np.sqrt(np.log(2 * S * A * H * settings.episodes / settings.delta) / (2 * np.maximum(n, 1)))


class Planner:
    def __init__(self, S, A, H, settings):
        self.sizes, self.settings = (S, A, H), settings
        self.n, self.earned, self.moves = np.zeros((H, S, A)), np.zeros((H, S, A)), np.zeros((H, S, A, S))
        self.q, self.v = np.zeros((H, S, A)), np.zeros((H, S))
        self.plan()

    def update(self, states, actions, rewards):
        cells = np.arange(len(actions)), states[:-1], actions
        self.n[cells] += 1
        self.earned[cells] += rewards
        self.moves[*cells, states[1:]] += 1
        self.plan()

    def plan(self):
        (S, A, H), v_next = self.sizes, np.zeros(self.sizes[0])
        bonus = self.settings.bonus_scale * radius(S, A, H, self.settings, self.n)
        for h in reversed(range(H)):
            mean = (self.earned[h] + self.moves[h] @ v_next) / np.maximum(self.n[h], 1)
            self.q[h] = np.where(self.n[h] > 0, np.clip(mean + bonus[h], 0, H - h), H - h)
            self.v[h] = v_next = self.q[h].max(axis=1)
        self.policy = np.eye(A)[self.q.argmax(axis=2)]


@claim("greedy", line=3)
def greedy(run):
    """The policy is greedy: ⟨Q, π⟩ = max Q."""
    return equal((run.q * run.policy).sum(axis=2), run.q.max(axis=2), exercised=np.ptp(run.q, axis=2) > 0.01)


@claim("concentration", failure_event=True)
def concentration(run):
    """The mean of r + V*(s′) over a cell's visits is within the radius of Q*."""
    v_next = np.append(run.visited(run.v_star)[1:], np.zeros((1, run.B)), axis=0)
    error = run.over_visits("error", run.rewards + v_next - run.visited(run.q_star)) / np.maximum(run.n, 1)
    allowed = radius(run.S, run.A, run.H, run.settings, run.n)
    return at_most(abs(error), allowed, exercised=(error != 0) & (allowed < 1))


@claim("q-optimistic", given=concentration, rests_on_bonus=True)
def optimistic(run):
    """Q ≥ Q* in every cell."""
    return at_least(run.q, run.q_star, exercised=run.q < run.remaining[..., None, None] - 0.01)


@claim("regret-by-gaps", given=concentration, rests_on_bonus=True)
def gaps(run):
    """The regret is at most Σ (V^k − V^{π^k}) at the starts."""
    return at_most(run.regret[0], run.estimation_error[0], size="sum", exercised=run.regret[0] > 0.01)


PAPER = rposat.Paper(
    id="planner",
    title="Optimistic planning",
    units="rewards",
    agents={"planner": Planner},
    quantities=[rposat.Quantity("q", "H,S,A", before=True), rposat.Quantity("v", "H,S", before=True)],
    claims=[greedy, concentration, optimistic, gaps],
    statements=[
        Statement("algorithm-1", "Plan, and play greedily.", "definition", implemented_if=greedy),
        Statement("lemma-1", "The means concentrate.", "probability", claims=concentration),
        Statement("lemma-2", "Optimism.", "likely", r"Q \geq Q^*", rests_on="lemma-1", claims=optimistic),
        Statement("theorem-1", "Regret.", "likely", rests_on=["algorithm-1", "lemma-2"], claims=gaps),
    ],
)
