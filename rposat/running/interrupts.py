"""Handle Ctrl-C: defer it past a step that must finish, and hand over the results found so far."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

Outcome = TypeVar("Outcome")


class Interrupted(KeyboardInterrupt):
    """`result` has the outcomes so far, of the kind that the call would have returned."""

    def __init__(self, result: Any) -> None:
        super().__init__(result)
        self.result = result


def outcome_after(work: Callable[[], object], outcome: Callable[[bool], Outcome]) -> Outcome:
    """Do the work, and return `outcome(False)`. On Ctrl-C, raise Interrupted with `outcome(True)`.

    The argument of `outcome` says whether the work was interrupted, so it must cope with any part of it.
    """
    try:
        work()
        return outcome(False)
    except KeyboardInterrupt:
        raise Interrupted(outcome(True)) from None


@contextmanager
def interrupt_deferred() -> Iterator[None]:
    """A Ctrl-C inside the block takes effect at its end."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is None:
        yield  # only the main thread is interrupted, and a handler from outside Python cannot be put back
        return
    received = []
    handler = signal.signal(signal.SIGINT, lambda *_: received.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if received:
            signal.raise_signal(signal.SIGINT)
