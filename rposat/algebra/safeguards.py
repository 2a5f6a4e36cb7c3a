"""What the kernel cannot see of a proof: that its premises can hold, and that its constants matter."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from inspect import signature
from itertools import product
from random import Random
from typing import Any
from unittest.mock import patch

from sympy import Expr, Indexed, Rational

from rposat.algebra.kernel import Derivation
from rposat.algebra.proof import Proof

_SMALL = tuple(map(Rational, ("2", "1", "1/2", "0", "3", "1/10", "10")))
_TRIES = 500


def idle_constants(proof: Proof) -> list[str] | None:
    """The keywords of its argument that no wrong value breaks. None if it has no keywords."""
    defaults = {name: one.default for name, one in signature(proof.argument).parameters.items()}

    def breaks(name: str, value: Any) -> bool:
        try:
            return proof.check(**{name: value}).outcome != proof.expected
        except Exception:  # a value that the argument cannot take shows nothing
            return False

    idle = [name for name, right in defaults.items() if not any(breaks(name, one) for one in _near(right))]
    return idle if defaults else None


def premises_can_hold(proof: Proof) -> bool:
    """Whether some small values meet all of its premises. Premises that cannot would prove anything."""
    derivations: list[Derivation] = []
    with patch.object(Derivation, "proved", lambda d, *_, **__: derivations.append(d)):
        proof.argument()
    return all(any(_is_model(d, model) for model in _models(d)) for d in derivations)


def _near(value: Any) -> Iterator[Any]:
    with suppress(TypeError):
        yield from (value * Rational(1, 2), value * 2, value - 1, value + 1, -value, 0 * value)


def _models(d: Derivation) -> Iterator[dict[str, Rational]]:
    """A value for each symbol that fits its assumptions, by name. An indexed one is the same everywhere."""
    parts = [*(premise.gap for premise in d.premises), *d.signs.ranges.values()]
    symbols = {one for part in parts for one in part.free_symbols if one.is_Symbol} - set(d.signs.ranges)
    allowed = {
        one.name: [
            x
            for x in _SMALL
            if all(getattr(x, f"is_{fact}") == is_so for fact, is_so in one.assumptions0.items())
        ]
        for one in sorted(symbols, key=str)
    }
    random = Random(0)
    for _ in range(_TRIES if all(allowed.values()) else 0):
        yield {name: random.choice(values) for name, values in allowed.items()}


def _is_model(d: Derivation, model: Mapping[str, Rational]) -> bool:
    for premise in d.premises:
        indices = [index for index in d.signs.ranges if index in premise.gap.free_symbols]
        for place in product(*(range(1, int(_value(model, d.signs.ranges[one])) + 1) for one in indices)):
            at_place = {**model, **{one.name: value for one, value in zip(indices, place, strict=True)}}
            gap = _value(at_place, premise.gap).evalf(30, chop=True)
            if not (gap.is_zero if premise.is_equality else gap.is_nonnegative):
                return False
    return True


def _value(model: Mapping[str, Any], expression: Expr) -> Expr:
    expression = expression.xreplace({one: model[one.base.name] for one in expression.atoms(Indexed)})
    return expression.subs({one: model[one.name] for one in expression.free_symbols}).doit()
