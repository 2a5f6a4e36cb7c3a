(** Each visit to a cell is a sample of the cell's law, and the algorithm's estimates are their averages. *)
From Coq Require Import Reals ZArith List Lia Lra.
From RpoSat Require Import Statement Sums Laws Samples Problem Episodes Memory.
Import ListNotations.
Local Open Scope R_scope.

Section Outcomes.
Context {problem : Problem} (h s a : Z).

(** The cost and the next state, if the episode visits the cell. *)
Definition outcome (e : list visit) : option (R * Z) :=
  if (in_cell e h s a =? 1)%Z then Some (cost (visit_at e h), successor (visit_at e h)) else None.
Definition outcomes : history -> list (R * Z) := collected outcome.

Lemma outcome_amount e g : match outcome e with Some z => g z | None => 0 end
  = IZR (in_cell e h s a) * g (cost (visit_at e h), successor (visit_at e h)).
Proof. unfold outcome, in_cell, hit. destruct (state _ =? s)%Z, (action _ =? a)%Z; cbn; ring. Qed.
Lemma outcomes_next past e g : total (outcomes (past ++ [e])) g
  = total (outcomes past) g + IZR (in_cell e h s a) * g (cost (visit_at e h), successor (visit_at e h)).
Proof.
  unfold outcomes, collected. rewrite flat_map_app, total_app, <- outcome_amount. f_equal.
  cbn [flat_map]. destruct (outcome e); cbn; ring.
Qed.
Lemma outcomes_size past : size (outcomes past) = IZR (N past h s a).
Proof.
  unfold size, N. rewrite <- (Rmult_1_r (INR _)), <- total_const.
  induction past as [|e past IH] using rev_ind; [easy|]. rewrite outcomes_next, tally_next, IH. ring.
Qed.

Context (is_step : among H h) (is_state : among S s) (is_action : among A a).

Theorem cell_is_source : is_source is_episode next_episode outcome (world h s a).
Proof.
  intros past g _. rewrite (mean_ext _ _ _ (fun e => outcome_amount e g)).
  rewrite (mean_ext _ _ _ (fun e => outcome_amount e (fun _ => 1))). unfold next_episode.
  rewrite (mean_at_cell (policy_proper past) h s a g), (mean_at_cell (policy_proper past) h s a (fun _ => 1))
    by easy.
  rewrite (mean_const (world_law is_step is_state is_action)). ring.
Qed.

Lemma outcomes_costs : forall past, is_history past -> total (outcomes past) fst = spent past h s a.
Proof.
  refine (history_induction _ _ _); [easy|]. intros past e _ ok IH.
  now rewrite outcomes_next, spent_next, IH, paid_eq.
Qed.
Lemma outcomes_moves g : forall past, is_history past ->
  total (outcomes past) (fun z => g (snd z)) = sum S (fun y => IZR (T past h s a y) * g y).
Proof.
  refine (history_induction _ _ _); [symmetry; apply sum_zero; intros; cbn; ring|]. intros past e _ ok IH.
  rewrite outcomes_next, IH. cbn [snd]. rewrite <- (sum_hit S (successor _) g) by now apply visit_range.
  rewrite <- sum_scale, <- sum_plus. apply sum_ext. intros y _.
  unfold T, in_state. rewrite tally_next, mult_IZR, state_at_next by easy. ring.
Qed.

Context (past : history) (ok : is_history past) (visited : 1 <= IZR (N past h s a)).

Lemma size_eq : size (outcomes past) = IZR (nu past h s a).
Proof. now rewrite outcomes_size, nu_visited. Qed.
Lemma average_cost : average (outcomes past) fst = c_bar past h s a.
Proof. unfold average. now rewrite size_eq, outcomes_costs. Qed.
Lemma average_successor g :
  average (outcomes past) (fun z => g (snd z)) = sum S (fun y => P_bar past h s a y * g y).
Proof.
  unfold average, P_bar, Rdiv. rewrite size_eq, outcomes_moves, Rmult_comm, <- sum_scale by easy.
  apply sum_ext. intros. ring.
Qed.
Lemma share_eq y : among S y -> share (outcomes past) snd y = P_bar past h s a y.
Proof.
  intros inside. unfold share. rewrite (average_successor (fun z => mark (z = y))).
  rewrite (sum_single S y), mark_true; [ring | easy | easy |]. intros. rewrite mark_false by easy. ring.
Qed.
End Outcomes.
