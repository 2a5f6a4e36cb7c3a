"""The audit of the paper: its proofs, and its claims over a built-in suite."""
