"""Lemma A.1: the regret decomposition, for one episode and any number of remaining steps.

Steps are counted from the one at which the regret is measured, and the lemma is these identities added up
over episodes.
"""

from sympy import Expr, IndexedBase, Sum, symbols

from rposat.algebra.kernel import Derivation, Fact, Finding, Relation, Summand, counterexample, equal
from rposat.algebra.lemmas import HALF
from rposat.algebra.proof import proof
from rposat.papers.rpo_sat.formulas import A, H, S

h, s, a = symbols("h s a", integer=True, positive=True)
STEPS, STATES, ACTIONS = (h, 1, H), (s, 1, S), (a, 1, A)
# A name that starts with P is the mean of that value at the next step.
cost, v, q, pv, v_pi, q_pi, pv_pi, v_star, pv_star = (
    IndexedBase(name, real=True) for name in ("c", "Vk", "Qk", "PVk", "Vpi", "Qpi", "PVpi", "Vopt", "PVopt")
)
policy, optimal_policy, occupancy = (IndexedBase(name, nonnegative=True) for name in ("pi", "piopt", "d"))

# Along the trajectory: the residual, and the two martingale terms of (19).
RESIDUAL = cost[h] + pv[h] - q[h]
ZETA = (v[h] - v_pi[h]) - (q[h] - q_pi[h]) + (pv[h] - pv_pi[h]) - (v[h + 1] - v_pi[h + 1])


def estimation_error(d: Derivation, sign: int) -> tuple[Relation, list[Summand]]:
    """V^{π^k} − V^k = Σ r + sign × Σ ζ, and the certificate for the sign −1."""
    bellman = d.assume("the Bellman equation (3)", equal(cost[h] + pv_pi[h], q_pi[h]))
    end = d.assume("values are 0 after the last step", equal(v[H + 1], v_pi[H + 1]))
    goal = equal(v_pi[1] - v[1], Sum(RESIDUAL, STEPS) + sign * Sum(ZETA, STEPS))
    return goal, [-d.summed(bellman, STEPS), d.telescoped(v_pi[h + 1] - v[h + 1], STEPS), -end]


def comparator_terms(sign: int) -> Expr:
    """⟨Q^k, π^k − π*⟩ + sign × ⟨r, π*⟩ at state s of step h."""
    cell = (h, s, a)
    residual = cost[cell] + pv[cell] - q[cell]
    return Sum(
        q[cell] * (policy[cell] - optimal_policy[cell]) + sign * optimal_policy[cell] * residual, ACTIONS
    )


def comparator_step(d: Derivation) -> tuple[Fact, Expr]:
    """One step of V^k − V*, and the part of it that is passed on to the next step."""
    cell = (h, s, a)
    average = d.assume("line 11", equal(v[h, s], Sum(policy[cell] * q[cell], ACTIONS)))
    optimal = Sum(optimal_policy[cell] * (cost[cell] + pv_star[cell]), ACTIONS)
    bellman = d.assume("the Bellman equation (3)", equal(v_star[h, s], optimal))
    ahead = Sum(optimal_policy[cell] * (pv[cell] - pv_star[cell]), ACTIONS)
    return d.show(equal(v[h, s] - v_star[h, s], comparator_terms(-1) + ahead), average, -bellman), ahead


@proof(
    "decomposition-sign-printed",
    "Lemma A.1, as Appendix B.1 uses it",
    "V^{π^k} − V^k = Σ residuals + Σ(ζ¹ + ζ²)",
    expected="refuted",
)
def sign_printed(sign: int = 1) -> Finding:
    """Harmless: only the size of the martingale is ever used."""
    d = Derivation({h: H})
    goal, _ = estimation_error(d, sign)
    values = {H: 1, cost: [1], q: [0], q_pi: [1], pv: [0], pv_pi: [0], v: [0, 0], v_pi: [HALF, 0]}
    return counterexample(d, goal, values, where="H = 1, costs (0, 1), and a first episode that draws the 1")


@proof(
    "decomposition-estimation",
    "Lemma A.1, (19)",
    "V^{π^k} − V^k = Σ residuals − Σ(ζ¹ + ζ²), along any trajectory",
)
def estimation(sign: int = -1) -> Finding:
    d = Derivation({h: H})
    goal, certificate = estimation_error(d, sign)
    return d.proved(d.show(goal, *certificate))


@proof("decomposition-comparator", "Lemma A.1", "V^k − V* = Σ E_{π*}⟨Q^k, π^k − π*⟩ − Σ E_{π*} residuals")
def comparator(sign: int = -1) -> Finding:
    """`occupancy[h, s]` is the probability that π* is in s at step h."""
    d = Derivation({h: H, s: S, a: A})

    def expected(quantity: Expr, step: Expr = h) -> Expr:
        return Sum(occupancy[step, s] * quantity, STATES)

    def gap(step: Expr) -> Expr:
        return expected(v[step, s] - v_star[step, s], step)

    local, ahead = comparator_step(d)
    tower = d.assume("the tower rule under π*", equal(expected(ahead), gap(h + 1)))
    end = d.assume("values are 0 after the last step", equal(gap(H + 1), 0))
    weighted = d.show(
        equal(occupancy[h, s] * local.left, occupancy[h, s] * local.right), occupancy[h, s] * local
    )
    step = d.show(
        equal(gap(h) - gap(h + 1), expected(comparator_terms(-1))), d.summed(weighted, STATES), tower
    )
    goal = equal(gap(1), Sum(expected(comparator_terms(sign)), STEPS))
    return d.proved(d.show(goal, d.summed(step, STEPS), d.telescoped(gap(h + 1), STEPS), end))
