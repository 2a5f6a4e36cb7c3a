"""RPO-SAT, compiled and in NumPy, with its ablations and its rivals."""
