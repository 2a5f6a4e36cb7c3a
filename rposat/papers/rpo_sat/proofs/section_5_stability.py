"""Section 5 and Appendix B.3: from the sandwich to "stable at any time", and on to the reference."""

from sympy import Abs, Expr, IndexedBase, Rational, Sum, Symbol, sqrt, symbols

from rposat.algebra.kernel import Derivation, Fact, Finding, Relation, at_most, counterexample, equal
from rposat.algebra.lemmas import absolute_sum, inverse_root_sum, sum_at_most
from rposat.algebra.proof import proof
from rposat.papers.rpo_sat.formulas import (
    BETA,
    C0,
    CLASSIC,
    COARSE_ORDER,
    REFERENCE_ACCURACY,
    A,
    H,
    K,
    L,
    S,
    k,
    n,
    over_states,
    t,
    y,
)
from rposat.papers.rpo_sat.proofs.cell import STATES, logarithm_defined, with_logarithms

a, h, j, pair = symbols("a h j x", integer=True, positive=True)
ACTIONS, EPISODES = (a, 1, A), (k, 1, t)
# V^k, V^{π^k} and V*: at the state visited in episode k, or at the next state y.
estimate, value, optimum = (IndexedBase(name, real=True) for name in ("V^k", "V^pi", "V^opt"))
policy, transition, cost = (IndexedBase(name, nonnegative=True) for name in ("pi", "p", "c"))
hidden = Symbol("C", positive=True)


def q_value(values: IndexedBase) -> Expr:
    """c + P·values, for action a."""
    return cost[a] + over_states(transition[a, y] * values[y])


def averaged(summand: Expr) -> Expr:
    return Sum(policy[a] * summand, ACTIONS)


def under_policy(d: Derivation, fact: Fact) -> Fact:
    return d.summed(d.show(at_most(policy[a] * fact.left, policy[a] * fact.right), policy[a] * fact), ACTIONS)


@proof("optimism-step", "(12)", "The sandwich carries V^k ≤ V^{π^k} back a step, and gives Q^k ≤ Q^{π^k}")
def optimism_step(margin: Expr = 0) -> Finding:
    d, q = Derivation({a: A, y: S}), IndexedBase("Q", real=True)
    sandwich = d.assume("the sandwich", at_most(q[a], q_value(estimate)))
    later = d.assume("V^k ≤ V^{π^k} at the next step", at_most(estimate[y], value[y]))
    each = d.show(
        at_most(transition[a, y] * estimate[y], transition[a, y] * value[y]), transition[a, y] * later
    )
    optimistic = d.show(at_most(q[a] + margin, q_value(value)), sandwich, d.summed(each, STATES))
    return d.proved(optimistic, under_policy(d, optimistic))


@proof("optimism-for-q-star-printed", "(12), Appendix B.2", "The sandwich gives Q^k ≤ Q*", expected="refuted")
def optimism_for_q_star(margin: Expr = 0) -> Finding:
    """Harmless: the proof needs only Q^k ≤ Q^{π^k}. One state, two steps, and costs only at the second."""
    d = Derivation({a: A})
    first, best, b = symbols("Q_1 V_best b", nonnegative=True)
    second = IndexedBase("Q_2", nonnegative=True)
    d.assume("π is a distribution", equal(Sum(policy[a], ACTIONS), 1))
    d.assume("V* is the least cost", at_most(best, cost[a]))
    d.assume("V* is the least cost", equal(best, cost[1]))
    for residual in (cost[a] - second[a], averaged(second[a]) - first):
        d.assume("the sandwich", at_most(Abs(residual - b), b))
    eighth = Rational(1, 8)
    values = {A: 2, cost: (0, 1), best: 0, policy: (4 * eighth,) * 2, b: 2 * eighth}
    values |= {second: (0, 6 * eighth), first: eighth}
    where = (
        "S = 1, H = 2, last costs (0, 1), a uniform policy, an exact model and b = 1/4; Q^k and Q* at step 1"
    )
    return counterexample(d, at_most(first, best + margin), values, where=where)


@proof("regret-split", "(14)", "Σ(V^{π^k} − V*) = Σ(V^{π^k} − V^k) + Σ(V^k − V*)")
def regret_split(sign: int = 1) -> Finding:
    d = Derivation()
    parts = Sum(value[k] - estimate[k], EPISODES) + sign * Sum(estimate[k] - optimum[k], EPISODES)
    return d.proved(d.show(equal(Sum(value[k] - optimum[k], EPISODES), parts)))


@proof("pigeonhole-sum", "(25)", "At each step, the classic bonuses of t visits add up to at most 2β√(SAt)")
def pigeonhole_sum(constant: Expr = 2) -> Finding:
    """The j-th visit to a pair sees the count j, as in the printed order."""
    d, visits = Derivation({pair: S * A}), IndexedBase("N", integer=True, nonnegative=True)
    pairs, own, even = (pair, 1, S * A), (j, 1, visits[pair]), sqrt(t / (S * A))
    total = d.assume("the visits add up to t", equal(Sum(visits[pair], pairs), t))
    goal = at_most(Sum(CLASSIC.subs(n, j), own, pairs), constant * BETA * sqrt(S * A * t))
    spread = Sum((sqrt(visits[pair]) - even) ** 2, pairs)
    roots = d.summed(inverse_root_sum(d, own), pairs)
    return d.proved(d.show(goal, BETA * roots, BETA / even * spread, BETA / even * total))


@proof(
    "forward-induction-step",
    "Lemma 5.3",
    "(V^{π^k} − V*)_h(s) is at least the mean of (V^{π^k} − V*)_{h+1} from s",
)
def forward_step(factor: Expr = 1) -> Finding:
    d, best = Derivation({a: A, y: S}), Symbol("V_best", real=True)
    least = d.assume("V* ≤ Q* for every action", at_most(best, q_value(optimum)))
    mass = d.assume("π is a distribution", equal(Sum(policy[a], ACTIONS), 1))
    ahead = averaged(over_states(transition[a, y] * (value[y] - optimum[y])))
    goal = at_most(factor * ahead, averaged(q_value(value)) - best)
    return d.proved(d.show(goal, under_policy(d, least), -best * mass))


@proof(
    "forward-induction-sum",
    "Lemma 5.3, (15)",
    "Reg_{h+1} ≤ Reg₁ + h·ρ, if each step's martingale stays within ρ",
)
def forward_sum(factor: Expr = 1) -> Finding:
    d, radius = Derivation({j: h}), Symbol("rho", nonnegative=True)
    regret, martingale = IndexedBase("Reg", real=True), IndexedBase("M", real=True)
    step = d.assume(
        "the forward step, summed over episodes", at_most(regret[j + 1] + martingale[j], regret[j])
    )
    small = d.assume("each martingale is at least −ρ", at_most(-radius, martingale[j]))
    total = sum_at_most(d, -radius, -regret[j + 1], (j, 1, h), step, small)
    return d.proved(d.show(at_most(regret[h + 1], regret[1] + factor * h * radius), total))


@proof("stability-triangle", "Lemma 5.3", "Σ|V^k − V*| ≤ Σ(V^{π^k} − V^k) + Σ(V^{π^k} − V*)")
def stability_triangle(factor: Expr = 1) -> Finding:
    d = Derivation({k: t})
    optimistic = d.assume("V^k ≤ V^{π^k}", at_most(estimate[k], value[k]))
    optimal = d.assume("V* ≤ V^{π^k}", at_most(optimum[k], value[k]))
    bound = factor * optimistic.gap + optimal.gap
    each = d.absolute_at_most(estimate[k] - optimum[k], bound, above=[2 * optimistic], below=[2 * optimal])
    return d.proved(d.summed(each, EPISODES))


@proof("reference-accuracy-identity", "Lemma B.4", "√(S²AH⁴)/C₀ = √(H/S)")
def accuracy_identity(power: int = 4) -> Finding:
    d = Derivation()
    return d.proved(d.show(equal(sqrt(S**2 * A * H**power) / C0, REFERENCE_ACCURACY)))


def reference_when_set(d: Derivation, factor: Expr) -> tuple[Relation, Fact, Fact]:
    """|V^ref − V*| ≤ factor × √(H/S), and the premises at a state whose j-th visit saw `estimate[j]`."""
    visits, error = (j, 1, n), estimate[j] - optimum[1]
    stable = d.assume("SAT with the factor C", at_most(Sum(Abs(error), visits), hidden * COARSE_ORDER))
    fires = d.assume("line 18 fires", at_most(C0 * sqrt(t), n))
    return at_most(Abs(Sum(error, visits)) / n, factor * REFERENCE_ACCURACY), stable, fires


@proof(
    "reference-accuracy-printed",
    "Appendix B.2",
    "SAT ≤ Õ(√(S²AH⁴k)) gives |V^ref − V*| ≤ √(H/S), with no hidden factor",
    expected="refuted",
)
def accuracy_printed(factor: Expr = 1) -> Finding:
    d = Derivation({j: n})
    goal, _, _ = reference_when_set(d, factor)
    logarithm_defined(d, L)
    d.assume("C is at most a logarithm", at_most(hidden, L))
    values = {S: 1, A: 1, H: 3, K: 27, t: 27, n: 27, hidden: 2, estimate: (0,) * 27, optimum: (2,)}
    where = "S = A = 1, H = 3, k = n = 27, V^i = 0, V* = 2 and a hidden factor of 2"
    return counterexample(d, goal, with_logarithms(values), where=where)


@proof(
    "reference-accuracy-repaired",
    "Appendix B.2",
    "SAT ≤ C√(S²AH⁴k) gives |V^ref − V*| ≤ C√(H/S) when line 19 fires",
)
def accuracy_repaired(share: Expr = 1) -> Finding:
    d = Derivation({j: n})
    goal, stable, fires = reference_when_set(d, share * hidden)
    mean = absolute_sum(d, estimate[j] - optimum[1], Rational(1), (j, 1, n))
    return d.proved(d.show(goal, mean / n, stable / n, hidden * REFERENCE_ACCURACY / n * fires))
