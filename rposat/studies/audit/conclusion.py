"""The answer of an audit in a few sentences, computed from its verdicts. Each line is a paragraph."""

from collections.abc import Iterator, Mapping, Sequence

from rposat.algebra.chain import ChainResult
from rposat.plugin.outline import Outline
from rposat.studies.audit.verdicts import Judgement

_MOST_ERRATA = 4
_BY_VERDICT = {
    "refuted": "It is false as printed.",
    "proved": "It is established as printed: it is machine-checked, as is each statement that it uses.",
    "supported": "Runs support it. That is evidence, not a proof.",
    "violated": "It is not established: a run breaks the explicit bound that tests it, without refuting it.",
    "unexercised": "It is not established: nothing has tested it.",
}


def conclusion(outline: Outline, found: Mapping[str, Judgement]) -> str:
    """What the main statement claims, whether it stands as printed and with repairs, and what to change."""
    if not (main := main_statement(outline, found)):
        return "No statement was judged."
    statement, judged = outline.statements[main], found[main]
    lines = [f"{statement.title} claims: {statement.says}", _as_printed(outline, main, found)]
    on_its_path = {main, *outline.foundations[main]}
    errata = [one for one in outline.errata.values() if on_its_path & {*one.statements}]
    serious = [one for one in errata if one.kind != "typo"][:_MOST_ERRATA]
    changes = [f"{one.where}: {first_sentence(one.repair)}" for one in serious]
    if judged.repaired:
        lines += _with_repairs(judged.repaired)
        changes = [*judged.repaired.changes, *changes]
    elif serious:
        lines.append("The errata give repairs, but no checked proof joins them.")
    if changes:
        lines.append("What the authors must change, most important first:")
        lines += [f"{number}. {change}" for number, change in enumerate(changes, 1)]
    return "\n".join(lines)


def main_statement(outline: Outline, found: Mapping[str, Judgement]) -> str | None:
    """The theorem that rests on the most, or else any statement that does."""
    asserted = [id for id, one in found.items() if one.verdict != "definition"]
    return max(
        asserted, key=lambda id: (id.startswith("theorem"), len(outline.foundations[id])), default=None
    )


def first_sentence(text: str) -> str:
    sentence, stop, _ = text.partition(". ")
    return sentence + stop.strip()


def several(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def abridged(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def _as_printed(outline: Outline, main: str, found: Mapping[str, Judgement]) -> str:
    judged = found[main]
    if not judged.applies:
        return f"It does not apply. {judged.because}"
    if judged.verdict == "refuted":
        return f"{_BY_VERDICT['refuted']} {judged.because}"
    below = {id: found[id].verdict for id in outline.foundations[main] if id in found}
    false = [id for id in below if below[id] == "refuted"]
    gaps = [id for id in (main, *judged.rests_on_gaps) if outline.derivation(id) == "gap" and id not in false]
    shaky = [id for id in below if below[id] == "violated"]
    faults = [
        *[f"uses {several(len(false), 'false numbered statement')}"] * bool(false),
        *[f"has gaps at {several(len(gaps), 'other' if false else 'statement')}"] * bool(gaps),
        *[f"uses {several(len(shaky), 'statement')} whose test fails in a run"] * bool(shaky),
    ]
    if faults:
        return f"It is not established as printed: its proof {' and '.join(faults)}. None of that refutes it."
    weak = ("supported", "unexercised") if judged.verdict == "proved" else ("unexercised",)
    titles = abridged([outline.statements[id].title for id in outline.statements if below.get(id) in weak])
    if judged.verdict != "proved":
        return _BY_VERDICT[judged.verdict] + f" It also uses what nothing has tested: {titles}." * bool(
            titles
        )
    if titles:
        return (
            f"It is not established: its own step is machine-checked, but uses what is not proved: {titles}."
        )
    return _BY_VERDICT["proved"] + " Only a reader can tell that the proofs' premises are the paper's."


def _with_repairs(chain: ChainResult) -> Iterator[str]:
    if chain.open:
        yield f"With repairs it is not established: its chain leaves {several(len(chain.open), 'step')} open."
        return
    facts = several(len(chain.cited), "textbook fact")
    yield f"With repairs it is proved, by a machine-checked chain from {facts}. {chain.says}"
    if chain.order:
        yield f"That bound is {chain.order}." + f" Its first term leads once {chain.leads_from}." * bool(
            chain.leads_from
        )
    if chain.as_printed and not chain.as_printed.open:
        yield f"It is also proved for the unchanged algorithm. {chain.as_printed.says}"
