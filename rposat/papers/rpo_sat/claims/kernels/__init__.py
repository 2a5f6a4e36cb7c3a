"""The loops of the paper's own evidence, compiled."""
