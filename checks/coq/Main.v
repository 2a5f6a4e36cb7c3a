(** Theorem 3.1 of Wu et al. (2022): the two claims of Statement.v. *)
From Coq Require Import Reals ZArith List Lia Lra.
From RpoSat Require Import Statement Sums Laws Problem Episodes Values Memory Events Setting.
Local Open Scope R_scope.

Section Regret.
Context {problem : Problem}.

(** The regret against any rival is at most the chain's, which is against V*. *)
Lemma regret_le run t rival : is_policy rival ->
  regret S A H K delta start world gain stride first_policy project run t rival
  <= sum t (fun k => sum S (fun s => mu s * (V_pi (before run k) 1 s - V_star 1 s))).
Proof.
  intros proper. apply sum_le. intros k _. fold (before run k).
  rewrite !expected_cost_value by auto using policy_proper.
  apply Rplus_le_reg_r with (sum S (fun s => mu s * value mean_cost rival 1 s)).
  unfold Rminus at 1. rewrite Rplus_assoc, Rplus_opp_l, Rplus_0_r, <- sum_plus. apply sum_le.
  intros s is_state.
  assert (first_step : among (H + 1) 1) by (pose proof sizes; in_range).
  pose proof (no_better_policy proper 1 first_step s is_state). pose proof (mu_nonneg s). unfold V_pi. nra.
Qed.

Theorem either_gain : gain = root4 (IZR S) \/ gain = 1 /\ IZR S <= 2 * L ^ 2 ->
  conclusion S A H K delta start world gain stride first_policy project.
Proof.
  intros covered. eapply Rle_trans; [apply events_are_likely|]. apply (chance_le runs_law).
  intros run whole good t rival within proper.
  eapply Rle_trans; [now apply regret_le | now apply chain_bound].
Qed.
End Regret.

Theorem regret_bound : claim.
Proof.
  intros S A H K delta start world stride first project assumed.
  assert (sign : 0 < root4 (IZR S)) by (apply sqrt_lt_R0, sqrt_lt_R0, IZR_lt; destruct assumed; lia).
  apply (@either_gain {| assumed := assumed; gain_positive := sign |}). now left.
Qed.

Theorem regret_bound_as_printed : claim_as_printed.
Proof.
  intros S A H K delta start world stride first project assumed few.
  apply (@either_gain {| assumed := assumed; gain_positive := Rlt_0_1 |}). now right.
Qed.

(** The weights of [runs] are probabilities, so [chance] in the claims means what it says. *)
Theorem runs_is_law S A H K delta start world gain stride first project :
  hypotheses S A H K delta start world stride first project ->
  is_law (fun run => length run = Z.to_nat K)
    (Statement.runs S A H K delta start world gain stride first project).
Proof.
  intros assumed. set (problem := {| assumed := assumed; gain_positive := Rlt_0_1 |}).
  eapply law_weaken; [apply (@law_rounds _ (@is_episode problem)) | now intros run [_ long]].
  (* The law of an episode does not depend on the gain, so any bundle with this MDP will do. *)
  intros past _. apply (@episode_law problem).
  destruct past as [|e past _] using rev_ind; [apply assumed|].
  unfold Statement.policy_after. rewrite fold_left_app. intros h s _ _. apply assumed.
Qed.
