"""Ways in which a kernel can accept what is false. Each must end undecided."""

from random import Random

import pytest
from sympy import (
    Abs,
    Add,
    IndexedBase,
    Integer,
    Lambda,
    Max,
    Min,
    Rational,
    Sum,
    Symbol,
    ceiling,
    exp,
    lambdify,
    log,
    sqrt,
    symbols,
)

from rposat import decide
from rposat.algebra import safeguards
from rposat.algebra.kernel import (
    Derivation,
    Undecided,
    at_most,
    counterexample,
    equal,
    outgrows,
    signs,
)
from rposat.algebra.kernel.normal_form import NormalForm
from rposat.algebra.kernel.terms import symbols_in

x, z = symbols("x z", real=True)
a, b = symbols("a b", nonnegative=True)
c, n = Symbol("c", positive=True), Symbol("n", integer=True, positive=True)
w = IndexedBase("w", nonnegative=True)
TINY = Rational(1, 10**20)
BELOW_ZERO = TINY / 2 - log(1 + TINY)  # about −5·10⁻²¹. sympy's estimate says that it is positive


def test_the_size_of_a_number_does_not_come_from_an_estimate():
    d = Derivation()
    _, other_side = d.absolute(BELOW_ZERO)
    with pytest.raises(Undecided, match="leaves -1 over"):
        d.show(at_most(1, 0), 10**21 * other_side)


def test_the_sign_of_a_weight_does_not_come_from_an_estimate():
    with pytest.raises(Undecided, match="may be negative"):
        Derivation().show(at_most(0, c * BELOW_ZERO), c * BELOW_ZERO)


def test_a_counterexample_does_not_make_an_absolute_value_negative():
    with pytest.raises(Undecided, match="the goal holds"):
        counterexample(Derivation(), at_most(0, Abs(c / 2 - log(1 + c))), {c: TINY}, where="")


def test_the_base_of_a_logarithm_is_not_dropped():
    with pytest.raises(Undecided):
        Derivation().show(equal(log(8, 2, evaluate=False), log(8)))


@pytest.mark.parametrize("scale", [2, c])
def test_a_multiple_of_the_goal_is_no_premise(scale):
    d = Derivation()
    goal = d.show(at_most(x, z), d.assume("scaled", at_most(scale * x, scale * z)) / scale)
    with pytest.raises(Undecided, match="is the premise “scaled”"):
        d.proved(goal)


def test_a_premise_that_cannot_hold_proves_nothing():
    d = Derivation()
    absurd = d.show(at_most(1, 0), d.assume("impossible", at_most(x**2 + 2, 2 * x)), (x - 1) ** 2)
    with pytest.raises(Undecided, match="meet all the premises: impossible"):
        d.proved(absurd)


def test_the_kernel_finds_values_that_no_small_guess_meets():
    d = Derivation()
    low, _ = d.assume("low", at_most(41, x**2)), d.assume("high", at_most(x**2, Rational(411, 10)))
    assert d.proved(d.show(at_most(82, 2 * x**2 + a), 2 * low)).outcome == "proved"


def test_what_sympy_cancelled_is_not_proved():
    d = Derivation()
    with pytest.raises(Undecided, match="may have cancelled a 0"):
        d.proved(d.show(equal(a / a, 1)), d.show(equal(sqrt(x) ** 2, x)))


def test_a_limit_that_sympy_cannot_take_is_undecided():
    with pytest.raises(Undecided, match="not shown to diverge"):
        outgrows(Derivation(), Min(n, 5), Integer(1), {}, n, where="", logarithms=False)


@pytest.mark.parametrize("entries", [{}, {w: Lambda(x, n)}, {w: Lambda(x, 5)}])
def test_a_family_must_meet_the_premises_about_entries(entries):
    d = Derivation()
    d.assume("n ≤ w", at_most(n, w[1]))
    d.assume("w ≤ 5", at_most(w[1], 5))
    with pytest.raises(Undecided, match="may leave the premise"):
        outgrows(d, n, Integer(5), entries, n, where="")


def test_the_second_judge_stops_a_fault_in_the_normal_form(monkeypatch):
    monkeypatch.setattr(NormalForm, "numerator", lambda *_: [])
    with pytest.raises(Undecided, match="exact values break the certificate"):
        Derivation().show(at_most(a + b, sqrt(a**2 + b**2)))


def test_a_step_that_z3_cannot_confirm_is_listed_and_stands(monkeypatch):
    monkeypatch.setattr(safeguards, "confirms", lambda *_: False)
    d = Derivation()
    found = d.proved(d.show(at_most(2 * x * z, x**2 + z**2), (x - z) ** 2))
    assert (found.outcome, found.unconfirmed) == ("proved", ("2*x*z ≤ x**2 + z**2",))


def random_expression(random, depth):
    if not depth:
        return random.choice([x, z, a, c, n, Integer(1), Integer(2), Rational(1, 3)])
    first, second = (random_expression(random, random.randrange(depth)) for _ in range(2))
    return random.choice(
        [
            lambda: first + second,
            lambda: first - second,
            lambda: first * second,
            lambda: first / (1 + second**2),
            lambda: sqrt(a + first**2),
            lambda: log(c + first**2),
            lambda: Abs(first - second),
            lambda: Min(first, second),
            lambda: Max(first, second),
        ]
    )()


def false_goal(seed):
    """0 ≤ gap, where the gap is under 0 by less than 10⁻⁶ at one known point."""
    random = Random(seed)
    point = {x: Rational(-3, 2), z: Rational(random.randrange(-9, 9), 4), a: random.randrange(3)}
    point |= {c: Rational(random.randrange(1, 9), 3), n: random.randrange(1, 4)}
    body = random_expression(random, 2) ** random.choice([1, 2])
    there = Rational(str(body.subs(point).evalf(40)))
    return body - ceiling(there * 10**7) / 10**7 - Rational(1, 10**7), body


@pytest.mark.parametrize("seed", range(40))
def test_neither_judge_accepts_a_random_false_goal(seed, monkeypatch):
    gap, body = false_goal(seed)
    assert not safeguards.confirms([gap], [], signs.Signs({}))
    assert decide(gap >= 0).outcome != "proved"
    monkeypatch.setattr(safeguards, "confirms", lambda *_: True)  # the kernel alone
    for certificate in ([], [body], [gap], [body**2]):
        with pytest.raises(Undecided):
            Derivation().show(at_most(0, gap), *certificate)


@pytest.mark.parametrize("seed", range(30))
def test_the_normal_form_keeps_the_value_and_the_symbols_are_sympys(seed):
    random, count = Random(seed), Symbol("count", integer=True, positive=True)
    first, second, third = (random_expression(random, 2) for _ in range(3))
    scale = random.choice(
        [sqrt(6), sqrt(2) + sqrt(3), exp(Rational(1, 3)), log(12), (c + a) ** Rational(-3, 2)]
    )
    whole = Sum((first + scale * second) ** 2, (n, 1, count)) + scale * third**3
    assert symbols_in(whole) == whole.free_symbols

    def value(expression):
        return lambdify([x, z, a, c, n, count], expression, "math")(-1.5, 0.7, 2, 0.3, 4, 3)

    assert value(Add(*NormalForm(signs.Signs({})).terms(whole))) == pytest.approx(value(whole))


def test_a_root_of_a_sum_that_is_a_number_counts_as_that_number():
    count = Symbol("count", integer=True, positive=True)
    assert Derivation().show(at_most(c, sqrt(2) * c + sqrt(Sum(2 / count, (n, 1, count)))))


def test_an_entry_of_an_array_is_no_index():
    entry = IndexedBase("m", integer=True, positive=True)[1]
    with pytest.raises(Undecided, match="must be a symbol"):
        Derivation().show(equal(Sum(entry, (entry, 1, n)), n * entry))


def test_the_second_judge_needs_every_goal_of_a_step():
    assert safeguards.confirms([a, c * x**2], [(x + 1) ** 2 - x**2 - 2 * x - 1], signs.Signs({}))
    assert not safeguards.confirms([a, x], [], signs.Signs({}))
    assert not safeguards.confirms([a, sqrt(x)], [], signs.Signs({}))  # it may not be defined
    assert not safeguards.confirms([a], [b], signs.Signs({}))


def test_the_sign_of_a_difference_does_not_come_from_sympy_alone():
    d = Derivation()
    with pytest.raises(Undecided, match="may not be positive"):
        d.log_tangent((2 * n - 2) / (2 * n + 1))  # 0 at n = 1
    assert d.absolute(4**n / 6 - 1)[1].right.subs(n, 1) == Rational(1, 3)


def test_a_relation_of_sympys_is_named():
    with pytest.raises(Undecided, match="at_most"):
        Derivation().assume("small", x <= 1)
