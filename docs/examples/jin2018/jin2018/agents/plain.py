"""Both agents in NumPy, with a method for each rule: to read beside the papers, and to subclass."""

from collections import defaultdict

import numpy as np

from jin2018.settings import Settings

Cell = tuple[int, int, int]


class Greedy:
    q: np.ndarray

    @property
    def policy(self) -> np.ndarray:
        best = self.q == self.q.max(axis=2, keepdims=True)
        return best / best.sum(axis=2, keepdims=True)


class QLearning(Greedy):
    """Algorithm 1 in NumPy."""

    def __init__(self, S: int, A: int, H: int, settings: Settings) -> None:
        self.H, self.c = H, settings.bonus_scale * settings.c
        self.iota = np.log(S * A * H * settings.episodes / settings.delta)
        self.q, self.visits = np.full((H, S, A), float(H)), np.zeros((H, S, A))
        self.rate = np.zeros(H)

    @property
    def v(self) -> np.ndarray:
        return np.minimum(self.H, self.q.max(axis=2))

    def alpha(self, t: np.ndarray) -> np.ndarray:
        return (self.H + 1) / (self.H + t)

    def b(self, t: np.ndarray) -> np.ndarray:
        return self.c * np.sqrt(self.H**3 * self.iota / t)

    def update(self, states: np.ndarray, actions: np.ndarray, rewards: np.ndarray) -> None:
        """Step h reads V_{h+1} before that changes, so all the steps can be taken at once."""
        steps = np.arange(self.H)
        cells, target = (steps, states[:-1], actions), rewards.copy()
        target[:-1] += self.v[steps[1:], states[1:-1]]
        self.visits[cells] += 1
        self.rate = self.alpha(self.visits[cells])
        self.q[cells] = (1 - self.rate) * self.q[cells] + self.rate * (target + self.b(self.visits[cells]))


class UCBAdvantage(Greedy):
    """UCB-Advantage in NumPy. It keeps every sample, so that its means and variances read as the paper's."""

    def __init__(self, S: int, A: int, H: int, settings: Settings) -> None:
        self.H, self.scale = H, settings.bonus_scale
        self.iota = np.log(2 / (settings.delta / (H**2 * float(H * settings.episodes) ** 4)))
        self.n0 = np.ceil(settings.c4 * S * A * H**6 * self.iota)
        self.q = np.arange(H, 0.0, -1)[:, None, None] * np.ones((S, A))
        self.v_ref, self.visits = np.full((H, S), float(H)), np.zeros((H, S))
        self.samples: dict[Cell, list[tuple[float, float, float]]] = defaultdict(list)
        self.length, self.end = np.full((H, S, A), H), np.full((H, S, A), H)

    @property
    def v(self) -> np.ndarray:
        return self.q.max(axis=2)

    def bernstein(self, samples: np.ndarray) -> float:
        share = self.iota / len(samples)
        return 2 * np.sqrt(share * samples.var()) + 5 * self.H * (share + share**0.75)

    def estimate(self, cell: Cell) -> float:
        (r, v, v_ref), m = np.array(self.samples[cell]).T, self.length[cell]
        plain = (r + v)[-m:].mean() + self.scale * 2 * self.H * np.sqrt(self.iota / m)
        parts = r + v_ref, (v - v_ref)[-m:]
        return min(plain, sum(part.mean() + self.scale * self.bernstein(part) for part in parts))

    def end_stage(self, cell: Cell) -> None:
        self.q[cell] = min(self.q[cell], self.estimate(cell))

    def next_length(self, length: int) -> int:
        return (self.H + 1) * length // self.H

    def sets_reference(self, visits: float) -> bool:
        return visits == self.n0

    def update(self, states: np.ndarray, actions: np.ndarray, rewards: np.ndarray) -> None:
        v = self.v
        for h, (x, a, r, y) in enumerate(zip(states, actions, rewards, states[1:], strict=False)):
            cell = h, x, a
            self.samples[cell].append((r, v[h + 1, y], self.v_ref[h + 1, y]) if h + 1 < self.H else (r, 0, 0))
            if len(self.samples[cell]) == self.end[cell]:
                self.end_stage(cell)
                self.length[cell] = self.next_length(self.length[cell])
                self.end[cell] += self.length[cell]
            self.visits[h, x] += 1
            if self.sets_reference(self.visits[h, x]):
                self.v_ref[h, x] = self.v[h, x]
