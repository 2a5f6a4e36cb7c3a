"""From a declared case to jobs that carry all they read, so that they run the same on any machine."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from rposat.agents.registry import Agent, find_agent, maximising
from rposat.agents.seeding import GlobalDraws
from rposat.claims.claim import Claim
from rposat.claims.specs import Spec, select, users_claims
from rposat.errors import InputError
from rposat.generate.snapshots import snapshot
from rposat.mdp import MDP, load_mdp, to_document
from rposat.running.check import check
from rposat.running.commands import command, mdp_words, selection_words, setting_words
from rposat.running.length import STEP_EPISODES
from rposat.running.result import Result
from rposat.running.run import run
from rposat.running.trial import start_of
from rposat.studies.suites.carried_code import CarriedCode
from rposat.studies.suites.cases import Case
from rposat.trace import Snapshot
from rposat.user_code import Reference, described


@dataclass(frozen=True, eq=False)
class LoadedCase:
    """A case with what its files held. Only a trace stays on disk, since it may not fit in memory."""

    case: Case
    folder: Path
    mdp: MDP | None
    start: Snapshot | None
    references: dict[str, Reference]
    code: CarriedCode
    contents: str  # a digest of the MDP, the snapshot and the code

    def result(self, seed: int) -> Result:
        try:
            return self._result(seed)
        except InputError:
            raise
        except (Exception, SystemExit) as error:  # Said here, since its traceback stays in this process.
            raise InputError(described(error)) from error

    def _result(self, seed: int) -> Result:
        case = self.case
        with self.code.importable(), GlobalDraws(seed).lent():
            options: dict[str, Any] = case.settings | {"episodes": case.episodes, "snapshot": self._start()}
            options |= {"spec": case.spec, "claims": case.claims, "require": case.require}
            options |= {"extra_claims": self._own_claims(), "stop_after": case.stop_after}
            if case.trace:
                return check(self.folder / case.trace, self.mdp, **options)
            assert self.mdp
            if options["snapshot"] is not None:  # stored baselines and sweeps were made with this default
                options["episodes"] = case.episodes or STEP_EPISODES
            result = run(self.mdp, agent=self.agent(), rng=seed, **options)
            return result.repeated_by(self._command(result)) if self.start else result

    def agent(self) -> Agent:
        name = self.case.agent
        if name in self.references:
            found = find_agent(self.references[name].load())
            agent = replace(found, name=name, words=("--agent", self._as_typed_here(name)))
        else:
            agent = find_agent(name)
        return maximising(agent) if self.case.rewards else agent

    def spec(self) -> Spec:
        case = self.case
        return select(
            case.spec or self.agent().spec, case.claims, case.require, self._own_claims(), from_snapshot=True
        )

    def _own_claims(self) -> list[Claim]:
        return [
            replace(claim, named_by=self._as_typed_here(name))
            for name in self.case.extra_claims
            for claim in users_claims([self.references[name].load()])
        ]

    def _start(self) -> Snapshot | Path | dict[str, Any] | None:
        case = self.case
        if case.snapshot and self.mdp:
            arguments = case.snapshot.model_dump()
            arguments["rng"] = arguments.pop("seed")
            arguments |= {"delta": case.delta} if case.delta else {}
            return snapshot(self.mdp, **arguments) if case.trace else arguments
        return self.folder / case.snapshot_file if case.trace and case.snapshot_file else self.start

    def _as_typed_here(self, name: str) -> str:
        return name if self.references[name].source is None else str(self.folder / name)

    def _command(self, result: Result) -> str:
        """`run` cannot tell where a snapshot that it is handed came from."""
        assert self.mdp
        case, agent, mdp = self.case, self.agent(), mdp_words(self.mdp)
        planned = result.settings.episodes - result.from_episode
        words = ["run", *mdp, *(agent.words or ()), f"--episodes={planned}", f"--seed={result.seed}"]
        words += [f"--stop-after={case.stop_after}"] if case.stop_after else []
        words += [*setting_words(result.settings), *selection_words(self.spec(), agent.spec)]
        return command(*words, f"--from={self.folder / str(case.snapshot_file)}")


class Loader:
    """Reads each file that the cases of one TOML file name once, and finds their faults before any runs."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._mdp = cache(self._read_mdp)
        self._snapshot = cache(self._read_start)
        self._code = cache(self._read_code)

    def load(self, case: Case) -> LoadedCase:
        mdp, mdp_digest = self._mdp(case.mdp, case.horizon, case.start)
        start, start_digest = self._snapshot(mdp, None if case.trace else case.snapshot_file)
        references, code = self._code(*([case.agent] if ":" in case.agent else []), *case.extra_claims)
        contents = digest(mdp_digest, start_digest, *code.texts)
        loaded = LoadedCase(case, self._folder, mdp, start, references, code, contents)
        with code.importable():
            loaded.spec()
        return loaded

    def _read_mdp(self, name: str | None, horizon: int | None, start: Any) -> tuple[MDP | None, str]:
        if name is None:
            return None, ""
        is_file = Path(name).suffix[1:].isalpha()  # unlike the end of bandit:costs=0.3/0.8
        mdp = load_mdp(self._folder / name if is_file else name, horizon=horizon, start=start)
        return mdp, digest(json.dumps(to_document(replace(mdp, name=""))))

    def _read_start(self, mdp: MDP, name: str | None) -> tuple[Snapshot | None, str]:
        if name is None:
            return None, ""
        start = start_of(mdp, self._folder / name)
        return start, digest(*(np.asarray(part).tobytes() for part in vars(start).values()))

    def _read_code(self, *names: str) -> tuple[dict[str, Reference], CarriedCode]:
        references = {name: Reference.of(name, self._folder) for name in names}
        return references, CarriedCode(references.values())


def digest(*parts: str | bytes) -> str:
    each = (hashlib.sha256(part.encode() if isinstance(part, str) else part).digest() for part in parts)
    return hashlib.sha256(b"".join(each)).hexdigest()
