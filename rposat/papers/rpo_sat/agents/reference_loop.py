"""The reference RPO-SAT, its repair and its ablations, as players."""

from dataclasses import replace
from functools import partial

from rposat.agents.empirical import pool_is_full
from rposat.agents.loop import CompiledAgent
from rposat.papers.rpo_sat.agents.reference import Design, Learner, learn

play_reference = CompiledAgent(Learner.of, learn, is_full=pool_is_full, restores=True)
# It plays as the reference does until u wins, so a comparison would show the same run twice.
play_repaired = replace(
    play_reference, start=partial(Learner.of, design=Design(repaired=True)), compared=False
)

ABLATIONS = {
    name: replace(play_reference, start=partial(Learner.of, design=design))
    for name, design in {
        "rpo-sat-kl": Design(euclidean=False),
        "rpo-sat-fixed-step": Design(falling_step=False),
        "rpo-sat-classic": Design(new_bonus=False),
    }.items()
} | {"rpo-sat-repaired": play_repaired}
