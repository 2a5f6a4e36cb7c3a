"""Ids that may mean "any state" or "any action". Read as names, they would silently give another MDP.

R's pomdp package writes * or NA for that. Either may also be a real name, such as multiplication or North
America, so it is kept where the table uses it as one.
"""

import numpy as np

from rposat.errors import InputError
from rposat.mdp.outcomes import Outcomes
from rposat.mdp.values import listed

# In lower case. The signs that only states add are common names of actions.
_WILDCARDS = frozenset({"*", "any"})
_GAPS = frozenset({"na", "<na>", "n/a", "#n/a", "nan", "null"})
_FOR_STATES = _WILDCARDS | _GAPS | {"all", "?", "-", "_", ".", "...", "…"}


def refuse_wildcards(table: Outcomes, lines: np.ndarray) -> list[str]:
    """Return a notice for any other name that is used as a wildcard is. `lines` gives each row's line."""
    states, actions, targets = table.states, table.actions, table.targets
    listed_states = len(np.unique(states))
    # How many states have rows for each action.
    A = len(table.action_labels)
    offering = np.bincount(np.unique(states * A + actions) % A, minlength=A)

    for state, label in enumerate(table.state_labels):
        if (folded := str(label).casefold()) not in _FOR_STATES:
            continue
        own, entering = states == state, (targets == state) & (states != state)
        # As a wildcard, it would give rows to states that lack them. A first row's state is the start.
        fewest = offering[actions[own]].min(initial=len(table.state_labels))
        fills_gaps = fewest < (listed_states if own[0] else len(table.state_labels))
        if folded in _WILDCARDS:
            is_name = own.any() and entering.any() and fewest == listed_states
        else:
            is_name = entering.any() or not fills_gaps
        if not is_name and (used := own | entering).any():
            row = used.argmax()
            raise _wildcard(lines[row], "state" if own[row] else "next_state", label, "state")

    # Where every state has every action, a wildcard would have nothing to stand for.
    for action, label in enumerate(table.action_labels):
        if str(label).casefold() in _WILDCARDS | _GAPS and (offering < listed_states).any():
            raise _wildcard(lines[(actions == action).argmax()], "action", label, "action")

    strays = np.setdiff1d(
        states[offering[actions] < listed_states], [states[0], *np.unique(targets[targets != states])]
    )
    names = listed([table.state_labels[state] for state in strays])
    return [f"No other state leads to {names}. Each is read as one state, and not as a wildcard."] * bool(
        len(strays)
    )


def _wildcard(line: int, column: str, label: object, kind: str) -> InputError:
    return InputError(
        f"Line {line}: the {column} {label!r} looks like a wildcard, which is not read. "
        f"Write a row for each {kind} that it stands for, or rename it if it is one {kind}."
    )
