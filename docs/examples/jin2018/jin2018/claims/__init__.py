"""The checker. It imports nothing from the agents, so that one mistake cannot be made in both."""
