"""What the kernel cannot see: that each answer is its own, and that a proof's premises can all hold."""

import ast
from itertools import product
from pathlib import Path

import pytest
from sympy import Indexed, Rational, log

import rposat.algebra
from rposat.algebra import PROOFS
from rposat.algebra.kernel import Derivation
from rposat.papers.rpo_sat.formulas import BONUS, LOGARITHMS

PACKAGE = Path(rposat.__file__).parent
HALF = Rational(1, 2)


def calls_outside_the_kernel(name):
    trees = [
        ast.parse(path.read_text("utf-8"))
        for path in (*PACKAGE.glob("algebra/*.py"), *PACKAGE.glob("papers/*/proofs/*.py"))
        if path.name != "proof.py"
    ]
    calls = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call)]
    return [call for call in calls if ast.unparse(call.func).split(".")[-1] == name]


@pytest.mark.parametrize("name", ["Finding", "_admit"])
def test_only_the_kernel_gives_answers_and_admits_facts(name):
    assert calls_outside_the_kernel(name) == []


def test_every_proof_is_in_the_catalogue_under_an_id_of_its_own():
    assert sorted(call.args[0].value for call in calls_outside_the_kernel("proof")) == sorted(PROOFS)


# A model of the premises, by symbol name: everything is uniform and exactly estimated, and the rest is 0.
SIZES = dict.fromkeys(["S", "A", "H", "K", "t", "n", "h"], 2)
MODEL = SIZES | {
    "delta": Rational(1, 10),
    "p": Rational(1, 10**999),
    "mu": 1000,
    "eta": 1,
    "eta_k": 1,
    "C": 1,
}
MODEL |= dict.fromkeys(["P", "Pbar", "pi", "pi_next", "piopt", "u", "d"], HALF)
CHANGES = {
    "pigeonhole-sum": {"N": 1, "t": 4},
    "reference-accuracy-repaired": {"S": 1, "A": 1, "H": 1},
    "cost-radius": {"lambda": log(50)},
    "value-radius": {"lambda": log(400)},
    "lower-order-term-large-k": {"K": 2**16},
    "ucbvi-typical-states": {"c": Rational(1, 1000), "p": HALF},
    "ucbvi-rare-states": {"c": 1},
}


def value_in(model, expression):
    expression = expression.xreplace(LOGARITHMS)
    entries = {entry: Rational(model.get(entry.base.name, 0)) for entry in expression.atoms(Indexed)}
    expression = expression.xreplace(entries)
    return expression.subs({s: model.get(s.name, 0) for s in expression.free_symbols}).doit()


@pytest.mark.parametrize("id", [id for id, proof in PROOFS.items() if proof.expected == "proved"])
def test_the_premises_of_a_proof_can_all_hold(id, monkeypatch):
    """Premises that contradict each other would prove anything. A refutation comes with its own model."""
    derivations = []
    monkeypatch.setattr(Derivation, "proved", lambda d, *conclusions, method="": derivations.append(d))
    PROOFS[id].argument()
    (d,) = derivations
    model = MODEL | CHANGES.get(id, {})
    # With n = 2 the classic bonus is the smaller, in the repaired bonuses too.
    model["b"] = value_in(model, BONUS)
    for premise, name in d.premises.items():
        indices = [index for index in d.signs.ranges if index in premise.gap.free_symbols]
        for position in product(*(range(1, value_in(model, d.signs.ranges[i]) + 1) for i in indices)):
            at_position = model | {i.name: value for i, value in zip(indices, position, strict=True)}
            gap = value_in(at_position, premise.gap).evalf(30, chop=True)
            assert gap == 0 if premise.is_equality else gap >= 0, name
