"""Formulas on one line, as a reader would write them: √(A·t), Σ_{y≤S} P̄[y], x^{3/2}.

The kernel words its answers with these functions, and no answer depends on them.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from textwrap import shorten
from typing import Any

from sympy import Basic, Expr, Rational, Symbol, log
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.pretty.pretty_symbology import greek_unicode
from sympy.printing.str import StrPrinter

_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_LETTERS = {**greek_unicode, "ell": "ℓ"}


def plainly(expression: Expr) -> str:
    return _Plain().doprint(expression).replace("-", "−")


def to_the_power(base: str, power: Expr) -> str:
    if power == 1:
        return base
    if power.is_Integer and power > 0:
        return base + str(power).translate(_RAISED)
    return f"{base}^{{{plainly(power)}}}"


def brief(expression: Expr) -> str:
    """Write the expression as sympy does, cut to about 90 characters."""
    text = str(expression)
    if " " in text[:88]:
        return shorten(text, 90, placeholder=" …")
    return f"{text[:90]}…" if len(text) > 90 else text


def not_exact(expression: Expr) -> str:
    """Say that an expression may not be an exact real number, and what would make it one."""
    text = f"{plainly(expression)} is not known to be an exact real number"
    if expression.is_Float:
        return f"{float(expression)} is a float, so it is not known to be an exact real number. Use Rational"
    if expression.is_Symbol or expression.is_Indexed:
        return f"{text}. Declare it with real=True, nonnegative=True or positive=True"
    if expression.is_Pow or isinstance(expression, log):
        sign = "at least 0" if expression.is_Pow and expression.exp.is_positive else "positive"
        return f"{text}. Show first that {plainly(expression.args[0])} is {sign}"
    return text


def not_a_fact(given: Any) -> str:
    """Say that what a step was given is no fact of its derivation."""
    if isinstance(given, tuple | list):
        return f"{len(given)} facts were given where one belongs. Pick one by its place, as in counts[0]"
    text = given.in_full() if hasattr(given, "in_full") else getattr(given, "id", given)
    return (
        f"“{text}” was not established in this derivation. Give what a step returned, or the link was handed"
    )


def listed(heading: str, names: Iterable[str]) -> str:
    """Return a sentence that names each premise once, or nothing if there are none."""
    joined = "; ".join(dict.fromkeys(names))
    return f" {heading}: {joined}." if joined else ""


def grouped(named_formulas: Iterable[str]) -> list[str]:
    """Join the formulas that share a name, so that the name is given once."""
    groups: dict[str, list[str]] = {}
    for name, _, formula in (one.rpartition(": ") for one in named_formulas):
        groups.setdefault(name, []).append(formula)
    return [f"{name}: {'; '.join(formulas)}." for name, formulas in groups.items()]


def compact(formula: str) -> str:
    """Write products as orders are written, without dots: 2L² for 2·L²."""
    return re.sub(r"·(?![a-z]{2}|\d)", "", formula)


def values_in(
    sides: Iterable[Expr], numbers: Mapping[Expr, Expr], decimal: Callable[[Expr, int], str]
) -> str:
    """List the values of the symbols in these expressions, with at most 16 entries of each array."""
    used, entries = {one for side in sides for one in side.atoms(Symbol)}, defaultdict(list)
    for one, number in numbers.items():
        if (name := one.base.label if one.is_Indexed else one) in used:
            entries[name].append(decimal(number, 12 if number.is_Rational else 6))
    lists = {name: ", ".join([*some[:16], "…"] if some[16:] else some) for name, some in entries.items()}
    return ", ".join(
        f"{plainly(name)} = " + (f"({text})" if len(entries[name]) > 1 else text)
        for name, text in lists.items()
    )


def written(terms: Iterable[Sequence[Rational]], sizes: Sequence[Symbol]) -> str:
    """Write an order as a sum of terms, each of which is given by its powers of the sizes."""
    return " + ".join(_written_term(powers, sizes) for powers in terms)


def _written_term(powers: Sequence[Rational], sizes: Sequence[Symbol]) -> str:
    if max(power.q for power in powers) == 2:
        return f"√({_written_term(tuple(2 * power for power in powers), sizes)})"
    factors = [to_the_power(str(size), power) for size, power in zip(sizes, powers, strict=False) if power]
    return "".join(factors) or "1"


@lru_cache(maxsize=2**14, typed=True)  # the lines of a chain share most of their parts
def _text(part: Basic) -> str:
    return StrPrinter._print(_Plain({"full_prec": False}), part)


class _Plain(StrPrinter):
    def _print(self, part: Any, **options: Any) -> str:
        return _text(part) if isinstance(part, Basic) and not options else super()._print(part, **options)

    def _print_Symbol(self, symbol: Any) -> str:
        name = re.sub("[A-Za-z]+", lambda word: _LETTERS.get(word[0], word[0]), symbol.name)
        name = re.sub(r"_(\d)$", lambda digit: digit[1].translate(_LOWERED), name)
        return re.sub(r"\b(\w)bar\b", "\\1\u0304", name).replace("^*", "*")

    def _print_Sum(self, total: Any, sign: str = "Σ") -> str:
        ranges = ", ".join(
            "≤".join(map(self._print, (index, last) if first == 1 else (first, index, last)))
            for index, first, last in reversed(total.limits)
        )
        return f"{sign}_{{{ranges}}}({self._print(total.function)})"

    def _print_Product(self, total: Any) -> str:
        return self._print_Sum(total, "Π")

    def _print_Abs(self, size: Any) -> str:
        return f"|{self._print(size.args[0])}|"

    def _print_log(self, logarithm: Any) -> str:
        return f"ln({self.stringify(logarithm.args, ', ')})"

    def _print_LatticeOp(self, extreme: Any) -> str:
        return f"{type(extreme).__name__.lower()}({self.stringify(extreme.args, ', ')})"

    def _print_Pow(self, power: Any, rational: bool = False) -> str:
        return self._print_Mul(power)

    def _print_Mul(self, product: Any) -> str:
        number, factors = product.as_coeff_mul()
        powers = [one.args if one.is_Pow else (one, Rational(1)) for one in factors]
        below = [(base, -power) for base, power in powers if power.is_Rational and power < 0]
        above = [(base, power) for base, power in powers if not (power.is_Rational and power < 0)]
        top, bottom = self._factors(abs(number.p), above) or ["1"], self._factors(number.q, below)
        divisor = "" if not bottom else f"/{bottom[0]}" if len(bottom) == 1 else f"/({'·'.join(bottom)})"
        return ("-" if number.p < 0 else "") + "·".join(top) + divisor

    def _factors(self, number: int, powers: list[tuple[Expr, Expr]]) -> list[str]:
        """Write each factor of a product, with the square roots gathered under one sign."""
        rooted = [base for base, power in powers if power == Rational(1, 2)]
        words = [] if number == 1 else [str(number)]
        for base, power in powers:
            if power != Rational(1, 2):
                bare = base.is_Symbol or base.is_Function or base.is_Indexed or base.is_Integer
                enclosed = (
                    base.is_Add or not (bare or power == 1) or (power != 1 and "^" in self._print(base))
                )
                words.append(to_the_power(f"({self._print(base)})" if enclosed else self._print(base), power))
        if len(rooted) == 1:
            text = self._print(rooted[0])
            words.append(f"√{text}" if rooted[0].is_Symbol or rooted[0].is_Integer else f"√({text})")
        elif rooted:
            words.append(f"√({'·'.join(self.parenthesize(one, PRECEDENCE['Add']) for one in rooted)})")
        return words
