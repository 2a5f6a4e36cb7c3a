"""Name the cause of a failure. A hint is given only if it has been tested against the run.

The start of a failing run is checked again as if the agent had made each of the classic slips. For a wrong
bonus, each candidate is one term, or one part of a term, times a factor. The factor is fitted at the worst
place, and the candidate is named only if it then gives the agent's bonus in every cell of several episodes.
"""

from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import accumulate
from math import sqrt
from typing import Any

import numpy as np

from rposat import trace
from rposat.claims.claim import Claim
from rposat.claims.learning import LEARNING
from rposat.claims.monitor import Monitor
from rposat.claims.outcomes import ClaimResult, Violation
from rposat.errors import InputError
from rposat.mdp.model import stored_costs
from rposat.papers.rpo_sat.claims.evidence import REPAIRED, Constants, Evidence, is_repaired
from rposat.papers.rpo_sat.claims.step import Step, step_at
from rposat.papers.rpo_sat.forecast import own_terms
from rposat.papers.rpo_sat.state import Settings, Snapshot
from rposat.running.config import RunConfig
from rposat.running.result import Result
from rposat.trace import MAX_EPISODES, Block, first_episodes
from rposat.trace.reported import values_in_costs

_SAMPLE = 256


def holds_float32(block: Block) -> bool:
    """Whether an array holds only float32 numbers, exact or printed, and not just round ones such as ½."""
    for array in (block.policy, block.q, block.v, block.bonus, block.v_ref, block.costs):
        numbers = np.unique(array[np.isfinite(array)]) if array is not None else np.empty(0)
        numbers = numbers[:: len(numbers) // _SAMPLE + 1]
        with np.errstate(over="ignore"):
            single = numbers.astype(np.float32)
        is_single = (single == numbers) | (single.astype(str).astype(float) == numbers)
        is_round = (np.ldexp(np.frexp(numbers)[0], 16) % 1 == 0) | (numbers.round(4) == numbers)
        if is_single.all() and not is_round.all():
            return True
    return False


def sum_is_float32(config: RunConfig, blocks: Iterable[Block], violation: Violation) -> bool:
    """Whether a sum in float32 gives this violation's mean: of the costs in a cell, or of V in a state."""
    mdp, start = config.mdp, own_terms(config)[1]
    assert violation.step is not None
    h, s = violation.step - 1, mdp.state_labels.index(violation.state)
    a = None if violation.action is None else mdp.action_labels.index(violation.action)
    series = []
    for block in blocks:
        here = (block.states[h] == s) & (a is None or block.actions[h] == a)
        series.append(np.where(here, block.arrays["v"][h, s] if a is None else block.costs[h], np.nan))
    counted = violation.episode - start.episode - (a is not None and config.settings.lagged)
    terms = np.concatenate(series)[:counted]
    terms = terms[~np.isnan(terms)]
    before = start.visits[h, s].sum() if a is None else start.visits[h, s, a]
    first = start.value_sums[h, s] if a is None else start.cost_sums[h, s, a]
    sign, error = 1, violation.left - violation.right
    if violation.reward_ceiling is not None:
        ceiling = violation.reward_ceiling if a is None else 1
        sign, first, terms = -1, ceiling * before - first, ceiling - terms
    # Each term may be rounded before it is added, or only the total.
    for added in (terms.astype(np.float32), terms):
        *_, total = accumulate(added, lambda total, term: np.float32(total + term), initial=np.float32(first))
        drift = sign * (float(total) - first - terms.sum()) / max(before + len(terms), 1)
        if abs(error - drift) < abs(error) / 50:
            return True
    return False


_LATER = (0, 1, 4, 16, 64, 200)  # the episodes looked at, counted from the violation
_MOST_NAMED = 3


def _last_part(config: RunConfig) -> str:
    """Name the last part of term (iv), whose power of S the repair changes."""
    power = "7/4" if is_repaired(config.spec.name) else "3/2"
    return f"the part 2S^{{{power}}}A^{{1/4}}H^{{7/4}}K^{{1/4}}√L/n of term (iv)"


@dataclass(frozen=True)
class Sample:
    """The bonus in the visited cells of some episodes, as flat arrays.

    `reported` is the agent's, without `bonus_scale`. `in_u` and `in_classic` are the branches' named parts.
    """

    reported: np.ndarray
    u: np.ndarray
    classic: np.ndarray
    in_u: dict[str, np.ndarray]
    in_classic: dict[str, np.ndarray]
    k_over_K: np.ndarray
    pooled_classic: np.ndarray
    rounding: float

    def fits(self, u: np.ndarray, classic: np.ndarray) -> bool:
        return bool(np.allclose(self.reported, np.fmin(u, classic), rtol=self.rounding, atol=0))

    def fits_with(self, name: str, factor: float | np.ndarray) -> bool:
        u = self.u + (factor - 1) * self.in_u.get(name, 0)
        return self.fits(u, self.classic + (factor - 1) * self.in_classic.get(name, 0))


def bonus_hint(config: RunConfig, blocks: Iterable[Block], violation: Violation) -> str | None:
    """Name the change to line 8 that gives the agent's bonus, or return None."""
    with np.errstate(all="ignore"):
        sample = _sample(config, blocks, [violation.episode + later for later in _LATER])
        if sample is None or sample.fits(sample.u, sample.classic):
            return None
        if sample.fits(sample.classic, sample.classic):
            return (
                "The agent takes the classic bonus even where u is less: its u is too large, or never used."
            )
        if sample.fits(sample.u, np.where(np.isnan(sample.u), sample.reported, np.inf)):
            return "The agent always takes u, and never the classic bonus."
        if sample.fits(sample.pooled_classic, sample.pooled_classic):
            return "The agent seems to assume stationary dynamics: its bonus has n summed over all the steps."
        if sample.fits_with(_last_part(config), sample.k_over_K**0.25):
            return f"The agent has k for K in {_last_part(config)}."
        fitting = dict(_factors(sample))
        # A change to both branches is named only if a change to one will not do.
        in_both = sample.in_u.keys() & sample.in_classic.keys()
        fitting = {name: fitting[name] for name in fitting if name not in in_both} or fitting
        simple = [said for name, factor in fitting.items() if (said := _if_simple(sample, name, factor))]
    found = simple or [
        f"{name} is multiplied by {factor:.4g}" for name, factor in fitting.items() if factor > 0
    ]
    if not 0 < len(found) <= _MOST_NAMED:
        return None
    return f"The agent's bonus is what line 8 gives if {', or if '.join(found)}."


def episodes_that_fit(config: RunConfig, blocks: Iterable[Block]) -> int | None:
    """Guess the agent's K from its bonus in one cell of the first episodes. The caller tests the guess."""
    steps, _ = _steps(config, blocks, [config.start.episode + 2, config.start.episode + 1])
    if not (counted := [step for step in steps.values() if step.visits.any()]):
        return None
    step, mdp = counted[0], config.mdp
    cell = np.unravel_index(step.visits.argmax(), step.visits.shape)

    def excess(K: int) -> float:
        settings = replace(config.settings, episodes=K)
        constants = Constants(mdp.states, mdp.actions, mdp.horizon, settings, spec=config.spec.name)
        tried = replace(step, constants=constants)
        with np.errstate(all="ignore"):
            return step.bonus_scale * np.fmin(tried.u, tried.classic_bonus)[cell] - step.bonus[cell]

    above = bisect(range(MAX_EPISODES), 0.0, lo=2, key=excess)  # the bonus grows with K
    K = min(above - 1, above, key=lambda K: abs(excess(K)))
    return None if config.start.episode + config.length > K else K


def _factors(sample: Sample) -> Iterator[tuple[str, float]]:
    """Yield each part that gives the agent's bonus when multiplied by some factor, with that factor."""
    error = np.abs(sample.reported - np.fmin(sample.u, sample.classic))
    for parts, whole, other in (
        (sample.in_u, sample.u, sample.classic),
        (sample.in_classic, sample.classic, sample.u),
    ):
        # Where the agent took the other branch, its bonus says nothing of this one's size.
        worst = np.argmax(error * ~np.isclose(sample.reported, other, rtol=sample.rounding, atol=0))
        for name, part in parts.items():
            factor = float(1 + (sample.reported[worst] - whole[worst]) / part[worst])
            if sample.fits_with(name, factor):
                yield name, factor


def _if_simple(sample: Sample, name: str, factor: float) -> str | None:
    """Word the change if its factor is a small fraction, or the root of one, as a misprint's would be.

    That tells apart the parts that fall with n alike, and so fit equally well.
    """
    ratio, square = Fraction(factor).limit_denominator(12), Fraction(factor**2).limit_denominator(12)
    if sample.fits_with(name, float(ratio)):
        return f"{name} is multiplied by {ratio}" if ratio else f"{name} is left out"
    return f"{name} is multiplied by √({square})" if sample.fits_with(name, sqrt(square)) else None


def _steps(config: RunConfig, blocks: Iterable[Block], episodes: list[int]) -> tuple[dict[int, Step], bool]:
    """Return the step of each of `episodes` that the run has, and whether it is in float32."""
    steps: dict[int, Step] = {}

    def keep(run: Evidence, _: object) -> None:
        v_ref = run.v_ref_before  # asked for in every block, as it is carried from one to the next
        for episode in episodes:
            if 0 <= (t := episode - run.history.episode - 1) < run.B:
                steps[episode] = replace(step_at(run, t, v_ref[..., t]), least_count=1)

    monitor = Monitor(
        config.paper.catalogue, config.mdp, config.settings, (), config.start, keep, spec=config.spec.name
    )
    with suppress(InputError):  # the MDP is too large to take apart cell by cell
        for block in blocks:
            monitor.observe(block)
    return steps, monitor.single_precision


def _sample(config: RunConfig, blocks: Iterable[Block], episodes: list[int]) -> Sample | None:
    steps, single_precision = _steps(config, blocks, episodes)
    if not any(step.visits.any() for step in steps.values()):
        return None

    def flat(table: Callable[[Step], np.ndarray]) -> np.ndarray:
        return np.concatenate(
            [np.broadcast_to(table(step), step.visits.shape)[step.visits >= 1] for step in steps.values()]
        )

    # u is NaN at n = 1, where the classic bonus is used.
    u, classic, term_i = flat(lambda s: s.u), flat(lambda s: s.classic_bonus), flat(lambda s: s.term_i)
    in_u = {
        "term (i)": term_i,
        "term (ii)": flat(lambda s: s.term_ii),
        "term (iii)": flat(lambda s: s.term_iii),
        "term (iv)": flat(lambda s: s.term_iv),
        "the part √(6·Var·L/n) of term (ii)": flat(lambda s: s.term_ii_parts[0]),
        "the part √(4HL/(Sn)) of term (ii)": flat(lambda s: s.term_ii_parts[1]),
        "the part 8√S·HL/(3n) of term (ii)": flat(lambda s: s.term_ii_parts[2]),
        "the part with √(2P̄(1−P̄)L/(n−1)) of term (iii)": flat(lambda s: s.term_iii_parts[0]),
        "the part with 7L/(3n) of term (iii)": flat(lambda s: s.term_iii_parts[1]),
        "the part √(4Hℓ/n) of term (iv)": flat(lambda s: s.term_iv_parts[0]),
        "the part 7SHL/(3n) of term (iv)": flat(lambda s: s.term_iv_parts[1]),
        _last_part(config): flat(lambda s: s.term_iv_parts[2]),
        "u": u,
        "term (i), in u and the classic bonus,": term_i,
        "b": u,
    }
    in_classic = {
        "the classic bonus": classic,
        "the part √(2L₁/n) of the classic bonus": term_i,
        "the part H√(4Sℓ/n) of the classic bonus": classic - term_i,
        "term (i), in u and the classic bonus,": term_i,
        "b": classic,
    }
    reported = flat(lambda s: s.bonus / s.bonus_scale)
    k = np.repeat(list(steps), [np.count_nonzero(step.visits) for step in steps.values()])
    pooled = flat(lambda s: s.constants.beta / np.sqrt(s.visits.sum(axis=0)))
    rounding = 1e-6 if single_precision else 1e-11
    return Sample(reported, u, classic, in_u, in_classic, k / config.settings.episodes, pooled, rounding)


# A slip must explain this many episodes after the first violation too.
_CONFIRMING_EPISODES = 200
_FLOAT32_VALUES = (
    "The agent's numbers are float32, but arrive as float64 or lists, and this holds within the tolerance "
    "for float32. Report float32 arrays, or set single_precision in trace.json, or compute in float64."
)
_NEXT_PLAN = (
    "V is that of the next episode's policy, and the protocol asks for q and v of the policy just played. "
    "In update, copy them before you plan again."
)
_FLOAT32_SUM = "This is what a sum kept in float32 gives. Accumulators must be float64."


@dataclass(frozen=True)
class Slip:
    """The run as it would have to be described, if the agent had made this mistake.

    Taking data away can make a line hold by leaving it nothing to do. So a slip with another `start`
    counts only if it explains every line.
    """

    hint: str
    settings: trace.Settings
    start: trace.Snapshot
    undo: Callable[[Block], Block] = lambda block: block
    spec: str | None = None


def with_hints(
    result: Result, config: RunConfig, again: Callable[[], Iterable[Block]], guessed_length: bool = False
) -> Result:
    """Add a hint to each violation that something explains. `again` gives the blocks anew."""
    owed = {claim.id: claim for claim in config.spec.owes}
    failed = [one for one in result.failed if one.id in config.paper.catalogue.claims.keys() - LEARNING]
    if not (firsts := [_played(claim, config) for claim in failed if claim.exact]):
        return result
    until = min(firsts) + _CONFIRMING_EPISODES
    early = {claim.id: claim for claim in failed if _played(claim, config) <= until}
    claims = [claim for id, claim in owed.items() if id in early or id in config.paper.catalogue.lines]

    def opening() -> Iterator[Block]:
        return first_episodes(again(), until)

    slips = [*_slips(config), *_slips_in_restoring(config)]
    if guessed_length and "bonus-formula" in early and (K := episodes_that_fit(config, opening())):
        hint = f"The bonus has K = {K:,} in its logarithms. If that is the agent's K, give --episodes {K}."
        slips.append(Slip(hint, replace(config.settings, episodes=K), config.start))
    averages = [early[id] for id in ("v-average", "regret-decomposition") if id in early]
    # Only the episode after the violation can show that V belonged to its policy.
    if any(_played(claim, config) < result.episodes for claim in averages):
        unknown = np.zeros(config.start.shape)  # the first plan was never reported, and 0 suits any policy
        undo = _one_episode_later(q=unknown, v=unknown[..., 0])
        slips.append(Slip(_NEXT_PLAN, config.settings, config.start, undo))
    hints = _explained(config, opening(), claims, slips)
    for id in early.keys() - hints.keys():
        violation = early[id].first_violation
        assert violation
        if id == "bonus-formula":
            hints[id] = bonus_hint(config, opening(), violation)
        elif id in ("q-backup", "reference-update") and sum_is_float32(config, opening(), violation):
            hints[id] = _FLOAT32_SUM
    hinted = {id: early[id].with_hint(hint) for id, hint in hints.items() if hint and id in early}
    return replace(result, claims={**result.claims, **hinted})


def _played(claim: ClaimResult, config: RunConfig) -> int:
    assert claim.first_violation
    return claim.first_violation.episode - config.start.episode


def _slips(config: RunConfig) -> Iterator[Slip]:
    settings, start = own_terms(config)

    def reading(hint: str, **changed: float) -> Slip:
        return Slip(hint, replace(settings, **changed), config.start)  # type: ignore[arg-type]

    def reporting(hint: str, undo: Callable[[Block], Block]) -> Slip:
        return Slip(hint, settings, config.start, undo)

    step = (
        "the whole step η_k: leave out --half-step"
        if settings.half_step
        else "half the step, as line 16 is printed: say so with --half-step"
    )
    yield reading(f"The agent takes {step}.", half_step=not settings.half_step)
    order = (
        "before computing Q^k: leave out --lagged"
        if settings.lagged
        else "after computing Q^k: say so with --lagged"
    )
    yield reading(f"The agent counts episode k {order}.", lagged=not settings.lagged)
    late = (
        "The policy is reported after its update. Report π^k, "
        "the one that was played: copy it before line 16."
    )
    yield reporting(late, _one_episode_later(policy=start.policy))
    units = (
        "q and v are sums of costs. Leave out --rewards; in a trace, store costs, not rewards."
        if config.in_rewards
        else "q and v are sums of rewards. Give --rewards, "
        "or use rposat.maximising; in a trace, store rewards, not costs."
    )
    yield reporting(units, values_in_costs)
    yield reporting(units, lambda block: replace(values_in_costs(block), costs=1 - block.costs))
    yield reporting("The agent learns from 1 − cost, where it should learn from the cost.", _costs_flipped)
    yield reporting(_FLOAT32_VALUES, partial(_as_float32_if_it_is, in_rewards=config.in_rewards))
    power, spec = ("3/2", "rpo-sat") if is_repaired(config.spec.name) else ("7/4", REPAIRED)
    other = (
        f"The agent has S^{{{power}}} in the last part of term (iv), which is what --spec {spec} asks for."
    )
    yield Slip(other, settings, config.start, spec=spec)
    if 5 * settings.delta < 1:
        yield reading("The logarithms have δ where the paper has δ′ = δ/5.", delta=5 * settings.delta)
    if settings.delta != Settings.delta:
        yield reading(
            f"The agent has δ = {Settings.delta}, whatever settings.delta is.", delta=Settings.delta
        )
    if settings.bonus_scale != 1:
        yield reading("The agent ignores settings.bonus_scale.", bonus_scale=1)


def _slips_in_restoring(config: RunConfig) -> Iterator[Slip]:
    if not config.start.episode:
        return
    H, S, A = config.start.shape
    new = vars(Snapshot.initial(S, A, H))
    counts = ("transitions", "transition_counts", "cost_sums")
    for names in (("episode",), ("policy",), ("v_ref",), ("value_sums",), ("cost_sums",), counts, tuple(new)):
        forgetful = replace(config.start, **{name: new[name] for name in names})
        yield Slip(
            f"The agent is not restoring the snapshot's {', '.join(names)}.", config.settings, forgetful
        )


def _costs_flipped(block: Block) -> Block:
    return replace(block, costs=1 - block.costs)


def _as_float32_if_it_is(block: Block, in_rewards: bool) -> Block:
    """Mark the block as float32 only if its numbers show it, since that tolerance hides any small fault."""
    own = values_in_costs(block) if in_rewards else block  # the conversion is its own inverse
    return replace(block, single_precision=True) if holds_float32(own) else block


def _one_episode_later(**carried: Any) -> Callable[[Block], Block]:
    """Return a function that delays the named arrays by an episode. The keywords give their first values."""

    def undo(block: Block) -> Block:
        delayed: dict[str, Any] = {}
        for name in carried.keys() & block.arrays.keys():
            array = block.arrays[name]
            delayed[name] = np.concatenate([carried[name][..., None], array[..., :-1]], axis=-1)
            carried[name] = array[..., -1]
        return replace(block, **delayed)

    return undo


def _explained(
    config: RunConfig, blocks: Iterable[Block], claims: list[Claim], slips: list[Slip]
) -> dict[str, str | None]:
    """Find the slip that mends the most claims and breaks none, and map those claims to its hint."""
    # The run is first checked as it is, since an agent with entropy of its own may not fail again.
    slips = [Slip("", config.settings, config.start), *slips]
    watch = partial(Monitor, config.paper.catalogue, config.mdp)
    monitors = [watch(one.settings, claims, one.start, spec=one.spec or config.spec.name) for one in slips]
    for block in blocks:
        for slip, monitor in zip(slips, monitors, strict=True):
            monitor.observe(slip.undo(block))
    # A claim that a slip causes to be skipped has not been seen to hold.
    failing, *still_failing = (
        {id for id, claim in monitor.results().items() if claim.outcome in ("violated", "skipped")}
        for monitor in monitors
    )
    lines = failing.intersection(config.paper.catalogue.lines)
    # A slip must mend a line of the algorithm, if any fails. Another claim may judge a single episode, which
    # a wrong slip can explain by chance.
    explaining = [
        (left, slip)
        for left, slip in zip(still_failing, slips[1:], strict=True)
        if left < failing and (left.isdisjoint(lines) or (slip.start is config.start and lines - left))
    ]
    if not explaining:
        return {}
    left, slip = min(explaining, key=lambda pair: len(pair[0]))
    return dict.fromkeys(failing - left, slip.hint)


# The claims that an agent breaks first if it pools its counts over the steps.
_ABOUT_THE_MODEL = ("q-backup", "sandwich", "optimism", "optimism-optimal")
# How much better one model for all steps must fit, before the hint is given.
_BETTER = 5
# The fit passes over every transition once for each step.
_MOST_WORK = 10**8


def with_stationary_hint(result: Result, monitor: Monitor) -> Result:
    """Say so if the agent pools the steps: in a notice if nothing failed, as a large bonus can hide it."""
    mdp = monitor.history.truth.mdp
    by_step = mdp.successors.layers > 1 or len(stored_costs(mdp)) > 1
    failed = [claim for claim in result.failed if claim.id in _ABOUT_THE_MODEL]
    affordable = mdp.horizon * monitor.history.ledger.counts.transitions.size <= _MOST_WORK
    if not ((failed or by_step) and affordable and _fits_one_model(monitor)):
        return result
    hint = "The agent seems to assume stationary dynamics: its last Q fits counts pooled over all the steps."
    if by_step:
        hint += " This MDP is step-dependent, so it needs a count for each step, or a stationary MDP."
    if not failed:
        return replace(result, notices=(*result.notices, hint))
    return replace(result, claims={**result.claims, **{claim.id: claim.with_hint(hint) for claim in failed}})


def _fits_one_model(monitor: Monitor) -> bool:
    """Whether the last Q is a backup of the pooled counts less a bonus, and not of each step's own."""
    block, ledger = monitor.latest, monitor.history.ledger
    if block is None or block.q is None or block.v is None:
        return False
    q, v = block.q[..., -1], block.v[..., -1]
    bonus = None if block.bonus is None else block.bonus[..., -1]
    H, S, A = q.shape
    n, paid = (array.reshape(q.shape) for array in (ledger.counts.visits, ledger.counts.cost_sums))
    pooled_n = np.broadcast_to(n.sum(axis=0), q.shape)
    learnt = (q > 0) & (pooled_n > 0)
    if learnt.sum() < 4 or not all(np.isfinite(array).all() for array in (q[learnt], v, paid)):
        return False

    support, seen = ledger.support, ledger.counts.transitions
    rows = np.repeat(np.arange(len(support.offsets) - 1), np.diff(support.offsets).astype(np.int64))
    cells = (np.arange(len(seen))[:, None] * S * A + rows).ravel()
    steps, pairs, targets = cells // (S * A), cells % (S * A), np.tile(support.targets, len(seen))
    own, pooled = np.zeros((2, H, S * A))
    for h in range(H - 1):
        weighed = seen.ravel() * v[h + 1, targets]
        own[h] = np.bincount(pairs, weighed * (steps == h), S * A)
        pooled[h] = np.bincount(pairs, weighed, S * A)

    def misfit(backup: np.ndarray, counts: np.ndarray) -> float:
        """Return how far Q is from `backup` less the best bonus of a usual shape."""
        root = 1 / np.sqrt(np.maximum(counts, 1))
        shapes = (
            [root, root * np.arange(H)[:, None, None]]
            if bonus is None
            else [np.where(np.abs(bonus) < 1e100, bonus, 0)]
        )
        basis, gap = np.stack([shape[learnt] for shape in shapes], axis=1), (backup - q)[learnt]
        return float(np.linalg.norm(gap - basis @ np.linalg.lstsq(basis, gap)[0]))

    own_cost, pooled_cost = paid / np.maximum(n, 1), paid.sum(axis=0) / np.maximum(pooled_n, 1)
    pooled_next = pooled.reshape(q.shape) / np.maximum(pooled_n, 1)
    as_one = min(misfit(cost + pooled_next, pooled_n) for cost in (pooled_cost, own_cost))
    by_step = misfit(own_cost + own.reshape(q.shape) / np.maximum(n, 1), n)
    # A Q that is the same everywhere fits one model as well as any other.
    spread = float(np.sqrt(sum(q[h][learnt[h]].var() * learnt[h].sum() for h in range(H) if learnt[h].any())))
    return _BETTER * as_one + 1e-6 < min(by_step, spread)
