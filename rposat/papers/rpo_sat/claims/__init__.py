"""The paper's run-time claims, and the evidence that they share."""
