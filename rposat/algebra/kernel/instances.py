"""Instances of a relation: what is put for a symbol must have all that was assumed of the symbol."""

from collections.abc import Mapping
from typing import Any

from sympy import Expr, Indexed, Symbol, preorder_traversal

from rposat.algebra.kernel.building import substituted
from rposat.algebra.kernel.signs import Signs
from rposat.algebra.kernel.terms import Undecided, brief
from rposat.algebra.kernel.values import fits


def instance(signs: Signs, formula: Any, values: Mapping[Any, Any]) -> Any:
    """The formula with `values` put in, as `building.substituted` takes them."""
    for side in formula.sides if values else ():
        _require_admissible(signs, side, values)
    return put_in(formula, values)


def put_in(formula: Any, values: Mapping[Any, Any]) -> Any:
    """The same, with nothing checked."""
    return formula.mapped(lambda side: substituted(side, values) if values else side)


def require_fit(signs: Signs, symbol: Expr, value: Expr) -> None:
    signs.require_real(value)
    if not fits(value, symbol, signs):
        raise Undecided(f"{brief(value)} is not known to be an admissible value of {symbol}")


def _require_admissible(signs: Signs, expression: Expr, values: Mapping[Any, Any]) -> None:
    for part in preorder_traversal(expression):
        if isinstance(part, Indexed) and part.base in values:
            require_fit(signs, part, substituted(part, values))
    for symbol in expression.free_symbols & values.keys():
        if isinstance(symbol, Symbol):
            require_fit(signs, symbol, substituted(symbol, values))
