"""The runs of the audit, of pytest and of the mutants."""
