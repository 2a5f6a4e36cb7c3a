"""Numbers and names as a page shows them."""

import re
from math import isfinite
from urllib.parse import quote

from markupsafe import Markup

from rposat.errors import printable
from rposat.plugin.loaded import LoadedPaper
from rposat.studies.audit.verdicts import Judgement

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# ^{3/2}, ^ref, ^k, _{h+1} or _h; an underscore inside a name such as bonus_scale is none.
_SCRIPT = re.compile(r"([\^_])(?:\{([^{}]*)\}|(ref|∞|[^\W_]\u0304?)(?![a-z]))")


def power_of_ten(exponent: int) -> str:
    return f"10{str(exponent).translate(_SUPERSCRIPTS)}"


def number(value: float | None, digits: int = 3) -> str:
    """0.0712, 12,300 or 4.2·10⁻⁷."""
    if value is None:
        return "–"
    if not isfinite(value):
        return "not finite"
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        text = f"{value:,.0f}" if abs(value) >= max(10 ** (digits - 1), 999) else f"{value:.{digits}g}"
    else:
        mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
        text = f"{float(mantissa):g}·{power_of_ten(int(exponent))}".removeprefix("1·")
    return text.replace("-", "−")


def usage(value: float | None) -> str:
    """With the digits it takes to tell a close call from a violation."""
    digits = 3
    while value is not None and value != 1 and number(value, digits) == "1" and digits < 6:
        digits += 1
    return number(value, digits)


def count(value: int) -> str:
    return f"{value:,}" if value < 10**10 or value % 10**8 else number(value, 12)


def several(amount: int, noun: str, plural: str = "") -> str:
    return f"{count(amount)} {noun if amount == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def slug(name: str) -> str:
    """`name` as it can stand in an anchor or a file's name. No two names give the same."""
    escaped = quote(name, safe="", errors="backslashreplace").replace("_", "%5F").replace("~", "%7E")
    return escaped.replace("%", "_")


def with_scripts(text: str) -> Markup:
    """The harness's own prose, with V^k and S^{3/2} raised. It is not for users' labels."""

    def script(found: re.Match[str]) -> str:
        tag = "sup" if found[1] == "^" else "sub"
        return f"<{tag}>{_SCRIPT.sub(script, found[2] or found[3] or '')}</{tag}>"

    return Markup(_SCRIPT.sub(script, str(Markup.escape(printable(text)))))


def word(found: Judgement) -> str:
    return found.verdict if found.applies else "inapplicable"


def title_of(paper: LoadedPaper, statement: str) -> str:
    known = paper.outline.statements.get(statement)
    return known.title if known else statement


def statement_of(paper: LoadedPaper, claim: str, in_rewards: bool = False) -> Markup:
    """Nothing for a user's own claim, of which a document holds only the id."""
    known = paper.catalogue.claims.get(claim)
    return with_scripts(known.worded(known.statement, in_rewards or paper.in_rewards) if known else "")
