"""Whatever release 0.1 offered is still there, with the same places and defaults for its arguments."""

from pathlib import Path

from tests.stored.surface import facts


def test_nothing_released_is_gone():
    released = Path(__file__).with_name("surface-0.1.txt").read_text("utf-8").splitlines()
    assert sorted(set(released) - set(facts())) == []
