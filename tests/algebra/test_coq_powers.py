"""Powers in proofs that are exported to Coq: roots of any degree, and whole numbers to whole powers."""

import pytest
from sympy import IndexedBase, Rational, Sum, exp, expand, log, sqrt, symbols

from rposat import InputError
from rposat.algebra import at_most, coq, equal
from rposat.algebra.kernel import Derivation
from rposat.algebra.proof import proof

pytestmark = pytest.mark.slow

A, K, k, n = symbols("A K k n", integer=True, positive=True)
u, x = symbols("u", real=True), symbols("x", positive=True)
a = IndexedBase("a", nonnegative=True)
THIRD, SIXTH = Rational(1, 3), Rational(1, 6)
c = K**THIRD
PRODUCTS = [
    c * (c**2 + 1),
    (c + 1) ** 3,
    (1 / c + c) ** 2 * (c + 1),
    (K**SIXTH + 1) * (K ** (5 * SIXTH) + sqrt(K) + 1 / c),
    (K ** Rational(1, 9) + K ** Rational(1, 4) + K ** Rational(-2, 5)) ** 3,
    ((A * K) ** THIRD + sqrt(A)) ** 3,
    (log(2 * K) ** THIRD + 1) ** 3,
    ((K + 1) ** THIRD + 1) ** 3,
    (2**THIRD + sqrt(2) * x) ** 3,
]


def expansion(place, product):
    @proof(f"expansion-{place}", "", "A product of roots is its expansion")
    def expanded():
        d = Derivation()
        return d.proved(d.show(equal(product, expand(product))))

    return expanded


@proof("explore", "", "Exploring for K^(2/3) rounds")
def explore():
    d = Derivation()
    short = d.assume("short", at_most(n, c**2))
    return d.proved(d.show(at_most(n * c, K), c * short), d.show(at_most(2**THIRD * x, 2 * x)))


@proof("half", "", "Roots of exponentials")
def half():
    d = Derivation()
    small = d.assume("small", at_most(exp(u), x))
    return d.proved(
        d.by_squares(at_most(exp(u / 2), sqrt(x)), small), d.show(at_most(exp(Rational(-1, 100)) * x, x))
    )


@proof("mean", "", "A lemma with a whole number, a root and an inverse")
def mean():
    d = Derivation()
    return d.proved(
        d.show(at_most(2 * n, n**2 + 1), (n - 1) ** 2),
        d.show(at_most(2, sqrt(x) + 1 / sqrt(x)), (sqrt(x) - 1) ** 2 / sqrt(x)),
    )


@proof("epochs", "", "Sums over epochs that double")
def epochs():
    d = Derivation()
    return d.proved(*(d.last_term(Sum(a[k], (k, 1, last))) for last in (2**n, 2 ** (n - 1), 6 ** (n + 1))))


@proof("doubling", "", "Lemmas and cases at powers")
def doubling():
    d = Derivation()
    goal = at_most(0, (K - 2**n) * (K - 2**n + 1))
    return d.proved(
        *d.use(mean, {n: 2**K, x: c}),
        *d.use(epochs, {n: K + 1}),
        *d.use(epochs, {n: 3}),
        d.by_cases(
            goal,
            at_most(2**n, K),
            lambda case, within: case.show(goal, within * within, within),
            lambda case, beyond: case.show(goal, beyond * beyond, beyond),
        ),
    )


@pytest.mark.usefixtures("coq")
def test_coq_accepts_roots_and_whole_powers(tmp_path):
    expansions = [expansion(*one) for one in enumerate(PRODUCTS)]
    coq.write([*expansions, explore, half, doubling], {}, tmp_path)
    assert coq.check(tmp_path).rejected == {}
    statement = (tmp_path / "Link_epochs.v").read_text("utf-8").partition("Theorem")[2]
    assert "sum (Z.pow (2)%Z n')%Z (fun k' : Z => a' k')" in statement


@pytest.mark.parametrize("index", [2 ** (n - 2), 2**-n, K**u], ids=str)
def test_a_power_that_may_be_a_fraction_is_refused_as_an_index(tmp_path, index):
    @proof("fraction", "", "")
    def fraction():
        d = Derivation()
        return d.proved(d.show(at_most(a[index], 2), d.assume("small", at_most(a[index], 1))))

    with pytest.raises(InputError, match=r"the index .* may not be a whole number"):
        coq.write([fraction], {}, tmp_path)
