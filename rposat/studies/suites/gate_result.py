"""What the gate found."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import field, replace
from typing import Literal, get_args

from pydantic.dataclasses import dataclass

from rposat.running.documents import Document, NamedPaper
from rposat.running.result import ALL_WELL, BAD_INPUT, INTERRUPTED, UNEXERCISED, VIOLATION
from rposat.stored import stored
from rposat.studies.suites.baseline import Measured
from rposat.studies.suites.suite_file import is_supplied

# --update accepts a result that differs from the baseline, but never a change of these kinds.
Fault = Literal["violation", "error", "unexercised", "unfinished", "cut-short"]
Departure = Literal["new-violation", "lost", "disappeared", "drift", "new-case", "stale-exception"]
Remark = Literal["improved", "unclear", "note"]
REMARKS = get_args(Remark)

# These leave the gate without a verdict. Any other failure is a verdict against it.
_OPEN = {"error", "unexercised", "unfinished", "cut-short"}
_NEVER_ACCEPTED = {"violation", "stale-exception", *_OPEN}
# Another release of a package can cause these, with no change to the agent.
_MOVED = {"drift", "lost", "disappeared", "new-violation", "stale-exception"}
_PACKAGES = {"numpy": "NumPy", "gymnasium": "Gymnasium"}
_MOST_HEADLINES = 3
_NOUNS = {
    "error": ("case could not run", "cases could not run"),
    "new-violation": ("new violation", "new violations"),
    "lost": ("claim or branch is no longer exercised", "claims or branches are no longer exercised"),
    "disappeared": ("claim or case disappeared", "claims or cases disappeared"),
    "new-case": ("case has no baseline", "cases have no baseline"),
    "stale-exception": ("known violation did not occur", "known violations did not occur"),
}


@dataclass(frozen=True)
class Change:
    """`subject` is a claim's id, "regret" or "case". The gate decides whether it `fails`.

    `headline` says how far a figure moved, and `interval` has the 95% limits of that, in its own units.
    """

    case: str
    subject: str
    kind: Fault | Departure | Remark
    message: str
    before: float | str | None = None
    after: float | str | None = None
    fails: bool = False
    headline: str | None = None
    interval: tuple[float, float] | None = None


def judged(changes: Iterable[Change], *, updating: bool) -> tuple[Change, ...]:
    """Mark the changes that fail the gate. An update accepts some that otherwise would."""
    return tuple(
        replace(one, fails=one.kind in _NEVER_ACCEPTED if updating else one.kind not in REMARKS)
        for one in changes
    )


def by_weight(changes: Iterable[Change]) -> list[Change]:
    """Sort changes: what fails comes first, regret ahead of usage, and the user's cases ahead of ours."""
    return sorted(
        changes,
        key=lambda one: (not one.fails, one.kind == "note", one.subject != "regret", is_supplied(one.case)),
    )


def _headlines(changes: Iterable[Change]) -> str:
    """Join the first few headlines."""
    texts = [one.headline for one in by_weight(changes) if one.headline]
    more = len(texts) - _MOST_HEADLINES
    return "; ".join(texts[:_MOST_HEADLINES]) + (f", and {more} more" if more > 0 else "")


@dataclass(frozen=True, kw_only=True, repr=False)
class Gate(Document):
    """What `rposat.gate` returns. `updated` says that a new baseline was written, as `updating` asked."""

    document = "gate"

    suite: str
    baseline: str
    cases: Mapping[str, Measured]
    changes: tuple[Change, ...]
    had_baseline: bool = True
    updating: bool = False
    updated: bool = False
    partial: bool = False
    caveats: tuple[str, ...] = ()
    paper: NamedPaper | None = None  # if every case has the same
    baseline_versions: dict[str, str] = field(default_factory=dict)

    @property
    def failures(self) -> list[Change]:
        return [change for change in self.changes if change.fails]

    @property
    def changes_by_case(self) -> dict[str, list[Change]]:
        """The changes of each case, with the cases that ran first."""
        found: dict[str, list[Change]] = {name: [] for name in self.cases}
        for change in self.changes:
            found.setdefault(change.case, []).append(change)
        return found

    @stored
    def exit_code(self) -> int:
        kinds = {change.kind for change in self.failures}
        if kinds - _OPEN:
            return VIOLATION
        if self.partial:
            return INTERRUPTED
        if "error" in kinds:
            return BAD_INPUT
        return INTERRUPTED if "unfinished" in kinds else UNEXERCISED if kinds else ALL_WELL

    @stored
    def verdict(self) -> str:
        counts: Counter[str] = Counter(change.kind for change in self.failures)
        found = [_headlines(self.failures)] if counts["drift"] else []
        if violated := dict.fromkeys(one.subject for one in self.failures if one.kind == "violation"):
            first, *others = violated
            found.append(f"{first} and {len(others)} more are violated" if others else f"{first} is violated")
        found += [f"{counts[kind]} {noun[counts[kind] > 1]}" for kind, noun in _NOUNS.items() if counts[kind]]
        sentences = ["Interrupted: these outcomes are partial."] if self.partial else []
        if found:
            sentences.append(f"Failed: {'; '.join(found)}.")
        elif counts:
            ids = dict.fromkeys(change.subject for change in self.failures if change.kind == "unexercised")
            short = [change.case for change in self.failures if change.kind != "unexercised"]
            reasons = [f"required claims were not put to the test: {', '.join(ids)}"] if ids else []
            if short:
                reasons.append(f"recordings are unfinished or cut short: {', '.join(short)}")
            sentences.append(f"Inconclusive: {'; '.join(reasons)}.")
        if self.updating:
            sentences.append(f"Wrote {self.baseline}." if self.updated else "No baseline was written.")
        improved = _headlines(change for change in self.changes if change.kind == "improved")
        if not sentences:
            has_moved = any(change.headline for change in self.changes)
            summary = "no figure clearly rose too far above" if has_moved else "every case agrees with"
            sentences = [f"Passed: {improved or f'{summary} {self.baseline}'}."]
        elif improved:
            sentences.append(f"Improved: {improved}.")
        unclear = [one.case for one in self.changes if one.kind == "unclear" and one.subject == "regret"]
        if unclear and not self.updating:
            sentences.append(f"The noise is too large to tell whether regret rose on {', '.join(unclear)}.")
        return " ".join([*sentences, *(self.caveats if self.exit_code == ALL_WELL else ())])

    @stored
    def advice(self) -> list[str]:
        """What to do about each kind of failure."""
        kinds = {change.kind for change in self.failures}
        advice = []
        if "violation" in kinds:
            is_own = any(one.kind == "violation" and not is_supplied(one.case) for one in self.failures)
            way_out = " If it is meant, list it in the case's known_violations." if is_own else ""
            advice.append(f"No update accepts a violation.{way_out}")
        if "unexercised" in kinds:
            advice.append(
                "To exercise a claim, add episodes or a case with snapshot = true. "
                'To waive it, set require to fewer claims, or to "none".'
            )
        changed = [
            f"{_PACKAGES.get(name, name)} was {was} and is now {now}"
            for name, now in self.versions.items()
            if (was := self.baseline_versions.get(name, now)) != now
        ]
        if changed and any(change.kind in _MOVED for change in self.changes):
            advice.append(
                f"A version changed since the baseline, which may be why results moved: {'; '.join(changed)}."
            )
        if not (kinds or self.updating) and any(change.kind == "improved" for change in self.changes):
            advice.append("To hold later changes to the improvement, record it with --update.")
        if kinds - _NEVER_ACCEPTED and "violation" not in kinds:
            advice.append("If the change is meant, accept it with --update, and commit the baseline.")
        return advice

    def assert_holds(self) -> None:
        """Raise AssertionError unless the exit code would be 0."""
        __tracebackhide__ = True
        if self.exit_code != ALL_WELL:
            details = [f"{change.case}: {change.message}" for change in self.failures]
            raise AssertionError("\n\n".join([self.verdict, *details]))
