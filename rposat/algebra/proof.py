"""A proof as the rest of the harness sees it: a description, a way to check it, and the plain result."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from rposat.algebra.kernel import Finding, Undecided
from rposat.algebra.kernel.terms import Outcome, WitnessKind

Expected = Literal["proved", "refuted"]


@dataclass(frozen=True)
class ProofResult:
    """What the kernel found. `expected` is only what the catalogue recorded, and never affects `outcome`."""

    id: str
    cites: str
    statement: str
    outcome: Outcome
    expected: Expected
    detail: str
    witness_kind: WitnessKind | None


@dataclass(frozen=True)
class Proof:
    """One statement or step of a paper, or a repair of one, with the argument that decides it."""

    id: str
    cites: str
    statement: str
    expected: Expected
    argument: Callable[..., Finding] = field(repr=False)

    def check(self, **constants: Any) -> ProofResult:
        """Run the argument through the kernel. Keywords change constants of the statement."""
        try:
            found = self.argument(**constants)
        except Undecided as reason:
            found = Finding("undecided", f"Undecided: {reason}.")
        return ProofResult(
            self.id,
            self.cites,
            self.statement,
            found.outcome,
            self.expected,
            found.detail,
            found.witness_kind,
        )


def proof(
    id: str, cites: str, statement: str, *, expected: Expected = "proved"
) -> Callable[[Callable[..., Finding]], Proof]:
    """Turn a function that returns the kernel's finding into a `Proof`."""
    return lambda argument: Proof(id, cites, statement, expected, argument)
