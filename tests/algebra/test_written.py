"""A written proof shows only what its links establish, and prints each formula as what it is."""

import re
import unicodedata
from dataclasses import replace
from math import isclose

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import IndexedBase, Rational, Sum, log, sqrt, symbols

from rposat.algebra import Chain, at_most, link, named
from rposat.algebra.chain import check_chains
from rposat.algebra.notation import Notation
from rposat.algebra.printing import plainly
from rposat.algebra.proof import shared_findings
from rposat.algebra.written import Passage, Writer
from rposat.errors import InputError

p, q, r = symbols("p q r", positive=True)
NOTATION = Notation(plainly, order="pqr", means={}, point=None)
SMALL = named("a probability", at_most(p, 1))


def square_link(times=3, by_a_step=True):
    @link({}, SMALL)
    def small_square(d, small):
        first = d.show(at_most(p**2, p), p * small) if by_a_step else p * small
        return d.show(at_most(p**2, times * p + sqrt(2 * q)), first)

    return small_square


def filled(template, proof=None):
    with shared_findings():
        assert (proof or square_link()).finding().outcome == "proved"
        return Writer(NOTATION).passages(
            '{% set own = link("small-square") %}' + template, {"p": p, "q": q, "sqrt": sqrt}
        )


def test_the_constants_come_from_the_link():
    template = "So {{ own.proves(p**2, [sqrt(q), p]) }}."
    assert filled(template) == (Passage("paragraph", "So $p² ≤ √(2q) + 3p$."),)
    assert filled(template, square_link(Rational(7, 3)))[0].text == "So $p² ≤ √(2q) + 7p/3$."


def test_a_step_that_has_left_its_link_is_an_error():
    template = "{{ own.step(p**2, p) }}"
    assert filled(template)[0].text == "$p² ≤ p$"
    with pytest.raises(
        InputError, match=r"shows p² ≤ p, but .* no formula .* steps of the link small-square"
    ):
        filled(template, square_link(by_a_step=False))


@pytest.mark.parametrize(
    ("hole", "words"),
    [
        ("{{ own.step(p, 1) }}", "no formula"),  # it is a premise
        ("{{ own.proves(p**2, p) }}", "no formula"),  # it is only a step, and the conclusion has more terms
        ("{{ own.proves(p**2, [p, sqrt(q), q]) }}", "no formula"),
        ("{{ own.proves(p**2, [-p, sqrt(q)]) }}", "no formula"),
        ("{{ own.proves(p**2, p + sqrt(q)) }}", "no formula"),  # one constant does not serve both terms
        ("{{ own.step(p**2) }}", "2 formulas"),
        ("{{ form(p + q, p) }}", "has p for p . q, which has another form"),
        ('{{ link("other") }}', "link other, which was not proved"),
        ('{{ lemma("a", "A", "other") }}', "link other, which was not proved"),
        ("See (@nowhere).", "@nowhere"),
    ],
)
def test_what_was_not_checked_is_refused(hole, words):
    with pytest.raises(InputError, match=words):
        filled(hole)


def test_abbreviations_are_written_out_before_they_are_compared():
    template = (
        '{% set B = short("B", 3 * p + sqrt(2 * q)) %}{{ own.proves(None, B) }} {{ define(B, [p, sqrt(q)]) }}'
    )
    assert filled(template)[0].text == "$p² ≤ B$ $B = 3p + √(2q)$"
    with pytest.raises(InputError, match="no formula"):
        filled(template, square_link(4))


def test_lemmas_and_displays_are_numbered_and_may_be_cited_before_they_come():
    template = """# Squares

    By (@main) in Lemma @one. {{ lemma("one", "squares", "small-square") }}
    **Proof.** Thus {{ show(own.given(), own.step(p**2, p / 2).flipped, key="main") }}"""
    assert filled(template) == (
        Passage("heading", "Squares"),
        Passage("paragraph", "By (L1a) in Lemma 1."),
        Passage("lemma", "[In Coq: `small_square`]", "Lemma 1 (squares)."),
        Passage("paragraph", "Thus", "Proof."),
        Passage("display", "p ≤ 1,\N{EM SPACE}p ≥ p².", "L1a"),
    )


def in_prose(chain, work):
    return Writer(NOTATION).passages('{{ link("small-square").proves() }}', {})


def test_only_a_proved_chain_that_is_written_out_gets_its_prose():
    goal = at_most(p**2, 3 * p + sqrt(2 * q))
    chain = Chain(
        ranges={}, setting=[SMALL], goal=goal, theorem=square_link(), written=f"{__name__}:in_prose"
    )
    unproved = replace(chain, goal=at_most(p**2, p / 2))
    chains = {"proved": chain, "open": unproved, "half": replace(chain, as_printed=unproved)}
    results = check_chains(chains, write_out=True).results
    assert [len(one.written) for one in results.values()] == [1, 0, 0]
    assert chain.check().written == ()


def test_a_mean_is_written_without_its_index():
    y, S = symbols("y S", integer=True, positive=True)
    P, V = (IndexedBase(name, nonnegative=True) for name in "PV")
    notation = Notation(lambda one: str(one)[0], order="", means={("y", "P"): "P%s"}, point=y)
    sums = (Sum(one, (y, 1, S)) for one in (P[y] * V[y], P[y] * (V[y] - 1), V[y] + 1))
    assert [*map(notation, sums)] == ["PV", "P[V − 1]", "Σ_{y≤S} (V(y) + 1)"]


def read_back(text):
    """Turn printed text into Python. Factors that stand side by side bind more tightly than a slash."""
    text = re.sub("[⁰¹²³⁴-⁹]+", lambda found: f"^{{{unicodedata.normalize('NFKC', found[0])}}}", text)
    text = re.sub(r"\^\{(.*?)\}", r"**(\1)", text.replace("−", "-").replace("·", ""))
    text = re.sub(r"(√|ln )(\d+|[pqr])", r"\1(\2)", text).replace("ln", "L").replace(" ", "")
    text = text.replace(r"\frac{", "((").replace("}{", ")/(").replace("}", "))")
    assert not re.search(r"/(\d+|[pqr])[pqr√L(]", text), "a reader could not tell where the divisor ends"
    return re.sub(r"(?<=[\dpqr)])(?=[pqr√L(])|(?<=[pqr)])(?=\d)", "*", text).replace("√", "R")


NUMBERS = st.builds(Rational, st.integers(1, 30), st.sampled_from([1, 2, 3, 5, 8, 50]))
POWERS = st.builds(Rational, st.integers(-3, 5), st.sampled_from([1, 2, 4]))
POSITIVE = st.recursive(
    st.sampled_from([p, q, r]) | NUMBERS,
    lambda part: st.one_of(
        st.builds(sympy.Add, part, part),
        st.builds(sympy.Mul, part, part, part),
        st.builds(sympy.Pow, part, POWERS),
        st.builds(lambda one: log(1 + one), part),
    ),
    max_leaves=6,
)


@given(POSITIVE, POSITIVE, st.sampled_from([0, 1]), st.booleans())
@settings(max_examples=300, derandomize=True, deadline=None)
def test_a_printed_formula_reads_back_as_the_same_number(first, second, weight, displayed):
    expression, values = weight * first - second, {p: 1.3, q: 0.7, r: 2.9}
    for one in (expression, first - first):
        text = replace(NOTATION, displayed=displayed)(one)
        names = {str(symbol): x for symbol, x in values.items()} | {"R": sqrt, "L": log}
        assert isclose(eval(read_back(text), names), one.subs(values), abs_tol=1e-9), text
