"""The proof of Theorem 3.1 in prose. written_proof.md has the text, and this has its notation."""

from pathlib import Path

from sympy import Abs, Expr, Indexed, Sum, exp, log, root, sqrt

from rposat.algebra import Chain, facts
from rposat.algebra.kernel.chain import ChainCheck
from rposat.algebra.kernel.orders import order_of
from rposat.algebra.kernel.signs import substituted
from rposat.algebra.lemmas import smaller
from rposat.algebra.notation import Notation
from rposat.algebra.printing import plainly, written
from rposat.algebra.written import Passage, Writer
from rposat.papers.rpo_sat import formulas
from rposat.papers.rpo_sat.chain import (
    bookkeeping,
    entropy,
    reference_error,
    regret,
    sandwich,
    setting,
    sizes,
    stability,
    theorem,
)
from rposat.papers.rpo_sat.formulas import K, S, gain, k, t, y
from rposat.papers.rpo_sat.proofs import lemmas_b5_b6_mirror_descent as descent

# Where the text has another letter than the chain.
_LETTERS = {
    "V^ref": "V^{ref}",
    "V^π": "V^{π}",
    "visits": "m",
    "errors": "e",
    "x": "r̄",
    "price": "w",
    "rise": "α",
    "law": "P",
    "policy": "π",
    "occupancy": "d",
    "start": "μ",
    "size": "n",
    "stride": "ς",
    "KL": "Θ",
}
_OF_A_STATE = {"V", "V^{ref}", "V^{π}", "V*", "m", "e", "f", "φ", "g"}


def _name(part: Expr) -> str:
    """Name a symbol or an entry. The cell and the episode k go without saying, and + is step h + 1."""
    if not isinstance(part, Indexed):
        return "x" if part == facts.level else _LETTERS.get(plainly(part), plainly(part))
    name, indices = plainly(part.base.label), part.indices
    name = _LETTERS.get(name, name)
    if part == setting.n:
        return "n"
    if name == "η":
        return f"η_{{{indices[0]}}}"
    if indices[0] in (k + 1, t + 1):
        name += f"^{{{plainly(indices[0]).replace(' ', '')}}}"
    if name.partition("^{t")[0] in _OF_A_STATE:
        step = indices[-2] if indices[1:] else facts.h + 1
        name += "_{+}" if step == facts.h + 1 else f"_{{{plainly(step).replace(' ', '')}}}"
    return name


NOTATION = Notation(
    _name,
    order="κγvθzχζλξβςηαpqτDnSAHKktCWGUBℓLΘεσω",
    means={
        ("as", "d π"): "E_{h}[%s]",
        ("as", "I"): "Ê_{h}[%s]",
        ("s", "X"): "Ê_{h}[%s]",
        ("s", "d"): "E_{h}[%s]",
        ("s", "μ"): "μ%s",
        ("a", "π"): "⟨π, %s⟩",
        ("y", "P"): "P%s",
        ("y", "P̄"): "P̄%s",
        ("y", "P̄−P"): "(P̄ − P)%s",
    },
    point=y,
)


def written_proof(chain: Chain, work: ChainCheck) -> tuple[Passage, ...]:
    """Fill in the text from the links, and from what the kernel found of the events and the order."""

    def order(bound: Expr) -> str:
        at_the_end = bound.xreplace({t: K, gain: root(S, 4), **formulas.LOGARITHMS})
        return f"$Õ({written(order_of(at_the_end, chain.sizes, confidences=[formulas.delta]), chain.sizes)})$"

    modules = facts, formulas, bookkeeping, entropy, regret, sandwich, setting, sizes, stability, theorem
    functions = Abs, Sum, exp, log, root, smaller, sqrt
    # The text uses the letters of these two modules as they are.
    names = (
        vars(facts)
        | vars(formulas)
        | {one.__name__.rpartition(".")[2]: one for one in (*modules, *functions)}
    )
    names |= {"cell": reference_error, "descent": descent, "put": substituted, "order": order}
    names |= {"chances": work.chances, "whole_order": f"$Õ({written(work.order, chain.sizes)})$"}
    return Writer(NOTATION).passages(Path(__file__).with_suffix(".md").read_text("utf-8"), names)
