"""The links put together: the good event, the induction over episodes, and the theorem."""

from sympy import Expr

from rposat.algebra.facts import SUCCESSORS, s
from rposat.algebra.kernel import Derivation, Fact, Finding, at_most
from rposat.algebra.kernel.instances import put_in
from rposat.algebra.premise import Premise
from rposat.algebra.proof import proof
from rposat.papers.rpo_sat.chain import bonus_size, bookkeeping, regret, sandwich, stability
from rposat.papers.rpo_sat.chain import setting as given
from rposat.papers.rpo_sat.chain.bonus_size import EPSILON, epsilon
from rposat.papers.rpo_sat.chain.setting import ALL, EVENTS, SURE, concluded
from rposat.papers.rpo_sat.chain.sizes import GAIN
from rposat.papers.rpo_sat.formulas import BOUNDS, K, k, t, y

RANGES = ALL | {t: K}
BOUND = BOUNDS.regret(t, EPSILON)


def _assuming(*premises: Premise) -> Derivation:
    d = Derivation(RANGES)
    for one in premises:
        one.assumed(d)
    return d


@proof(
    "regret-theorem",
    "the chain",
    "On the good event, the sandwich, SAT and the regret bound hold at every episode",
)
def regret_theorem(times: Expr = 1) -> Finding:
    d = _assuming(*SURE, *EVENTS, GAIN)
    d.within_range(k)
    for link in (
        bookkeeping.logarithms,
        bookkeeping.counts,
        bookkeeping.ranges,
        bookkeeping.references,
        sandwich.capped,
    ):
        d.use(link)
    for link in (stability.pigeonhole, stability.estimation):
        d.use(link)

    def next_episode(step: Derivation, _: Fact) -> Fact:
        for link in (
            sandwich.sandwich,
            stability.optimism,
            stability.mirror_descent,
            stability.coarse_regret,
        ):
            step.use(link)
        return step.use(stability.stability)[0]

    goal, no_error = sandwich.STABLE.formulas[0], d.discharge(given.ERRORS.formulas[0])
    first = d.show(put_in(goal, {k: 1}), d.summed(d.at(no_error, s, y), SUCCESSORS))
    d.by_induction(goal, k, first, next_episode, up_to=t)

    held = d.use(sandwich.sandwich, {t: K})
    d.use(stability.optimism, {t: K})
    d.use(bonus_size.reference_accuracy)
    d.use(bonus_size.bonus_size, {epsilon: EPSILON})
    for link in (
        stability.mirror_descent,
        stability.coarse_regret,
        regret.inverse_counts,
        regret.total_variance,
        regret.squared_errors,
    ):
        d.use(link)
    (bound,) = d.use(regret.regret, {epsilon: EPSILON})
    return concluded(
        d, *held, *d.use(stability.stability), d.discharge(at_most(regret.REGRET, times * BOUND), bound)
    )
