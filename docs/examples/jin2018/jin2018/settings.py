"""The constants that the two papers leave open. The README derives both defaults."""

from dataclasses import dataclass

import rposat


@dataclass(frozen=True)
class Settings(rposat.BaseSettings):
    """`c` is in Q-learning's bonus c√(H³ι/t), and `c4` in UCB-Advantage's N₀ = c₄SAH⁶ι."""

    c: float = 1.0
    c4: float = 500.0

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in (("c", self.c), ("c4", self.c4)):
            if value <= 0:
                raise rposat.InputError(f"{name} must be above 0, not {value!r}.")

    def outside_premises(self) -> str | None:
        """A small c4 is left out on purpose: it voids only Corollary 6, and Proposition 4 is still owed."""
        return "c is below 1" if self.c < 1 else None
