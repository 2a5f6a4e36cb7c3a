"""A document as Markdown and as LaTeX. In its text, V^k and S^{3/2} are scripts and all else is literal."""

import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from pylatexenc.latexencode import RULE_DICT, UnicodeToLatexConversionRule, UnicodeToLatexEncoder

from rposat.algebra.worked import WorkedLine
from rposat.errors import printable
from rposat.report.page.wording import SCRIPT

_MARKUP = re.compile(r"[\\`*_\[\]<>|#$&~]")
_IN_MATH = {"√": r"\surd", "·": r"\cdot", "′": "'", "¹": "^1", "²": "^2", "³": "^3", "→": r"\to"}
_ENCODER = UnicodeToLatexEncoder(
    conversion_rules=[
        UnicodeToLatexConversionRule(RULE_DICT, {ord(sign): f"${tex}$" for sign, tex in _IN_MATH.items()}),
        "defaults",
    ],
    replacement_latex_protection="braces-all",
    unknown_char_policy="unihex",
    unknown_char_warning=False,
)
_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern,amsmath,amssymb}
\usepackage[margin=2.2cm]{geometry}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.5em}
\raggedright
\newcommand{\entry}[1]{\par{\leftskip=1.5em\parskip=0.2em\hangindent=1.5em #1\par}}
\newcommand{\step}[4]{\par{\small\leftskip=\dimexpr 3em+#1em*2\relax\parskip=0.2em\hangindent=1.5em
  \leavevmode\llap{[#2]\enspace}#3\quad\textsl{#4}\par}}
\begin{document}
"""


@dataclass(frozen=True)
class Heading:
    """Level 0 is the title."""

    level: int
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""


@dataclass(frozen=True)
class Display:
    latex: str


@dataclass(frozen=True)
class Entries:
    texts: Sequence[str]


@dataclass(frozen=True)
class Steps:
    lines: Sequence[WorkedLine]


Part = Heading | Paragraph | Display | Entries | Steps


def as_markdown(parts: Iterable[Part]) -> str:
    return "\n\n".join(filter(None, map(_markdown_part, parts))) + "\n"


def as_latex(parts: Iterable[Part]) -> str:
    """For pdflatex, with only the packages that every TeX has."""
    return _PREAMBLE + "\n\n".join(filter(None, map(_latex_part, parts))) + "\n\n\\end{document}\n"


def _markdown_part(part: Part) -> str:
    match part:
        case Heading(level, text):
            return f"{'#' * (level + 1)} {_markdown(text)}"
        case Paragraph(text, lead):
            return f"**{_markdown(lead)}** " * bool(lead) + _markdown(text)
        case Display(latex):
            return f"$$\n{latex}\n$$"
        case Entries(texts):
            return "\n".join(f"- {_markdown(text)}" for text in texts)
        case Steps(lines):
            return "\n".join(_preformatted(number, line) for number, line in enumerate(lines, 1))


def _preformatted(number: int, line: WorkedLine) -> str:
    margin = f"    {f'[{number}]':>5} " + "    " * line.depth
    text = printable(f"{line.formula}    ← {line.why}")
    return textwrap.fill(
        text, 110, initial_indent=margin, subsequent_indent=" " * (len(margin) + 2), break_on_hyphens=False
    )


def _markdown(text: str) -> str:
    def escaped(plain: str) -> str:
        return _MARKUP.sub(r"\\\g<0>", plain)

    return _with_scripts(text, escaped, {"^": "<sup>{}</sup>", "_": "<sub>{}</sub>"})


def _latex_part(part: Part) -> str:
    match part:
        case Heading(0, text):
            return rf"{{\LARGE {_latex(text)}\par}}"
        case Heading(level, text):
            return rf"\{'sub' * (level - 1)}section*{{{_latex(text)}}}"
        case Paragraph(text, lead):
            return rf"\textbf{{{_latex(lead)}}} " * bool(lead) + _latex(text)
        case Display(latex):
            return rf"\entry{{$\displaystyle {latex}$}}"
        case Entries(texts):
            return "\n".join(rf"\entry{{{_latex(text)}}}" for text in texts)
        case Steps(lines):
            return "\n".join(
                rf"\step{{{line.depth}}}{{{number}}}{{{_latex(line.formula)}}}{{{_latex(line.why)}}}"
                for number, line in enumerate(lines, 1)
            )


def _latex(text: str) -> str:
    def escaped(plain: str) -> str:
        pieces = re.split("(.)\u0304", unicodedata.normalize("NFC", plain))
        encoded = map(_ENCODER.unicode_to_latex, pieces)
        return "".join(rf"\={{{one}}}" if place % 2 else one for place, one in enumerate(encoded))

    return _with_scripts(text, escaped, {"^": r"\textsuperscript{{{}}}", "_": r"\textsubscript{{{}}}"})


def _with_scripts(text: str, escaped: Callable[[str], str], forms: Mapping[str, str]) -> str:
    text = printable(text)
    if not (found := SCRIPT.search(text)):
        return escaped(text)
    inside, rest = (
        _with_scripts(one, escaped, forms) for one in (found[2] or found[3] or "", text[found.end() :])
    )
    return escaped(text[: found.start()]) + forms[found[1]].format(inside) + rest
