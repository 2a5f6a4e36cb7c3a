"""Find the regret bounds that no agent could break, and say from which K one could.

The regret is at most Hk, and so are SAT and the estimation error. Authors write a bound on them in many ways,
so a claim's code is not read. The claim is called on imagined runs, and a comparison is a *regret bound* if:

- one of its sides changes with what the agent loses, or with the error of its values;
- that side alone, or else left − right, depends on nothing else in the run. It is the comparison's *measure*.

The *ceiling* is the largest measure in any imagined run. A place is not exercised if the bound allows the
ceiling. This changes only what counts as exercised, so it can never hide a violation.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from rposat.claims.claim import Claim
from rposat.claims.comparison import DOUBLE_PRECISION, INEQUALITIES, Comparison, Relation, both
from rposat.claims.evidence import Evidence
from rposat.claims.guard import forget_pieces
from rposat.claims.imagined import Scenario, imagine
from rposat.claims.isolation import isolated
from rposat.claims.outcomes import Lasting
from rposat.trace import Block

FARTHEST = 10**18
UNBREAKABLE = "Its bound is at least the trivial one, such as Hk for the regret, so no agent could break it."
_BEST = Scenario()
# Its loss and error differ, so that no difference of the two stays 0.
_MIDDLING = Scenario(loss=0.5, error=0.125)
# The corners of what is possible, given that V*, V^π and V^k all lie between 0 and H − h + 1.
_EXTREMES = (Scenario(1, 0), Scenario(1, 1), Scenario(0, 1), Scenario(0, -1))
# An imagined run holds at most this many episodes, and fewer if an array would have more numbers than this.
_MOST_EPISODES, _MOST_NUMBERS = 128, 10**6

Key = tuple[str, int]  # a comparison's part, and how many of that part come before it
Imagined = Callable[[Scenario], Comparison]
Runs = Callable[[bool, Scenario], dict[Key, Comparison]]  # by `own_model` and the scenario
# For each claim, the kinds of run in which it has no regret bound. A search then pays for that only once.
_NO_BOUND: WeakKeyDictionary[Any, set[object]] = WeakKeyDictionary()


class Trivial(NamedTuple):
    """Why a claim was not exercised, as a sentence, and the K from which it would be, if that is known."""

    sentence: str
    episodes_needed: int | None
    lasts: Lasting = "so far"


@dataclass(frozen=True)
class _Reading:
    """How a comparison bounds the regret.

    is_left    the measure is the left side, and otherwise left − right
    own_model  the measure shows a loss only if the true model does, as a sum of the gaps of Q* does
    own_sums   the claim keeps sums of its own, which miss the episodes that an imagined run leaves out
    """

    is_left: bool
    own_model: bool
    own_sums: bool = False
    extremes: tuple[Scenario, ...] = _EXTREMES

    def measure(self, one: Comparison) -> np.ndarray:
        return one.left if self.is_left else np.subtract(one.left, one.right, dtype=np.float64)

    def ceiling(self, imagined: Imagined, played: np.ndarray) -> np.ndarray:
        """Return the ceiling at each place. It is NaN in a row that no loss or error ever makes larger."""
        best = self.measure(imagined(_BEST))
        measures = np.array([self.measure(imagined(one)) for one in self.extremes], np.float64)
        top = measures.max(axis=0)
        rises = ((top > best) & ~_close(top, best)).any(axis=-1, keepdims=True)
        top = np.where(rises, np.maximum(top, best), np.nan)
        if imagined(_BEST).relation is Relation.BETWEEN:  # it could also fail at its lower end
            top = np.where(_allows(0, -measures.min(axis=0)), top, np.nan)
        if self.own_sums:  # only the first four episodes are consecutive, so continue a straight line
            line = top[..., :1] + (top[..., 1:2] - top[..., :1]) * (played - 1)
            top = np.where(_close(line, top)[..., :4].all(axis=-1, keepdims=True), line, np.nan)
        return top

    def is_trivial(self, one: Comparison, ceiling: np.ndarray) -> np.ndarray:
        """Return where the bound allows the ceiling, unless the real measure has passed that ceiling."""
        return _allows(one.right if self.is_left else 0, ceiling) & _allows(ceiling, self.measure(one))


class Ceilings:
    """The ceilings of one claim in one run. They are worked out once, when the claim is first exercised."""

    def __init__(self, claim: Claim) -> None:
        # A claim may have state, so it is copied before the run has changed that.
        self._claim, self._check = claim, claim.check if claim.pure else isolated(claim.check)
        self._imagine: Callable[..., Evidence] | None = None
        self._bounds: dict[Key, tuple[_Reading, np.ndarray]] | None = None
        self.has_discounted = False  # some place that the claim marks as exercised did not count

    def begin(self, run: Evidence, first: Block) -> None:
        """Take what the imagined runs share with the real one, from its first block and first episode."""
        self._imagine = partial(imagine, type(run), run.history, first)
        self._horizon = run.H
        self._room = min(max(_MOST_NUMBERS // (run.H * run.S * run.A), 8), _MOST_EPISODES)
        self._length = run.K - run.history.start.episode
        sizes = run.S, run.A, run.H, self._length > 4
        self._kind = type(run), self._claim.units, *sizes, *run.block.arrays

    @cached_property
    def _played(self) -> np.ndarray:
        return self._some_episodes(self._length)

    def discounted(self, run: Evidence, comparisons: list[Comparison], index: int) -> Comparison:
        """Return the comparison at `index`, with no place exercised at which it is a trivial regret bound."""
        one = comparisons[index]
        if not (_may_bound_regret(one) and self._found()):
            return one
        key = list(_keyed(comparisons))[index]
        if key not in self._found():
            return one
        reading, ceiling = self._found()[key]
        if ceiling.shape[:-1] != one.left.shape[:-1]:
            return one
        trivial = self._trivial_places(run, one, reading, ceiling)
        if not (trivial.any() and (both(trivial, one.exercised) & both(trivial, one.where)).any()):
            return one
        self.has_discounted = True
        branches = {
            name: np.logical_and(mask, ~trivial) if np.shape(mask) == trivial.shape else mask
            for name, mask in one.branches.items()
        }
        return replace(one, exercised=both(~trivial, one.exercised), branches=branches)

    def _trivial_places(
        self, run: Evidence, one: Comparison, reading: _Reading, ceiling: np.ndarray
    ) -> np.ndarray:
        """Return where the bound is trivial. In a long run, its extremes mostly decide a whole row."""
        first, last = np.searchsorted(self._played, run.played[[0, -1]])
        nearby = ceiling[..., max(first - 1, 0) : last + 1]
        bound = np.atleast_1d(one.right if reading.is_left else 0.0)
        lowest = np.fmin.reduce(nearby, axis=-1)
        never = np.isnan(lowest) | (bound.max(axis=-1) < lowest - 1e-6 * (1 + abs(lowest)))
        if never.all():
            return np.zeros(one.left.shape, bool)
        always = (bound.min(axis=-1) >= nearby.max(axis=-1)) & (reading.measure(one).max(axis=-1) <= lowest)
        trivial = np.full(one.left.shape, (always & np.isfinite(nearby).all(axis=-1))[..., None])
        for row in map(tuple, np.argwhere(~never & ~trivial[..., 0])):
            part = replace(one, left=one.left[row], right=np.broadcast_to(one.right, one.left.shape)[row])
            trivial[row] = reading.is_trivial(part, np.interp(run.played, self._played, ceiling[row]))
        return trivial

    # Which comparisons are regret bounds

    def _found(self) -> dict[Key, tuple[_Reading, np.ndarray]]:
        if self._bounds is None:
            self._bounds = {}
            known: set[object] = set()
            with suppress(TypeError):  # the function cannot be a key
                known = _NO_BOUND.setdefault(self._claim.check, known)
            if self._imagine and self._kind not in known:
                # A claim may refuse an imagined run, and is then judged as its author marked it.
                with suppress(Exception), np.errstate(all="ignore"):
                    runs = self._runs(self._played)
                    self._bounds = dict(self._regret_bounds(runs))
                    moves = any(_moving(_of(runs, key, True)) for key in _candidates(runs))
                    if not self._bounds and (self._claim.pure or not moves):
                        known.add(self._kind)
        return self._bounds

    def _regret_bounds(self, runs: Runs) -> Iterator[tuple[Key, tuple[_Reading, np.ndarray]]]:
        for key in _candidates(runs):
            # A side that moves only while the model stays as it was is sampling error, and no regret.
            moving = _moving(_of(runs, key, True))
            # The real model comes first, because a bound may depend on its gaps or on V*.
            readings = (_Reading(is_left, own) for own in (False, True) for is_left in (True, False))
            for reading in readings if moving else ():
                imagined = _of(runs, key, reading.own_model)
                if _moving(imagined) <= moving and _measures_regret(reading, imagined):
                    reading = self._completed(reading, key, imagined)
                    if not np.isnan(ceiling := reading.ceiling(imagined, self._played)).all():
                        yield key, (reading, ceiling)
                    break

    def _completed(self, reading: _Reading, key: Key, imagined: Imagined) -> _Reading:
        """Return the reading with its `own_sums` and `extremes`."""

        def effect(runs: Imagined) -> np.ndarray:
            return reading.measure(runs(_MIDDLING)) - reading.measure(runs(_BEST))

        # The gap of a single step can be as large as all that remains.
        top = np.max([reading.measure(imagined(one)) for one in _EXTREMES], axis=0)
        if not _allows(top, reading.measure(imagined(Scenario(1, at_once=0)))).all():
            at_once = (Scenario(1, at_once=h) for h in range(self._horizon))
            reading = replace(reading, extremes=(*_EXTREMES, *at_once))
        if len(self._played) <= 4:
            return reading
        without_third = _of(self._runs(np.delete(self._played, 2)), key, reading.own_model)
        agree = np.isclose(effect(without_third)[..., 2], effect(imagined)[..., 3], rtol=0.05, atol=0)
        return replace(reading, own_sums=not agree.all())

    def _some_episodes(self, last: int) -> np.ndarray:
        """Return the episodes that stand for a run of this length: the first four, then ever fewer."""
        return np.unique([*range(1, min(last, 4) + 1), *np.geomspace(1, last, self._room).round()])

    def _runs(self, played: np.ndarray) -> Runs:
        """Return a function that gives the claim's comparisons in an imagined run of these episodes."""

        @cache
        def compared(own_model: bool, scenario: Scenario) -> dict[Key, Comparison]:
            assert self._imagine
            run = self._imagine(played, scenario, own_model)
            check = self._check if self._claim.pure else isolated(self._check)
            with run.history.guard.block(run):
                found = replace(self._claim, check=check, pure=True, clipped=False).comparisons(run)
            forget_pieces(run)
            return _keyed(found)

        return compared

    # From which K a bound would bite

    def explained(self, played: int, *, from_snapshot: bool) -> Trivial | None:
        """Say from which K the claim would be exercised, if its regret bounds are trivial in this run."""
        if not self._found():
            return None
        unknown = f"{UNBREAKABLE} From which K it would bite cannot be worked out"
        with suppress(Exception), np.errstate(all="ignore"):
            if any(map(self._depends_on_the_run, self._found())):
                found = Trivial(f"{unknown}, because the bound depends on the run.", None)
                return found if self.has_discounted else None
            if not self.has_discounted and self._bites(played):
                return None
            if not from_snapshot:
                return self._searched(played)
        return Trivial(f"{unknown}.", None) if self.has_discounted else None

    def _searched(self, short: int) -> Trivial:
        """Find the least K at which a bound bites, above the length `short` at which none does."""
        enough = min(30 * short, FARTHEST)
        try:
            while short < FARTHEST and not self._bites(enough):
                short, enough = enough, min(30 * enough, FARTHEST)
        except Exception:  # its arithmetic may overflow
            tried = f"No K up to {_rounded(short)} changes that. The claim raises an error for a larger K."
            return Trivial(f"{UNBREAKABLE} {tried}", None)
        if short == FARTHEST:
            return Trivial(
                f"{UNBREAKABLE} It would never bite: no K up to 1e18 changes that.", None, "always"
            )
        while enough - short > max(1, short // 1000):
            middle = max(short + 1, int((short * enough) ** 0.5))
            short, enough = (short, middle) if self._bites(middle) else (middle, enough)
        return Trivial(f"{UNBREAKABLE} It would bite from about K = {_rounded(enough)}.", enough)

    def _depends_on_the_run(self, key: Key) -> bool:
        """Whether the bound is one that an imagined run cannot stand for, such as a sum of bonuses."""
        reading = self._found()[key][0]
        imagined = _of(self._runs(self._played), key, reading.own_model)
        other = imagined(Scenario(shift=0.25 * reading.own_model, varied=True))
        return reading.is_left and not _close(imagined(_BEST).right, other.right).all()

    def _bites(self, episodes: int) -> bool:
        """Whether an agent could break one of the regret bounds, in a run of this length."""
        played = self._some_episodes(episodes)
        runs = self._runs(played)
        for key, (reading, _) in self._found().items():
            imagined = _of(runs, key, reading.own_model)
            best, ceiling = imagined(_BEST), reading.ceiling(imagined, played)
            if np.logical_and(best.where, ~np.isnan(ceiling) & ~reading.is_trivial(best, ceiling)).any():
                return True
        return False


def _measures_regret(reading: _Reading, imagined: Imagined) -> bool:
    """Whether the reading's measure changes with the loss or the error, and with nothing else."""
    best, middling = (reading.measure(imagined(one)) for one in (_BEST, _MIDDLING))
    if _close(best, middling).all():
        return False
    # If both sides change, only their difference can be the measure. Over all states, that is optimism.
    if len(_moving(imagined)) == 2 and (reading.is_left or best.ndim > 2):
        return False
    if imagined(_BEST).relation is Relation.BETWEEN and not reading.is_left:
        return False
    # Of the arrays over all states, only V^π − V* is a regret. The others are about the MDP or the estimates.
    if best.ndim > 2 and (reading.own_model or _close(best, reading.measure(imagined(Scenario(1)))).all()):
        return False
    other = reading.measure(imagined(_MIDDLING._replace(shift=0.25, varied=True)))
    return bool((_close(other, middling) | (abs(other - middling) <= 1e-6 * abs(middling - best))).all())


def _moving(imagined: Imagined) -> set[str]:
    """Return the sides that change with the loss or the error."""
    best, middling = imagined(_BEST), imagined(_MIDDLING)
    return {
        side for side in ("left", "right") if not _close(getattr(best, side), getattr(middling, side)).all()
    }


def _of(runs: Runs, key: Key, own_model: bool) -> Imagined:
    return lambda scenario: runs(own_model, scenario)[key]


def _candidates(runs: Runs) -> list[Key]:
    return [key for key, one in runs(True, _BEST).items() if _may_bound_regret(one)]


def _keyed(comparisons: list[Comparison]) -> dict[Key, Comparison]:
    parts = [str(one.part) for one in comparisons]
    return {(parts[i], parts[:i].count(parts[i])): one for i, one in enumerate(comparisons)}


def _may_bound_regret(one: Comparison) -> bool:
    """Whether it is an inequality over episodes, steps or states. A regret has no axis of actions."""
    return one.relation in INEQUALITIES and not one.at_start and one.left.ndim <= 3


def _close(one: Any, other: Any) -> np.ndarray:
    """Return where the two differ only by rounding. NaN is close to NaN, and ∞ to ∞."""
    is_near = abs(np.subtract(one, other, dtype=np.float64)) < 1e-14 + 1e-13 * np.abs(other)
    return is_near | np.equal(one, other) | (np.isnan(one) & np.isnan(other))


def _allows(bound: Any, value: np.ndarray) -> np.ndarray:
    """Return where value ≤ bound, up to rounding."""
    return value - bound <= DOUBLE_PRECISION * np.clip(abs(value), 1, np.finfo(np.float64).max)


def _rounded(episodes: int) -> str:
    """Write a number of episodes as one would type it after --episodes: 412, 1.6e7."""
    return str(episodes) if episodes < 10**4 else f"{episodes:.2g}".replace("e+0", "e").replace("e+", "e")
