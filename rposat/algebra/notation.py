"""Formulas as a paper would print them: with no dots, few indices, and the roots of a product under one sign.

The text is that of `printing`, in which √(…), x² and x_{h} mean what they say. A display may also hold
\\frac{…}{…}. `rposat.report.mathematics` sets it in LaTeX and HTML.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

from sympy import Abs, Add, Expr, Indexed, Integer, Mul, Rational, Sum, Symbol, log

from rposat.algebra.kernel.terms import symbols_in
from rposat.algebra.printing import to_the_power

_HALF = Rational(1, 2)


@dataclass(frozen=True)
class Notation:
    """How one paper writes its formulas.

    name    gives the text of a symbol or of an array's entry
    order   the letters, in the order in which they stand in a product
    means   for the indices of a sum and the names of its weights, how it is written, as "⟨π, %s⟩"
    point   the index that is written as an argument, as in P(y), wherever no mean is taken over it
    short   maps each abbreviation to what it stands for
    """

    name: Callable[[Expr], str]
    order: str
    means: Mapping[tuple[str, str], str]
    point: Symbol | None
    short: dict[Symbol, Expr] = field(default_factory=dict)
    displayed: bool = False

    def terms(self, terms: Sequence[Expr]) -> str:
        """Write a sum with its terms in the order given."""
        return " + ".join(map(self, terms)).replace("+ −", "− ")

    def __call__(self, part: Expr) -> str:
        if isinstance(part, Symbol | Indexed):
            has_point = self.point in symbols_in(self.short.get(part, part)) and part != self.point
            return self._name(part) + (f"({self.point})" if has_point else "")
        if isinstance(part, Add):
            return self.terms(sorted(part.args, key=self._place_in_sum))
        if isinstance(part, Sum):
            return self._sum(part)
        if isinstance(part, Abs):
            return f"|{replace(self, displayed=False)(part.args[0])}|"
        if part.is_Mul or part.is_Pow or part.is_Rational:
            return self._product(part)
        name = "ln" if isinstance(part, log) else type(part).__name__.lower()
        if part.args[0].is_Atom and not part.args[1:] and self(part.args[0]).isalnum():
            return f"{name} {self(part.args[0])}"
        return f"{name}({', '.join(map(self, sorted(part.args, key=lambda one: not one.is_Symbol)))})"

    def _name(self, part: Expr) -> str:
        return part.name if part in self.short else self.name(part)

    def _place_in_sum(self, term: Expr) -> tuple[object, ...]:
        number, rest = term.as_coeff_Mul()
        return bool(number < 0), term.is_Rational, sorted(map(self._place, Mul.make_args(rest)))

    def _place(self, factor: Expr) -> tuple[int, int, str]:
        """Numbers come first in a product, then letters, then brackets and functions, and sums last."""
        base = factor.base if factor.is_Pow else factor
        if isinstance(base, Symbol | Indexed):
            name = self._name(base)
            return 1, (self.order + name[0]).index(name[0]), name
        return 0 if base.is_Rational else 3 if isinstance(base, Sum) else 2, 0, self(base)

    def _sum(self, total: Sum) -> str:
        indices = "".join(str(index) for index in total.variables)
        inner = replace(self, point=None if self.point in total.variables else self.point, displayed=False)
        factors = {inner(one).replace(" ", ""): one for one in Mul.make_args(total.function)}
        for (over, weights), form in self.means.items():
            if indices.startswith(over) and factors.keys() >= {*weights.split()}:
                rest = Mul(*(one for name, one in factors.items() if name not in weights.split()))
                is_bare = rest.as_base_exp()[0].is_symbol or not form.endswith("%s")
                text, limits = (
                    form % (inner(rest) if is_bare else f"[{inner(rest)}]"),
                    total.limits[len(over) :],
                )
                break
        else:
            text, limits = self._enclosed(total.function), total.limits
        signs = (f"Σ_{{{index}≤{self(last)}}} " for index, _, last in reversed(limits))
        return "".join(signs) + text

    def _product(self, product: Expr) -> str:
        number, rest = product.as_coeff_Mul()
        factors = sorted((one for one in Mul.make_args(rest) if one != 1), key=self._place)
        powers = dict(one.args if one.is_Pow else (one, Integer(1)) for one in factors)
        # A power such as H^{3/2} goes under the root only if everything does.
        all_halves = all(power.q == 2 for power in powers.values())
        rooted = {base: 2 * x for base, x in powers.items() if all_halves or abs(x) == _HALF}
        if rooted.get(2) == 1 and number.q % 2 == 0 and len(rooted) > 1:
            rooted[Integer(2)], number = Integer(-1), 2 * number  # sympy writes √(x/2) as √2·√x/2
        above, below = self._sides({base: x for base, x in powers.items() if base not in rooted})
        if number.q % 5 == 0 and 10**6 % number.q == 0 and abs(number.p) > 9:
            above.insert(0, str(Decimal(abs(number.p)) / number.q))
        else:
            above, below = _led_by(abs(number.p), above), _led_by(number.q, below)
        # A sum, or the root of a fraction, stands after the rest of a display and not above its bar.
        ends_in_sum = bool(factors) and isinstance(factors[-1], Sum)
        last = [above.pop()] if ends_in_sum else []
        if rooted and max(rooted.values()) < 0:
            below.append(self._root({base: -x for base, x in rooted.items()}))
        elif rooted:
            (last if min(rooted.values()) < 0 else above).append(self._root(rooted))
        if self.displayed and below and (above or ends_in_sum):
            above, below = [self._fraction(above, below)], []
        return ("−" if number < 0 else "") + self._fraction([*above, *last], below)

    def _sides(self, powers: Mapping[Expr, Expr]) -> tuple[list[str], list[str]]:
        """Write the factors of the numerator, and those of the denominator."""
        above = [self._power(base, power) for base, power in powers.items() if power > 0]
        return above, [self._power(base, -power) for base, power in powers.items() if power < 0]

    def _root(self, powers: Mapping[Expr, Expr]) -> str:
        text = self(*powers) if [*powers.values()] == [1] else self._fraction(*self._sides(powers))
        return f"√{text}" if len(text) == 1 or text.isdigit() else f"√({text})"

    def _fraction(self, above: Sequence[str], below: Sequence[str]) -> str:
        top, bottom = _side_by_side(above) or "1", _side_by_side(below)
        if not below:
            return top
        if self.displayed:
            return f"\\frac{{{_unbracketed(above)}}}{{{_unbracketed(below)}}}"
        return f"{top}/({bottom})" if below[1:] else f"{top}/{bottom}"

    def _power(self, base: Expr, power: Expr) -> str:
        text = self._enclosed(base)
        if not base.is_Add and power != 1 and (base.is_Mul or {*text} & {*"*^ "}):
            text = f"({text})"
        return to_the_power(text, power)

    def _enclosed(self, part: Expr) -> str:
        return f"({self(part)})" if part.is_Add else self(part)


def _led_by(number: int, factors: list[str]) -> list[str]:
    return factors if number == 1 else [str(number), *factors]


def _unbracketed(factors: Sequence[str]) -> str:
    """Write one side of a fraction, whose bar makes the brackets of a lone sum needless."""
    text = _side_by_side(factors) or "1"
    return text[1:-1] if len(factors) == 1 and text[0] + text[-1] == "()" else text


def _side_by_side(factors: Sequence[str]) -> str:
    """Join factors directly, but for a space before ln or exp, and a dot before a name such as Var."""
    later = (
        re.sub(r"^(?=[A-Za-z]{2})", " " if one.startswith(("ln", "exp")) else "·", one) for one in factors[1:]
    )
    return "".join([*factors[:1], *later])
