"""The links put together: what the events need, the induction over episodes, and the two theorems."""

from dataclasses import replace
from typing import Any

from sympy import Expr, Rational, Sum, exp, log, sqrt

from rposat.algebra import Chain, at_most, equal, named
from rposat.algebra.chain import TrivialBound
from rposat.algebra.facts import ACTIONS, STATES, SUCCESSORS, h, j, s
from rposat.algebra.kernel import Derivation, Fact, Finding
from rposat.algebra.kernel.orders import StatedOrder
from rposat.algebra.kernel.values import put_in
from rposat.algebra.lemmas import below_both, log_monotone, minimum, raised
from rposat.papers.rpo_sat.chain import bookkeeping, regret, sandwich, stability
from rposat.papers.rpo_sat.chain import setting as given
from rposat.papers.rpo_sat.chain.bookkeeping import BEST, LOG_ORDER, MARKS, next_step
from rposat.papers.rpo_sat.chain.regret import EPSILON, epsilon
from rposat.papers.rpo_sat.chain.setting import (
    ALL,
    CELL,
    EVENTS,
    SLACK,
    SURE,
    I,
    assume,
    concluded,
    link,
    nu,
    x,
)
from rposat.papers.rpo_sat.chain.sizes import GAIN
from rposat.papers.rpo_sat.formulas import (
    BETA,
    BOUNDS,
    L1,
    LEADING_ORDER,
    LOGARITHMS,
    THEOREM_ORDER,
    A,
    H,
    K,
    L,
    S,
    delta,
    ell,
    gain,
    k,
    t,
    y,
)


@link("event-levels", "The radii of F¹ and F² are wide enough for a chance of δ/60 each")
def event_levels(sixty: Expr = 60) -> Finding:
    d, cells = Derivation(), S * A * H
    _, middle, high = given.LOGS.assumed(d)
    sure, order = log_monotone(d, given.CONFIDENCE.assumed(d)), d.use(bookkeeping.logarithms)[:3]
    enough = d.show(at_most(LOG_ORDER.formulas[0].left, ell), *order)
    spare = [(2 * S - 1) * enough, Rational("3.8") * (S - 1)]
    return concluded(
        d,
        d.show(at_most(log(2 * sixty * cells * K / delta), 4 * L1), -4 * middle, 3 * sure),
        d.show(at_most(S * log(2) + log(sixty * cells * K / delta), 2 * S * ell), -high, *spare),
    )


@link("event-terms", "The terms of each event's sum are from 0 to H, or to 1")
def event_terms(times: Expr = 1) -> Finding:
    d = Derivation(ALL)
    (one_state, one_action, _), (_, marked) = given.EPISODE.assumed(d), MARKS.assumed(d)
    cap, slack = assume(d, given.CAP, given.CAPPED_SLACK)
    optimal = next_step(d, bookkeeping.RANGES.assumed(d)[1])
    least = below_both(d, d.show(at_most(0, H)), d.show(at_most(0, SLACK), BEST.assumed(d)))
    return concluded(
        d,
        next_step(d, marked),
        d.show(equal(Sum(I[CELL], ACTIONS, STATES), 1), d.summed(one_action, STATES), d.at(one_state, j, h)),
        d.at(one_state, j, h),
        d.show(at_most(optimal.left, times * H), optimal),
        d.show(at_most(x[CELL], H), cap, minimum(d, H, 2 * BETA / sqrt(nu[CELL]))[0]),
        d.show(at_most(1 / nu[CELL], 1), (nu[CELL] - 1) / nu[CELL]),
        d.at(d.show(at_most(0, slack.left), least, -slack), j, h),
        d.at(d.show(at_most(slack.left, H), slack, minimum(d, H, SLACK)[0]), j, h),
    )


RANGES = ALL | {t: K}
BOUND = BOUNDS.regret(t, EPSILON)
ABBREVIATIONS = {
    "Dbar": BOUNDS.estimation(t),
    "Dbar(k − 1)": BOUNDS.estimation(k - 1),
    "W": BOUNDS.W(t),
    "G": BOUNDS.G(t),
    "G(k)": BOUNDS.G(k),
    "epsilon_0": EPSILON,
}


@link(
    "regret-theorem",
    "Unless one of the eight events fails, the sandwich, SAT and the regret bound hold at every episode",
)
def regret_theorem(times: Expr = 1) -> Finding:
    """By induction over the episodes: SAT so far gives the sandwich in the next, and that gives SAT again."""
    d = Derivation(RANGES)
    assume(d, *SURE, *EVENTS, GAIN)
    d.within_range(k)
    for lemma in (bookkeeping.logarithms, bookkeeping.counts, bookkeeping.ranges, bookkeeping.references):
        d.use(lemma)
    for lemma in (sandwich.capped, stability.pigeonhole, stability.estimation):
        d.use(lemma)
    descent = stability.mirror_descent, stability.coarse_regret

    def next_episode(step: Derivation, _: Fact) -> Fact:
        for lemma in (sandwich.sandwich, stability.optimism, *descent):
            step.use(lemma)
        return step.use(stability.stability)[0]

    goal, no_error = sandwich.STABLE.formulas[0], d.discharge(given.ERRORS.formulas[0])
    first = d.show(put_in(goal, {k: 1}), d.summed(d.at(no_error, s, y), SUCCESSORS))
    d.by_induction(goal, k, first, next_episode, up_to=t)

    held = d.use(sandwich.sandwich, {t: K})
    d.use(stability.optimism, {t: K})
    d.use(regret.reference_accuracy)
    d.use(regret.bonus_size, {epsilon: EPSILON})
    for lemma in (*descent, regret.inverse_counts, regret.total_variance, regret.squared_errors):
        d.use(lemma)
    (bound,) = d.use(regret.regret, {epsilon: EPSILON})
    return concluded(
        d, *held, *d.use(stability.stability), d.discharge(at_most(regret.REGRET, times * BOUND), bound)
    )


PRINTED_GAIN = named("term (iv) is as printed, and S ≤ 2L²", equal(gain, 1), at_most(S, 2 * L**2))
REPAIRED_GAIN = named("the last part of term (iv) has S^{7/4} for S^{3/2}", equal(gain, S ** Rational(1, 4)))
_REPAIRED_RUN = given.example_run(2 ** Rational(1, 4))


@link("printed-gain", "γ = 1 meets S ≤ 2γ⁴L² where S ≤ 2L²")
def printed_gain(times: Expr = 1) -> Finding:
    d = Derivation()
    one, few = PRINTED_GAIN.assumed(d)
    enough = at_most(S, times * GAIN.formulas[1].right)
    return concluded(d, d.show(enough, few, -d.rewritten(enough.right, one)))


@link("repaired-gain", "γ = S^{1/4} meets 1 ≤ γ and S ≤ 2γ⁴L² at every size")
def repaired_gain(times: Expr = 1) -> Finding:
    d = Derivation()
    root, long = REPAIRED_GAIN.assumed(d), bookkeeping.LOG_ORDER.assumed(d)[0]
    plain = d.show(GAIN.formulas[0], -root, raised(d, d.show(at_most(1, S), S - 1), Rational(1, 4)))
    enough = at_most(S, times * GAIN.formulas[1].right)
    shown = d.show(enough, 2 * times * S * raised(d, long, 2), -d.rewritten(enough.right, root))
    return d.proved(plain, shown, example=_REPAIRED_RUN)


LOWER_ORDER = (S**11 * A**5 * H**11 * K) ** Rational(1, 4)
LONG = exp(sqrt(S / 2))
_LONG_RUN = {S: 2, A: 2, H: 2, K: 2**17, delta: 1, L: log(10 * 2**20)}


@link("lower-order-absorbed", "S^{11/4}A^{5/4}H^{11/4}K^{1/4} ≤ √(SAH³K) once K ≥ S⁹A³H⁵")
def lower_order_absorbed(threshold: Expr = S**9 * A**3 * H**5) -> Finding:
    """So for such K the order of the explicit bound is within the one that Theorem 3.1 states."""
    d = Derivation()
    long = d.assume("K is large", at_most(threshold, K))
    squares = d.by_squares(at_most(LOWER_ORDER**2, LEADING_ORDER**2), S**2 * A**2 * H**6 * K * long)
    return d.proved(d.by_squares(at_most(LOWER_ORDER, LEADING_ORDER), squares), example=_LONG_RUN)


@link("states-are-few", "S ≤ 2L² once K ≥ exp(√(S/2))")
def states_are_few(times: Expr = 1) -> Finding:
    """So the large K of Theorem 3.1 covers the condition on S."""
    d = Derivation()
    long = d.assume("K is large", at_most(LONG, K))
    defined = d.assume(given.LOGS.name, equal(L, LOGARITHMS[L]))
    inside = d.show(
        at_most(LONG, LOGARITHMS[L].args[0]),
        long,
        K / delta * given.CONFIDENCE.assumed(d),
        K / delta * (9 + 10 * (S * A * H - 1)),
    )
    root = d.show(at_most(sqrt(S / 2), L), log_monotone(d, inside), -defined)
    return d.proved(d.show(at_most(S, times * 2 * L**2), 2 * raised(d, root, 2)), example=_LONG_RUN)


_LARGER_BONUS = "The bonus: in the last part of term (iv), put S^{7/4} for S^{3/2}."
_READINGS = (
    "A cell with fewer than two visits gets the classic bonus, since term (iii) is undefined there.",
    "The cap on the bonus is that of line 8, and the paper's T, in the logarithms, is HK.",
    "The step η is c/√(AH²k), for a constant c from ½ to 1.",
    "Line 4 counts episode k before line 9 computes Q^k, as printed. The lagged order is not covered.",
    "With a random start state, the regret is averaged over it. The paper's start is fixed.",
)
_SURELY = bookkeeping.logarithms, bookkeeping.counts, bookkeeping.ranges, event_levels, event_terms
_PRINTED = Chain(
    says="With probability 1 − δ, the regret from a fixed start is below an explicit bound, where S ≤ 2L².",
    limits=(
        "Here L = ln(10SAHK/δ), so S ≤ 2L² needs a K that is exponential in √S, at which Õ hides the "
        "dependence on S.",
        "The printed algorithm with S > 2L² stays open.",
    ),
    stated=StatedOrder(THEOREM_ORDER, within=[lower_order_absorbed], met=[states_are_few], rounds=LONG),
    trivial=TrivialBound(H * K, [{S: 2, A: 2, H: 2, delta: 0.1}, {S: 10, A: 4, H: 10, delta: 0.1}]),
    readings=_READINGS,
    goal=(at_most(regret.REGRET, BOUND),),
    theorem=regret_theorem,
    ranges=RANGES,
    setting=(*SURE, PRINTED_GAIN),
    conditions=(*_SURELY, printed_gain),
    events=EVENTS,
    budget=delta,
    fixed=given.FIXED,
    predictable=given.PREDICTABLE,
    example=given.EXAMPLE,
    sizes=(S, A, H, K),
    abbreviations=ABBREVIATIONS,
)
_REPAIRED = replace(
    _PRINTED,
    says="With probability 1 − δ, the regret from a fixed start is below an explicit bound, at every size.",
    changes=(_LARGER_BONUS, "The theorem: in the lower-order term, put S^{11/4}H^{11/4} for S^{5/2}H^{3/2}."),
    setting=(*SURE, REPAIRED_GAIN),
    conditions=(*_SURELY, repaired_gain),
    example=_REPAIRED_RUN,
    limits=("Only the repaired bonus establishes the dependence on S.",),
    stated=None,
    as_printed=_PRINTED,
)


def _of_the_sandwich(chain: Chain, where: str, **others: Any) -> Chain:
    says = f"{where}, 0 ≤ c + P·V^k − Q^k ≤ 2b at every cell and episode, with probability 1 − δ."
    return replace(chain, says=says, goal=stability.SANDWICH.formulas, sizes=(), limits=(), **others)


CHAINS = {
    "theorem-3.1": replace(_REPAIRED, written="rposat.papers.rpo_sat.written_proof:written_proof"),
    "eq-12": _of_the_sandwich(
        _REPAIRED,
        "At every size",
        changes=(f"{_LARGER_BONUS} Or else assume S ≤ 2L².",),
        as_printed=_of_the_sandwich(_PRINTED, "Where S ≤ 2L², for L = ln(10SAHK/δ)"),
    ),
}
