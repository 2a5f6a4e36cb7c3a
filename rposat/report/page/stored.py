"""The parts of a stored run or audit that a page reads. Checking them first gives damage a place."""

from math import nan
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from rposat.claims.outcomes import Outcome, Violation
from rposat.plugin.statements import Derivation
from rposat.studies.audit.verdicts import Verdict

# JSON has null for a number that is not finite.
Number = Annotated[float, BeforeValidator(lambda value: nan if value is None else value)]
Count = Annotated[int, Field(ge=0, lt=2**127)]


class Stored(BaseModel):
    """Keys that it does not know are ignored, since a format may gain some."""

    model_config = ConfigDict(extra="ignore", frozen=True)


class Columns(Stored):
    """Its lists run in step."""

    @model_validator(mode="after")
    def _in_step(self) -> Self:
        members = [*vars(self).values()]
        members += [inner for member in members if isinstance(member, dict) for inner in member.values()]
        lengths = {len(member) for member in members if isinstance(member, list)}
        if len(lengths) > 1 or lengths == {0}:
            raise ValueError(f"its lists must have one length, above 0, and they have {sorted(lengths)}.")
        return self


class Bound(Columns):
    claim: str
    part: str
    two_sided: bool
    episode: list[Count]
    left: list[Number]
    right: list[Number]
    usage: list[Number]
    exercised: list[bool]

    @property
    def violated(self) -> list[bool]:
        return [not usage <= 1 for usage in self.usage]

    def rank(self, point: int) -> tuple[bool, bool, float]:
        usage = self.usage[point]
        return not usage <= 1, self.exercised[point], usage if usage == usage else float("inf")

    @property
    def worst(self) -> int:
        return max(range(len(self.episode)), key=self.rank)


class Curves(Stored):
    episode: list[Count] = Field(min_length=1)
    regret: list[Number]
    bounds: list[Bound]
    milestones: dict[str, Count | None] | None = None
    bonus: Any = None  # the paper's figures check it

    @model_validator(mode="after")
    def _in_step(self) -> Self:
        if len(self.episode) != len(self.regret):
            raise ValueError(f"it has {len(self.episode)} episodes and {len(self.regret)} values of regret.")
        return self


def _with_nan(found: Any) -> Any:
    if not isinstance(found, dict):
        return found
    return found | {side: nan for side in ("left", "right") if found.get(side, 0) is None}


StoredViolation = Annotated[Violation, BeforeValidator(_with_nan)]


class Claim(Stored):
    outcome: Outcome
    exercised: Count
    share: float = Field(ge=0, le=1)
    usage: float | None
    first_violation: StoredViolation | None
    branches: dict[str, Count] = {}
    figures: dict[str, Number] = {}
    reason: str | None = None
    tolerated: bool = False
    exact: bool = False


class Judged(Stored):
    """What every document with a verdict has."""

    exit_code: int | None = None
    verdict: str = ""


class Settings(Stored):
    delta: float
    bonus_scale: float
    lagged: bool
    half_step: bool = False


class Run(Judged):
    mdp: str
    states: Count
    actions: Count
    horizon: Count
    agent: str
    seed: int | None
    settings: Settings
    spec: str
    required: list[str]
    episodes: Count
    from_episode: Count
    partial: bool
    notices: list[str]
    regret: Number
    claims: dict[str, Claim]
    command: str | None = None
    rewards: bool = False
    curves: Curves | None = None

    def reached(self, milestone: str) -> int | None:
        return (self.curves.milestones or {}).get(milestone) if self.curves else None

    @property
    def is_full_size(self) -> bool:
        return min(self.states, self.actions, self.horizon) >= 2


class Judgement(Stored):
    verdict: Verdict
    because: str
    derivation: Derivation
    rests_on_gaps: list[str]
    applies: bool = True

    @property
    def word(self) -> str:
        return self.verdict if self.applies else "inapplicable"


class Proof(Stored):
    statement: str
    outcome: Literal["proved", "refuted", "undecided"]
    detail: str


class Witness(Stored):
    kind: Literal["run", "snapshot", "asymptotic"]
    confirmed: bool
    arithmetic: str
    detail: str
    note: str


class Audit(Judged):
    """`agent` and what follows it are there when another agent took the place of the paper's own."""

    deep: bool
    failures: list[str]
    unexercised: list[str]
    statements: dict[str, Judgement]
    claims: dict[str, Claim]
    proofs: dict[str, Proof]
    witnesses: dict[str, Witness]
    runs: dict[str, Run]
    agent: str | None = None
    spec: str | None = None
    changed: dict[str, Verdict] = {}
    inheritance: dict[str, str] = {}
    regrets: dict[str, tuple[Number, Number]] = {}
