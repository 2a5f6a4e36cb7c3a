"""A claim: a small function of the evidence, and what is known about it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from inspect import getdoc
from typing import TYPE_CHECKING, cast

import numpy as np

from rposat.claims.comparison import Comparison, Relation
from rposat.errors import InputError
from rposat.trace import reported
from rposat.user_code import described

if TYPE_CHECKING:
    from rposat.claims.evidence import Evidence
    from rposat.claims.step import Step

Check = Callable[["Evidence"], Comparison | Iterable[Comparison]]


@dataclass(frozen=True)
class Claim:
    """See `claim` for the fields."""

    id: str
    check: Check
    statement: str
    cites: str
    exercised_where: str
    needs: tuple[str, ...]
    given: tuple[str, ...]
    cumulative: bool
    rests_on_bonus: bool
    must_reach: str | None
    survives_larger_bonus: bool = False
    of_step: "Callable[[Step], Iterable[Comparison]] | None" = None  # set for a snapshot claim
    named_by: str | None = None  # how a command finds a user's claim

    @property
    def known_false(self) -> bool:
        return self.id.endswith("-printed")

    @property
    def own_arrays(self) -> list[str]:
        """Those that it needs beyond the protocol's."""
        return [name for name in self.needs if name not in reported.AXES]

    def is_owed_at(self, bonus_scale: float) -> bool:
        larger = self.survives_larger_bonus and bonus_scale > 1
        return not self.rests_on_bonus or bonus_scale == 1 or larger

    def comparisons(self, run: "Evidence") -> list[Comparison]:
        try:
            found = self.check(run)
            comparisons = list(found) if isinstance(found, Iterator | list | tuple) else [found]
        except Exception as error:
            if self.check.__module__.startswith("rposat."):
                raise
            raise InputError(f"The claim {self.id} raised {described(error)}") from error
        checked = cast(list[Comparison], comparisons)
        if self.check.__module__.startswith("rposat."):
            return checked
        for comparison in comparisons:
            self._refuse_malformed(comparison, run.B)
        judged = [one if one.exercised_given else _exercised_by_default(one, run) for one in checked]
        return list(map(_with_finite_top, judged))

    def _refuse_malformed(self, comparison: object, episodes: int) -> None:
        if not isinstance(comparison, Comparison):
            raise InputError(
                f"The claim {self.id} must return at_most(…), equal(…) or the like, "
                f"not {type(comparison).__name__}."
            )
        shape = getattr(comparison.left, "shape", ())
        if shape[-1:] != (episodes,):
            raise InputError(
                f"The left side of the claim {self.id} has shape {list(shape)}. "
                f"Its last axis must be the {episodes} episodes of the block."
            )
        for name in ("right", "exercised", "where"):
            other = np.shape(getattr(comparison, name))
            if len(other) > len(shape) or any(
                n not in (1, m) for n, m in zip(other[::-1], shape[::-1], strict=False)
            ):
                raise InputError(
                    f"In the claim {self.id}, {name} has shape {list(other)}, "
                    f"which does not broadcast to the left side's {list(shape)}."
                )


def _exercised_by_default(comparison: Comparison, run: "Evidence") -> Comparison:
    """Nothing can fail against an infinite bound, and 0 against 0 says only that nothing has happened."""
    size = np.maximum(np.abs(comparison.left), np.abs(comparison.right), dtype=np.float64)
    return replace(comparison, exercised=np.isfinite(size) & (size > run.tolerance.absolute(comparison.size)))


def _with_finite_top(comparison: Comparison) -> Comparison:
    """A two-sided bound is judged from its middle. Under an infinite top, any top above the value will do."""
    if comparison.relation is not Relation.BETWEEN:
        return comparison
    top = np.where(np.isposinf(comparison.right), 2 * np.abs(comparison.left), comparison.right)
    return replace(comparison, right=top)


def claim(
    id: str,
    *,
    cites: str = "",
    exercised_where: str = "its own condition is met",
    needs: str | tuple[str, ...] = (),
    given: tuple[str, ...] = (),
    cumulative: bool = False,
    rests_on_bonus: bool = False,
    must_reach: str | None = None,
    survives_larger_bonus: bool = False,
) -> Callable[[Check], Claim]:
    """Make a claim of a function that returns or yields comparisons. Its docstring's first line states it.

    exercised_where  ends the sentence "It can fail only where …"
    needs            the optional arrays that it reads: "bonus", "v_ref", or one that the agent exposes
    given            claims that are its premises: it is not judged from the episode in which one fails
    cumulative       it is about the whole history, so a run from a snapshot skips it
    rests_on_bonus   it is owed only while `bonus_scale` is 1
    must_reach       a branch that has to be exercised before it counts as held
    survives_larger_bonus  it rests on the bonus, and is still owed when `bonus_scale` is above 1
    """

    def make(check: Check) -> Claim:
        statement = (getdoc(check) or id).partition("\n")[0]
        premises = ((needs,) if isinstance(needs, str) else tuple(needs), given, cumulative, rests_on_bonus)
        return Claim(
            id, check, statement, cites, exercised_where, *premises, must_reach, survives_larger_bonus
        )

    return make
