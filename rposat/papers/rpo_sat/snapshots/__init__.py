"""Made-up inputs: states of the algorithm, and Hypothesis strategies."""
