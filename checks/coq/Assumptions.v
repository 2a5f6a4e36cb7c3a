(** All that the two theorems rest on. The Makefile refuses anything that axioms.txt does not list. *)
From RpoSat Require Statement Main.

Definition both : Statement.claim /\ Statement.claim_as_printed :=
  conj Main.regret_bound Main.regret_bound_as_printed.
Redirect "assumptions" Print Assumptions both.
