"""`decide` on inequalities whose truth is textbook, or shown by the values in a comment."""

import pytest
from sympy import (
    Abs,
    E,
    Eq,
    Function,
    Ge,
    Le,
    Max,
    Min,
    Or,
    Rational,
    Sum,
    Symbol,
    exp,
    log,
    sin,
    sqrt,
    symbols,
)

from rposat import InputError, decide

x, a, b = symbols("x a b", nonnegative=True)
p, q = symbols("p q", positive=True)
u, v = symbols("u v", real=True)
n = Symbol("n", integer=True, positive=True)
SELF_BOUNDING = [x <= a * sqrt(x) + b]


@pytest.mark.parametrize(
    ("goal", "given"),
    [
        (sqrt(a + b) <= sqrt(a) + sqrt(b), []),
        (x <= a**2 + 2 * b, SELF_BOUNDING),
        (Abs(u + v) <= Abs(u) + Abs(v), []),
        (Min(u, v) <= (u + v) / 2, []),
        (x / (1 + x) <= log(1 + x), []),
        (log(p * q) <= p + q - 2, []),
        (log(p) <= p / E, []),
        (exp(u) <= 1 + u + u**2, [u <= 1]),
        ((1 + 1 / n) ** n <= E, []),
        (n <= n**2, []),
        (Or(n <= 2, n >= 3), []),
        (sqrt(u) <= u, [u >= 1]),
        (u >= 0, [sqrt(u) <= 1]),
    ],
    ids=str,
)
def test_it_proves(goal, given):
    assert decide(goal, given).outcome == "proved"


@pytest.mark.parametrize(
    ("goal", "given"),
    [
        (x <= a**2 + b, SELF_BOUNDING),  # a = b = 1, x = 5/2
        (Max(u, v) <= u + v, []),  # v = −1
        (exp(u) <= 1 + u + u**2, []),  # u = 2
        (log(p) <= p / 3, []),  # p = 3
        (Ge(Min(2**n / 6, 1, evaluate=False), 1, evaluate=False), []),  # n = 1
        (p <= p**2, []),  # p = 1/2
        (n**2 <= 2**n, []),  # n = 3 alone
        (Eq(sqrt(u**2), u), []),  # u = −1
        ((u - Rational(37, 11)) ** 2 >= Rational(1, 10**12), []),  # u = 37/11
    ],
    ids=str,
)
def test_it_refutes_with_values_that_meet_the_premises(goal, given):
    found = decide(goal, given)
    assert found.outcome == "refuted"
    assert not goal.subs(found.values)
    assert all(premise.subs(found.values) for premise in given)


@pytest.mark.parametrize(
    ("goal", "given", "reason"),
    [
        (sqrt(u) >= 0, [], "may not be defined"),
        (1 / a >= -a, [], "may not be defined"),
        (u <= 0, [u >= 1, 2 * u <= 1], "contradict each other"),
        (sin(u) <= 1, [], "sin"),
        (a >= 0, [], "evaluate=False"),
        (u <= 1, [u == 1], "evaluated premise 1 to False"),
        (Sum(u, (n, 1, 3)) <= 1, [], "needs a Derivation"),
        (u**100 >= u - 1, [], "over 64"),
        ((u + v + p + q + 1) ** 30 >= u, [], "5,000 terms"),
        (u > 0, [u**n >= 1], "may not be defined"),  # u = −1, n = 2
        (a > 0, [a**p <= 1], "may not be defined"),  # a = 0
        (u > 0, [Or(u <= 0, log(u) >= 1)], "may not be defined"),  # u = −1
        (u / v <= 1, [Eq(v, 0)], "may not be defined"),
        (Function("f")(u) >= 0, [], "f(u)"),
    ],
    ids=str,
)
def test_it_says_why_it_does_not_know(goal, given, reason):
    found = decide(goal, given)
    assert found.outcome == "undecided"
    assert reason in found.detail


@pytest.mark.parametrize(
    ("goal", "message"),
    [("x <= 1", "must be a sympy relation"), (u + 1, "relation"), (u <= 0.1, "float 0.1")],
)
def test_bad_input_is_named(goal, message):
    with pytest.raises(InputError, match=message):
        decide(goal)


def test_a_tower_of_exponentials_ends():
    p = symbols("p", positive=True)
    assert decide(Le(exp(-exp(p)), p + 1, evaluate=False)).outcome != "refuted"
