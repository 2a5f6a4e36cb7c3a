(** All that the two theorems rest on. The Makefile refuses anything that axioms.txt does not list. *)
Require RpoSat.Statement RpoSat.Main.

Definition both : RpoSat.Statement.claim /\ RpoSat.Statement.claim_as_printed :=
  conj RpoSat.Main.regret_bound RpoSat.Main.regret_bound_as_printed.
Redirect "assumptions" Print Assumptions both.

(** Coq prints short names. No file of ours has taken one of those for an axiom of its own. *)
Goal True.
Proof.
  constr_eq ClassicalDedekindReals.sig_forall_dec Coq.Reals.ClassicalDedekindReals.sig_forall_dec.
  constr_eq ClassicalDedekindReals.sig_not_dec Coq.Reals.ClassicalDedekindReals.sig_not_dec.
  constr_eq @FunctionalExtensionality.functional_extensionality_dep
    @Coq.Logic.FunctionalExtensionality.functional_extensionality_dep.
  constr_eq Classical_Prop.classic Coq.Logic.Classical_Prop.classic.
  constr_eq Description.constructive_definite_description
    Coq.Logic.Description.constructive_definite_description.
  exact I.
Qed.
