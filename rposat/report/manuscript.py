"""Set blocks in Markdown or in LaTeX. In prose, V^k and S^{3/2} are scripts, and all else is literal."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rposat.errors import printable
from rposat.report import blocks as kinds
from rposat.report.blocks import Block, Cell
from rposat.report.mathematics import formula_in_latex, prose
from rposat.report.tex import as_mathematics, as_text
from rposat.report.wording import mark_scripts

if TYPE_CHECKING:
    from rposat.algebra.worked import WorkedLine
    from rposat.algebra.written import Passage

_MOST_ROWS = 200  # GitHub drops a summary of over 1 MB
_MARKUP = re.compile(r"[\\`*_\[\]<>|#$&~]")
_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage{amsmath,amssymb}
\usepackage[margin=2.2cm]{geometry}
% amsmath stops at two accents with a box between them, unless these have a value.
\makeatletter\def\macc@kerna{0pt}\def\macc@kernb{0pt}\makeatother
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.5em}
\raggedright
\newcommand{\entry}[1]{\par{\leftskip=1.5em\parskip=0.2em\hangindent=1.5em #1\par}}
\begin{document}
"""


def as_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, map(_markdown_block, blocks))) + "\n"


def as_latex(blocks: Iterable[Block]) -> str:
    """Return a document for pdflatex, with only the packages that every TeX has."""
    body = "\n\n".join(filter(None, map(_latex_block, blocks)))
    wrapped = re.sub("(.{2000}.*?) ", "\\1\n", body)  # TeX reads each line into a buffer of fixed size
    return _PREAMBLE + wrapped + "\n\n\\end{document}\n"


def _markdown_block(block: Block) -> str:
    match block:
        case kinds.Heading(level, text):
            return f"{'#' * (level + 1)} {_markdown(text)}"
        case kinds.Paragraph(text, lead, command=command):
            opening = f"**{_markdown(lead)}** " if lead else ""
            return opening + _markdown(text) + (f" {_code(command)}" if command else "")
        case kinds.Verdict(text):
            return _code(text)
        case kinds.Table(headers, groups):
            rows = [row for group in groups for row in group]
            # The first column holds users' names.
            cells = [[_code_cell(_text(row[0])), *(_escaped(_text(one)) for one in row[1:])] for row in rows]
            return _markdown_table([_escaped(header.lstrip(">…")) for header in headers], cells)
        case kinds.Findings(entries):
            cells = [
                [_code_cell(one.subject), one.kind, "<br>".join(map(_code_cell, one.text.split("\n")))]
                for one in entries
            ]
            return _markdown_table(["Case", "Kind", "Change"], cells)
        case kinds.Details(title, blocks):
            return as_markdown([kinds.Heading(3, title), *blocks]).rstrip()
        case kinds.Display(latex):
            return _markdown_formula(latex) if as_mathematics(latex) else _markdown(latex, scripts=False)
        case kinds.Entries(texts, verbatim):
            return "\n".join(f"- {_code(text) if verbatim else _markdown(text)}" for text in texts)
        case kinds.Steps(lines):
            return "\n".join(_preformatted(number, line) for number, line in enumerate(lines, 1))
        case kinds.Written(passages):
            return "\n\n".join(map(_markdown_passage, passages))


def _markdown_passage(passage: "Passage") -> str:
    if passage.kind == "heading":
        return _markdown_block(kinds.Heading(2, passage.text))
    if passage.kind == "display":
        return _markdown_formula(_numbered(passage))
    # An inline formula stays as text with scripts, which every viewer shows.
    text = prose(passage.text, _with_scripts, _with_scripts, _code)
    return f"**{_markdown(passage.lead)}** {text}" if passage.lead else text


def _markdown_table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (headers, ["---"] * len(headers), *rows[:_MOST_ROWS])]
    if len(rows) > _MOST_ROWS:
        lines.append(f"\nAnd {len(rows) - _MOST_ROWS:,} more, in results.json.")
    return "\n".join(lines)


def _text(cell: str | Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell.text} {cell.aside}".rstrip()


def _code(text: str) -> str:
    """Return a code span. Nothing else keeps GitHub from making links and mentions of users' text."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {printable(text)} {fence}"


def _code_cell(text: str) -> str:
    # A backslash of the user's own must not cancel the one that keeps a bar inside its cell.
    return re.sub(r"(\\*)\|", r"\1\1\\|", _code(text))


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _on_one_line(text))


def _preformatted(number: int, line: "WorkedLine") -> str:
    margin = f"    {f'[{number}]':>5} " + "    " * line.depth
    text = printable(f"{line.formula}    ← {line.why}")
    return textwrap.fill(
        text, 110, initial_indent=margin, subsequent_indent=" " * (len(margin) + 2), break_on_hyphens=False
    )


def _markdown(text: str, scripts: bool = True) -> str:
    marked = _with_scripts(text) if scripts else _escaped(text)
    return re.sub("^[-+]", r"\\\g<0>", marked.strip())  # it would start a list or a rule


def _with_scripts(text: str) -> str:
    return mark_scripts(_on_one_line(text), _escaped, "<sup>%s</sup>", "<sub>%s</sub>")


def _markdown_formula(latex: str) -> str:
    """Return a display in which a viewer with no mathematics finds no tag, link or block either."""
    line = re.sub(r"(\\.)|[%#]", lambda found: found[1] or f"\\{found[0]}", _on_one_line(latex).strip())
    spaced = re.sub(r"<(?=\S)|\](?=\()", r"\g<0> ", line)
    indent = "" if re.match(r"[a-zA-Z\\]", line) else "    "
    return f"$$\n{indent}{spaced}\n$$"


def _latex_block(block: Block) -> str:
    match block:
        case kinds.Heading(0, text):
            return rf"{{\LARGE {_latex(text)}\par}}"
        case kinds.Heading(level, text):
            return rf"\{'sub' * (level - 1)}section*{{{_latex(text)}}}"
        case kinds.Paragraph(text, lead):
            return rf"\textbf{{{_latex(lead)}}} {_latex(text)}" if lead else _latex(text)
        case kinds.Display(latex):
            formula = as_mathematics(latex)
            shown = rf"$\displaystyle {formula}$" if formula else as_text(_on_one_line(latex))
            return rf"\entry{{{shown}}}"
        case kinds.Entries(texts):
            return "\n".join(rf"\entry{{{_latex(text)}}}" for text in texts)
        case kinds.Written(passages):
            text = "\n\n".join(map(_latex_passage, passages))
            return text.replace("\n\n\\[", "\n\\[").replace("\\]\n\n", "\\]\n")  # a display ends no paragraph
        case _:
            raise TypeError(f"A manuscript in LaTeX cannot hold {type(block).__name__}.")


def _latex_passage(passage: "Passage") -> str:
    if passage.kind == "heading":
        return _latex_block(kinds.Heading(2, passage.text))
    if passage.kind == "display":
        return rf"\[ {_numbered(passage)} \]"
    text = prose(passage.text, _latex, lambda one: f"${formula_in_latex(one)}$", _latex_name)
    lead = rf"\textbf{{{_latex(passage.lead)}}} " if passage.lead else ""
    return rf"\par\bigbreak {lead}{{\small {text}}}\par\nobreak" if passage.kind == "lemma" else lead + text


def _numbered(display: "Passage") -> str:
    return formula_in_latex(display.text) + (rf" \tag{{{as_text(display.lead)}}}" if display.lead else "")


def _latex_name(name: str) -> str:
    return rf"\texttt{{{as_text(name)}}}"


def _latex(text: str) -> str:
    return mark_scripts(_on_one_line(text), as_text, r"\textsuperscript{%s}", r"\textsubscript{%s}")


def _on_one_line(text: str) -> str:
    return printable(re.sub(r"\s+", " ", text))
