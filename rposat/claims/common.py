"""The claims and specs that every paper has. They ask nothing of how an agent computes its values.

Three claims test that the episodes are drawn from the reported policy and from the MDP.
Each watches a sum of draws less their means, which is a martingale if they are fair. The sums begin
with the run, so a snapshot's counts play no part.

`q-learns` tests whether Q follows the run's own data, for an agent whose formula for Q is not known.

A small constant Q is optimistic on almost any MDP, so optimism alone shows nothing. A *surprise* is a cost
or next value less its mean, and a learner's Q rises in a cell after a positive one. So the checker bets that
each surprise has the sign of the change in Q. If Q ignores the data the bets are fair, and by Ville's
inequality their wealth reaches 1/α with probability at most α.

A correct agent cannot always show that it learns. So a run is excused if two of these hold: even perfect bets
would have won too little; Q does not look like a guess; Q has moved only in the cells just visited.

Under known-rewards, an agent has only the transitions to learn, so its Q owes nothing to the sampled costs.
Under stationary, it may pool its counts, so a visit at one step is a visit at all of them.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import log, sqrt
from typing import Any

import numpy as np

from rposat.claims.claim import Claim, Spec, Wording, claim, either_unit
from rposat.claims.comparison import Comparison, at_most, both, equal, in_range, positive, sum_over
from rposat.claims.evidence import Evidence
from rposat.claims.guard import read_only
from rposat.claims.kernels import Sums, Support, Tested, sum_actions, sum_costs, sum_successors
from rposat.claims.learning import LEARNING
from rposat.trace.settings import KNOWN_REWARDS, STATIONARY

DRAW_CLAIMS = ("action-draws", "cost-draws", "successor-draws")
_ACTION_GAP = "the gap between its frequency and the policy"
_SUCCESSOR_GAP = "the gap between its frequency and P"
_START_GAP = "the gap between its frequency as the start and the MDP's"
# What a plot calls those bounds, since a saved figure has no title to say what "its" means.
DRAWN_QUANTITIES = {
    _ACTION_GAP: "error of an action's frequency",
    _SUCCESSOR_GAP: "error of a next state's frequency",
    _START_GAP: "error of a first state's frequency",
}
# The chance that any of the three is ever violated in a run whose draws are fair, however long.
FALSE_ALARM = 1e-6

_BETS = 32  # how many bet sizes the radius covers for each sum and sign, each twice the last
_BETWEEN_BETS = 3 / sqrt(8)  # widens the radius, since the best bet may lie between two of those sizes
_POOLED_SUMS = 4


def radius(variance: np.ndarray, logarithm: float) -> np.ndarray:
    """Return the bound that a sum of fair draws stays within at all times, given their total variance.

    For a sum X with variance V, exp(λX − λ²V/(2(1 − λ/3))) is a supermartingale. With 1/λ = 1/μ + 1/3,
    Ville's inequality gives X ≤ ℓ/3 + ℓ/μ + μV/2, where ℓ is `logarithm`. We bet on each μ = 2⁻ʲ√(2ℓ). One
    of these is within a factor of √2 of the best μ, and so costs at most (√2 + 1/√2)/2 = 3/√8 times as much.
    """
    return logarithm / 3 + np.sqrt(np.maximum(variance, 1) * (2 * logarithm * _BETWEEN_BETS**2))


def _logarithm(run: Evidence) -> float:
    """Return the radius's logarithmic factor, from a union bound over all the sums that are tested."""
    sums = 2 * run.H * run.S * run.A + _transitions(run) + run.S + _POOLED_SUMS
    return log(2 * _BETS * sums / FALSE_ALARM)


def _transitions(run: Evidence) -> int:
    support = run.truth.support
    return len(support.targets) * (run.H if support.rows_per_step == 0 else 1)


def _prepared(run: Evidence, name: str, rows: int, outcomes: int, steps: int) -> tuple[Sums, Tested]:
    sums = run.history.carry(name, run.B, lambda: Sums(np.zeros(rows), *np.zeros((2, outcomes))))
    visits, excess, variance, outcome = np.empty((4, steps, run.B))
    return sums, Tested(visits, excess, variance, outcome, np.zeros((2, run.B)))


def _in_each_row(run: Evidence, tested: Tested, part: str, random: Any = True, **place: Any) -> Comparison:
    logarithm = _logarithm(run)
    allowed = radius(tested.variance, logarithm) / tested.visits
    exercised = both((tested.variance >= 1) & (allowed < 0.5), random)
    return at_most(
        np.abs(tested.excess) / tested.visits,
        allowed,
        size="probability",
        exercised=exercised,
        part=part,
        figures={"least_visible_departure": _visible(tested.visits, exercised, logarithm)},
        detail=lambda at: _how_far(tested.excess[at], f"{tested.visits[at]:,.0f} visits"),
        **place,
    )


def _over_all_steps(run: Evidence, terms: np.ndarray, part: str, random: Any = True) -> Comparison:
    """Test the draws of all steps and cells pooled together, which shows a shared bias sooner.

    `terms` [2,B] are each episode's deviation from the mean, and its variance.
    """
    (excess, variance), steps = run.running_sum(part, terms), run.H * run.played
    logarithm = _logarithm(run)
    allowed = radius(variance, logarithm) / steps
    exercised = both((variance >= 1) & (allowed < 0.5), random)
    return at_most(
        np.abs(excess) / steps,
        allowed,
        size="probability",
        exercised=exercised,
        part=part,
        figures={"least_shared_departure": _visible(steps, exercised, logarithm)},
        detail=lambda at: _how_far(excess[at], f"{steps[at]:,.0f} steps"),
    )


def _visible(draws: np.ndarray, exercised: np.ndarray, logarithm: float) -> np.ndarray:
    """Return [1] the smallest bias that the test would detect where it has the most draws; ∞ if none."""
    most = np.array([(draws * exercised).max()])
    return radius(most / 4, logarithm) / most


def _how_far(excess: float, sample: str) -> str:
    return (
        f"Over {sample}, the total is off by {abs(excess):,.1f}. "
        f"Chance alone raises such an alarm in at most one run in {1 / FALSE_ALARM:,.0f}."
    )


@claim("action-draws", exercised_where="a state with a random policy has had about 100 visits")
def action_draws(run: Evidence) -> Iterator[Comparison]:
    """Each action is taken as often as the reported policy says."""
    rows = run.H * run.S
    sums, tested = _prepared(run, "action draws", rows, rows * run.A, run.H)
    sum_actions(run.policy, run.states, run.actions, sums, tested)
    yield _in_each_row(run, tested, _ACTION_GAP, actions=tested.outcome)
    yield _over_all_steps(run, tested.likeliest, "the gap in how often the likeliest action is taken")


@claim(
    "cost-draws",
    exercised_where=either_unit("a cell with a random {cost} has had about 100 visits"),
    in_rewards="The rewards seen in each cell have the MDP's mean.",
)
def cost_draws(run: Evidence) -> Iterator[Comparison]:
    """The costs seen in each cell have the MDP's mean."""
    truth = run.truth
    sums, tested = _prepared(run, "cost draws", truth.cost.size, truth.cost.size, run.H)
    sum_costs(truth.cost.ravel(), run.visits.cells, run.costs, sums, tested)
    random = truth.mdp.noise == "bernoulli"  # any other cost is compared exactly, by well-formed
    yield _in_each_row(run, tested, either_unit("the gap between the mean {cost} and the MDP's"), random)
    yield _over_all_steps(
        run, tested.likeliest, either_unit("the gap in how far the {cost}s lean to 0 or 1"), random
    )
    in_all = np.stack([sum_over(run.costs - run.visited(truth.cost), axis=0), tested.likeliest[1]])
    yield _over_all_steps(run, in_all, either_unit("the gap in the mean of all the {cost}s"), random)


@claim(
    "successor-draws",
    exercised_where="a cell with a random successor has had about 100 visits",
)
def successor_draws(run: Evidence) -> Iterator[Comparison]:
    """Each start state, and each successor of a cell, comes as often as the MDP says."""
    pairs, start = run.S * run.A, run.truth.mdp.start
    sums, tested = _prepared(run, "successor draws", run.H * pairs, _transitions(run), run.H)
    sum_successors(run.truth.support, pairs, run.visits.cells, run.states[1:], sums, tested)
    yield _in_each_row(run, tested, _SUCCESSOR_GAP, next_states=tested.outcome)
    yield _over_all_steps(run, tested.likeliest, "the gap in how often the likeliest successor comes")
    if len(starts := np.flatnonzero(start)) > 1:
        # The start is the successor of one cell, which every episode visits.
        before = Support.of([0, len(starts)], starts, start[starts], 0)
        sums, first = _prepared(run, "start draws", 1, len(starts), 1)
        sum_successors(before, 1, read_only(np.zeros((1, run.B), np.int64)), run.states[:1], sums, first)
        yield _in_each_row(run, first, _START_GAP, axes="", next_states=first.outcome)


_ALPHA = 1e-6
_STAKE = 0.5
# A run is long enough for the test once bets that always win would have this many times the needed evidence.
_MARGIN = 5
# An agent that seldom replans gives too few bets. It is recognised when Q changes after standing still for
# over _PAUSE episodes, at least _PLANS times.
_PAUSE, _PLANS = 3, 3
# Q must have changed once the run has this many episodes, and three times those of its snapshot.
_OVERDUE = 256
# One visit moves Q by about 1/k, which must be this many times the rounding of Q.
ABOVE_ROUNDING = 100
# Next values that differ by less than this move Q less than the shrinking of a bonus does.
_LEAST_SPREAD = 0.25


@claim(
    "q-learns",
    on_request=True,
    exercised_where=either_unit(
        "{q_positive} has been seen to follow the {cost}s and successors that the run drew"
    ),
)
def q_learns(run: Evidence) -> Iterator[Comparison]:
    """Q depends on the run's own data."""
    change = _change(run, "q", run.q)
    moved, surprise = change != 0, _surprises(run)
    # An agent may count an episode before or after it computes Q, so both timings are tried.
    cells = np.stack([run.visits.cells, _before(run, "cells", run.visits.cells)]) * run.B + np.arange(run.B)
    # A changing policy makes Q drift steadily, so also bet on the second difference, which removes the drift.
    directions = np.sign([change.take(cells), _change(run, "change", change).take(cells)]) * moved.take(cells)
    # The axes are: the two directions, the two timings, cost or next value, the step and the episode.
    stakes = _STAKE * directions[:, :, None] * np.stack([surprise, _before(run, "surprise", surprise)])
    needed = log(stakes[..., 0].size / _ALPHA)

    moved_alone, only_where_visited, ignores_costs = _at_isolated_steps(run, moved, cells)
    follows = _reaches(run, "wealth", stakes, needed) & ~ignores_costs

    changed, (is_earned, is_near) = moved.any(axis=(0, 1, 2)), _levels(run)
    plans = _total(run, "plans", _after_a_pause(run, changed) & moved_alone & is_earned) >= _PLANS

    needs_data, is_positive = _needs_data(run)
    above_rounding = ABOVE_ROUNDING * run.tolerance.rounding * run.H * run.k < 1
    perfect = _STAKE * np.abs(surprise) * (above_rounding & run.visited(needs_data))
    if KNOWN_REWARDS in run.settings.assumes:
        perfect[0] = 0
    too_short = ~_reaches(run, "perfect bets", perfect, _MARGIN * needed)
    signs = [too_short, _ever(run, "near", is_near), only_where_visited]
    # While Q and V are 0, optimism is vacuous too, and that is what the verdict should name.
    excused = (np.sum(signs, axis=0) >= 2) | ~_ever(run, "positive", is_positive)

    overdue = is_positive & (run.played >= max(_OVERDUE, 3 * run.history.start.episode))
    yield positive(
        _total(run, "changes", changed),
        where=overdue | follows | plans,
        exercised=follows | plans,
        excused=excused,
        part="the number of episodes in which Q has changed",
    )
    # Under the wrong timing a correct Q can seem to move against the costs. So that is a violation only if Q
    # follows the costs under neither timing.
    on_costs = stakes[0, :, 0]
    against = _total(run, "against the costs", np.log1p(-on_costs)).max(axis=(0, 1))
    yield at_most(
        against,
        2 * needed,
        where=~_reaches(run, "with the costs", on_costs, needed),
        exercised=False,
        counted=False,
        part=Wording.of(
            "the log of the odds that Q moves against the costs",
            "the log of the odds that Q moves against the rewards",
        ),
    )


def _needs_data(run: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """Return where Q is above what could be said with no data [H,S,A,B], and whether any value is [B]."""
    noticeable = run.tolerance.noticeable()
    if KNOWN_REWARDS not in run.settings.assumes:
        return run.q_positive, run.q_positive.any(axis=(0, 1, 2)) | (run.v > noticeable).any(axis=(0, 1))
    # Whatever the transitions are, a cell pays its known cost and then at least the least next value.
    least_next = np.append(run.v[1:].min(axis=1), np.zeros((1, run.B)), axis=0)
    above = run.q > run.mean_costs + least_next[:, None, None] + noticeable
    return above, above.any(axis=(0, 1, 2))


def _surprises(run: Evidence) -> np.ndarray:
    """[2,H,B] each step's cost, and its next value, less their means. Both lie in [−1, 1]."""
    v, surprise = _before(run, "v", run.v), np.zeros((2, run.H, run.B))
    surprise[0] = run.costs - run.visited(run.truth.cost)
    model = run.new_estimates[-1]  # of the visited cells
    p, values = model.p[:-1], np.take_along_axis(v[1:], model.next_states[:-1].astype(np.int64), axis=1)
    spread = values.max(axis=1, where=p > 0, initial=0) - values.min(axis=1, where=p > 0, initial=np.inf)
    surprise[1, :-1] = (run.visited(v)[1:] - sum_over(p * values, axis=1)) / np.maximum(spread, _LEAST_SPREAD)
    return np.clip(surprise, -1, 1) * (run.played > 1)  # no V was reported before the first episode


def _reaches(run: Evidence, name: str, stakes: np.ndarray, evidence: float) -> np.ndarray:
    """[B] whether the log-wealth of any of these sequences of bets […,B] has reached `evidence`."""
    wealth = _total(run, name, np.log1p(stakes)).reshape(-1, run.B)
    return _ever(run, f"{name} reached", (wealth >= evidence).any(axis=0))


def _at_isolated_steps(run: Evidence, moved: np.ndarray, cells: np.ndarray) -> tuple[Any, ...]:
    """Watch the steps whose next values are all 0, where only a cell's own data and bonus can move its Q.

    Return three masks [B]: Q moves at such a step in this episode; it has moved, and only ever in the `cells`
    just visited; and it has never moved, although random costs were seen there.
    """
    isolated = np.ones((run.H, run.B), bool)
    isolated[:-1] = ~run.v[1:].any(axis=1)
    elsewhere = moved.copy()
    elsewhere.put(cells, False)
    if STATIONARY in run.settings.assumes:
        elsewhere.reshape(run.H, -1)[:, cells % moved[0].size] = False
    moves, strays = ((isolated & where.any(axis=(1, 2))).any(axis=0) for where in (moved, elsewhere))
    could_move = (isolated & run.visited(run.q_positive) & run.visited(run.truth.random_cost)).any(axis=0)
    could_move &= KNOWN_REWARDS not in run.settings.assumes
    has_moved = _ever(run, "moved", moves)
    return moves, has_moved & ~_ever(run, "strayed", strays), _ever(run, "could", could_move) & ~has_moved


def _after_a_pause(run: Evidence, changed: np.ndarray) -> np.ndarray:
    """[B] whether Q had stood still for a while before this episode."""
    latest = run.history.carry("latest change", run.B, lambda: np.zeros(1))
    changes = np.maximum.accumulate(np.concatenate([latest, np.where(changed, run.played, 0)]))
    latest[0] = changes[-1]
    return run.played - changes[:-1] > _PAUSE


def _levels(run: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """Return two masks [B], each a sign that the size of Q was learnt and not guessed.

    The first says that some Q exceeds half of the smallest true backup c + P·V at its step, while no Q has
    ever exceeded its own. The second says that some Q exceeds that smallest backup, or half of the largest.
    Both need Q to differ between the cells of a step, if the true backups do.
    """
    backup, noticeable = run.q + run.residual, run.tolerance.noticeable()
    cheapest, dearest = backup.min(axis=(1, 2)), backup.max(axis=(1, 2))
    highest = run.q.max(axis=(1, 2)) - noticeable
    optimistic = ~_ever(run, "too high", (run.residual < -run.tolerance.absolute()).any(axis=(0, 1, 2)))
    shaped = (highest > run.q.min(axis=(1, 2))) | (optimistic & (dearest - noticeable <= cheapest))
    past_half = highest > np.maximum(cheapest / 2, dearest / 10)
    past_cheapest = highest > np.clip(cheapest, dearest / 10, dearest / 2)
    return (shaped & past_half).any(axis=0) & optimistic, (shaped & past_cheapest).any(axis=0)


def _before(run: Evidence, name: str, array: np.ndarray) -> np.ndarray:
    return run.episode_before(f"q-learns: {name} before", array, array[..., 0])


def _change(run: Evidence, name: str, array: np.ndarray) -> np.ndarray:
    return array - _before(run, name, array)


def _total(run: Evidence, name: str, terms: np.ndarray) -> np.ndarray:
    return run.running_sum(f"q-learns: {name}", terms)  # a user's claim may have a sum of the bare name


def _ever(run: Evidence, name: str, happened: np.ndarray | np.bool_) -> np.ndarray:
    return _total(run, name, np.asarray(happened)) > 0


@claim("well-formed", exercised_where="an episode is played")
def well_formed(run: Evidence) -> Iterator[Comparison]:
    """Policies are distributions, 0 ≤ Q_h, V_h ≤ H−h+1, and the trajectory is possible."""
    yield from _of_the_policy(run)
    yield in_range(run.q, run.remaining[..., None, None], part="the range of Q", payoff="value")
    yield in_range(run.v, run.remaining[..., None], part="the range of V", payoff="value")
    yield from _of_the_trajectory(run)


def without_values(well_formed: Claim) -> Claim:
    """Return `well-formed` for an agent whose values, such as posterior samples, may have any size."""
    statement = "Policies are distributions, and the trajectory is possible."
    return replace(well_formed, check=_of_the_play, statement=statement)


def _of_the_play(run: Evidence) -> list[Comparison]:
    return [*_of_the_policy(run), *_of_the_trajectory(run)]


def _of_the_policy(run: Evidence) -> Iterator[Comparison]:
    yield in_range(run.policy, 1.0, size="probability", part="the policy's range")
    yield equal(
        sum_over(run.policy, axis=2), 1.0, exercised=True, size="probability", part="the policy's sum"
    )


def _of_the_trajectory(run: Evidence) -> Iterator[Comparison]:
    yield positive(run.truth.mdp.start.take(run.states[:1]), part="the probability of the start state")
    yield positive(run.visited(run.policy), part="the probability of the action taken")
    yield positive(
        run.support.probabilities.take(run.visits.places), part="the probability of the transition"
    )
    yield in_range(
        run.costs, 1.0, size="probability", part=either_unit("the range of the {cost}"), payoff="cost"
    )
    certain, mean = ~run.visited(run.truth.random_cost), run.visited(run.truth.cost)
    yield equal(
        run.costs,
        mean,
        where=certain,
        exercised=True,
        part=either_unit("a {cost} that is not random"),
        payoff="cost",
    )


@claim("v-average", on_request=True, exercised_where=either_unit("{v_positive}"))
def v_average(run: Evidence) -> Comparison:
    """V = ⟨Q, π⟩."""
    return equal(run.v, run.q_average, exercised=run.q_average > run.tolerance.noticeable(), payoff="value")


@claim(
    "optimism",
    on_request=True,
    rests_on_bonus=True,
    survives_larger_bonus=True,
    exercised_where=either_unit("{v_k_positive}"),
    in_rewards="V^k ≥ V^{π^k}.",
)
def optimism(run: Evidence) -> Comparison:
    """V^k ≤ V^{π^k}."""
    return at_most(run.v, run.v_pi, exercised=run.v > run.tolerance.noticeable(), payoff="value")


@claim(
    "optimism-optimal",
    on_request=True,
    rests_on_bonus=True,
    survives_larger_bonus=True,
    exercised_where=either_unit("{v_k_positive}"),
    in_rewards="V^k ≥ V*. Value iteration owes it; policy optimisation does not.",
)
def optimism_optimal(run: Evidence) -> Comparison:
    """V^k ≤ V*. Value iteration owes it; policy optimisation does not."""
    return at_most(run.v, run.truth.v_star, exercised=run.v > run.tolerance.noticeable(), payoff="value")


_ALL = (
    well_formed,
    action_draws,
    cost_draws,
    successor_draws,
    v_average,
    optimism,
    optimism_optimal,
    q_learns,
    *LEARNING.values(),
)
COMMON = {one.id: replace(one, clipped=True, units="costs", pure=True) for one in _ALL}
COMMON["well-formed"] = replace(
    COMMON["well-formed"],
    statement="Policies are distributions, the trajectory is possible, and no Q or V is worse than possible.",
)

LEARNER = Spec(
    "learner",
    owes=("well-formed", *DRAW_CLAIMS, *LEARNING),
    requires=("learns",),
    lenient=True,
    any_values=True,
)
OPTIMISTIC = Spec(
    "optimistic",
    owes=("well-formed", *DRAW_CLAIMS, "optimism", "q-learns", *LEARNING),
    requires=("optimism",),
    if_possible=("q-learns", "policy-improves"),
    lenient=True,
)
VALUE_ITERATION = replace(
    OPTIMISTIC,
    name="value-iteration",
    adds=("v-average", "optimism-optimal"),
    requires=("optimism", "optimism-optimal"),
)


def cited(common: Claim, cites: str, **changes: Any) -> Claim:
    """Return a common claim as a paper's own, with a citation of where the paper states it."""
    return replace(common, cites=cites, on_request=False, units="costs", **changes)
