"""`RunConfig`, the one form that a run's inputs take, and the shell command that repeats it."""

import json
import shlex
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import Field, asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any

import mslex
import numpy as np

from rposat.agents.agent import Agent
from rposat.claims.catalogue import Chosen, Selection, select
from rposat.claims.claim import Claim
from rposat.errors import InputError
from rposat.files import StrPath, located
from rposat.mdp import MDP, load_mdp, to_document
from rposat.plugin.assumptions import assumptions, refuse_breach
from rposat.plugin.hooks import Snapshots
from rposat.plugin.load import AnyAgent, AnyPaper, find_agent, load_paper, paper_for
from rposat.plugin.paper import Paper
from rposat.seeding import GlobalDraws
from rposat.trace import Settings, Snapshot, as_seed, whole_number


def command(*words: str) -> str:
    """Return the shell command that gives these arguments to `rposat`."""
    quote = mslex.quote if sys.platform == "win32" else shlex.quote
    return " ".join(map(quote, ["rposat", *words]))


def mdp_words(mdp: MDP) -> list[str]:
    """Return the arguments that select this MDP: its name, then flags for what the name leaves out."""
    words = [f"./{mdp.name}" if mdp.name.startswith("-") else mdp.name]
    if f"horizon={mdp.horizon}" not in mdp.name.partition(":")[2].split(","):
        words += ["--horizon", str(mdp.horizon)]
    if mdp.start_given:
        first, *others = np.flatnonzero(mdp.start)
        words.append(
            f"--start={','.join(map(repr, mdp.start.tolist())) if others else mdp.state_labels[first]}"
        )
    return words


def snapshot_command(paper: Paper, mdp: MDP, arguments: Mapping[str, Any]) -> str | None:
    """Return the command that writes snapshot.npz from these arguments of `rposat.snapshot`.

    There is none if an argument is an array or a Generator, since no flag can give those.
    """
    given = {name: value for name, value in arguments.items() if name != "episode" or value is not None}
    if not mdp.name or not all(isinstance(value, str | int | float) for value in given.values()):
        return None
    flags = (f"--{'seed' if name == 'rng' else name}={value}" for name, value in given.items())
    return command("snapshot", *mdp_words(mdp), *paper.words or (), *flags)


def setting_words(settings: Settings, assumed: Settings | None = None) -> list[str]:
    """Return flags for the settings, other than K, that differ from `assumed` or else from the defaults."""
    words = []
    for field in fields(settings)[1:]:
        value, flag = getattr(settings, field.name), field.name.replace("_", "-")
        if value == getattr(assumed, field.name, field.default):
            continue
        if field.name == "assumes":
            words += ["--assumes", ",".join(value)]
        elif field.name not in settings.flags():
            words += ["--set", f"{field.name}={json.dumps(value)}"]
        elif isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            words += [f"--{flag}", str(value)]
    return words


def selection_words(paper: Paper, spec: Selection, assumed: str) -> list[str]:
    """Return flags for a spec other than the one `assumed`, and for claims that were chosen or required."""
    words = [] if spec.name == assumed else ["--spec", spec.name]
    words += [f"--extra-claim={claim.named_by}" for claim in spec.owes if claim.named_by]
    # A claim that was passed as an object has no name that a command could find it by.
    named = {*paper.catalogue.claims, *(claim.id for claim in spec.owes if claim.named_by)}
    if chosen := [id for id in spec.only or () if id in paper.catalogue.claims]:
        words += ["--claim", ",".join(chosen)]
    if spec.waived:
        words += ["--waive", ",".join(spec.waived)]
    if spec.told_to_require:
        words += ["--require", ",".join(id for id in spec.requires if id in named) or "none"]
    return words


def short(episodes: int) -> str:
    """Write a round number as one would type it after --episodes: 400, 3e5."""
    return str(episodes) if episodes < 10**4 else f"{episodes:.0e}".replace("e+0", "e").replace("e+", "e")


AUTO = "auto"
# It takes two episodes to see one whole step, because the updated policy shows only in the second.
STEP_EPISODES = 2
_FIRST_TRY = 1000
_NO_CLAIMS = Selection("", (), ())


@dataclass(frozen=True, eq=False, repr=False)
class RunConfig:
    """Everything that decides one run. `RunConfig.of` makes one from the arguments of `rposat.run`.

    paper         comes first, so that a worker loads its file before it unpickles a class from that file
    settings      what the agent is told. `settings.episodes` is K, which counts a snapshot's episodes too
    spec          the claims to check, and those that must be exercised
    snapshot      the state to start from, unless the run starts at episode 1
    origin        where the snapshot came from: its file, or the arguments that it was built from
    last_episode  the episode at which the run ends, if that may be before episode K
    lengthen      if this run leaves a required claim unexercised, try longer ones

    `known_violations` are the ids of claims that are expected to fail, so that the search for others goes on.
    """

    paper: Paper
    mdp: MDP
    settings: Settings
    agent: Agent
    spec: Selection = _NO_CLAIMS
    snapshot: Snapshot | None = None
    seed: int | None = 0
    origin: StrPath | Mapping[str, Any] | None = None
    last_episode: int | None = None
    lengthen: bool = False
    known_violations: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.agent.lagged and not self.settings.lagged:
            object.__setattr__(self, "settings", replace(self.settings, lagged=True))
        if (assumed := assumptions(self.paper.assumed, self.settings.assumes)) != self.settings.assumes:
            object.__setattr__(self, "settings", replace(self.settings, assumes=assumed))
        refuse_breach(self.mdp, assumed)
        if self.planned < 1:
            raise InputError(f"settings.episodes must be above the snapshot's episode, {self.start.episode}.")

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} of {self.length:,} episodes of {self.agent.name} on {self.mdp.name!r}>"
        )

    @staticmethod
    def of(
        mdp: MDP | StrPath,
        episodes: int | float | str | None = None,
        *,
        paper: AnyPaper = None,
        agent: AnyAgent | None = None,
        snapshot: Snapshot | StrPath | Mapping[str, Any] | None = None,
        rng: int | np.random.Generator | None = 0,
        settings: Mapping[str, Any] | None = None,
        spec: str | None = None,
        claims: Chosen = None,
        extra_claims: Iterable[Claim | str] = (),
        require: str | Iterable[str] | None = None,
        waive: str | Iterable[str] = (),
        stop_after: int | float | str | None = None,
        **flags: Any,
    ) -> "RunConfig":
        """Load and check what these arguments name. `rposat.run` describes them, and `flags` are settings."""
        mdp, seed = load_mdp(mdp), as_seed(rng)
        with GlobalDraws(seed).lent():  # importing the agent's file may draw, or set a seed
            paper = paper_for(paper, agent)
            agent = find_agent(agent, paper)
        resolved, spec = settings_of(paper, 1, settings, **flags), agent.spec if spec is None else spec
        refuse_breach(mdp, resolved.assumes)  # before a snapshot is built, which may take a while

        origin = None if isinstance(snapshot, Snapshot) else snapshot
        if isinstance(snapshot, Mapping):
            origin = {"delta": resolved.delta, **snapshot}
            if origin.get("episode") is None and spec != paper.catalogue.default_spec:
                origin.setdefault("spec", spec)  # the episode that the paper chooses may depend on it
            snapshot = build_snapshot(paper, mdp, **origin)
        start = start_of(paper, mdp, snapshot)
        selection = select(
            paper.catalogue, spec, claims, require, extra_claims, waive=waive, from_snapshot=start.episode > 0
        )

        if episodes == AUTO and stop_after is not None:
            raise InputError("With episodes set to auto there is no K to stop before. Leave out stop_after.")
        lengthen = episodes == AUTO and not start.episode
        if episodes in (None, AUTO) and start.episode:
            episodes = (
                paper.snapshots.length(mdp, start, selection, resolved.delta)
                if paper.snapshots
                else STEP_EPISODES
            )
        elif episodes in (None, AUTO):
            episodes = _FIRST_TRY if lengthen else usual_episodes([agent])
        count = whole_number("episodes", episodes)
        stop = (
            None if stop_after is None else start.episode + whole_number("stop_after", stop_after, most=count)
        )
        resolved = replace(resolved, episodes=start.episode + count)
        given = None if snapshot is None else start
        return RunConfig(paper, mdp, resolved, agent, selection, given, seed, origin, stop, lengthen)

    def watching(self, claims: Collection[str]) -> "RunConfig":
        """Return the same run, which checks only those of its claims that are named."""
        return replace(self, spec=self.spec.narrowed_to([one for one in self.spec.owes if one.id in claims]))

    def with_settings(self, **changes: Any) -> "RunConfig":
        """Return the same run with these settings changed."""
        return replace(self, settings=replace(self.settings, **changes))

    @cached_property
    def start(self) -> Snapshot:
        """The state before the first episode that is played."""
        return start_of(self.paper, self.mdp, None) if self.snapshot is None else self.snapshot

    @property
    def planned(self) -> int:
        """How many episodes there are from the start to K."""
        return self.settings.episodes - (0 if self.snapshot is None else self.snapshot.episode)

    @property
    def length(self) -> int:
        """How many episodes are played."""
        return self.last_episode - self.start.episode if self.last_episode else self.planned

    @property
    def agent_name(self) -> str:
        """What the result calls the agent."""
        return self.agent.name

    @property
    def probe(self) -> Agent | None:
        """The agent, if it is one of a paper's compiled agents, which advice can afford to play again."""
        return self.agent if self.agent.compiled and self.agent.paper else None

    @property
    def in_rewards(self) -> bool:
        """Whether the agent or the paper works in rewards, so that messages do too."""
        return self.agent.maximises or self.paper.in_rewards

    def to_argv(self, length: Sequence[str] = ()) -> list[str] | None:
        """Return the arguments of `rposat` that repeat this run, or None if some part of it has no name.

        With `length`, such as ["--episodes", "2e4"], they are for the same run at that other length.
        """
        paper, agent = self.paper, self.agent
        if not self.mdp.name or agent.words is None or paper.words is None:
            return None
        words = ["run", *mdp_words(self.mdp), *paper.words, *agent.words]
        words += length or ["--episodes", str(self.planned)]
        if self.seed or not length:
            words += ["--seed", str(self.seed)]
        if self.last_episode and not length:
            words += ["--stop-after", str(self.length)]
        if self.snapshot is not None:
            file = self.origin
            if isinstance(file, Mapping):
                file = "snapshot.npz" if self._snapshot_command() else None
            if file is None:
                return None
            words.append(f"--from={file}")
        return [*words, *setting_words(self.settings), *selection_words(paper, self.spec, agent.spec)]

    def to_command(self) -> str | None:
        """Return the shell command that repeats this run. If need be, it builds the snapshot first."""
        if (argv := self.to_argv()) is None:
            return None
        return " && ".join(filter(None, [self._snapshot_command(), command(*argv)]))

    def to_json(self) -> dict[str, Any]:
        """Return the run as plain data, with its MDP and snapshot in full. A user's code is only named."""
        agent, snapshot = self.agent, self.snapshot
        if agent.paper:
            optional: dict[str, Any] = {"agent": agent.words and agent.name}  # nothing for the paper's first
        else:
            optional = {"own_agent": agent.name, "rewards": agent.maximises}
        optional["last_episode"] = self.last_episode
        return {
            "seed": self.seed,
            "paper": self.paper.id,
            **{name: value for name, value in optional.items() if value},
            "settings": self.settings.to_json(),
            "mdp": to_document(self.mdp),
            "snapshot": snapshot
            and {name: np.asarray(part).tolist() for name, part in vars(snapshot).items()},
            "spec": self.spec.name,
            "claims": [claim.id for claim in self.spec.owes],
            "require": list(self.spec.requires),
        }

    def _snapshot_command(self) -> str | None:
        return (
            snapshot_command(self.paper, self.mdp, self.origin) if isinstance(self.origin, Mapping) else None
        )


def usual_episodes(agents: Iterable[Agent]) -> int:
    """Return the K for a run that names none: one that the slowest of these agents plays in seconds."""
    return 10**6 if all(agent.compiled for agent in agents) else 20_000


def settings_of(paper: Paper, episodes: Any, own: Mapping[str, Any] | None, **flags: Any) -> Settings:
    """Build the paper's settings from those given as keywords or flags, and those given by --set (`own`)."""
    if not isinstance(own, Mapping | None):
        raise InputError(f"settings must map names to values, not {own!r:.60}.")
    if flagged := [name for name in own or () if name in ("episodes", "assumes", *paper.settings.flags())]:
        raise InputError(f"{flagged[0]} has a flag and an argument of its own. Give it there.")
    flags["assumes"] = assumptions(paper.assumed, flags.get("assumes"))
    return paper.settings(episodes, **paper.settings.known(flags | dict(own or {})))


def checked_flags(paper: Paper, flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of a study's further keywords that change a setting. Each must be the paper's own."""
    if common := [name for name in flags if name in Settings.flags()]:
        raise InputError(f"{common[0]} cannot be given here, since each run has its own.")
    given, usual = settings_of(paper, 1, None, **flags), settings_of(paper, 1, None)
    return {name: value for name, value in asdict(given).items() if value != getattr(usual, name)}


def flags_among(paper: Paper, names: Iterable[str]) -> dict[str, Field[Any]]:
    """Return the paper's own flags, and the default paper's too if `names` has any other.

    So a command or file that was written for the default paper may leave one of its flags off under another.
    """
    own = paper.settings.own_flags()
    return own if own.keys() >= set(names) else load_paper().settings.own_flags() | own


def start_of(paper: Paper, mdp: MDP, snapshot: Snapshot | StrPath | None) -> Snapshot:
    """Return the state that a run on `mdp` starts from: the first, or a snapshot that fits the MDP."""
    if snapshot is None:
        return paper.snapshot.initial(mdp.states, mdp.actions, mdp.horizon)
    kind = paper.snapshot
    start = kind.of_arrays(vars(snapshot)) if isinstance(snapshot, Snapshot) else kind.load(snapshot)
    with located("The snapshot" if isinstance(snapshot, Snapshot) else str(snapshot)):
        if start.shape != mdp.costs.shape:
            raise InputError(
                f"It has [H,S,A] = {list(start.shape)}, and the MDP has {list(mdp.costs.shape)}."
            )
        _refuse_impossible_transitions(mdp, start)
    return start


def snapshots_of(paper: Paper) -> Snapshots:
    """Return what builds the paper's snapshots, and refuse a paper that has none."""
    if not paper.snapshots:
        raise InputError(f"The paper {paper.id} builds no snapshots, so its runs start at episode 1.")
    return paper.snapshots


def build_snapshot(paper: Paper, mdp: MDP | StrPath, episode: Any = None, **recipe: Any) -> Snapshot:
    """Have the paper build its algorithm's state after `episode` episodes."""
    if "spec" in recipe:
        recipe["spec"] = paper.catalogue.spec(recipe["spec"]).name
    return snapshots_of(paper).build(mdp, episode, **recipe)


def _refuse_impossible_transitions(mdp: MDP, start: Snapshot) -> None:
    table, seen = mdp.successors, start.transitions[start.transition_counts > 0]
    rows = np.repeat(np.arange(len(table.offsets) - 1), np.diff(table.offsets))
    h, s, a, y = seen.T
    wanted = ((h % table.layers * mdp.states + s) * mdp.actions + a) * mdp.states + y
    impossible = seen[~np.isin(wanted, rows * mdp.states + table.targets)]
    if len(impossible):
        raise InputError(
            f"It counts (h, s, a, s′) = {tuple(impossible[0].tolist())}, which this MDP cannot do. "
            "Was it built for another MDP?"
        )
