"""The choices that Algorithm 1 leaves to whoever runs it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real

import numpy as np

from rposat.errors import InputError
from rposat.files import integer

# Counts are int64. This leaves room for a run that starts from a snapshot at episode 10¹⁸.
MAX_EPISODES = 2 * 10**18
MAX_BONUS_SCALE = 1e6
MIN_DELTA = 1e-100


def whole_number(name: str, value: object, *, least: int = 1, most: int = MAX_EPISODES) -> int:
    """`value` as an int from `least` to `most`. It may be written 2000000, 2e6 or "2e6"."""
    with suppress(InputError):
        if least <= (number := integer(name, value)) <= most:
            return number
    limit = f"{most:,}" if most < 10**9 else f"{most:.0e}"
    raise InputError(f"{name} must be a whole number from {least} to {limit}, not {value!r:.60}.")


@dataclass(frozen=True)
class Settings:
    """What an agent is told before its first episode.

    episodes     K, known in advance: it enters the logarithms and term (iv)
    delta        δ, the probability of failure
    bonus_scale  multiplies b; other than 1, the run is outside the paper's premises
    lagged       count episode k after computing Q^k, not before
    half_step    take line 16's argmin literally, which halves η_k
    """

    episodes: int
    delta: float = 0.1
    bonus_scale: float = 1.0
    lagged: bool = False
    half_step: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.delta, Real) and MIN_DELTA <= self.delta < 1):
            raise InputError(f"delta must be at least {MIN_DELTA:g} and below 1, not {self.delta!r}.")
        if not (isinstance(self.bonus_scale, Real) and 0 <= self.bonus_scale <= MAX_BONUS_SCALE):
            raise InputError(f"bonus_scale must be from 0 to {MAX_BONUS_SCALE:g}, not {self.bonus_scale!r}.")
        for flag in ("lagged", "half_step"):
            if getattr(self, flag) not in (True, False):
                raise InputError(f"{flag} must be true or false, not {getattr(self, flag)!r}.")
            object.__setattr__(self, flag, bool(getattr(self, flag)))
        object.__setattr__(self, "episodes", whole_number("episodes", self.episodes))
        object.__setattr__(self, "delta", float(self.delta))
        object.__setattr__(self, "bonus_scale", float(self.bonus_scale))

    @cached_property
    def rng(self) -> np.random.Generator:
        """A generator for the agent's own draws. It is no field, so it is neither compared nor stored.

        A run offers one made from its seed. Any other settings seed theirs from `np.random`.
        """
        return np.random.default_rng(np.random.randint(2**31, size=4))

    def offering(self, rng: np.random.Generator) -> "Settings":
        """Equal settings, whose `rng` is this one."""
        offered = replace(self)
        vars(offered)["rng"] = rng
        return offered


def as_seed(rng: int | np.random.Generator | None) -> int:
    """A seed is kept as it is. A Generator, or None for fresh entropy, gives one that can be recorded."""
    if rng is None or isinstance(rng, np.random.Generator):
        return int(np.random.default_rng(rng).integers(2**53))  # a JSON reader keeps all of it
    return whole_number("The seed", rng, least=0, most=10**38)
