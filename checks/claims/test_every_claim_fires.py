from importlib import import_module
from pathlib import Path

from checks.claims.firing import FIRED
from checks.papers import CLAIMS


def test_every_claim_has_a_test_in_which_it_fires():
    for path in Path(__file__).parent.glob("test_*_fire.py"):
        import_module(f"checks.claims.{path.stem}")
    assert set(CLAIMS) == FIRED
