"""An agent as a run receives it."""

from dataclasses import dataclass

from rposat.agents.loop import CompiledAgent
from rposat.agents.outside import Outside
from rposat.trace import Settings, Snapshot

Player = CompiledAgent | Outside


@dataclass(frozen=True)
class Agent:
    """A player, with what the harness knows of it.

    spec      what it owes by default
    words     the flags that name it in a command, if any can
    paper     the id of the paper that ships it; None for a user's own
    settings  the class of the settings that it is told, and `snapshot` of the state that it starts from
    """

    name: str
    play: Player
    spec: str = ""
    words: tuple[str, ...] | None = None
    paper: str | None = None
    settings: type[Settings] = Settings
    snapshot: type[Snapshot] = Snapshot

    @property
    def compiled(self) -> bool:
        return isinstance(self.play, CompiledAgent)

    @property
    def maximises(self) -> bool:
        return self.play.maximises

    @property
    def lagged(self) -> bool:
        """Its Q^k is from the episodes before k, whatever the settings say."""
        early = any(one.before and one.name == "q" for one in self.play.quantities)
        return early or (isinstance(self.play, CompiledAgent) and self.play.lagged)

    @property
    def can_restore(self) -> bool:
        if isinstance(self.play, CompiledAgent):
            return self.play.restores
        factory = self.play.factory
        return getattr(getattr(factory, "func", factory), "restore", None) is not None  # through a partial
