"""What a paper declares, and how the harness finds and loads it."""
