"""Counts for a snapshot. They flow as in a run: what arrives in a state at one step leaves it at the next."""

from typing import Protocol

import numpy as np

from rposat.claims.grid import Grid
from rposat.papers.rpo_sat.claims.constants import Constants
from rposat.papers.rpo_sat.claims.step import transition_usage

# How much of the tightest radius an edge uses.
EDGE = 0.999


class Sampler(Protocol):
    def split(self, n: np.ndarray, p: np.ndarray) -> np.ndarray:
        """Share out n […] by the probabilities p […,W]."""

    def successors(self, n: np.ndarray, p: np.ndarray, v_star: np.ndarray) -> np.ndarray:
        """The same, among successors whose optimal values are v_star […,W]."""

    def successes(self, n: np.ndarray, p: np.ndarray) -> np.ndarray:
        """How many of n Bernoulli costs with mean p were 1."""


def flow(grid: Grid, episodes: int, sampler: Sampler) -> tuple[np.ndarray, np.ndarray]:
    """n(s,a,s′) on the grid [H,S,A,W], and the sums of costs [H,S,A]."""
    truth, (H, S, A, _) = grid.truth, grid.p.shape
    v_star = grid.at_successors(truth.v_star[..., 0])
    seen = np.zeros(grid.p.shape, np.int64)
    arrivals = sampler.split(np.array(episodes), truth.mdp.start)
    for h in range(H):
        seen[h] = sampler.successors(sampler.split(arrivals, np.full((S, A), 1 / A)), grid.p[h], v_star[h])
        arrivals = np.zeros(S, np.int64)
        np.add.at(arrivals, grid.targets[h], seen[h])
    visits, cost = seen.sum(axis=3), truth.cost[..., 0]
    return seen, np.where(truth.random_cost[..., 0], sampler.successes(visits, cost), visits * cost)


class Drawn:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def split(self, n: np.ndarray, p: np.ndarray) -> np.ndarray:
        shares, left = np.zeros(p.shape, np.int64), np.array(n)
        mass_left = np.cumsum(p[..., ::-1], axis=-1)[..., ::-1]
        for j in range(p.shape[-1]):
            shares[..., j] = self.successes(left, p[..., j] / np.maximum(mass_left[..., j], 1e-300))
            left = left - shares[..., j]
        return shares

    def successors(self, n: np.ndarray, p: np.ndarray, v_star: np.ndarray) -> np.ndarray:
        return self.split(n, p)

    def successes(self, n: np.ndarray, p: np.ndarray) -> np.ndarray:
        # NumPy's binomial loses accuracy for a rare outcome among 10¹⁷ trials. Poisson's is within p of it.
        rare = np.minimum(p, 1 - p)
        tiny = rare < 1e-9
        found = np.where(tiny, np.minimum(self.rng.poisson(n * rare * tiny), n), self.rng.binomial(n, rare))
        return np.where(p <= 0.5, found, n - found)


class Edge:
    """As far from the truth as F¹–F⁴ allow, toward higher costs (`direction` 1) or lower ones (−1)."""

    def __init__(self, constants: Constants, direction: int) -> None:
        self.constants, self.direction = constants, direction

    def split(self, n: np.ndarray, p: np.ndarray) -> np.ndarray:
        """Rounding the running totals keeps each share within 1 of its mean, and their sum at n."""
        totals, n = np.cumsum(p, axis=-1), n[..., None]
        rounded = np.where(totals >= totals[..., -1:], n, np.minimum(np.rint(n * totals).astype(np.int64), n))
        return np.diff(rounded, axis=-1, prepend=0)

    def successors(self, n: np.ndarray, p: np.ndarray, v_star: np.ndarray) -> np.ndarray:
        size = np.maximum(n, 2).astype(np.float64)
        shift = self._farthest_shift(size, p, v_star)
        # Bisect on the whole counts, so that rounding cannot carry a cell over the edge.
        inside, outside = np.zeros(n.shape), np.full(n.shape, 1 + 2.0**-10)
        for _ in range(12):
            middle = np.minimum((inside + outside) / 2, 1)
            p_bar = self.split(n, p + middle[..., None] * shift) / size[..., None]
            fits = (n >= 2) & (transition_usage(self.constants, size, p, p_bar, v_star) <= EDGE)
            inside, outside = np.where(fits, middle, inside), np.where(fits, outside, middle)
        return self.split(n, p + inside[..., None] * shift)

    def successes(self, n: np.ndarray, p: np.ndarray) -> np.ndarray:
        reach = np.maximum(EDGE * n * self.constants.f1_radius(np.maximum(n, 1)) - 1, 0)
        return np.clip(np.rint(n * p + self.direction * reach), 0, n)

    def _farthest_shift(self, n: np.ndarray, p: np.ndarray, v_star: np.ndarray) -> np.ndarray:
        """P̄ − P that moves as much mass across the mean of V* as F⁴ lets every successor give or take."""
        above = self.direction * (v_star - (p * v_star).sum(axis=-1, keepdims=True))
        gains, loses = (above > 0) & (p > 0), (above <= 0) & (p > 0)
        sign, room = np.where(gains, 1.0, -1.0), np.zeros(p.shape)
        for _ in range(6):  # the radius depends on P̄ itself
            radius = self.constants.f4_radius(n[..., None], np.clip(p + sign * room, 0, 1))
            room = np.minimum(radius, np.where(gains, 1 - p, p))
        taken, given = (room * gains).sum(axis=-1, keepdims=True), (room * loses).sum(axis=-1, keepdims=True)
        return (
            np.minimum(taken, given)
            * room
            * (gains / np.maximum(taken, 1e-300) - loses / np.maximum(given, 1e-300))
        )
