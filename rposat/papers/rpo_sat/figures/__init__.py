"""What the terminal and the report show of this paper alone."""
