"""The catalogue of proofs, in the order of the paper."""

from importlib import import_module

from rposat.algebra.proof import Proof

_MODULES = (
    "section_3_bonus",
    "section_4_splits",
    "section_5_stability",
    "lemma_a1_decomposition",
    "lemma_a3_failure_events",
    "lemma_b1_early_episodes",
    "lemma_b3_classic_bonus",
    "lemma_b4_steps",
    "lemma_b4_repairs",
    "lemma_b4_few_states",
    "lemma_b5_printed_step",
    "lemma_b6_mirror_descent",
    "lemma_b8_instability",
    "appendix_c_ucbvi",
)

PROOFS: dict[str, Proof] = {
    member.id: member
    for name in _MODULES
    for member in vars(import_module(f"{__name__}.{name}")).values()
    if isinstance(member, Proof)
}
