"""What the results of the experiments share."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from rposat.running.documents import document
from rposat.running.result import ALL_WELL, INTERRUPTED, UNEXERCISED, VIOLATION
from rposat.trace import Settings

_EXIT_CODES = {
    "confirmed": ALL_WELL,
    "measured": ALL_WELL,
    "contradicted": VIOLATION,
    "inconclusive": UNEXERCISED,
    "interrupted": INTERRUPTED,
}


class Measurement(ABC):
    """`kind` names its document. The field called `observations` goes to the CSV, and not to the JSON.

    A `partial` one was interrupted. It has the runs that finished, and no verdict on the whole.
    """

    kind: ClassVar[str]
    observations: ClassVar[str]
    settings: Settings
    partial: bool

    @abstractmethod
    def _verdict(self) -> str: ...

    @property
    def verdict(self) -> str:
        return "interrupted" if self.partial else self._verdict()

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.verdict]

    def to_json(self) -> dict[str, Any]:
        """What --json prints."""
        members = {name: value for name, value in vars(self).items() if name != self.observations}
        return document(
            self.kind,
            exit_code=self.exit_code,
            verdict=self.verdict,
            episodes=self.settings.episodes,
            **members,
        )
