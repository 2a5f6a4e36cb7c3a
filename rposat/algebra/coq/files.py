"""Turn proofs and chains into the text of Coq files: one for each, and one for each lemma beneath them."""

from collections.abc import Mapping
from functools import partial, reduce
from typing import Any

from sympy import Product, Sum

from rposat.algebra.chain import Chain
from rposat.algebra.coq.rules import Rules, StepError, part_of
from rposat.algebra.coq.script import call
from rposat.algebra.coq.terms import Name, Term, Unexportable, claim_of, name_of
from rposat.algebra.coq.text import Identifiers, Printer, Statement, comment, conjunction, ranges_in
from rposat.algebra.facts import FACTS
from rposat.algebra.kernel.chain import ChainCheck
from rposat.algebra.kernel.terms import Theorem, Undecided
from rposat.algebra.proof import Proof, shared_findings
from rposat.errors import InputError

# Coq is to unfold these last, when it compares two terms.
_STRATEGY = "Local Strategy 100 [sum product sqrt ln exp Rabs Rmax Rmin IZR pow]."


class Files:
    """The `texts` of the files so far, by module, and the id of the proof or chain that each is `about`."""

    def __init__(self) -> None:
        self.texts: dict[str, str] = {}
        self.about: dict[str, str] = {}
        self._identifiers = Identifiers(any_case=True)
        self._cited: dict[Proof, tuple[str, Statement]] = {}

    def add_proof(self, proof: Proof) -> tuple[str, Statement]:
        """Export a proof and its lemmas. Return the full name of its theorem, and its statement."""
        if proof not in self._cited:
            found = proof.finding()
            if found.theorem is None:
                raise InputError(f"{proof.id} has no derivation to export. {found.detail}")
            name = self._identifiers(proof, proof.id)
            statement = self._add(f"Link_{name}", name, proof.id, proof.statement, found.theorem)
            self._cited[proof] = f"Link_{name}.{name}", statement
        return self._cited[proof]

    def add_chain(self, id: str, chain: Chain) -> None:
        """Export a chain, its links, and its twin for the algorithm as printed."""
        try:
            work = ChainCheck(
                chain._completed(), FACTS.values(), lambda link: f"{link.id}: {link.finding().detail}"
            )
        except Undecided as reason:
            raise InputError(f"The chain {id} is not proved, so it cannot be exported: {reason}") from None
        if work.open or work.theorem is None:
            raise InputError(f"The chain {id} is not proved, so it cannot be exported: {work.open[0]}")
        name = self._identifiers((id,), id)
        self._add(f"Chain_{name}", name, id, chain.says, work.theorem, chain)
        with shared_findings() as found:  # the links on the stated order are beneath no line of the chain
            for link in [one for one in found if one.id in work.links]:
                self.add_proof(link)
        if chain.as_printed:
            self.add_chain(f"{id} as printed", chain.as_printed)

    def _add(
        self, module: str, name: str, id: str, says: str, theorem: Theorem, chain: Chain | None = None
    ) -> Statement:
        try:
            statement = Statement(theorem)
            text = self._section(name, statement, theorem, chain)
        except (StepError, Unexportable) as reason:
            raise InputError(f"{id} cannot be exported to Coq: {reason}.") from None
        self.texts[module], self.about[module] = f"{comment(f'{id}: {says}')}\n{text}", id
        return statement

    def _section(self, name: str, statement: Statement, theorem: Theorem, chain: Chain | None) -> str:
        modules: set[str] = set()

        def cite(lemma: Any) -> tuple[str, Statement]:
            found = self.add_proof(lemma)
            modules.add(found[0].partition(".")[0])
            return found

        premises = {claim: f"h'{place}" for place, claim in enumerate(statement.premises)}
        endless = _endless(theorem)
        rules = Rules({**statement.ranges, **dict.fromkeys(endless)}, premises, cite)
        for one in (*statement.ranges, *statement.symbols):  # so that the statement gets the plainest names
            rules.name(one)
        rules.follow([line for line in theorem.lines if line.depth == 0])
        proofs = [
            rules.for_all(ranges_in(one, statement.ranges), partial(rules.fact, one))
            for one in statement.conclusions
        ]
        proof = reduce(lambda later, one: call("conj", one, later), reversed(proofs))
        for index in (one for one in endless if one in statement.symbols):
            proof = f"(let {rules.range_of(index)} := {rules.sign_of(index)} in {proof})"
        lemmas = rules.needed_by([proof])

        plain = Printer(rules)
        signs = {plain.sign_of(one): plain.signed(one) for one in statement.symbols if one.sign}
        given = {name: plain.everywhere(claim, statement.ranges) for claim, name in premises.items()}
        if chain:
            hypotheses = _named_premises(chain, name, signs, premises, given)
        else:
            reasons = {premises[claim_of(one)]: comment(why) for one, why in theorem.premises.items()}
            hypotheses = [f"Hypothesis {one} : {claim}." for one, claim in signs.items()]
            hypotheses += [f"{reasons[one]}\nHypothesis {one} : {claim}." for one, claim in given.items()]
        spare = [
            one
            for one in rules.names
            if one not in (*statement.symbols, *rules.scope.ranges) and one.tag >= 0
        ]
        goal = conjunction(plain.everywhere(one, statement.ranges) for one in statement.conclusions)
        numbers = " Numbers" if any("(by_intervals " in one for one in lemmas) else ""
        return "\n".join(
            [
                f"From Exported Require Import Support{numbers}.",
                *(f"From Exported Require {one}." for one in sorted(modules)),
                f"Local Open Scope R_scope.\n{_STRATEGY}\n\nSection Derivation.",
                *(f"Variable {plain.declared(one)}." for one in statement.symbols),
                *hypotheses,
                "",
                *(_any_value(plain, one) for one in spare),
                *lemmas,
                f"\nTheorem {name} :\n  {goal}.",
                f"Proof using All. exact {proof}. Qed.\nEnd Derivation.\n",
            ]
        )


def _endless(theorem: Theorem) -> list[Name]:
    """Return the indices with no range. No premise mentions one, so a fact holds at each of its values."""
    sides = [side for line in theorem.lines for side in line.formula.sides]
    indices = {index for side in sides for total in side.atoms(Sum, Product) for index in total.variables}
    indices |= {line.how[1] for line in theorem.lines if line.how[0] == "by_induction"}
    return sorted(map(name_of, indices - theorem.ranges.keys()))


def _named_premises(
    chain: Chain, theorem: str, signs: Mapping[str, str], names: Mapping[Term, str], claims: Mapping[str, str]
) -> list[str]:
    """Define the signs and each premise of a chain, suppose them all, and take them apart again."""
    identifiers = Identifiers()
    identifiers(None, theorem)
    groups = [(identifiers("", "signs"), "the signs of the symbols", [*signs])]
    for kind, premises in (("setting", chain.setting), ("event", chain.events)):
        for premise in dict.fromkeys(premises):
            parts = [names[claim_of(formula)] for formula in premise.formulas]
            groups.append((identifiers((kind, premise), f"{kind} {premise.name}"), premise.name, parts))
    claims, sentences, lemmas = {**signs, **claims}, [], {}
    for place, (name, says, parts) in enumerate(groups):
        body = conjunction(claims[one] for one in parts)
        sentences.append(
            f"{comment(says)}\nDefinition {name} : Prop :=\n  {body}.\nHypothesis g'{place} : {name}."
        )
        for rank, one in enumerate(parts):
            proof = part_of(f"g'{place}", rank, len(parts))
            lemmas[one] = f"Local Lemma {one} : {claims[one]}.\nProof. exact {proof}. Qed."
    return [*sentences, "", *lemmas.values()]


def _any_value(printer: Printer, name: Name) -> str:
    """Give a value to a symbol that is in the proof but not in the statement."""
    value = f"({-1 if name.sign in ('negative', 'nonpositive') else 1})%{'Z' if name.is_whole else 'R'}"
    text = f"Local Definition {printer.declared(name)} := {'fun _ => ' * name.arity}{value}."
    proof = f"Proof. intros. unfold {printer.name(name)}. auto with zarith real. Qed."
    return (
        f"{text}\nLocal Lemma {printer.sign_of(name)} : {printer.signed(name)}.\n{proof}"
        if name.sign
        else text
    )
