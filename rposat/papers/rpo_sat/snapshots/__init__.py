"""States of Algorithm 1 at any episode, built without playing up to it."""
