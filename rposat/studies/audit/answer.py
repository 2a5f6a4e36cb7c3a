"""From the verdicts to the audit's answer in a few sentences. Each line of an answer is a paragraph."""

from collections.abc import Iterator, Mapping, Sequence

from rposat.algebra.chain import ChainResult, ChainVersion
from rposat.errors import several
from rposat.plugin.statements import Outline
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
    """Give the answer for the paper's main statement."""
    main = main_statement(outline, found)
    lines = answer(outline, main, found) if main else ["No statement was judged."]
    by_step = [id for id, one in found.items() if one.step_dependent and id != main]
    lines += [f"{outline.statements[id].title}: {found[id].because}" for id in by_step]
    return "\n".join(lines)


def answer(outline: Outline, id: str, found: Mapping[str, Judgement]) -> list[str]:
    """Say what a statement claims, whether it holds, whether its printed proof does, and what mends that."""
    statement, chain = outline.statements[id], found[id].repaired
    on_its_path = {id, *outline.foundations[id]}
    errata = [one for one in outline.errata.values() if on_its_path & {*one.statements}]
    serious = [one for one in errata if one.kind != "typo"][:_MOST_ERRATA]
    repairs = [f"{one.where}: {first_sentence(one.repair)}" for one in serious]
    if chain and statement.chain and not chain.changes:
        return [*_by_its_chain(outline, id, found, chain), *_numbered("The repairs", repairs)]
    if chain and (printed := proof_as_stated(found[id])):
        faults = _faults(outline, id, found)
        but = ", but its printed proof does not" if faults else ""
        needs = _numbered("What the proof needs", repairs)
        if faults:
            needs[:1] = [" ".join([f"The printed proof {faults}.", *needs[:1]])]
        return [
            f"{statement.title} holds as stated{but}.",
            f"It claims: {statement.says}",
            _proved_as_stated(printed),
            *needs,
            *([_with_changes(statement.title, chain)] if chain.changes else []),
            *in_numbers(printed),
        ]
    lines = [f"{statement.title} claims: {statement.says}", _as_printed(outline, id, found)]
    if chain:
        lines += _with_repairs(chain)
    elif serious:
        lines.append("The errata give repairs, but no checked proof joins them.")
    return lines + _numbered("The repairs", [*(chain.changes if chain else ()), *repairs])


def proof_as_stated(judged: Judgement) -> ChainVersion | None:
    """Return the version of its chain that proves the statement with no change, if one does."""
    if not (judged.repaired and judged.applies) or judged.verdict in ("refuted", "violated"):
        return None
    version = judged.repaired.as_printed or judged.repaired
    return version if version.as_stated and not (version.open or version.changes) else None


def order_in_words(chain: ChainVersion) -> str:
    """Give the order of a chain's bound, and the length of run at which its slower terms are absorbed."""
    if not chain.order:
        return ""
    absorbed = f" {_absorbed(chain)} once {chain.leads_from}." if chain.leads_from else ""
    return f"That bound is {chain.order}.{absorbed}"


def in_numbers(chain: ChainVersion) -> list[str]:
    """Say from which length of run a chain's explicit bound says something, if that was computed."""
    if chain.open or not chain.crossings:
        return []
    lengths = ", and ".join(f"from {one.length} at {one.at}" for one in chain.crossings)
    return [f"In numbers, the chain's bound is below the trivial {chain.crossings[0].trivial} {lengths}."]


def main_statement(outline: Outline, found: Mapping[str, Judgement]) -> str | None:
    """Return the theorem that uses the most other statements. If there is no theorem, any statement may."""
    asserted = [id for id, one in found.items() if one.verdict != "definition"]
    return max(
        asserted, key=lambda id: (id.startswith("theorem"), len(outline.foundations[id])), default=None
    )


def first_sentence(text: str) -> str:
    sentence, stop, _ = text.partition(". ")
    return sentence + stop.strip()


def abridged(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def _as_printed(outline: Outline, main: str, found: Mapping[str, Judgement]) -> str:
    """Say whether a statement is established as it is printed."""
    judged = found[main]
    if not judged.applies:
        return f"It does not apply. {judged.because}"
    if judged.step_dependent:
        return judged.because
    if judged.verdict == "refuted":
        return f"{_BY_VERDICT['refuted']} {judged.because}"
    if faults := _faults(outline, main, found):
        return f"It is not established as printed: its proof {faults}. None of that refutes it."
    below = {id: found[id].verdict for id in outline.foundations[main] if id in found}
    weak = ("supported", "unexercised") if judged.verdict == "proved" else ("unexercised",)
    titles = abridged([outline.statements[id].title for id in outline.statements if below.get(id) in weak])
    if judged.verdict != "proved":
        untested = f" It also uses what nothing has tested: {titles}." if titles else ""
        if judged.sample and judged.sample.in_doubt:
            return f"It is not established. {judged.because}{untested}"
        rate = f" {judged.sample.describe()}" if judged.sample and judged.verdict == "supported" else ""
        if judged.verdict == "supported" and not outline.statements[main].claims:
            return f"A search for a counterexample supports it. That is evidence, not a proof.{untested}"
        why = f" {judged.because}" if judged.verdict == "unexercised" else ""
        return _BY_VERDICT[judged.verdict] + rate + why + untested
    if titles:
        return (
            f"It is not established: its own step is machine-checked, but uses what is not proved: {titles}."
        )
    return _BY_VERDICT["proved"] + " Only a reader can tell that the proofs' premises are the paper's."


def _faults(outline: Outline, main: str, found: Mapping[str, Judgement]) -> str:
    """Say what is wrong with the printed proof of a statement, or return "" if nothing is known to be."""
    below = {id: found[id].verdict for id in outline.foundations[main] if id in found}
    false = [id for id in below if below[id] == "refuted"]
    gaps = [id for id in (main, *found[main].rests_on_gaps) if outline.derivation(id) == "gap"]
    faults = []
    if false:
        faults.append(f"uses {several(len(false), 'false numbered statement')}")
    if others := {*gaps} - {*false}:
        faults.append(f"has gaps at {several(len(others), 'other' if false else 'statement')}")
    if shaky := [id for id in below if below[id] == "violated"]:
        faults.append(f"uses {several(len(shaky), 'statement')} whose test fails in a run")
    return " and ".join(faults)


def _by_its_chain(
    outline: Outline, id: str, found: Mapping[str, Judgement], chain: ChainVersion
) -> Iterator[str]:
    """Give the answer for a statement whose chain is meant to prove it as printed."""
    statement, judged = outline.statements[id], found[id]
    if chain.open or judged.verdict != "proved":
        yield f"{statement.title} claims: {statement.says}"
        if chain.open:
            by_others = "" if judged.verdict == "unexercised" else f" {_as_printed(outline, id, found)}"
            yield f"Its chain does not prove it, and leaves {_open_steps(chain)}.{by_others}"
            yield from (f"{number}. {step.removesuffix('.')}." for number, step in enumerate(chain.open, 1))
        else:
            yield f"It is not proved. {judged.because}"
            if judged.verdict in ("refuted", "violated"):
                yield "Its chain checks, so compare its setting and goal with the agent and the claim."
        return
    faults = _faults(outline, id, found)
    yield f"{statement.title} is proved{f', though its printed proof {faults}' if faults else ''}."
    yield f"It claims: {statement.says}"
    chance = "with probability at least 1 − δ" if chain.events else "on every run"
    yield f"A machine-checked chain shows that, {chance}: {'; '.join(chain.goal)}."
    yield f"It cites {_cited(chain)}. Only a reader can tell that its goal and this setting are the paper's:"
    yield from (f"{number}. {premise}" for number, premise in enumerate(chain.premises, 1))


def _cited(chain: ChainVersion) -> str:
    return (
        f"{several(len(chain.facts), 'textbook fact')} ({', '.join(chain.facts)})"
        if chain.facts
        else "no textbook fact"
    )


def _proved_as_stated(chain: ChainVersion) -> str:
    conditions = " and ".join(filter(None, [*chain.where, chain.leads_from]))
    sentences = [
        f"For the printed algorithm, a machine-checked chain proves it from "
        f"{several(len(chain.cited), 'textbook fact')}{f', once {conditions}' if conditions else ''}."
    ]
    if chain.leads_from:
        sentences.append(f"{_absorbed(chain)} from then on.")
    return " ".join([*sentences, *chain.limits])


def _absorbed(chain: ChainVersion) -> str:
    if len(chain.absorbed) == 1 and chain.absorbed != ("1",):
        return f"The {chain.absorbed[0]} term is absorbed"
    return "Each term that grows more slowly than the first is absorbed"


def _with_changes(title: str, chain: ChainVersion) -> str:
    if chain.open:
        return f"A version with changes is not established: its chain leaves {_open_steps(chain)}."
    reach = f"where {' and '.join(chain.where)}" if chain.where else "at every size"
    changes = several(len(chain.changes), "change")
    opening = f"To hold {reach}, {title} takes {changes}, and the chain proves that version too."
    return " ".join([opening, *chain.changes, *chain.limits])


def _with_repairs(chain: ChainResult) -> Iterator[str]:
    if chain.open:
        yield f"With repairs it is not established: its chain leaves {_open_steps(chain)}."
        return
    facts = several(len(chain.cited), "textbook fact")
    proved = f"With repairs it is proved, by a machine-checked chain from {facts}."
    yield " ".join([proved, chain.says, *chain.limits])
    if chain.order:
        yield order_in_words(chain)
    yield from in_numbers(chain)
    if (printed := chain.as_printed) and printed.open:
        yield f"For the unchanged algorithm it is not established: that chain leaves {_open_steps(printed)}."
    elif printed:
        yield " ".join(["It is also proved for the unchanged algorithm.", printed.says, *printed.limits])


def _open_steps(chain: ChainVersion) -> str:
    return f"{several(len(chain.open), 'step')} open"


def _numbered(heading: str, entries: Sequence[str]) -> list[str]:
    numbered = [f"{number}. {entry}" for number, entry in enumerate(entries, 1)]
    return [f"{heading}, most important first:", *numbered] if entries else []
