"""The user's names for states and actions, so that a message can say where a fault is."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from rposat.errors import InputError
from rposat.mdp.values import shown

Label = int | str


class Axes(NamedTuple):
    """The axes [layers, S, A] of a table whose rows are numbered in C order."""

    state_labels: Sequence[Label]
    action_labels: Sequence[Label]
    layers: int = 1

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.layers, len(self.state_labels), len(self.action_labels)

    @property
    def rows(self) -> int:
        return self.layers * len(self.state_labels) * len(self.action_labels)

    def place(self, row: int) -> str:
        """A row in words, with the step counted from 1 as in the paper."""
        layer_and_state, action = divmod(int(row), len(self.action_labels))
        layer, state = divmod(layer_and_state, len(self.state_labels))
        step = f"step {layer + 1}, " if self.layers > 1 else ""
        return f"{step}state {shown(self.state_labels[state])}, action {shown(self.action_labels[action])}"


def check_labels(labels: tuple[Any, ...], count: int, kind: str) -> None:
    """Refuse labels that do not name each of `count` states or actions once."""
    if not isinstance(labels, tuple) or len(labels) != count:
        raise InputError(f"{kind}_labels must have one label for each of the {count} {kind}s.")
    seen = set()
    for label in labels:
        if type(label) not in (int, str):
            raise InputError(f"The {kind} label {shown(label)} must be a whole number or text.")
        if isinstance(label, str) and label.encode(errors="replace").decode() != label:
            raise InputError(f"The {kind} label {shown(label)} is not valid Unicode.")
        if label in seen:
            raise InputError(f"The {kind} label {shown(label)} is used twice.")
        seen.add(label)
