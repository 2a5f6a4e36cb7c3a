"""The trusted part: it checks certificates, counterexamples and limits, and knows nothing of the paper."""

from rposat.algebra.kernel.derivation import Derivation
from rposat.algebra.kernel.refutation import counterexample, outgrows
from rposat.algebra.kernel.terms import (
    Conditional,
    Fact,
    Finding,
    Limits,
    Relation,
    Summand,
    Undecided,
    at_most,
    equal,
    when,
)

__all__ = [
    "Conditional",
    "Derivation",
    "Fact",
    "Finding",
    "Limits",
    "Relation",
    "Summand",
    "Undecided",
    "at_most",
    "counterexample",
    "equal",
    "outgrows",
    "when",
]
