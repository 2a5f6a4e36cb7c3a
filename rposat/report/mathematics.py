"""Set the formulas of a written proof in LaTeX and in HTML. `rposat.algebra.notation` gives their form.

The page has hundreds of them, and matplotlib takes 30 ms for each. So the browser lays these out.
"""

import html
import re
import unicodedata
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from markupsafe import Markup

from rposat.errors import printable
from rposat.report.tex import as_mathematics, as_text
from rposat.report.wording import with_scripts

_FUNCTIONS = ("ln", "min", "max", "exp")
_WORDS = (*_FUNCTIONS, "KL", "kl", "Var", "ref", "Reg", "err", "(i)", "(ii)", "(iii)", "(iv)")
_TOKEN = re.compile(
    rf"\\frac|{'|'.join(map(re.escape, _WORDS))}|\d+(?:\.\d+)?|[⁰¹²³⁴-⁹]+|[₀-₉]+|.[\u0300-\u036f]?", re.DOTALL
)
_CLOSING = {"{": "}", "(": ")"}
_SPAN = re.compile(r"\$([^$]+)\$|`([^`]+)`")
_BOTH_SCRIPTS = re.compile(r"<sup>(?:(?!</?su[bp]>).)*</sup><sub>(?:(?!</?su[bp]>).)*</sub>")
_DEEPEST = 20


class _Style(NamedTuple):
    """`forms` has a template for each construction, and `atom` sets any other token."""

    forms: dict[str, str]
    atom: Callable[[str], str]
    tall: str  # a formula with this in it needs tall brackets


def _latex_atom(token: str) -> str:
    if token in _WORDS:
        return f"\\{token} " if token in _FUNCTIONS else rf"\mathrm{{{token}}}"
    letters = unicodedata.normalize("NFD", token)
    if accent := {"\u0304": "bar", "\u0302": "hat", "\u0303": "tilde"}.get(letters[1:]):
        return rf"\{accent}{{{_latex_atom(letters[0])}}}"
    return {"Σ": r"\sum", "E": r"\mathbb{E}", "\N{EM SPACE}": r"\qquad ", "′": "'"}.get(token, token)


def _html_atom(token: str) -> str:
    text = html.escape(unicodedata.normalize("NFC", token))
    if token[1:] == "\u0304":
        return f'<i class="{"low-bar" if token.islower() else "high-bar"}">{html.escape(token[0])}</i>'
    if token == "Σ":
        return '<span class="sum">Σ</span>'
    return f"<i>{text}</i>" if token[0].isalpha() and token not in (*_WORDS, "E", "Ê") else text


_LATEX = _Style(
    {
        "√": r"\sqrt{%s}",
        "^": "^{%s}",
        "_": "_{%s}",
        r"\frac": r"\frac{%s}{%s}",
        "(": r"\left(%s\right)",
    },
    _latex_atom,
    r"\frac",
)
_HTML = _Style(
    {
        "√": '<span class="root">%s</span>',
        "^": "<sup>%s</sup>",
        "_": "<sub>%s</sub>",
        r"\frac": '<span class="fraction"><span>%s</span><span>%s</span></span>',
        "(": '<span class="round">%s</span>',
    },
    _html_atom,
    "fraction",
)


def formula_in_latex(formula: str) -> str:
    """Return the formula for TeX's math mode. One that is not well formed is printed as it is stored."""
    return as_mathematics(_set(formula, _LATEX)) or rf"\text{{{as_text(formula)}}}"


def formula_in_html(formula: str) -> Markup:
    stacked = _BOTH_SCRIPTS.sub(r'<span class="scripts">\g<0></span>', _set(formula, _HTML))
    return Markup(f'<span class="math">{stacked}</span>')


def prose_in_html(text: str) -> Markup:
    return Markup(prose(text, with_scripts, formula_in_html, Markup("<code>{}</code>").format))


def prose(text: str, *setters: Callable[[str], str]) -> str:
    """Set a paragraph with three functions: for its words, for its $formulas$ and for its `names`."""
    parts = _SPAN.split(text)
    return "".join(str(setters[place % 3](part)) for place, part in enumerate(parts) if part)


def _set(formula: str, style: _Style) -> str:
    tokens = deque(_TOKEN.findall("\N{EM SPACE}".join(map(printable, formula.split("\N{EM SPACE}")))))

    def until(end: str, depth: int) -> Iterator[str]:
        while tokens and (token := tokens.popleft()) != end:
            yield item(token, depth)

    def item(token: str, depth: int, is_argument: bool = False) -> str:
        if depth > _DEEPEST:
            return style.atom(token)
        if token in _CLOSING:
            inside = "".join(until(_CLOSING[token], depth + 1))
            if is_argument or token == "{":
                return inside
            return style.forms[token] % inside if style.tall in inside else token + inside + _CLOSING[token]
        if token in style.forms:
            arguments = range(style.forms[token].count("%s"))
            return style.forms[token] % tuple(
                item(tokens.popleft() if tokens else " ", depth + 1, True) for _ in arguments
            )
        if token == "*" or (token.isdigit() and not token.isascii()):
            return style.forms["_" if "₀" <= token <= "₉₉" else "^"] % unicodedata.normalize("NFKC", token)
        return style.atom(token)

    return "".join(until("", 0))
