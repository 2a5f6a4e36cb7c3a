"""Declare a theorem that holds with high probability, and describe what the kernel finds of it."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from contextvars import Context
from dataclasses import dataclass, field, replace
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, Literal

from mpmath import mpf
from sympy import (
    Expr,
    Indexed,
    IndexedBase,
    Integer,
    Mul,
    Symbol,
    Tuple,
    count_ops,
    default_sort_key,
    lambdify,
    sympify,
)

from rposat.algebra.facts import FACTS, UNION_BOUND
from rposat.algebra.failures import explained
from rposat.algebra.kernel import Conditional, Derivation, Relation, Undecided, at_most
from rposat.algebra.kernel.chain import ChainCheck, Deduction
from rposat.algebra.kernel.derivation import Lemma
from rposat.algebra.kernel.orders import leads_from
from rposat.algebra.kernel.setting import Draw, Premise, k, on_average
from rposat.algebra.kernel.terms import Formula, Sealed
from rposat.algebra.premise import FORMULA, require_each, require_ranges
from rposat.algebra.printing import compact, grouped, plainly, to_the_power, written
from rposat.algebra.proof import Proof, ProofResult, shared_findings
from rposat.algebra.small_run import small_run
from rposat.algebra.worked import Sources, Worked, citation, sources_of, worked
from rposat.algebra.written import Passage
from rposat.errors import InputError

_MOST_DIGITS = 60  # of a number of rounds that is searched


@dataclass(frozen=True)
class Crossing:
    """At the values `at`, a chain's bound is below the `trivial` one from this many `rounds` on.

    The number is rounded up to two digits, and `length` gives it as text.
    """

    at: str
    trivial: str
    rounds: float
    length: str


@dataclass(frozen=True)
class TrivialBound:
    """A bound that needs no proof, and values of the other symbols at which to compare a chain's with it."""

    bound: Expr
    at: Sequence[Mapping[Symbol, float]]

    def crossings(self, bound: Expr, rounds: Symbol) -> tuple[Crossing, ...]:
        """Find where `bound` falls below the trivial one for good, at each set of values where it does."""
        found = []
        for values in self.at:
            ratio = (bound / self.bound).xreplace(sympify(dict(values)))
            if missing := sorted(map(str, ratio.free_symbols - {rounds})):
                raise Undecided(f"to compare with the trivial bound, give a value to {', '.join(missing)}")
            if last := _last_crossing(ratio, rounds):
                at = ", ".join(f"{plainly(name)} = {value}" for name, value in values.items())
                digits, power = f"{last:.1e}".split("e")
                length = f"{rounds} = {digits}·{to_the_power('10', Integer(power))}"
                found.append(Crossing(at, compact(plainly(self.bound)), last, length))
        return tuple(found)


@dataclass(frozen=True)
class ChainVersion:
    """What was found for one version of the algorithm. `verdict` is proved only if nothing is `open`.

    changes    to the printed algorithm or statement
    cited      the textbook facts that are taken on trust, each with its source
    order      of the bound
    leads_from  the length of run from which its first term absorbs those that grow more slowly
    absorbed   how each of those grows, such as K^{1/4}
    as_stated  whether the kernel went on to the order that the paper states for long runs
    where      the formulas of the setting that restrict the sizes, and `limits` what that leaves open
    crossings  the lengths of run from which the bound is below the trivial one
    goal       the formulas that are proved, and `setting` the definitions that they are about
    readings   how the setting reads the paper, where the paper is unclear
    events     the formulas that hold unless the run is unlucky
    instances  what is taken from each textbook fact, and the chance that it fails
    links      the ids of its proofs, with a lemma before those that use it
    checked_by  "kernel" if it is proved, and "coq" too if Coq ran on its export and agreed
    sources    for each link, the links and the textbook facts that it rests on directly
    written    the proof in prose, if the chain has one and was written out
    """

    verdict: Literal["proved", "undecided"]
    says: str
    changes: tuple[str, ...]
    cited: tuple[str, ...]
    open: tuple[str, ...]
    order: str | None = None
    leads_from: str | None = None
    goal: tuple[str, ...] = ()
    readings: tuple[str, ...] = ()
    setting: tuple[str, ...] = ()
    events: tuple[str, ...] = ()
    instances: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    sources: dict[str, Sources] = field(default_factory=dict)
    absorbed: tuple[str, ...] = ()
    as_stated: bool = False
    where: tuple[str, ...] = ()
    limits: tuple[str, ...] = ()
    crossings: tuple[Crossing, ...] = ()
    checked_by: tuple[str, ...] = ()
    written: tuple[Passage, ...] = ()

    @property
    def premises(self) -> list[str]:
        """The setting, with one line for each name."""
        return grouped(self.setting)

    @property
    def facts(self) -> list[str]:
        """The ids of the textbook facts that it cites."""
        return [one.partition(":")[0] for one in self.cited]

    def __str__(self) -> str:
        return "\n".join([f"{self.verdict}: {'; '.join(self.goal)}", *(f"Open: {one}" for one in self.open)])


@dataclass(frozen=True)
class ChainResult(ChainVersion):
    """What was found for the repaired algorithm, with `as_printed` for the unchanged one."""

    as_printed: ChainVersion | None = None


@dataclass(frozen=True, kw_only=True)
class Chain(Deduction, Sealed):
    """A proof that, with probability at least 1 − δ, every run of the `setting` meets the `goal`.

    `check()` returns a result whose `verdict` is "proved", or "undecided" with the `open` steps.
    docs/proving.md works through an example.

    ranges       maps each index to its last value. The index of the round is k
    setting      the premises that hold on every run: the algorithm, the draws, and facts that cannot fail
    events       the instances of facts that can fail. Their chances must add up to at most δ
    goal         a formula, or a list of them
    theorem      the link that shows the goal from the setting and the events
    conditions   links that show, from the setting alone, what an event needs
    fixed        arrays that do not depend on the run, beside the means of the draws
    predictable  arrays whose entries at round k are known before it. The kernel checks both lists
    example      values that meet the premises, or some of them, if the search for a small run needs help
    changes      a sentence for each way in which the chain departs from the printed algorithm or statement

    The other fields serve the report of a repaired proof, and may change. Some are in `Deduction` and
    `ChainVersion`. `trivial` is a bound to compare the goal's with, `abbreviations` only shorten what is
    printed, and `as_printed` is the same chain for the algorithm with no change. `written` is the
    "module:NAME" of a function that makes a proof in prose from the chain and the kernel's check of it.

    >>> from sympy import Symbol
    >>> from rposat.algebra import Chain, at_most, link, named
    >>> p = Symbol("p", nonnegative=True)
    >>> SMALL = named("a probability", at_most(p, 1))
    >>> @link({}, SMALL)
    ... def square(d, small):
    ...     return d.show(at_most(p**2, p), p * small)
    >>> print(Chain(ranges={}, setting=[SMALL], goal=at_most(p**2, p), theorem=square).check())
    proved: p² ≤ p
    """

    says: str = ""
    budget: Expr = None
    changes: Sequence[str] = ()
    readings: Sequence[str] = ()
    trivial: TrivialBound | None = None
    limits: Sequence[str] = ()
    abbreviations: Mapping[str, Expr] = field(default_factory=dict)
    as_printed: "Chain | None" = None
    written: str = ""

    def __post_init__(self) -> None:
        require_ranges("A chain's ranges", self.ranges)
        premise, lemma = "a premise, from named(…) or from calling a fact", "a function under @link"
        for name, kind, wanted in (
            ("goal", Relation | Conditional, FORMULA),
            ("setting", Premise, premise),
            ("events", Premise, premise),
            ("conditions", Proof, lemma),
            ("fixed", IndexedBase, "an IndexedBase"),
            ("predictable", IndexedBase, "an IndexedBase"),
            ("changes", str, "a sentence"),
        ):
            given = getattr(self, name)
            vars(self)[name] = items = tuple(given) if isinstance(given, list | tuple) else (given,)
            require_each(f"Each entry of a chain's {name}", items, kind, wanted)
        if k not in self.ranges and any(isinstance(part, Draw) for one in self.setting for part in one.parts):
            raise InputError(
                "A chain with draws needs a range for the round, which is the positive integer k."
            )
        require_each("A chain's theorem", [self.theorem], Proof, lemma)

    def check(self) -> ChainResult:
        """Have the kernel check every link, each use of a fact, the union bound and the goal."""
        return self._checked(write_out=False)

    def _checked(self, write_out: bool) -> ChainResult:
        with shared_findings():
            printed = self.as_printed._completed()._version() if self.as_printed else None
            # The prose covers both versions, so it is written only if both are proved.
            in_prose = write_out and bool(self.written) and not (printed and printed.open)
            return ChainResult(**vars(self._completed()._version(in_prose)), as_printed=printed)

    def _completed(self) -> "Chain":
        """Return the chain with what its author may leave out: δ, the fixed means and a small run."""
        parts = [part for one in (*self.setting, *self.events) for part in one.parts]
        entries = Tuple(*(one.mean for one in parts if isinstance(one, Draw))).atoms(Indexed)
        changing = {*self.predictable, *(one.base for one in entries if one.has(k))}
        means = sorted({one.base for one in entries} - changing, key=str)
        formulas = [*(one for one in parts if not isinstance(one, Draw)), *on_average(self.setting)]
        return replace(
            self,
            budget=self._delta if self.budget is None else self.budget,
            fixed=tuple(dict.fromkeys([*self.fixed, *means])),
            example=small_run(formulas, self.ranges, self.example),
        )

    @property
    def _delta(self) -> Symbol:
        """The positive symbol that the events call delta or δ."""
        used = Tuple(*(value for one in self.events for value in one.values.values())).atoms(Symbol)
        found = (one for one in used if one.is_positive and plainly(one) == "δ")
        return min(found, key=default_sort_key, default=Symbol("delta", positive=True))

    def shortened(self, expression: Expr) -> Expr:
        return expression.xreplace(self._short_forms)

    def printed(self, formula: Formula | Draw) -> str:
        return formula.mapped(self.shortened).in_full()

    @cached_property
    def _short_forms(self) -> dict[Expr, Expr]:
        """Map each abbreviation's longest factor to its short form, since sympy merges whole products."""
        cores = {name: max(Mul.make_args(long), key=count_ops) for name, long in self.abbreviations.items()}
        return {
            core: Symbol(name, positive=True) * core / self.abbreviations[name]
            for name, core in cores.items()
        }

    def _version(self, in_prose: bool = False) -> ChainVersion:
        try:
            work = ChainCheck(self, FACTS.values(), _first_failure, explained)
        except Undecided as reason:
            return ChainVersion("undecided", self.says, tuple(self.changes), (), (f"The setting: {reason}",))
        if self.budget != self._delta:
            with work.step("The probability of failure"):
                Derivation().show(at_most(self.budget, self._delta))
        on_long_runs: dict[str, Any] = {}
        if work.order:
            with work.step("The order"):
                on_long_runs = self._on_long_runs(work)
        plain = "every plain symbol"
        if random := work.dependence.random_symbols:
            plain += f" but {' and '.join(map(plainly, random))}"
        cited = [one.cited for one in (*self.setting, *self.events) if one.cited]
        cited += [UNION_BOUND] if self.events else []
        return ChainVersion(
            work.verdict,
            self.says,
            tuple(self.changes),
            tuple(map(citation, dict.fromkeys(cited))),
            tuple(dict.fromkeys(work.open)),
            goal=tuple(map(self.printed, self.goal)),
            readings=tuple(self.readings),
            setting=(
                *(f"{one.name}: {self.printed(part)}" for one in self.setting for part in one.parts),
                *(
                    f"short form: {plainly(Symbol(name))} = {plainly(long)}"
                    for name, long in self.abbreviations.items()
                ),
                f"fixed before the run: {', '.join([plain, *map(plainly, self.fixed)])}",
                f"known before round k, at k: {', '.join(map(plainly, self.predictable)) or 'nothing else'}",
            ),
            events=tuple(f"{one.name}: {self.printed(part)}" for one in self.events for part in one.parts),
            instances=tuple(
                f"{one.name}: by {one.cited.id}"
                + (f", except with probability {plainly(chance)}" if chance != 0 else "")
                for one, chance in work.chances.items()
                if one.cited
            ),
            links=work.links,
            sources=sources_of(work.links, (*self.setting, *self.events)),
            limits=tuple(self.limits),
            checked_by=() if work.open else ("kernel",),
            written=resolve_name(self.written)(self, work) if in_prose and not work.open else (),
            **on_long_runs,
        )

    def _on_long_runs(self, work: ChainCheck) -> dict[str, Any]:
        """Return the fields of `ChainVersion` that describe the goal's last bound."""
        sizes, rounds, terms = self.sizes, self.sizes[-1], work.order
        start = written(leads_from(terms), sizes)
        trivial = None if work.open else self.trivial
        rates = dict.fromkeys(term[-1:] for term in terms if term[-1] < terms[0][-1])
        return {
            "order": f"Õ({written(terms, sizes)})",
            "leads_from": f"{rounds} ≥ Õ({start})" if start else None,
            "absorbed": tuple(written([rate], [rounds]) for rate in rates),
            "as_stated": work.as_stated,
            "where": tuple(compact(one.in_full()) for one in work.restrictions),
            "crossings": trivial.crossings(work.bound.xreplace(work.ends), rounds) if trivial else (),
        }


@dataclass(frozen=True)
class CheckedChains:
    """The results of some chains, and of the `links` beneath them, with a lemma before its users."""

    results: Mapping[str, ChainResult] = field(default_factory=dict)
    links: Mapping[str, ProofResult] = field(default_factory=dict)
    worked: Mapping[str, Worked] = field(default_factory=dict)


def check_chains(chains: Mapping[str, Chain], *, write_out: bool = False) -> CheckedChains:
    """Check the chains and their links afresh. `write_out` also keeps their lines and their prose."""
    return Context().run(_checked_afresh, chains, write_out)


def _checked_afresh(chains: Mapping[str, Chain], write_out: bool) -> CheckedChains:
    with shared_findings() as found:
        results = {id: chain._checked(write_out) for id, chain in chains.items()}
        links = sorted(found, key=lambda link: len(found[link].uses))
        if repeated := [id for id, count in Counter(link.id for link in links).items() if count > 1]:
            raise InputError(f"Two links of its chains are called {repeated[0]}. Rename one.")
        lines = {link.id: worked(link, next(iter(chains.values())).shortened) for link in links if write_out}
        return CheckedChains(
            results, {link.id: link.check() for link in links}, {id: one for id, one in lines.items() if one}
        )


def _first_failure(link: Lemma) -> str:
    """Describe the step at which the link fails, or at which the lemma beneath it does."""
    with shared_findings() as found:
        details = {one.id: own.detail for one, own in found.items() if own.outcome != "proved"}
    id, why = link.id, link.finding().detail
    while (used := re.match(r"Undecided: it uses (.+), which is", why)) and used[1] in details:
        id, why = used[1], details.pop(used[1])
    return f"{id}: {why.replace('Undecided: at line', 'at line')}"


def _last_crossing(ratio: Expr, rounds: Symbol) -> float | None:
    """Find the number of rounds from which the ratio is below 1, searching from the top down."""
    value = lambdify(rounds, ratio, "mpmath", docstring_limit=0)

    def is_below(number: int) -> bool:
        return bool(value(mpf(number)) < 1)

    power = next((power for power in range(_MOST_DIGITS, 0, -1) if not is_below(10**power)), 1)
    if power == _MOST_DIGITS:
        return None
    candidates = range(10**power, 10 ** (power + 1) + 1, 10 ** (power - 1))
    return float(candidates[bisect_left(candidates, True, key=is_below)])
