"""Lemmas, cases, induction and products: what each gives, and what each refuses."""

import pytest
from sympy import Abs, E, IndexedBase, Lambda, Product, Rational, Sum, log, symbols

from rposat.algebra.kernel import Derivation, Undecided, at_most, counterexample, equal, when
from rposat.algebra.proof import proof

x, z = symbols("x z", real=True)
a, b = symbols("a b", nonnegative=True)
i, j, n, N = symbols("i j n N", integer=True, positive=True)
w = IndexedBase("w", nonnegative=True)


@proof("small-square", "", "a² ≤ a for 0 ≤ a ≤ 1")
def small_square():
    d = Derivation()
    return d.proved(d.show(at_most(a**2, a), a * d.assume("a ≤ 1", at_most(a, 1))))


@proof("small-squares", "", "Σ w² ≤ Σ w for 0 ≤ w ≤ 1")
def small_squares():
    d = Derivation({i: N})
    d.assume("w ≤ 1", at_most(w[i], 1))
    (each,) = d.use(small_square, {a: w[i]})
    return d.proved(d.summed(each, (i, 1, N)))


@proof("at-least-one", "", "1 ≤ j for a count j")
def at_least_one():
    d = Derivation()
    return d.proved(d.show(at_most(1, j), j - 1))


@proof("under-its-size", "", "Π x ≤ |Π x|")
def under_its_size():
    d = Derivation()
    return d.proved(d.absolute(Product(x, (j, 1, n - 1)))[0])


def test_a_lemma_gives_its_conclusion_with_the_values_in():
    d = Derivation({i: n})
    (total,) = d.use(small_squares, {N: n, w: Lambda(j, 1 / j)}, (i - 1) / i)
    assert (total.left, total.right) == (Sum(i**-2, (i, 1, n)), Sum(1 / i, (i, 1, n)))
    assert d.proved(total).uses == ("small-square", "small-squares")


@pytest.mark.parametrize(
    ("value", "reason"),
    [(b, "the premise “a ≤ 1” of small-square is not met"), (-b, "not known to be an admiss")],
)
def test_a_value_must_meet_the_premises_and_assumptions_of_the_lemma(value, reason):
    with pytest.raises(Undecided, match=reason):
        Derivation().use(small_square, {a: value})


def test_a_lemma_keeps_its_ranges():
    with pytest.raises(Undecided, match="do not cover"):
        Derivation({i: n}).use(small_squares, {w: Lambda(j, 0)})


def test_a_proof_cannot_use_itself():
    @proof("circle", "", "1 ≤ 0")
    def circle():
        d = Derivation()
        return d.proved(*d.use(circle))

    assert circle.check().detail == "Undecided: it uses circle, which is undecided."


def test_between_whole_numbers_the_second_case_is_strict():
    d, goal = Derivation(), at_most(0, (n - 2) * (n - 3))
    d.by_cases(
        goal,
        at_most(n, 2),
        lambda case, low: case.show(goal, low * low, low),
        lambda case, high: case.show(goal, high * high, high),
    )
    goal = at_most(0, (x - 2) * (x - 3))  # false at 5/2
    with pytest.raises(Undecided):
        d.by_cases(
            goal,
            at_most(x, 2),
            lambda case, low: case.show(goal, low * low, low),
            lambda case, high: case.show(goal, high * high, high),
        )


def test_a_case_stays_in_its_branch():
    d, kept, goal = Derivation(), [], at_most(0, Abs(x))

    def branch(case, hypothesis):
        kept.append(hypothesis)
        return case.show(goal)

    d.by_cases(goal, at_most(0, x), branch, branch)
    with pytest.raises(Undecided, match="not established"):
        d.show(at_most(0, 2 * x), 2 * kept[0])
    with pytest.raises(Undecided):
        d.show(at_most(0, x))


def test_a_case_about_one_entry_is_not_summed():
    d, goal = Derivation({i: N}), at_most(Sum(w[i], (i, 1, N)), N)
    with pytest.raises(Undecided, match="do not cover i"):
        d.by_cases(goal, at_most(w[i], 1), lambda case, small: case.summed(small, (i, 1, N)), None)


def by_induction(total, closed_form, step):
    d = Derivation({n: N})
    first = d.show(equal(total(1), closed_form(1)), d.last_term(total(1)))
    goal = equal(total(n + 1), closed_form(n + 1))

    def next_one(inner, so_far):
        return inner.show(goal, step * so_far, inner.last_term(total(n + 1)))

    return d.proved(d.by_induction(equal(total(n), closed_form(n)), n, first, next_one)).outcome


def test_induction_gives_a_sum_and_a_product():
    assert by_induction(lambda m: Sum(i, (i, 1, m)), lambda m: m * (m + 1) / Rational(2), 1) == "proved"
    shrinking = lambda m: Product(i / (i + 1), (i, 1, m))  # noqa: E731
    assert by_induction(shrinking, lambda m: 1 / (m + Rational(1)), (n + 1) / (n + 2)) == "proved"


@pytest.mark.parametrize(
    "wrong", [lambda m: m * (m + 1) / Rational(2) + 1, lambda m: m**2], ids=["base", "step"]
)
def test_induction_needs_its_base_and_its_step(wrong):
    with pytest.raises(Undecided):
        by_induction(lambda m: Sum(i, (i, 1, m)), wrong, 1)


def test_an_induction_does_not_take_its_hypothesis_for_the_next_value():
    d = Derivation({n: N})
    with pytest.raises(Undecided):
        d.by_induction(at_most(n, 1), n, d.show(at_most(1, 1)), lambda _, so_far: so_far)


def test_an_empty_sum_has_no_last_term():
    with pytest.raises(Undecided, match="may have no terms"):
        Derivation().last_term(Sum(w[i], (i, 1, n - 1)))


# sympy takes each of these for a whole number. At n = 1 they are 2/3 and 1/3.
@pytest.mark.parametrize("fraction", [n * (2 * n + 2) / 6, 2**n / 6], ids=str)
def test_a_fraction_is_not_taken_for_a_whole_number(fraction):
    d, goal = Derivation(), at_most(0, fraction * (fraction - 1))

    def branch(case, hypothesis):
        return case.show(goal, hypothesis * hypothesis, hypothesis)

    with pytest.raises(Undecided):
        d.by_cases(goal, at_most(fraction, 0), branch, branch)
    with pytest.raises(Undecided, match="admissible value of j"):
        d.use(at_least_one, {j: fraction})
    with pytest.raises(Undecided, match="may be empty"):
        Derivation({i: fraction})


@pytest.mark.parametrize("number", [2, E])
def test_a_number_of_a_lemma_takes_no_value(number):
    with pytest.raises(Undecided, match="only a symbol"):
        Derivation().use(small_square, {a: 1, number: 3})


def test_an_empty_product_of_zeros_is_not_taken_for_zero():
    with pytest.raises(Undecided):
        Derivation().absolute(Product(0, (j, 1, n - 1)))
    with pytest.raises(Undecided, match="product of zeros"):
        Derivation().use(under_its_size, {x: 0})


def test_a_case_refutes_nothing():
    d = Derivation({i: N})
    d.assume("w ≤ 1", at_most(w[i], 1))

    def branch(case, _):
        return counterexample(case, at_most(w[1], 1), {N: 2, i: 2, w: [5, 0]}, where="")

    with pytest.raises(Undecided, match="cannot refute"):
        d.by_cases(at_most(0, 1), at_most(w[i], 0), branch, branch)


signed = IndexedBase("signed", real=True)
NOT_NEGATIVE = at_most(0, Sum(w[i], (i, 1, N)))


@proof("long-sum", "", "0 ≤ Σ w, if N ≥ 2")
def long_sum():
    d = Derivation()
    return d.proved(d.supposing(when(at_most(2, N), NOT_NEGATIVE), lambda case, _: case.show(NOT_NEGATIVE)))


@proof("sum-and-term", "", "0 ≤ Σ w and 0 ≤ w")
def sum_and_term():
    d = Derivation()
    return d.proved(d.show(NOT_NEGATIVE), d.show(at_most(0, w[i])))


def test_a_value_must_fit_at_every_term_of_a_sum():
    d = Derivation({i: n})
    d.assume("up to n", at_most(0, signed[i]))
    assert d.use(long_sum, {w: Lambda(i, signed[i]), N: n})
    with pytest.raises(Undecided, match="do not cover i from 1 to N"):
        d.use(long_sum, {w: Lambda(i, signed[i])})
    with pytest.raises(Undecided, match="admissible"):
        Derivation().use(sum_and_term, {i: 1, N: 5, w: Lambda(j, 2 - j)})


def test_a_conditional_is_applied_only_where_its_condition_is_met():
    d = Derivation()
    rule = d.assume("rule", when(at_most(2, n), at_most(x, 0)))
    with pytest.raises(Undecided):
        d.apply(rule)
    with pytest.raises(Undecided, match="must be applied"):
        d.show(at_most(x, 0), rule)
    assert d.apply(rule, d.assume("late", at_most(3, n))).left == x


def test_a_fact_is_taken_only_within_its_range():
    d = Derivation({i: n + 1, j: n})
    small = d.assume("small", at_most(w[i], 1))
    assert d.at(small, i, j + 1).left == w[j + 1]
    for outside in (j + 2, j - 1, n + 2):
        with pytest.raises(Undecided, match="within the range"):
            d.at(small, i, outside)


def test_strong_induction_has_every_earlier_value_and_no_later_one():
    def attempt(place):
        d, goal = Derivation({i: n, j: n}), at_most(w[i], 1)
        first, rule = d.assume("first", at_most(w[1], 1)), d.assume("rule", at_most(w[j + 1], w[place]))
        step = lambda case, so_far: case.show(at_most(w[j + 1], 1), rule, case.at(so_far, i, place))  # noqa: E731
        return d.by_induction(goal, i, first, step, up_to=j)

    assert attempt(1).left == attempt(j).left == w[i]
    with pytest.raises(Undecided, match="within the range"):
        attempt(n)


def test_a_sum_is_above_one_term_only_if_none_is_negative():
    d = Derivation({i: n})
    assert d.one_term(Sum(w[i], (i, 1, n))).left == w[i]
    for total in (Sum(signed[i], (i, 1, n)), Sum(w[i], (i, 1, n - 1))):
        with pytest.raises(Undecided, match="may be negative, or"):
            d.one_term(total)


def test_sums_are_reordered_and_renamed_only_where_that_is_harmless():
    d = Derivation()
    assert d.reordered(Sum(w[i, j], (i, 1, n), (j, 1, N)), j, i).right == Sum(w[i, j], (j, 1, N), (i, 1, n))
    assert d.renamed(Sum(w[i], (i, 1, n)), j).right == Sum(w[j], (j, 1, n))
    with pytest.raises(Undecided, match="cannot be put in that order"):
        d.reordered(Sum(w[i, j], (i, 1, j), (j, 1, N)), j, i)
    with pytest.raises(Undecided, match="already depends"):
        d.renamed(Sum(w[i, j], (i, 1, n)), j)


def test_only_an_equality_rewrites_and_it_takes_both_sides():
    d = Derivation()
    below = d.assume("below", at_most(a, b))
    for attempt in (lambda: d.rewritten(a**2, below), lambda: d.squeezed(equal(a, b), below)):
        with pytest.raises(Undecided):
            attempt()
    assert d.rewritten(a**2, d.squeezed(equal(a, b), below, d.assume("above", at_most(b, a)))).right == b**2


@pytest.mark.parametrize("value", [Rational(1, 100), Rational(1, 2), Rational(9, 10), 2, 50])
def test_the_parabola_is_below_the_logarithm(value):
    fact = Derivation().log_parabola(value, min(value, 1))
    assert fact.right == log(value)
    assert float(fact.left) < float(fact.right)
    with pytest.raises(Undecided):
        Derivation().log_parabola(value, min(value, 1) + Rational(1, 100))
