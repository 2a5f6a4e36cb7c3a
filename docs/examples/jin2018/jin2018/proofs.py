"""Lemma 4.1, for every H and t, by induction. The derivations are model-derived.

With α_t = (H+1)/(H+t) and G(t) = Π_{j=2}^{t} (1 − α_j), the weight of visit i after t visits is
α_i·G(t)/G(i).
"""

from collections.abc import Callable

from sympy import Expr, Product, Sum, sqrt, symbols

from rposat.algebra.kernel import Derivation, Fact, Finding, Relation, at_most, equal
from rposat.algebra.proof import proof

H, T, t, i, j, m = symbols("H T t i j m", positive=True, integer=True)
STAYS = t / (H + t + 1)  # 1 − α_{t+1}
LAST = i + t - 1  # the t-th visit from visit i on


def alpha(visit: Expr) -> Expr:
    return (H + 1) / (H + visit)


def kept(visit: Expr) -> Expr:
    """G. Its factor j is 1 − α_{j+1}."""
    return Product(j / (H + j + 1), (j, 1, visit - 1))


def weight(visit: Expr, visits: Expr) -> Expr:
    return alpha(visit) * kept(visits) / kept(visit)


def weighted(value: Expr, power: int = 1) -> Callable[[Expr], Expr]:
    """Σ_i (α_t^i)^power · value, as a function of t."""
    return lambda visits: Sum(weight(i, visits) ** power * value, (i, 1, visits))


def recursion(d: Derivation, value: Expr, power: int) -> tuple[Fact, Fact]:
    """The sum at t = 1, and the sum at t + 1 from the one at t."""
    total, rate = weighted(value, power), alpha(t + 1)
    first = d.show(equal(total(1), value.subs(i, 1)), d.last_term(total(1)))
    before, shrink = Sum((alpha(i) / kept(i)) ** power * value, (i, 1, t)), d.last_term(kept(t + 1))
    both = 1 if power == 1 else kept(t + 1) + STAYS * kept(t)
    after = STAYS**power * total(t) + rate**power * value.subs(i, t + 1)
    return first, d.show(equal(total(t + 1), after), d.last_term(total(t + 1)), before * both * shrink)


def induction(
    d: Derivation, goal: Callable[[Expr], Relation], first: Fact, step: Callable[[Fact], list[Expr]]
) -> Fact:
    """`step` gives the certificate for the goal at t + 1, from the goal at t."""
    return d.by_induction(goal(t), t, first, lambda inner, so_far: inner.show(goal(t + 1), *step(so_far)))


@proof("sum-is-one", "(4.2)", "α_t^0 = 0 and Σ α_t^i = 1, for every t ≥ 1")
def sum_is_one(one: int = 1) -> Finding:
    d, unit = Derivation({t: T}), H / H
    first, step = recursion(d, unit, 1)
    total = induction(
        d, lambda t: equal(weighted(unit)(t), one), first, lambda so_far: [step, STAYS * so_far]
    )

    def initial(visits: Expr) -> Expr:
        return Product(1 - alpha(j), (j, 1, visits))

    start, grown = d.last_term(initial(1)), d.last_term(initial(t + 1))
    forgotten = induction(d, lambda t: equal(initial(t), 0), start, lambda so_far: [grown, STAYS * so_far])
    return d.proved(forgotten, total)


@proof("roots-bounds", "Lemma 4.1(a)", "1/√t ≤ Σ α_t^i/√i ≤ 2/√t")
def roots_bounds(low: int = 1, high: int = 2) -> Finding:
    d, total = Derivation({t: T}), weighted(1 / sqrt(i))
    first, step = recursion(d, 1 / sqrt(i), 1)
    rising = d.by_squares(at_most(sqrt(t), sqrt(t + 1)))
    mean = d.by_squares(at_most(2 * sqrt(t) * sqrt(t + 1), 2 * t + 1))
    slope = STAYS / (sqrt(t) * sqrt(t + 1))
    lower = induction(
        d,
        lambda t: at_most(low / sqrt(t), total(t)),
        d.show(at_most(low, total(1)), -first),
        lambda so_far: [-step, STAYS * so_far, slope * rising],
    )
    upper = induction(
        d,
        lambda t: at_most(total(t), high / sqrt(t)),
        d.show(at_most(total(1), high), first),
        lambda so_far: [step, STAYS * so_far, mean / ((H + t + 1) * sqrt(t + 1))],
    )
    return d.proved(lower, upper)


@proof("largest-weight", "Lemma 4.1(b)", "α_t^i ≤ 2H/t for every i ≤ t")
def largest_weight(two: int = 2) -> Finding:
    d = Derivation({t: T})
    shrink = d.last_term(kept(LAST + 1))
    under_rate = induction(
        d,
        lambda t: at_most(weight(i, i + t - 1), alpha(i + t - 1)),
        d.show(at_most(weight(i, i), alpha(i))),
        lambda so_far: [alpha(i) / kept(i) * shrink, LAST / (H + LAST + 1) * so_far],
    )
    spare = (H - 1) / (H + LAST)
    return d.proved(d.show(at_most(weight(i, LAST), two * H / LAST), under_rate, spare))


@proof("squares-bound", "Lemma 4.1(b)", "Σ (α_t^i)² is at most (H+1)²/((2H+1)t), and at most 2H/t")
def squares_bound(slope: int = 2, two: int = 2) -> Finding:
    d, total, constant = Derivation({t: T}), weighted(H / H, 2), (H + 1) ** 2 / (slope * H + 1)
    first, step = recursion(d, H / H, 2)
    sharp = induction(
        d,
        lambda t: at_most(total(t), constant / t),
        d.show(at_most(total(1), constant), first),
        lambda so_far: [step, STAYS**2 * so_far],
    )
    spare = (H - 1) * (H + 1) / ((2 * H + 1) * t)
    return d.proved(sharp, d.show(at_most(total(t), two * H / t), sharp, spare))


@proof(
    "total-weight",
    "Lemma 4.1(c)",
    "Σ_{t=i}^{N} α_t^i is under 1 + 1/H by between 0 and i(i+1)/(N+1), for every N ≥ i",
)
def total_weight(tail: int = 1, share: int = 1) -> Finding:
    d, own = Derivation({t: T}), alpha(i) / kept(i)
    shrink = d.last_term(kept(LAST + 1))

    def total(count: Expr) -> Expr:
        return Sum(weight(i, i + m - 1), (m, 1, count))

    def left_over(count: Expr) -> Expr:
        return tail * (i + count - 1) / H * weight(i, i + count - 1)

    grown = d.last_term(total(t + 1))
    exact = induction(
        d,
        lambda t: equal(total(t) + left_over(t), 1 + 1 / H),
        d.show(equal(total(1) + left_over(1), 1 + 1 / H), d.last_term(total(1))),
        lambda so_far: [so_far, grown, own * (H + LAST + 1) / H * shrink],
    )
    falling = induction(
        d,
        lambda t: at_most(weight(i, i + t - 1), alpha(i) * i * (i + 1) / ((i + t - 1) * (i + t))),
        d.show(at_most(weight(i, i), alpha(i))),
        lambda so_far: [
            own * shrink,
            LAST / (H + LAST + 1) * so_far,
            alpha(i) * i * (i + 1) * (H - 1) / ((LAST + 1) * (LAST + 2) * (H + LAST + 1)),
        ],
    )
    short, most = 1 + 1 / H - total(t), i * (i + 1) / (LAST + 1)
    spare = most * ((H - 1) * (H + 1) + H * (i - 1)) / (H * (H + i))
    return d.proved(
        d.show(at_most(0, short), exact, left_over(t)),
        d.show(at_most(short, share * most), -exact, LAST / H * falling, spare),
    )


PROOFS = [sum_is_one, roots_bounds, largest_weight, squares_bound, total_weight]
