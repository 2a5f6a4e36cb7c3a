"""What a view of a result is made of. The terminal, Markdown, LaTeX and HTML each set these in their way.

A `tone` is a word such as "held", "violated", "quiet", "strong" or "notice", which a back end turns into a
colour or a weight. A `note` is a detail that only a page has room for, and an `id` is an anchor on a page.
All text is literal, since it may be a user's.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rposat.algebra.worked import WorkedLine
    from rposat.algebra.written import Passage


@dataclass(frozen=True)
class Heading:
    """Level 0 is the title. In the terminal, a `silent` heading only leaves a blank line."""

    level: int
    text: str
    id: str = ""
    silent: bool = False


@dataclass(frozen=True)
class Paragraph:
    """`lead` comes first, in bold where that is possible. `command` comes last, and is never broken."""

    text: str
    lead: str = ""
    _: KW_ONLY
    tone: str = ""
    indent: int = 0
    command: str = ""


@dataclass(frozen=True)
class Verdict:
    """The answer. Wherever it stands among the blocks, a page shows it at the top."""

    text: str
    exit_code: int


@dataclass(frozen=True)
class Cell:
    """`aside` follows the text, as an interval follows its mean. On a page, it leads to the id `link`."""

    text: str
    tone: str = ""
    aside: str = ""
    note: str = ""
    id: str = ""
    link: str = ""


@dataclass(frozen=True)
class Table:
    """A column headed ">" is set flush right, and one headed "…" is cut to fit. Groups are set apart.

    `most` limits the rows of each group in the terminal.
    """

    headers: Sequence[str]
    groups: Sequence[Sequence[Sequence[str | Cell]]]
    id: str = ""
    most: int | None = None


@dataclass(frozen=True)
class Finding:
    """What was found in one case or job. The lines of `text` after its first give the particulars."""

    subject: str
    kind: str
    text: str
    tone: str = ""
    lead: str = ""
    command: str = ""
    note: str = ""


@dataclass(frozen=True)
class Findings:
    """`most` limits them in the terminal."""

    entries: Sequence[Finding]
    most: int | None = None


@dataclass(frozen=True)
class Details:
    """Blocks that a page folds away under their title, unless they are `open`."""

    title: str
    blocks: Sequence["Block"]
    id: str
    open: bool


@dataclass(frozen=True)
class Entries:
    """A list. With `verbatim`, nothing in it is set as a formula."""

    texts: Sequence[str]
    verbatim: bool = False


@dataclass(frozen=True)
class Display:
    latex: str


@dataclass(frozen=True)
class Steps:
    lines: Sequence["WorkedLine"]


@dataclass(frozen=True)
class Written:
    """A proof in prose, with its formulas. Its headings are of level 2."""

    passages: Sequence["Passage"]


Block = Heading | Paragraph | Verdict | Table | Findings | Details | Entries | Display | Steps | Written
# A blank line in the terminal.
GAP = Paragraph("")


def badge(word: str) -> Cell:
    """Make a cell of an outcome, in its own tone."""
    return Cell(word, word)
