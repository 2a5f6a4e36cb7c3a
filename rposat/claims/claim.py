"""A claim is a small function of the evidence. A spec lists the claims that an agent owes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import partial
from inspect import getdoc
from typing import Any, Literal, get_args

import numpy as np

from rposat.claims.comparison import Comparison, Relation, Size
from rposat.claims.evidence import Evidence, clipped, in_rewards
from rposat.claims.guard import ADVICE
from rposat.errors import InputError, unknown
from rposat.trace import Settings, reported
from rposat.user_code import described


class Wording(str):
    """A text in costs, which reads as `in_rewards` for an agent that maximises rewards."""

    in_rewards: str

    @classmethod
    def of(cls, in_costs: str, in_rewards: str) -> "Wording":
        text = cls(in_costs)
        text.in_rewards = in_rewards
        return text


_TERMS = {
    "cost": ("cost", "reward"),
    "q_positive": ("Q > 0", "Q < H−h+1"),
    "v_positive": ("V > 0", "V < H−h+1"),
    "v_k_positive": ("V^k > 0", "V^k < H−h+1"),
}


def either_unit(template: str) -> Wording:
    """Fill in the template's fields, such as {cost}, once for costs and once for rewards."""
    return Wording.of(*(template.format(**{name: pair[i] for name, pair in _TERMS.items()}) for i in (0, 1)))


def worded(text: str, in_rewards: bool) -> str:
    """Return the text as a run in these units shows it. Only a `Wording` differs between them."""
    return text.in_rewards if in_rewards and isinstance(text, Wording) else str(text)


Check = Callable[[Any], Comparison | Iterable[Comparison]]
Units = Literal["costs", "rewards"]
_SIZES = get_args(Size)
OWN_CONDITION = "its own condition is met"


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
    known_false: bool = False
    line: int | None = None
    failure_event: bool | float = False
    on_request: bool = False
    units: Units | None = None
    pure: bool = False
    premises: tuple["Claim", ...] = ()  # those of `given` that came as claims, and not as ids
    clipped: bool = False  # it judges a Q that is out of range as if the agent had clipped it
    # This is set if the claim is about the step from a snapshot.
    of_step: Callable[[Any], Iterable[Comparison]] | None = None
    named_by: str | None = None  # how a command finds a user's claim
    probe: bool = False  # it is judged on runs of its own, which `running/probes.py` chooses
    warms_up: bool = False  # a correct agent may need a longer run to meet it, or to exercise it

    def worded(self, text: str, rewards: bool) -> str:
        """Return this claim's `text`, in its wording for rewards if it has one and `rewards` is true."""
        return worded(text, rewards)

    @property
    def own_arrays(self) -> list[str]:
        """The arrays that the claim needs beyond the standard ones, such as the policy, q and bonus."""
        return [name for name in self.needs if name not in reported.AXES]

    def is_owed_at(self, bonus_scale: float) -> bool:
        larger = self.survives_larger_bonus and bonus_scale > 1
        return not self.rests_on_bonus or bonus_scale == 1 or larger

    def is_owed(self, settings: Settings) -> bool:
        return self.is_owed_at(settings.bonus_scale) and not (
            self.rests_on_bonus and settings.outside_premises()
        )

    def shrunk(self, scale: float) -> "Claim":
        """Return the claim with its bound multiplied by `scale`. Where it is exercised does not change."""

        def check(run: Evidence) -> list[Comparison]:
            return [replace(one, right=scale * one.right) for one in self.comparisons(run)]

        return self if scale == 1 else replace(self, check=check, units="costs", clipped=False)

    def comparisons(self, run: Evidence) -> list[Comparison]:
        """Call the claim on one block. Raise InputError if it fails, or returns something malformed."""
        run = clipped(run) if self.clipped else run
        view = in_rewards(run) if self.units == "rewards" else run
        history = run.history

        def compare() -> list[Any]:
            found = self.check(view)
            return list(found) if isinstance(found, Iterator | list | tuple) else [found]

        def guarded(function: Callable[..., Any], *arguments: Any) -> Any:
            try:
                return history.guard.call(self, view, history, partial(function, *arguments))
            except (InputError, MemoryError):
                raise
            except (Exception, SystemExit) as error:
                advice = f"\n{ADVICE}" if "read-only" in str(error) else ""
                raise InputError(f"The claim {self.id} raised {described(error)}{advice}") from error

        comparisons = []
        for one in guarded(compare):
            if not _is_plain(one, run.B):
                one = _with_every_episode(one) if isinstance(one, Comparison) else one
                self._refuse_malformed(one, run.B)
            one = _with_finite_top(one if one.exercised_given else _exercised_by_default(one, run))
            comparisons.append(replace(one, detail=partial(guarded, one.detail)) if one.detail else one)
        return comparisons

    def _refuse_malformed(self, comparison: object, episodes: int) -> None:
        if not isinstance(comparison, Comparison):
            raise InputError(
                f"The claim {self.id} must return at_most(…), equal(…) or the like, "
                f"not {type(comparison).__name__}."
            )
        if comparison.size not in _SIZES:
            raise InputError(f"In the claim {self.id}: {unknown('size', str(comparison.size), _SIZES)}")
        shape = getattr(comparison.left, "shape", ())
        if shape[-1:] != (1 if comparison.at_start or self.of_step else episodes,):
            raise InputError(
                f"The left side of the claim {self.id} has shape {list(shape)}. "
                f"Its last axis must be the {episodes} episodes of the block."
            )
        for name in ("right", "exercised", "where"):
            operand = getattr(comparison, name)
            if callable(operand):  # NumPy would take it for True
                raise InputError(f"In the claim {self.id}, {name} is a function, and must be an array.")
            other = np.shape(operand)
            if len(other) > len(shape) or any(
                n not in (1, m) for n, m in zip(other[::-1], shape[::-1], strict=False)
            ):
                raise InputError(
                    f"In the claim {self.id}, {name} has shape {list(other)}, "
                    f"which does not broadcast to the left side's {list(shape)}."
                )


def _is_plain(comparison: object, episodes: int) -> bool:
    """A quick test that a comparison's arrays need no reshaping, which spares most of them the full one."""
    if not isinstance(comparison, Comparison) or comparison.size not in _SIZES:
        return False
    shape = getattr(comparison.left, "shape", ())
    for operand in (comparison.right, comparison.exercised, comparison.where):
        if not (isinstance(operand, bool | float) or getattr(operand, "shape", None) in (shape, shape[-1:])):
            return False
    return shape[-1:] == (episodes,)


def _with_every_episode(comparison: Comparison) -> Comparison:
    """A left side that is the same in every episode, as 0 or V* is, takes the shape of the right side."""
    left = np.shape(comparison.left)
    if left and not (left[-1] == 1 and len(left) == np.ndim(comparison.right)):
        return comparison
    with suppress(ValueError):  # the shapes are refused next
        if (shape := np.broadcast_shapes(left, np.shape(comparison.right))) != left:
            return replace(comparison, left=np.broadcast_to(comparison.left, shape).copy())
    return comparison


def _exercised_by_default(comparison: Comparison, run: Evidence) -> Comparison:
    """Mark as exercised the places where both sides are finite and not both 0.

    Nothing can fail against an infinite bound, and 0 against 0 says only that nothing has happened yet.
    """
    size = np.maximum(np.abs(comparison.left), np.abs(comparison.right), dtype=np.float64)
    exercised = np.isfinite(size) & (size > run.tolerance.absolute(comparison.size))
    return replace(comparison, exercised=exercised, exercised_given=True)


def _with_finite_top(comparison: Comparison) -> Comparison:
    """Replace an infinite top by twice the value, because a two-sided bound is measured from its middle."""
    if comparison.relation is not Relation.BETWEEN or np.max(comparison.right, initial=0) < np.inf:
        return comparison
    top = np.where(np.isposinf(comparison.right), 2 * np.abs(comparison.left), comparison.right)
    return replace(comparison, right=top)


def claim(
    id: str,
    *,
    cites: str = "",
    exercised_where: str = OWN_CONDITION,
    needs: str | tuple[str, ...] = (),
    given: "str | Claim | Iterable[str | Claim]" = (),
    cumulative: bool = False,
    rests_on_bonus: bool = False,
    must_reach: str | None = None,
    survives_larger_bonus: bool = False,
    known_false: bool | None = None,
    line: int | None = None,
    failure_event: bool | float = False,
    on_request: bool = False,
    units: Units | None = None,
    in_rewards: str = "",
    pure: bool = False,
) -> Callable[[Check], Claim]:
    """Return a decorator that turns a function of the `Evidence` into a claim that runs can check.

    The function returns or yields comparisons, such as `at_most(…)`. The first line of its docstring states
    the claim in results. It may not change what it reads from the evidence, which other claims read too.
    An agent *owes* a claim if a violation counts against it.

    id                     the claim's name in results and commands. It may hold no comma
    cites                  where the paper states it, such as "Lemma B.6"
    exercised_where        completes "It counts only where …", which a run says if it never tested the claim
    needs                  the optional arrays that it reads, such as "bonus" or one that the agent exposes
    given                  its premises, as claims or ids. Once one fails, this claim is no longer judged
    cumulative             it is about the run from episode 1, so a run from a snapshot skips it
    rests_on_bonus         its proof uses the paper's bonus, so it is owed only while `bonus_scale` is 1
    must_reach             the name of one of its comparisons' `branches`. The claim counts as held only once
                           that branch is exercised
    survives_larger_bonus  with `rests_on_bonus`, it is still owed when `bonus_scale` is above 1
    known_false            a violation is reported and fails no run. By default true if `id` ends in -printed
    line                   the line of the algorithm that it recomputes
    failure_event          a violation is one of the rare events outside which the paper's bounds hold.
                           A number is this event's share of δ, and True gives it an equal share
    on_request             leave it out of the paper's default spec
    units                  "costs" or "rewards", for the arrays it reads and its messages. By default the
                           paper's
    in_rewards             its statement for an agent that maximises rewards, if the claim is in costs
    pure                   it uses nothing but `run`: no state of its own and no random numbers. It may then
                           run on a second thread, and is checked less closely for changes to the evidence

    >>> import rposat
    >>> @rposat.claim("my-optimism", rests_on_bonus=True)
    ... def optimism(run):
    ...     "V^k ≤ V^{π^k}."
    ...     return rposat.at_most(run.v, run.v_pi)
    >>> rposat.run("bandit", 100, extra_claims=[optimism])["my-optimism"].outcome
    'held'
    """
    if not (isinstance(id, str) and id.strip() and "," not in id):
        raise InputError(
            f'A claim needs an id with no comma, as in @rposat.claim("my-lemma"), not {id!r:.60}.'
        )
    if units not in (None, "costs", "rewards"):
        raise unknown("units", str(units), ("costs", "rewards"))
    premises = [given] if isinstance(given, str | Claim) else list(given)

    def make(check: Check) -> Claim:
        statement = (getdoc(check) or id).partition("\n")[0]
        return Claim(
            id,
            check,
            Wording.of(statement, in_rewards) if in_rewards else statement,
            cites,
            exercised_where,
            (needs,) if isinstance(needs, str) else tuple(needs),
            tuple(one.id if isinstance(one, Claim) else one for one in premises),
            cumulative,
            rests_on_bonus,
            must_reach,
            survives_larger_bonus,
            known_false=id.endswith("-printed") if known_false is None else known_false,
            line=line,
            failure_event=failure_event,
            on_request=on_request,
            units=units,
            pure=pure,
            premises=tuple(one for one in premises if isinstance(one, Claim)),
        )

    return make


@dataclass(frozen=True)
class Spec:
    """A named list of the claims that an agent *owes*, which are those that its runs are checked against.

    A spec without `owes` is a departure: it lists only its changes to the paper's default spec. Departures
    combine, as in `--spec custom-bonus,custom-step`. Claims are given by id, or as claims.

    name         what `spec=` and `--spec` call it
    owes         every claim that the agent owes, for a spec that stands alone
    waives       the claims to drop. With a line of the algorithm, list every claim whose derivation uses it
    adds         the claims that the agent owes as well
    requires     the claims that a run must exercise to pass. By default the paper's own, of those owed
    if_possible  more claims that a run must exercise, unless it was too short or had too little randomness
    agents       the names of the paper's agents for which this spec is the default
    lenient      the agent need not clip its values, nor report a bonus or a reference value
    any_values   the agent need not report q or v, and they may have any size

    >>> import rposat
    >>> from rposat.default import DEFAULT_PAPER
    >>> basic = rposat.Spec("basic", owes=["well-formed"])
    >>> paper = rposat.Paper(id="mine", title="My follow-up", extends=DEFAULT_PAPER, specs=[basic])
    >>> list(rposat.run("bandit", 10, paper=paper, spec="basic"))
    ['well-formed']
    """

    name: str
    owes: Sequence[str] | None = None
    waives: Sequence[str] = ()
    adds: Sequence[str] = ()
    requires: Sequence[str] | None = None
    if_possible: Sequence[str] = ()
    agents: Sequence[str] = ()
    lenient: bool = False
    any_values: bool = False

    def __post_init__(self) -> None:
        for field in fields(self)[1:-2]:
            if (value := getattr(self, field.name)) is not None:
                object.__setattr__(self, field.name, ids_of(value))


def ids_of(named: Any) -> tuple[str, ...]:
    """Return the ids of one thing or several, each of which is an id or has one."""
    several = isinstance(named, list | tuple | set | frozenset)
    ids = tuple(getattr(one, "id", one) for one in (named if several else [named]))
    for id in ids:
        if not isinstance(id, str):
            raise InputError(f"Expected an id, or a claim or statement that has one, not {id!r:.60}.")
    return ids


def departing(default: Spec, departures: Sequence[Spec]) -> Spec:
    """One spec that departs from `default` in all of these ways."""

    def gathered(field: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(id for one in (default, *departures) for id in getattr(one, field) or ()))

    told = [one.requires for one in departures if one.requires is not None]
    return replace(
        default,
        name=",".join(one.name for one in departures),
        requires=[id for ids in told for id in ids] if told else default.requires,
        lenient=any(one.lenient for one in (default, *departures)),
        waives=gathered("waives"),
        adds=[id for id in gathered("adds") if id not in gathered("waives")],
        if_possible=gathered("if_possible"),
    )
