"""Instances of a relation: what is put for a symbol must have all that was assumed of the symbol."""

from collections.abc import Mapping
from typing import Any

from sympy import Expr, Indexed, Product, Sum, Symbol

from rposat.algebra.kernel.building import substituted
from rposat.algebra.kernel.signs import Signs, without_outer_sum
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
    _require_entries_fit(signs, expression, values)
    for symbol in expression.free_symbols & values.keys():
        if isinstance(symbol, Symbol):
            require_fit(signs, symbol, substituted(symbol, values))


def _require_entries_fit(signs: Signs, part: Expr, values: Mapping[Any, Any]) -> None:
    """Inside a sum, an entry must fit at every value of the sum's own index."""
    inside = part.args
    if isinstance(part, Sum | Product):
        body, (index, first, last) = without_outer_sum(part)
        inside = (last,)
        if any(entry.base in values for entry in body.atoms(Indexed)):
            signs.require_range((index, first, substituted(last, values)))
            _require_entries_fit(signs, body, {old: new for old, new in values.items() if old != index})
    elif isinstance(part, Indexed) and part.base in values:
        require_fit(signs, part, substituted(part, values))
    for one in inside:
        _require_entries_fit(signs, one, values)
