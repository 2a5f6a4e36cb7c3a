"""A follow-up to RPO-SAT: its policy step is the KL one, with a fixed size.

The lemma is model-derived. For losses Q ≥ 0, exp(−x) ≤ 1 − x + x²/2 gives, at any state and episode,
ln ⟨π, exp(−ηQ)⟩ ≤ −η⟨π, Q⟩ + η²⟨π, Q²⟩/2. The left sides telescope to at least −η·min_a ΣQ(a) − ln A.
"""

import numpy as np

import rposat
from rposat import Statement, at_most, claim, equal


def step_size(A, H, K):
    return np.sqrt(2 * np.log(max(A, 2)) / (H**2 * K))


class KLStep(rposat.RPOSAT):
    def step_size(self):
        return step_size(self.A, self.H, self.K)

    def policy_step(self):
        weights = self.policy * np.exp(-self.step_size() * self.q)
        return weights / weights.sum(axis=-1, keepdims=True)


class Uphill(KLStep):
    """The step goes up Q."""

    def step_size(self):
        return -super().step_size()


@claim("policy-step", cites="(38)", line=16, exercised_where="the step moves the policy")
def kl_step(run):
    """π¹ is uniform, and π^{k+1} ∝ π^k·exp(−ηQ^k) with η = √(2 ln A/(H²K))."""
    weights = run.policy * np.exp(-step_size(run.A, run.H, run.K) * run.q)
    stepped = weights / weights.sum(axis=2, keepdims=True)
    due = run.episode_before("KL step", stepped, run.start_state.policy)
    before = run.episode_before("KL policy", run.policy, run.start_state.policy)
    moved = abs(due - before) > run.tolerance.noticeable("probability")
    return equal(run.policy, due, size="probability", exercised=moved)


@claim("kl-regret", cites="Lemma B.6", cumulative=True, exercised_where="Q has differed across actions")
def kl_regret(run):
    """Σ_k ⟨Q^k, π^k − π⟩ ≤ ln A/η + (η/2)·Σ_k ⟨π^k, (Q^k)²⟩ at every state."""
    eta = step_size(run.A, run.H, run.K)
    regret = run.running_sum("KL regret", run.q_average[:, :, None] - run.q).max(axis=2)
    bound = np.log(run.A) / eta + eta / 2 * run.running_sum("KL penalty", (run.policy * run.q**2).sum(axis=2))
    spread = run.running_sum("KL spread", np.ptp(run.q, axis=2))  # the most that any policy could have lost
    return at_most(regret, bound, size="sum", exercised=spread > bound)


PAPER = rposat.Paper(
    id="kl",
    title="RPO-SAT with a KL step",
    extends="rpo-sat",
    agents={"kl": KLStep},
    claims=[kl_step, kl_regret],
    # It keeps the base paper's spec, less the bounds that are derived for the Euclidean step.
    specs=[
        rposat.Spec(
            "kl",
            waives=[
                "omd-inequality",
                "omd-regret",
                "sat-sum",
                "reference-bound",
                "regret-coarse",
                "regret-bound",
            ],
        )
    ],
    statements=[
        Statement(
            "eq-38",
            "The policy step is mirror descent in the KL divergence.",
            "definition",
            latex=r"\pi^{k+1} \propto \pi^k \exp(-\eta Q^k)",
            implemented_if=kl_step,
        ),
        Statement(
            "lemma-B.6",
            "At every state, the policy trails the best fixed action by at most √(2H²K ln A).",
            latex=r"\sum_k \langle Q^k, \pi^k - \pi \rangle \leq \frac{\ln A}{\eta} + \frac{\eta}{2} H^2 K",
            rests_on="eq-38",
            claims=kl_regret,
        ),
    ],
    mutants=[rposat.Mutant("uphill", Uphill, kl_step, line=16)],
)
