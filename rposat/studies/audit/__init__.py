"""The audit of a paper: its proofs, its witnesses, and its claims over a suite."""
