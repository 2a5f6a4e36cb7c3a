"""The wording of claims for an agent that maximises rewards. The checker itself works in costs."""

import re

_IN_REWARDS = {
    "Q = max(c̄ + P̄V − b, 0), and 0 in": "Q = min(mean reward + P̄V + b, H−h+1), and H−h+1 in",
    "0 ≤ c + P·V^k − Q^k": "0 ≤ Q^k − (reward + P·V^k)",
    "Q^k ≤ c + P·V^k": "Q^k ≥ reward + P·V^k",
    "c + P·V^k": "reward + P·V^k",
    "V^k ≤ V^{π^k}": "V^k ≥ V^{π^k}",
    "V^k ≤ V*": "V^k ≥ V*",
    "π^k − η_k Q^k": "π^k + η_k Q^k",
    "⟨Q^k, π^k − π⟩": "⟨Q^k, π − π^k⟩",
    "V^k > 0": "V^k < H−h+1",
    "Q > 0": "Q < H−h+1",
    "V > 0": "V < H−h+1",
    " cost": " reward",
}
_ANY = re.compile("|".join(map(re.escape, _IN_REWARDS)))


def worded(text: str, in_rewards: bool) -> str:
    return _ANY.sub(lambda found: _IN_REWARDS[found[0]], text) if in_rewards else text
