"""What a run is, before it is played."""

from dataclasses import dataclass

import numpy as np

from rposat.agents.loop import Player
from rposat.claims.specs import Spec
from rposat.errors import InputError
from rposat.files import StrPath, located
from rposat.mdp import MDP
from rposat.trace import Settings, Snapshot


@dataclass(frozen=True)
class Trial:
    """All that decides a run's verdict, but for its blocks. `command` repeats it, if any can.

    last_episode  where it ends, if that may be before episode K
    probe         the agent to forecast with
    in_rewards    the agent maximises rewards
    """

    mdp: MDP
    settings: Settings
    spec: Spec
    start: Snapshot
    agent: str = ""
    seed: int | None = None
    command: str | None = None
    last_episode: int | None = None
    probe: Player | None = None
    in_rewards: bool = False

    @property
    def length(self) -> int:
        """How many episodes are played."""
        return (self.last_episode or self.settings.episodes) - self.start.episode


def start_of(mdp: MDP, snapshot: Snapshot | StrPath | None) -> Snapshot:
    """The state that a run on `mdp` starts from: line 1, or a snapshot that fits the MDP."""
    if snapshot is None:
        return Snapshot.initial(mdp.states, mdp.actions, mdp.horizon)
    start = snapshot.checked() if isinstance(snapshot, Snapshot) else Snapshot.load(snapshot)
    with located("The snapshot" if isinstance(snapshot, Snapshot) else str(snapshot)):
        if start.policy.shape != mdp.costs.shape:
            raise InputError(
                f"It has [H,S,A] = {list(start.policy.shape)}, and the MDP has {list(mdp.costs.shape)}."
            )
        _refuse_impossible_transitions(mdp, start)
    return start


def _refuse_impossible_transitions(mdp: MDP, start: Snapshot) -> None:
    table, seen = mdp.successors, start.transitions[start.transition_counts > 0]
    rows = np.repeat(np.arange(len(table.offsets) - 1), np.diff(table.offsets))
    h, s, a, y = seen.T
    wanted = ((h % table.layers * mdp.states + s) * mdp.actions + a) * mdp.states + y
    for transition in seen[~np.isin(wanted, rows * mdp.states + table.targets)][:1]:
        raise InputError(
            f"It counts (h, s, a, s′) = {tuple(transition.tolist())}, which this MDP cannot do. "
            "Was it built for another MDP?"
        )
