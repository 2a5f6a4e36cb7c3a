"""Correct learners of several families, each with its paper's constants. The suite must fail none of them.

All keep separate counts for each step, and none knows the mean costs. Steps count from 0, and T = HK.
Each docstring says whether `q` is the table from before the episode was counted, or from after it.
"""

import numpy as np

import rposat
from checks import learners


def greedy(q):
    """Return the policy [H,S,A] that takes the first action with the largest Q."""
    return np.eye(q.shape[-1])[q.argmax(axis=-1)]


def softmax(logits):
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


class Counting:
    """Keeps the transition counts [H,S,A,S], and the sums [H,S,A] of what each cell paid or cost."""

    def __init__(self, S, A, H, settings):
        self.S, self.A, self.H, self.settings = S, A, H, settings
        self.counts, self.sums, self.k = np.zeros((H, S, A, S)), np.zeros((H, S, A)), 1

    def count(self, states, actions, payoffs):
        cells = np.arange(self.H), states[:-1], actions
        self.counts[*cells, states[1:]] += 1
        self.sums[cells] += payoffs
        self.k += 1
        return cells

    def estimates(self):
        """Return max(n, 1), the mean payoffs and the transitions. A cell with no data has means of 0."""
        n = np.maximum(self.counts.sum(axis=-1), 1)
        return n, self.sums / n, self.counts / n[..., None]


class Ucbvi(Counting):
    """UCBVI-CH of Azar, Osband and Munos (2017), in costs. It reports Q from before the update.

    The bonus is 7HL/√n with L = ln(5SAT/δ), which is second-hand. The paper knows the costs, and this bonus
    is wide enough to cover them too. As in the paper, Q never becomes more optimistic than it was.
    """

    def __init__(self, S, A, H, settings):
        super().__init__(S, A, H, settings)
        self.width = settings.bonus_scale * 7 * H * np.log(5 * S * A * H * settings.episodes / settings.delta)
        self.table = np.zeros((H, S, A))
        self.policy = greedy(-self.table)

    def update(self, states, actions, costs):
        self.q, self.v = self.table.copy(), self.table.min(axis=-1)
        self.count(states, actions, costs)
        n, c, P = self.estimates()
        hopeful, v = c - self.width / np.sqrt(n), np.zeros(self.S)
        for h in reversed(range(self.H)):
            self.table[h] = np.maximum(self.table[h], hopeful[h] + P[h] @ v)
            v = self.table[h].min(axis=-1)
        self.policy = greedy(-self.table)


class Mvp(Counting):
    """MVP of Zhang, Chen, Lee and Du (2024), in rewards. It reports Q from before the update.

    It plans only when a cell's count reaches a power of 2, and estimates that cell from its latest batch.
    The bonus is c₁√(Var V·L/n) + c₂√(Var r·L/n) + c₃HL/n, with L = ln(200SAH²K²/δ). The constants and L are
    those of the paper's Algorithm 1. The form of the term in c₂ is second-hand.
    """

    C1, C2, C3 = 460 / 9, 2 * np.sqrt(2), 544 / 9

    def __init__(self, S, A, H, settings):
        super().__init__(S, A, H, settings)
        self.L = np.log(200 * S * A * (H * float(settings.episodes)) ** 2 / settings.delta)
        self.visits, self.squares = np.zeros((H, S, A), int), np.zeros((H, S, A))
        self.r, self.r_squared = np.zeros((2, H, S, A))
        self.n, self.P = np.zeros((H, S, A)), np.zeros((H, S, A, S))
        self.table = np.full((H, S, A), float(H))
        self.policy = greedy(self.table)

    def update(self, states, actions, rewards):
        self.q, self.v = self.table.copy(), self.table.max(axis=-1)
        cells = self.count(states, actions, rewards)
        self.squares[cells] += rewards**2
        self.visits[cells] += 1
        doubled = [cell for cell in zip(*cells, strict=True) if int(self.visits[cell]).bit_count() == 1]
        for cell in doubled:
            self.close_batch(cell)
        if doubled:
            self.plan()

    def close_batch(self, cell):
        n = self.n[cell] = self.counts[cell].sum()
        self.r[cell], self.r_squared[cell] = self.sums[cell] / n, self.squares[cell] / n
        self.P[cell] = self.counts[cell] / n
        self.counts[cell] = self.sums[cell] = self.squares[cell] = 0

    def plan(self):
        v = np.zeros(self.S)
        for h in reversed(range(self.H)):
            mean, rate = self.P[h] @ v, self.L / np.maximum(self.n[h], 1)
            bonus = (
                self.C1 * np.sqrt(np.maximum(self.P[h] @ v**2 - mean**2, 0) * rate)
                + self.C2 * np.sqrt(np.maximum(self.r_squared[h] - self.r[h] ** 2, 0) * rate)
                + self.C3 * self.H * rate
            )
            q = np.minimum(self.r[h] + mean + self.settings.bonus_scale * bonus, self.H)
            self.table[h] = np.where(self.n[h] > 0, q, self.H)
            v = self.table[h].max(axis=-1)
        self.policy = greedy(self.table)


class Pomd(Counting):
    """POMD of Shani, Efroni, Rosenberg and Mannor (2020), in costs. It reports Q from before the update.

    The step is √(2 ln A/(H²K)), and the bonus is √(2 ln(2SAHT/δ′)/n) + H√(4S ln(3SAHT/δ′)/n) with δ′ = δ/3.
    Both are second-hand.
    """

    def __init__(self, S, A, H, settings):
        super().__init__(S, A, H, settings)
        size = S * A * H * H * settings.episodes / (settings.delta / 3)
        width = np.sqrt(2 * np.log(2 * size)) + H * np.sqrt(4 * S * np.log(3 * size))
        self.width, self.step = settings.bonus_scale * width, np.sqrt(2 * np.log(A) / settings.episodes) / H
        self.logits, self.q, self.v = np.zeros((H, S, A)), np.zeros((H, S, A)), np.zeros((H, S))
        self.policy = softmax(self.logits)

    def update(self, states, actions, costs):
        n, c, P = self.estimates()
        hopeful, v = c - self.width / np.sqrt(n), np.zeros(self.S)
        for h in reversed(range(self.H)):
            self.q[h] = np.maximum(hopeful[h] + P[h] @ v, 0)
            v = self.v[h] = (self.policy[h] * self.q[h]).sum(axis=-1)
        self.logits -= self.step * self.q
        self.policy = softmax(self.logits)
        self.count(states, actions, costs)


class Psrl(Counting):
    """Posterior sampling of Osband, Russo and Van Roy (2013), in costs. It reports Q from before the update.

    The priors are Dirichlet(1/S) for the transitions, which is second-hand, and Beta(1, 1) for the costs,
    where the paper's experiments have a normal-gamma. It has no bonus, and ignores `bonus_scale`.
    """

    def __init__(self, S, A, H, settings):
        super().__init__(S, A, H, settings)
        self.plan()

    def update(self, states, actions, costs):
        self.q, self.v = self.table, self.table.min(axis=-1)
        self.count(states, actions, costs)
        self.plan()

    def plan(self):
        rng = self.settings.rng
        c = rng.beta(1 + self.sums, 1 + self.counts.sum(axis=-1) - self.sums)
        weights = rng.standard_gamma(self.counts + 1 / self.S)
        P = weights / weights.sum(axis=-1, keepdims=True)
        self.table, v = np.empty_like(c), np.zeros(self.S)
        for h in reversed(range(self.H)):
            self.table[h] = c[h] + P[h] @ v
            v = self.table[h].min(axis=-1)
        self.policy = greedy(-self.table)


class Rlsvi(Counting):
    """RLSVI as Russo (2019) analyses it, in rewards. It reports Q from before the update.

    Each mean reward gets Gaussian noise of variance β_k/(n + 1), with β_k = ½SH³ ln(2HSAk), which is
    second-hand. Nothing is clipped, so Q leaves [0, H] at both ends.
    """

    def __init__(self, S, A, H, settings):
        super().__init__(S, A, H, settings)
        self.plan()

    def update(self, states, actions, rewards):
        self.q, self.v = self.table, self.table.max(axis=-1)
        self.count(states, actions, rewards)
        self.plan()

    def plan(self):
        S, A, H = self.S, self.A, self.H
        _, r, P = self.estimates()
        beta = S * H**3 * np.log(2 * H * S * A * self.k) / 2
        deviation = self.settings.bonus_scale * np.sqrt(beta / (self.counts.sum(axis=-1) + 1))
        self.table, v = r + deviation * self.settings.rng.standard_normal(r.shape), np.zeros(S)
        for h in reversed(range(H)):
            self.table[h] += P[h] @ v
            v = self.table[h].max(axis=-1)
        self.policy = greedy(self.table)


class EpsilonGreedy:
    """Q-learning of Watkins (1989), in rewards. It reports Q from after the update, and V = max Q.

    The method fixes no constants. ε = 0.1 and a learning rate of 0.1 are common in the examples of Sutton and
    Barto (2018). Q starts at 0, tied actions share the probability, and `bonus_scale` is ignored.
    """

    def __init__(self, S, A, H, settings):
        self.table, self.n, self.k = np.zeros((H, S, A)), np.zeros((H, S, A)), 1
        self.policy = np.full((H, S, A), 1 / A)

    def epsilon(self):
        return 0.1

    def learning_rate(self, n):
        return 0.1

    def update(self, states, actions, rewards):
        H, _, A = self.table.shape
        cells = np.arange(H), states[:-1], actions
        self.n[cells] += 1
        self.k += 1
        next_v = np.append(self.table[np.arange(1, H), states[1:-1]].max(axis=-1), 0)
        self.table[cells] += self.learning_rate(self.n[cells]) * (rewards + next_v - self.table[cells])
        self.q, self.v = self.table, self.table.max(axis=-1)
        best, epsilon = self.table == self.v[..., None], self.epsilon()
        self.policy = epsilon / A + (1 - epsilon) * best / best.sum(axis=-1, keepdims=True)


class DecayingEpsilonGreedy(EpsilonGreedy):
    """ε = k^(−1/3), the usual rate for ε-greedy bandits, without its logarithm and its factor in A.

    The learning rate is n^(−0.8), one of the polynomial rates of Even-Dar and Mansour (2003).
    """

    def epsilon(self):
        return self.k ** (-1 / 3)

    def learning_rate(self, n):
        return n**-0.8


class Reinforce:
    """REINFORCE of Williams (1992), in costs, with a softmax policy and each state's mean as its baseline.

    It reports only `policy`, and ignores `bonus_scale`. The paper leaves the step open. Here it is 0.1.
    """

    def __init__(self, S, A, H, settings):
        self.logits, self.baseline, self.n = np.zeros((H, S, A)), np.zeros((H, S)), np.zeros((H, S))
        self.policy = softmax(self.logits)

    def update(self, states, actions, costs):
        H, _, A = self.logits.shape
        visited = np.arange(H), states[:-1]
        excess = np.cumsum(costs[::-1])[::-1] - self.baseline[visited]
        self.logits[visited] -= 0.1 * excess[:, None] * (np.eye(A)[actions] - self.policy[visited])
        self.n[visited] += 1
        self.baseline[visited] += excess / self.n[visited]
        self.policy = softmax(self.logits)


# Each agent, with the strictest general spec that it owes.
CORRECT = {
    "ucbvi": (Ucbvi, "value-iteration"),
    "mvp": (rposat.maximising(Mvp), "value-iteration-bernstein"),
    "doubling": (rposat.maximising(learners.Doubling), "value-iteration"),
    # Jin et al. (2018) leave the constant of their bonus open. It is 1 here.
    "q-hoeffding": (rposat.maximising(learners.QLearning), "value-iteration"),
    "pomd": (Pomd, "optimistic"),
    "psrl": (Psrl, "learner"),
    "rlsvi": (rposat.maximising(Rlsvi), "learner"),
    "epsilon-greedy": (rposat.maximising(EpsilonGreedy), "learner"),
    "decaying-epsilon-greedy": (rposat.maximising(DecayingEpsilonGreedy), "learner"),
    "reinforce": (Reinforce, "learner"),
}
