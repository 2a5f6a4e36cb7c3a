"""RPO-SAT (Wu et al., ICML 2022). PAPER is imported on first use, so that its light modules stay light."""

from typing import Any


def __getattr__(name: str) -> Any:
    if name != "PAPER":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from rposat.papers.rpo_sat.paper import PAPER

    return PAPER
