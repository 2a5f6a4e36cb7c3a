"""The paper that is meant when none is named, and by a stored file that names none."""

DEFAULT_PAPER = "rpo-sat"
# As in its entry point. Knowing it saves a search of the installed packages at every start.
DEFAULT_HOME = "rposat.papers.rpo_sat:PAPER"
