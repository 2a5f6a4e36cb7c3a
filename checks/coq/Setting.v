(** A run of the algorithm meets the setting of the exported chains. So on the eight events it obeys their
    bound. Each premise of a chain is met here by a lemma of the earlier files. *)
From Coq Require Import Reals ZArith List Lia Lra.
From Exported Require Support Link_event_levels Chain_theorem_3_1_as_printed.
From Exported Require Import Chain_theorem_3_1.
From RpoSat Require Import Statement Sums Laws Samples Problem Episodes Values Memory Backups Events Formulas.
Import ListNotations.
Local Open Scope R_scope.
Local Coercion IZR : Z >-> R.

Lemma ratio_positive p q : 0 < ratio p q.
Proof.
  unfold ratio. destruct Rlt_dec; [|lra]. assert (q <> 0) by nra.
  replace (p / q) with (p * q / (q * q)) by now field. apply Rdiv_lt_0_compat; nra.
Qed.

Section Setting.
Context {problem : Problem}.

(** The link [event-levels] says that the radii of the first two events are wide enough. *)
Theorem events_are_likely : 1 - delta <= chance runs events.
Proof.
  pose proof sizes as positive. pose proof logarithms_positive as logarithms.
  pose proof delta_range as confidence.
  destruct (Link_event_levels.event_levels A H K L L1 S delta ell) as [cost_level row_level];
    try (lia || lra).
  1-3: unfold Statement.L, Statement.L1, Statement.ell; same_formula.
  apply events_likely; [restate cost_level | restate row_level].
Qed.

(** ** One run. *)
Context {run : history} (whole : is_run run).

Lemma before_next k : among K k -> before run (k + 1) = before run k ++ [current run k].
Proof.
  intros inside. unfold before, current. assert (short : (Z.to_nat (k - 1) < length run)%nat).
  { rewrite (proj2 whole). in_range. }
  replace (Z.to_nat (k + 1 - 1)) with (Datatypes.S (Z.to_nat (k - 1))) by in_range.
  revert short. generalize (Z.to_nat (k - 1)). clear.
  induction run as [|e rest IH]; intros [|i] short; cbn in short; try easy.
  cbn [firstn nth app]. f_equal. apply IH. lia.
Qed.
Lemma before_length k : among (K + 1) k -> IZR (Z.of_nat (length (before run k))) = k - 1.
Proof.
  intros inside. unfold before. rewrite firstn_length, (proj2 whole), <- minus_IZR. f_equal. in_range.
Qed.
Lemma before_history k : is_history (before run k).
Proof. apply prefix_history, whole. Qed.

Definition errors (k j s : Z) : R := sum (k - 1) (fun i =>
  in_state (current run i) j s * Rabs (V_hat (before run i) (current run i) j s - V_star j s)).

(** The run's arrays, put in for a chain's symbols. An array's first index is the episode k. The symbols are
    sorted by name: A, C, H, I, K, L, L_1, N, P, Pbar, Q, S, T, V, V_star, V_pi, V_ref, Var_ref, X, b, c,
    cbar, costs, d, delta, ell, errors, f, gamma, mu, nu, phi, pi, pi_star, rho, rho_0, rho_1, stride, u,
    values, visits and x. *)
Local Notation earlier f := (fun k => f (before run k)).
Local Notation during f := (fun k => f (current run k)).
Local Notation computed f := (fun k => f (before run k) (current run k)).
Local Notation updated f := (fun k => f (before run (k + 1))).
Local Notation played f := (fun k => f (policy_after (before run k))).
Local Notation rho_in := (fun k h s a y => ratio (P h s a y) (updated P_bar k h s a y)).
Local Notation rho_out := (fun k h s a y => ratio (1 - P h s a y) (1 - updated P_bar k h s a y)).
Local Notation with_arrays chain := (chain A (during paid) H (during in_cell) K L L1 (earlier N) P
  (updated P_bar) (computed Q_hat) S (earlier T) (computed V_hat) V_star (earlier V_pi) (earlier reference)
  (computed reference_variance) (during in_state) (computed used_bonus) mean_cost (updated c_bar)
  (earlier spent) (played occupancy) delta ell errors (earlier cap_value) gain mu (earlier nu) (earlier slack)
  (played weight) pi_star rho_in rho_out rho_in stride (computed refined) (earlier value_sum) (earlier visits)
  (earlier cap)).

(** [meet premise by proof] discharges the next premise of the chains. The proof gets one goal for each of the
    premise's formulas, with its indices, and with what is known of the episode k and of the count ν. *)
Ltac formulas :=
  cbv beta; change Support.sum with sum; change Support.among with among;
  repeat match goal with |- _ /\ _ => split end; intros;
  try match goal with inside : among K ?k |- _ =>
    pose proof (before_history k); pose proof (current_episode whole inside);
    pose proof (IZR_le _ _ (proj1 inside))
  end;
  try match goal with |- context [nu ?past ?h ?s ?a] =>
    pose proof (nu_at_least_one past h s a);
    assert (N past h s a <= nu past h s a) by apply IZR_le, Z.le_max_r
  end.
Tactic Notation "meet" reference(name) "by" tactic3(proof) :=
  lazymatch goal with _ : ?premise -> _ |- _ =>
    let met := fresh in assert (met : premise);
    [ repeat match goal with chain : _ -> _ |- _ => clear chain end;
      solve [progress unfold name; formulas; proof]
    | repeat match goal with chain : _ -> _ |- _ => specialize (chain met) end; clear met ]
  end.
Ltac next_round := match goal with inside : among K ?k |- _ => rewrite (before_next k inside) in * end.

Local Hint Resolve clip_nonneg hit_nonneg in_cell_nonneg N_nonneg T_nonneg visits_nonneg spent_nonneg
  c_bar_nonneg P_bar_nonneg Q_hat_nonneg reference_variance_nonneg V_star_nonneg value_nonneg cap_nonneg
  occupancy_nonneg mu_nonneg ratio_positive sum_nonneg Rmult_le_pos Rabs_pos IZR_le : signs.
Local Hint Extern 1 (0 <= _) => apply clip_nonneg || apply bonuses_nonneg : signs.

Lemma errors_next k j s : among K k -> errors (k + 1) j s = errors k j s
  + in_state (current run k) j s * Rabs (V_hat (before run k) (current run k) j s - V_star j s).
Proof. intros. unfold errors. now rewrite Z.add_simpl_r, sum_last by in_range. Qed.
Lemma length_next k : among K k -> IZR (Z.of_nat (length (before run k ++ [current run k]))) = k.
Proof. intros. rewrite <- before_next, before_length, plus_IZR by in_range. ring. Qed.

(** ** What the events say of a cell after episode k. *)
Context (good : events run).

Lemma at_cell k h s a : among H h -> among S s -> among A a -> let past := before run (k + 1) in
  cost_close h s a past /\ row_close h s a past /\ value_close h s a past /\ entropy_small h s a past /\
  forall y, among S y -> successor_close h s a past y.
Proof.
  intros is_step is_state is_action.
  destruct (proj2 (good h is_step) s is_state a is_action) as (? & ? & ? & ? & each).
  unfold always, before in *. repeat (split; [easy|]). intros y inside. apply (each y inside).
Qed.
Lemma ratio_covers k h s a y : among H h -> among S s -> among A a -> among S y ->
  let q := P_bar (before run (k + 1)) h s a y in q * ratio (P h s a y) q <= P h s a y.
Proof.
  intros is_step is_state is_action inside.
  destruct (Z_le_gt_dec (N (before run (k + 1)) h s a) 0) as [never%IZR_le|].
  - pose proof (T_le_N (before run (k + 1)) h s a y).
    pose proof (IZR_le _ _ (T_nonneg (before run (k + 1)) h s a y)).
    unfold P_bar. replace (IZR (T _ h s a y)) with 0 by lra. unfold Rdiv. rewrite !Rmult_0_l.
    apply clip_nonneg.
  - apply (at_cell k h s a); try easy. apply IZR_le. lia.
Qed.
(* The [idtac] delays the match until the tactic has its goal. *)
Ltac by_event event := idtac;
  lazymatch goal with _ : _ <= IZR (N (before run (?k + 1)) ?h ?s ?a) |- _ =>
    let fact := fresh in
    assert (fact : event h s a (before run (k + 1))) by (now apply at_cell); restate fact
  end.

(** The conclusion of the chains, for the repaired gain or the printed one. *)
Theorem chain_bound : gain = root4 S \/ gain = 1 /\ S <= 2 * L ^ 2 -> forall t, among K t ->
  sum t (fun k => sum S (fun s => mu s * (V_pi (before run k) 1 s - V_star 1 s)))
  <= bound S A H K delta gain t.
Proof.
  intros covered. pose proof sizes as whole_sizes. pose proof real_sizes as positive_sizes.
  pose proof logarithms_positive as logarithms. pose proof delta_range as confidence.
  pose proof gain_positive as gain_sign. assert (strides : 1 / 2 <= stride <= 1) by apply assumed.
  pose proof (with_arrays Chain_theorem_3_1_as_printed.theorem_3_1_as_printed) as printed.
  pose proof (with_arrays theorem_3_1) as repaired.
  meet signs by (unfold errors, pi_star, in_state, V_pi, cap_value, nu; auto with signs; lra || lia).
  meet setting_delta_1 by lra.
  meet setting_the_three_logarithms by (unfold Statement.L, Statement.L1, Statement.ell; same_formula).
  meet setting_the_MDP by [> now apply P_total | now apply mean_cost_le | apply mu_total].
  meet setting_line_3_X_marks_the_state_at_each_step_I_the_cell_and_C_is_the_cost_paid
    by [> now apply one_state | now apply one_action | rewrite paid_eq by easy; now apply visit_range].
  meet setting_line_4_N_counts_the_visits_to_a_cell
    by [> reflexivity | next_round; unfold N; rewrite tally_next; ring].
  meet setting_nu_is_N_or_1_if_that_is_0 by auto using nu_visited, nu_unvisited.
  meet setting_line_4_the_mean_cost
    by [> reflexivity | next_round; rewrite spent_next; ring | unfold c_bar; same_formula].
  meet setting_line_4_the_empirical_transitions
    by [> reflexivity | next_round; unfold T; rewrite tally_next, mult_IZR; ring
        | unfold P_bar; same_formula].
  meet setting_the_variance_in_term_ii by (next_round; unfold reference_variance; same_formula).
  meet setting_lines_7_8_the_bonus_which_is_the_classic_one_until_a_cell_has_two_visits
    by (next_round;
        [> rewrite refined_eq by easy | rewrite bonus_refined by easy | rewrite bonus_classic by easy];
        unfold root4, classic; same_formula).
  meet setting_line_9 by (next_round; rewrite Q_hat_eq, Rmax_comm by easy; same_formula).
  meet setting_line_11
    by (rewrite V_hat_eq by in_range; [> apply raw_V_end | rewrite raw_V_step by easy; same_formula]).
  meet setting_each_policy_is_a_distribution by now apply (weight_total (policy_proper _)).
  meet setting_line_16_takes_from_half_a_step_to_a_whole_one by lra.
  meet setting_line_16 by [> now apply (weight_total (policy_proper _))
    | next_round; eapply same_sides; [apply (policy_step (before run k') (current run k') h' s' a'); easy|..];
      rewrite length_next by easy; same_formula].
  meet setting_line_18_the_visits_to_a_state
    by [> reflexivity | next_round; unfold visits; rewrite tally_next; ring].
  meet setting_line_19_the_sum_of_V_at_them
    by [> apply clip_id, Rle_refl | next_round; rewrite value_sum_next by easy; ring].
  meet setting_lines_1_and_18_19_the_reference_that_episode_k_finds by [> apply clip_id, Rle_refl
    | rewrite <- reference_written; [ring | easy.. | unfold is_due; rewrite before_length by in_range; lra]
    | next_round; apply reference_kept; [easy.. | unfold is_due; rewrite length_next by easy; lra]].
  meet setting_V_star_and_pi_star by [> apply V_star_end
    | rewrite bellman_optimality by easy; unfold Q_star; same_formula | apply pi_star_total
    | eapply same_sides; [apply (no_better_action h' s' a'); easy|..]; unfold Q_star; same_formula].
  meet setting_V_pi_is_the_value_of_pi_k
    by (unfold V_pi; [> apply value_end | rewrite bellman_equation by easy; same_formula]).
  meet setting_x_is_the_most_that_a_residual_can_be by (unfold cap, Statement.beta; same_formula).
  meet setting_f_is_the_value_of_pi_k_when_each_cell_costs_x
    by (unfold cap_value; [> apply value_end | rewrite bellman_equation by easy; same_formula]).
  meet setting_phi_is_the_most_that_V_V_star_can_be by (unfold slack; same_formula).
  meet setting_the_sum_of_V_V_star_at_a_state_s_visits by [> reflexivity | rewrite errors_next by easy; ring].
  meet setting_d_is_the_distribution_of_the_state_under_pi_k
    by [> reflexivity | rewrite forward_equation by easy; same_formula].
  (* The two chains differ only in the next premise, which is about the gain. *)
  lazymatch type of repaired with _ -> ?rest => assert (chain : rest) end.
  { destruct covered as [larger|few]; [exact (repaired larger) | exact (printed few)]. }
  clear repaired printed covered.
  meet event_F1_does_not_occur by by_event cost_close.
  meet event_F2_does_not_occur by by_event row_close.
  meet event_event_empirical_bernstein by by_event value_close.
  meet event_event_kl by [> now apply ratio_covers | by_event entropy_small].
  meet event_event_successor_kl by (
    assert (fact : successor_close h' s' a' (before run (k' + 1)) y') by (now apply at_cell);
    destruct fact as (inside & outside & small); [easy|]; unfold allowance in small;
    [> exact inside | exact outside | restate small]).
  meet event_event_expected_bonus by (destruct (good h') as [(fact & _ & _) _]; [easy | restate (fact t')]).
  meet event_event_expected_inverse by (destruct (good h') as [(_ & fact & _) _]; [easy | restate (fact t')]).
  meet event_event_visited_gap by (destruct (good h') as [(_ & _ & fact) _]; [easy | restate (fact t')]).
  intros t within. specialize (chain t within). cbv beta in chain. change Support.sum with sum in chain.
  assert (round : 1 <= t) by apply IZR_le, within.
  assert (logarithm : 0 <= ln t).
  { rewrite <- ln_1. destruct round as [?| <-]; [left; apply ln_increasing|]; lra. }
  assert (decay : exp (-1) < 1) by (rewrite <- exp_0; apply exp_increasing; lra).
  unfold bound, G, W, epsilon0, S_bar, R_bar, D_bar, Statement.beta, kappa, C0, root4. restate chain.
Qed.
End Setting.
