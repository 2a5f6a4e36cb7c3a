"""Faults in lines 7 and 8: the logarithms, each of the four terms of u, and the minimum."""

from dataclasses import replace
from math import log, sqrt

import numpy as np

from rposat.papers.rpo_sat.agents.plain import RPOSAT
from rposat.papers.rpo_sat.mutants.declare import mutant
from rposat.papers.rpo_sat.state import Settings


@mutant("delta-not-split", 7, "bonus-formula")
class DeltaNotSplit(RPOSAT):
    """The logarithms have δ for δ′ = δ/5."""

    def __init__(self, states: int, actions: int, horizon: int, settings: Settings) -> None:
        super().__init__(states, actions, horizon, replace(settings, delta=5 * settings.delta))


@mutant("logarithms-base-10", 7, "bonus-formula")
class LogarithmsBase10(RPOSAT):
    """The logarithms are to base 10."""

    def __init__(self, states: int, actions: int, horizon: int, settings: Settings) -> None:
        super().__init__(states, actions, horizon, settings)
        self.L1, self.ell, self.L = (natural / log(10) for natural in (self.L1, self.ell, self.L))


@mutant("one-logarithm-for-two", 7, "bonus-formula")
class OneLogarithmForTwo(RPOSAT):
    """L has T for K, which makes it L₁."""

    def __init__(self, states: int, actions: int, horizon: int, settings: Settings) -> None:
        super().__init__(states, actions, horizon, settings)
        self.L = self.L1


@mutant("term-i-short-root", 7, "bonus-formula")
class TermIShortRoot(RPOSAT):
    """Term (i) is √(2L₁)/n: the root stops short of n."""

    def term_i(self, h: int) -> np.ndarray:
        return sqrt(2 * self.L1) / self.n[h]


@mutant("term-ii-uncentred", 7, "bonus-formula")
class TermIIUncentred(RPOSAT):
    """Term (ii) has the second moment of V^ref for its variance."""

    def variance(self, h: int) -> np.ndarray:
        return self.p_bar[h] @ self.after(h, self.v_ref) ** 2


@mutant("term-ii-unbiased", 7, "bonus-formula")
class TermIIUnbiased(RPOSAT):
    """The variance in term (ii) divides by n − 1."""

    def variance(self, h: int) -> np.ndarray:
        return super().variance(h) * self.n[h] / np.maximum(self.n[h] - 1, 1)


@mutant("term-ii-without-root-s", 7, "bonus-formula")
class TermIIWithoutRootS(RPOSAT):
    """The last part of term (ii) has H for √(SH²)."""

    def term_ii(self, h: int) -> np.ndarray:
        return super().term_ii(h) - 8 * (sqrt(self.S) - 1) * self.H * self.L / (3 * self.n[h])


@mutant("term-iii-signed", 7, "bonus-formula")
class TermIIISigned(RPOSAT):
    """Term (iii) has V^k − V^ref without its absolute value."""

    def instability(self, h: int) -> np.ndarray:
        return self.after(h, self.v) - self.after(h, self.v_ref)


@mutant("term-iii-same-step", 7, "bonus-formula")
class TermIIISameStep(RPOSAT):
    """Term (iii) reads step h for step h + 1."""

    def instability(self, h: int) -> np.ndarray:
        return np.abs(self.v[h] - self.v_ref[h])


@mutant("term-iii-over-n", 7, "bonus-formula")
class TermIIIOverN(RPOSAT):
    """The root in term (iii) divides by n, not n − 1."""

    def term_iii(self, h: int) -> np.ndarray:
        p_bar, n = self.p_bar[h], self.n[h, ..., None]
        return (np.sqrt(2 * p_bar * (1 - p_bar) * self.L / n) + 7 * self.L / (3 * n)) @ self.instability(h)


@mutant("term-iii-nan", 7, "bonus-formula", spreads_to=("q-backup", "v-average"))
class TermIIINaN(RPOSAT):
    """b is NaN at n = 1, where term (iii) as printed is 0/0."""

    def compute_bonus(self, h: int) -> np.ndarray:
        return np.where(self.visits[h] == 1, np.nan, super().compute_bonus(h))


@mutant("term-iv-exponent", 7, "bonus-formula")
class TermIVExponent(RPOSAT):
    """Term (iv) has H^{3/2} for H^{7/4}."""

    def term_iv(self, h: int) -> np.ndarray:
        S, A, H, K, L, n = self.S, self.A, self.H, self.K, self.L, self.n[h]
        unset_states = 2 * S**1.5 * A**0.25 * H**1.5 * K**0.25 * sqrt(L)
        return np.sqrt(4 * H * self.ell / n) + 7 * S * H * L / (3 * n) + unset_states / n


@mutant("term-iv-left-out", 7, "bonus-formula")
class TermIVLeftOut(RPOSAT):
    """Term (iv) is left out as being of lower order."""

    def u(self, h: int) -> np.ndarray:
        return self.term_i(h) + self.term_ii(h) + self.term_iii(h)


@mutant("larger-bonus", 8, "bonus-formula")
class LargerBonus(RPOSAT):
    """b is the larger of the two bonuses."""

    def compute_bonus(self, h: int) -> np.ndarray:
        return np.maximum(self.u(h), self.classic_bonus(h))


@mutant("classic-only", 8, "bonus-formula")
class ClassicOnly(RPOSAT):
    """u is never used: the paper's new bonus is missing altogether."""

    def compute_bonus(self, h: int) -> np.ndarray:
        return self.classic_bonus(h)


@mutant("classic-without-s", 8, "bonus-formula")
class ClassicWithoutS(RPOSAT):
    """The classic bonus lacks its √S."""

    def classic_bonus(self, h: int) -> np.ndarray:
        return np.sqrt(2 * self.L1 / self.n[h]) + self.H * np.sqrt(4 * self.ell / self.n[h])
