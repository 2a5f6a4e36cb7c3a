import pytest
from rposat.paper.formulas import FORMULAS, NOTATION
from rposat.paper.notation import Equal
from rposat.report.page.latex import latex, under_one_root
from sympy import Mul, Rational, Symbol, preorder_traversal, sqrt

from rposat.papers.rpo_sat import formulas as f
from rposat.report.page.typesetting import Typesetter
from tests.papers import STATEMENTS
from tests.report.pages import assert_self_contained

LINES = list(dict.fromkeys([*NOTATION, *(line for lines in FORMULAS.values() for line in lines)]))


def test_every_statement_has_a_formula_and_no_other_has():
    assert list(FORMULAS) == list(STATEMENTS)
    assert all(FORMULAS.values())


def test_every_formula_is_typeset_with_its_glyphs():
    typeset = Typesetter()
    page = "".join(map(typeset, LINES))
    parsed = assert_self_contained(page + str(typeset.glyphs()))
    assert parsed.tags["title"] == len(LINES)
    assert parsed.tags["use"] > 10 * len(LINES)


def test_the_bonus_is_the_one_that_the_proofs_are_about():
    assert [line.args[1] for line in FORMULAS["eq-5"][1:]] == list(f.TERMS.values())
    assert all(isinstance(line, Equal) for line in FORMULAS["eq-5"])


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (f.RADIUS_F1, r"\sqrt{\dfrac{2 L_1}{n}}"),
        (f.RADIUS_F2, r"\sqrt{\dfrac{4 S \ell}{n}}"),
        (f.COARSE_ORDER, r"\sqrt{S^{2} A H^{4} t}"),
        (f.OMD_BOUND, r"3 \sqrt{A H^{2} t}"),
        (f.LOWER_ORDER_B7, "S^{5/2} A^{5/4} H^{11/4} K^{1/4}"),
        (f.ETA, r"\sqrt{\dfrac{1}{A H^{2} k}}"),
        (8 * sqrt(f.S) * f.H * f.L / (3 * f.n), r"\dfrac{8 \sqrt{S H^{2}} L}{3 n}"),
        (f.P_bar[f.y] - f.P[f.y], r"\bar{P}(y) - P(y)"),
        (f.H * (f.S + 1), "H (S + 1)"),
        (-f.S * f.H / 2, r"-\dfrac{S H}{2}"),
    ],
)
def test_latex_reads_like_a_paper(expression, expected):
    assert latex(expression) == expected


def test_gathering_a_root_keeps_the_value_of_every_product_in_the_formulas():
    products = {part for line in LINES for part in preorder_traversal(line) if isinstance(part, Mul)}
    gathered = {product: under_one_root(product) for product in products}
    assert sum(radicand != 1 for _, radicand in gathered.values()) > 15
    for product, (outside, radicand) in gathered.items():
        assert (outside**2 * radicand / product**2).equals(1), product
        assert outside.could_extract_minus_sign() == product.could_extract_minus_sign()


def test_no_symbol_is_lost_in_print():
    for line in LINES:
        for symbol in line.atoms(Symbol):
            assert latex(symbol) in latex(line), (symbol, line)
        for power in line.atoms(Rational):
            assert power.q != 4 or f"{power.p}/4" in latex(line)
