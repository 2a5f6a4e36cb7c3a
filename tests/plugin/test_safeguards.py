"""The safeguards pass a paper whose checks could fail, and each fails one whose checks could not."""

from dataclasses import replace

import pytest
from sympy import Symbol

import rposat
from rposat.algebra.kernel import Derivation, at_most
from rposat.algebra.proof import proof
from tests.plugin.toy import PAPER

x = Symbol("x", real=True)


@rposat.parametrize_with_claims(paper=PAPER)
def test_the_toy_agent_meets_its_paper(check):
    check()


@rposat.parametrize_with_safeguards(PAPER)
def test_the_toy_papers_checks_could_fail(check):
    check()


def faults(**changes):
    checks = rposat.parametrize_with_safeguards(replace(PAPER, **changes)).args[1]
    return [fault for check in checks if (fault := check.fault())]


def test_a_claim_that_nothing_violates_is_named():
    (fault,) = faults(claims=[*PAPER.claims, rposat.claim("trivial")(lambda run: rposat.equal(run.q, run.q))])
    assert fault.startswith("No mutant and no witness violates trivial")


def test_a_mutant_that_changes_nothing_shows_nothing():
    """The correct agent violates `below` too, where its bonus is scaled down."""
    assert len(faults(mutants=[rposat.Mutant("same", PAPER.agents["averager"], "below")])) == 2


def contradictory(one=1):
    d = Derivation()
    y, z = Symbol("y", real=True), Symbol("z", real=True)
    circle = [d.assume(f"step {i}", at_most(*pair)) for i, pair in enumerate([(x, y), (y, z), (z + 1, x)])]
    return d.proved(d.show(at_most(one, 0), *circle))


def unused(one=1, idle=2):
    d = Derivation()
    return d.proved(d.show(at_most(2 * x, x**2 + one), (x - 1) ** 2))


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        (contradictory, "meet all the premises"),
        (unused, "still comes out with a wrong idle"),
        (lambda: unused(), "has no constant"),
        (lambda one=0: unused(one), "is undecided, not proved"),
    ],
)
def test_an_empty_proof_is_named(argument, message):
    (fault,) = faults(proofs=[proof("squares", "", "")(argument)])
    assert message in fault
