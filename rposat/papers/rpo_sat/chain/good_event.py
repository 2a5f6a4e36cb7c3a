"""What the textbook facts ask of each event, on every run: bounded terms, and a level that is high enough."""

from sympy import Expr, Rational, Sum, log, sqrt

from rposat.algebra.facts import ACTIONS, STATES, h, j
from rposat.algebra.kernel import Derivation, Finding, at_most, equal
from rposat.algebra.lemmas import log_monotone
from rposat.algebra.monotone import below_both, minimum
from rposat.algebra.proof import proof
from rposat.papers.rpo_sat.chain import bookkeeping
from rposat.papers.rpo_sat.chain import setting as given
from rposat.papers.rpo_sat.chain.bookkeeping import BEST, LOG_ORDER, MARKS, RANGES, next_step
from rposat.papers.rpo_sat.chain.setting import ALL, CELL, SLACK, I, concluded, nu, x
from rposat.papers.rpo_sat.formulas import BETA, L1, A, H, K, S, delta, ell


@proof("event-levels", "the chain", "The radii of F¹ and F² are wide enough for a chance of δ/60 each")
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


@proof("event-terms", "the chain", "The terms of each event's sum are from 0 to H, or to 1")
def event_terms(times: Expr = 1) -> Finding:
    d = Derivation(ALL)
    (one_state, one_action, _), (_, marked) = given.EPISODE.assumed(d), MARKS.assumed(d)
    cap, slack, optimal = (
        given.CAP.assumed(d),
        given.CAPPED_SLACK.assumed(d),
        next_step(d, RANGES.assumed(d)[1]),
    )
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
