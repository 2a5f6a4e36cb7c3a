"""Write numbers, names and formulas for a reader."""

import html
import re
import unicodedata
from collections.abc import Callable
from math import isfinite
from urllib.parse import quote

from markupsafe import Markup

from rposat.errors import printable, several
from rposat.plugin.paper import Paper
from rposat.running.documents import plain
from rposat.running.result import Result
from rposat.trace import Settings

SNAPSHOT_CAVEAT = "A snapshot refutes only a one-step implication: a real run may never reach that state."
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_SPELT_OUT = str.maketrans({"\u0304": "bar", "*": "star", "'": ""})
_LONGEST_NAME = 120  # in bytes, of the 255 that a file system allows
# ^{3/2}, ^ref, ^k, _{h+1} or _h; an underscore inside a name such as bonus_scale is none.
_SCRIPT = re.compile(r"([\^_])(?:\{([^{}]+)\}|(ref|∞|[^\W_][\u0300-\u036f]*+)(?![a-z]))")
_PLAIN_SCRIPT = re.compile(r"[\^_](ref|[^\W_]|\{[^\W_]+([-−+/≥≤,^][^\W_])*\})")


def power_of_ten(exponent: int) -> str:
    return f"10{str(exponent).translate(_SUPERSCRIPTS)}"


def number(value: float | None, digits: int = 3) -> str:
    """Write a number as 0.0712, 12,300 or 4.2·10⁻⁷."""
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
    """Write a usage with the digits that it takes to tell a close call from a violation."""
    digits = 3
    while value is not None and value != 1 and number(value, digits) == "1" and digits < 6:
        digits += 1
    return number(value, digits)


def count(value: int) -> str:
    return f"{value:,}" if value < 10**10 or value % 10**8 else number(value, 12)


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def slug(name: str) -> str:
    """Return `name` as it can stand in an anchor. No two names give the same."""
    escaped = quote(name, safe="", errors="backslashreplace").replace("_", "%5F").replace("~", "%7E")
    return escaped.replace("%", "_")


def file_name(name: str) -> str:
    """Return `name` in words and hyphens, which any system can store and a person can type.

    >>> file_name("Reg₁ against R̄: β/√n")
    'Reg1-against-Rbar-beta-n'
    """
    simple = unicodedata.normalize("NFKC", name).translate(_SPELT_OUT)
    spelt = re.sub("[α-ωΑ-Ω]", lambda one: unicodedata.name(one[0], "").rpartition(" ")[2].lower(), simple)
    words = "-".join(re.findall(r"[^\W_]+(?:[._][^\W_]+)*", spelt))
    return words.encode()[:_LONGEST_NAME].decode(errors="ignore")


def mark_scripts(text: str, escaped: Callable[[str], str], raised: str, lowered: str) -> str:
    """Put each script of `text`, as in V^k, into the template `raised` or `lowered`, and escape all else."""
    written, done = "", 0
    for found in _SCRIPT.finditer(text):
        inside = mark_scripts(found[2] or found[3], escaped, raised, lowered)
        written += escaped(text[done : found.start()]) + (raised if found[1] == "^" else lowered) % inside
        done = found.end()
    return written + escaped(text[done:])


def with_scripts(text: str) -> Markup:
    """Return the harness's own prose as HTML, with V^k and S^{3/2} raised. It is not for users' labels."""
    return Markup(mark_scripts(printable(text), html.escape, "<sup>%s</sup>", "<sub>%s</sub>"))


def as_mathtext(text: str) -> str:
    """Raise the scripts in a figure's label. Text that matplotlib would misread is left as it is."""

    def formula(found: re.Match[str]) -> str:
        script = mark_scripts(found[0], str, "^{%s}", "_{%s}")
        return rf"$\mathregular{{{script}}}$" if _PLAIN_SCRIPT.fullmatch(found[0]) else found[0]

    return text if {*text} & {*"$\\"} else _SCRIPT.sub(formula, text)


def bold_opening(sentence: str) -> Markup:
    """Return a line of a conclusion, with its first clause in bold."""
    found = re.search("[:,.] ", sentence)
    end = found.start() + 1 if found else len(sentence)
    return Markup("<b>{}</b>{}").format(with_scripts(sentence[:end]), with_scripts(sentence[end:]))


def apart(left: float, right: float) -> tuple[str, str]:
    """Write two numbers with the digits it takes to tell them apart."""
    digits = next((digits for digits in range(4, 17) if number(left, digits) != number(right, digits)), 4)
    return number(left, digits), number(right, digits)


def described(run: Result) -> str:
    """Describe a run in one line: its sizes, its length, and the settings that it was given."""
    length = several(run.episodes, "episode")
    if run.partial:
        length += " (interrupted)"
    if run.from_episode:
        length += f" from a snapshot at episode {count(run.from_episode)}"
    seed = [] if run.seed is None else [f"seed {run.seed}"]
    sizes = f"S = {run.states}, A = {run.actions}, H = {run.horizon}"
    return " · ".join([sizes, length, *seed, f"δ = {number(run.settings.delta)}", *switches(run.settings)])


def switches(settings: Settings) -> list[str]:
    """Name the scale of the bonus unless it is 1, and each on-or-off setting that is on."""
    scaled = [] if settings.bonus_scale == 1 else [f"bonus scaled by {number(settings.bonus_scale)}"]
    return [*scaled, *(name.replace("_", " ") for name, value in plain(settings).items() if value is True)]


def title_of(paper: Paper, statement: str) -> str:
    known = paper.outline.statements.get(statement)
    return known.title if known else statement


def statement_of(paper: Paper, claim: str, in_rewards: bool = False) -> Markup:
    """Return what a claim says, as HTML. It is empty for a user's claim, of which only the id is stored."""
    known = paper.catalogue.claims.get(claim)
    return with_scripts(known.worded(known.statement, in_rewards or paper.in_rewards) if known else "")
