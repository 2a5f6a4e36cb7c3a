"""The proof kernel, and what a proof is.

PROOFS and bonus_terms are the default paper's, under released names.
"""

from pkgutil import resolve_name
from typing import Any

from rposat.algebra.proof import Proof, ProofResult

_FORWARDED = {
    "PROOFS": "rposat.papers.rpo_sat.proofs:PROOFS",
    "bonus_terms": "rposat.papers.rpo_sat.formulas:bonus_terms",
    "formulas": "rposat.algebra.formulas:",
}
__all__ = ["PROOFS", "Proof", "ProofResult", "bonus_terms"]


def __getattr__(name: str) -> Any:
    if name not in _FORWARDED:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(_FORWARDED[name])
