"""The error for whatever the user can put right, and the wording that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Raised for a bad argument or a bad file. The message names the cause and the place.

    The command line prints the message and exits with 2.

    >>> import rposat
    >>> rposat.load_mdp("bandt")
    Traceback (most recent call last):
    rposat.errors.InputError: Unknown MDP family 'bandt'. Did you mean bandit?
    """


class AgentStartError(InputError):
    """Raised if an agent fails before its first episode, as it may to refuse its settings."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for a name that is not among `known`, with the nearest ones suggested."""
    by_folded_name = {candidate.casefold(): candidate for candidate in known}
    folded = name.casefold()
    nearest = get_close_matches(folded, by_folded_name, n=3)
    nearest += [other for other in by_folded_name if folded and folded in other and other not in nearest]
    if nearest:
        hint = f"Did you mean {' or '.join(by_folded_name[other] for other in nearest[:4])}?"
    else:
        hint = f"Choose from: {', '.join(by_folded_name.values())}." if by_folded_name else "There is none."
    return InputError(f"Unknown {kind} {name!r}. {hint}")


def several(amount: int, noun: str, plural: str = "") -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def printable(text: str) -> str:
    """Spell out the control characters in `text`, so that a terminal or a report shows them as text."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
