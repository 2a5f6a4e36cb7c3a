(** The counts and estimates as functions of the episodes so far, and the proof that the algorithm's memory
    holds them. Throughout, [past] is a list of episodes and e is the next one. *)
From Coq Require Import Reals ZArith List Lia Lra.
From RpoSat Require Import Statement Sums Laws Problem Episodes.
Import ListNotations.
Local Open Scope R_scope.

Notation history := (list (list visit)).

Definition tally (past : history) (f : list visit -> Z) : Z := fold_left (fun n e => n + f e)%Z past 0%Z.
Lemma tally_next past e f : IZR (tally (past ++ [e]) f) = IZR (tally past f) + IZR (f e).
Proof. unfold tally. rewrite fold_left_app. apply plus_IZR. Qed.
Lemma tally_nonneg past f : (forall e, 0 <= f e)%Z -> (0 <= tally past f)%Z.
Proof.
  intros signs. unfold tally. induction past as [|e past IH] using rev_ind; [easy|].
  rewrite fold_left_app. cbn. specialize (signs e). lia.
Qed.
Lemma div_nonneg x y : 0 <= x -> 0 <= y -> 0 <= x / y.
Proof.
  intros ? [?| <-]; [now apply Rmult_le_pos, Rlt_le, Rinv_0_lt_compat | unfold Rdiv; rewrite Rinv_0; lra].
Qed.

Section Memory.
Context {problem : Problem}.
Implicit Types (past : history) (e : list visit).

Definition is_history past : Prop := Forall is_episode past.
Lemma history_next {past e} : is_history past -> is_episode e -> is_history (past ++ [e]).
Proof. intros. apply Forall_app. auto. Qed.
Lemma history_induction (holds : history -> Prop) :
  holds [] -> (forall past e, is_history past -> is_episode e -> holds past -> holds (past ++ [e])) ->
  forall past, is_history past -> holds past.
Proof.
  intros empty next. induction past as [|e past IH] using rev_ind; [easy|].
  intros [? ?%Forall_inv]%Forall_app. auto.
Qed.

(** ** The counts and the estimates. *)
Definition paid e h : R := clip (cost (visit_at e h)).
Definition N past h s a : Z := tally past (fun e => in_cell e h s a).
Definition nu past h s a : Z := Z.max 1 (N past h s a).
Definition T past h s a y : Z := tally past (fun e => in_cell e h s a * in_state e (h + 1) y)%Z.
Definition visits past j s : Z := tally past (fun e => in_state e j s).
Definition spent past h s a : R := total past (fun e => IZR (in_cell e h s a) * paid e h).
Definition c_bar past h s a : R := spent past h s a / IZR (nu past h s a).
Definition P_bar past h s a y : R := IZR (T past h s a y) / IZR (nu past h s a).

Lemma in_cell_nonneg e h s a : (0 <= in_cell e h s a)%Z.
Proof. apply Z.mul_nonneg_nonneg; apply hit_nonneg. Qed.
Lemma N_nonneg past h s a : (0 <= N past h s a)%Z.
Proof. apply tally_nonneg. intros. apply in_cell_nonneg. Qed.
Lemma T_nonneg past h s a y : (0 <= T past h s a y)%Z.
Proof. apply tally_nonneg. intros. apply Z.mul_nonneg_nonneg; [apply in_cell_nonneg | apply hit_nonneg]. Qed.
Lemma visits_nonneg past j s : (0 <= visits past j s)%Z.
Proof. apply tally_nonneg. intros. apply hit_nonneg. Qed.
Lemma nu_at_least_one past h s a : 1 <= IZR (nu past h s a).
Proof. apply IZR_le, Z.le_max_l. Qed.
Lemma nu_visited past h s a : 1 <= IZR (N past h s a) -> IZR (nu past h s a) = IZR (N past h s a).
Proof. intros ?%le_IZR. unfold nu. f_equal. lia. Qed.
Lemma nu_unvisited past h s a : IZR (N past h s a) <= 0 -> IZR (nu past h s a) = 1.
Proof. intros ?%le_IZR. unfold nu. f_equal. lia. Qed.
Lemma T_le_N past h s a y : IZR (T past h s a y) <= IZR (N past h s a).
Proof.
  unfold T, N. induction past as [|e past IH] using rev_ind; [apply Rle_refl|]. rewrite !tally_next.
  apply Rplus_le_compat, IZR_le; [easy|]. pose proof (in_cell_nonneg e h s a).
  unfold in_state, hit. destruct (_ =? y)%Z; lia.
Qed.
Lemma spent_nonneg past h s a : 0 <= spent past h s a.
Proof.
  apply total_nonneg. intros. apply Rmult_le_pos; [apply IZR_le, in_cell_nonneg | apply clip_nonneg].
Qed.
Lemma c_bar_nonneg past h s a : 0 <= c_bar past h s a.
Proof. apply div_nonneg; [apply spent_nonneg | pose proof (nu_at_least_one past h s a); lra]. Qed.
Lemma P_bar_nonneg past h s a y : 0 <= P_bar past h s a y.
Proof. apply div_nonneg; [apply IZR_le, T_nonneg | pose proof (nu_at_least_one past h s a); lra]. Qed.

Lemma paid_eq {e h} : is_episode e -> among H h -> paid e h = cost (visit_at e h).
Proof. intros ok is_step. apply clip_id, (visit_range ok is_step). Qed.
Lemma spent_next past e h s a :
  spent (past ++ [e]) h s a = spent past h s a + IZR (in_cell e h s a) * paid e h.
Proof. unfold spent. rewrite total_app, total_cons, total_nil. ring. Qed.

Lemma T_total h s a : among H h -> forall past, is_history past ->
  sum S (fun y => IZR (T past h s a y)) = IZR (N past h s a).
Proof.
  intros is_step. refine (history_induction _ _ _); [now apply sum_zero|]. intros past e _ ok IH.
  erewrite sum_ext by (intros; unfold T; rewrite tally_next, mult_IZR; reflexivity).
  unfold N, T in *. rewrite sum_plus, sum_scale, IH, one_state, tally_next by (easy || in_range). ring.
Qed.
Lemma N_total h s : among H h -> forall past, is_history past ->
  sum A (fun a => IZR (N past h s a)) = IZR (visits past h s).
Proof.
  intros is_step. refine (history_induction _ _ _); [now apply sum_zero|]. intros past e _ ok IH.
  erewrite sum_ext by (intros; apply tally_next).
  unfold N, visits in *. now rewrite sum_plus, IH, one_action, tally_next.
Qed.

(** ** The memory holds the counts. *)
Definition memory_after past : memory := fold_left update past (initial first_policy).
Lemma memory_next past e : memory_after (past ++ [e]) = update (memory_after past) e.
Proof. apply fold_left_app. Qed.

Lemma memory_k past : k (memory_after past) = Z.of_nat (length past).
Proof.
  induction past as [|e past IH] using rev_ind; [easy|].
  rewrite memory_next, last_length, Nat2Z.inj_succ, <- IH. reflexivity.
Qed.
Lemma memory_moves h s a y : among H h -> forall past, is_history past ->
  moves (memory_after past) h s a y = IZR (T past h s a y).
Proof.
  intros is_step. refine (history_induction _ _ _); [easy|]. intros past e _ ok IH.
  rewrite memory_next. cbn [Statement.update counted moves]. unfold T in *.
  rewrite IH, tally_next, at_state_step by easy. unfold in_cell, in_state.
  rewrite state_at_next, !mult_IZR by easy.
  unfold hit. destruct (action _ =? a)%Z, (successor _ =? y)%Z; cbn [andb]; ring.
Qed.
Lemma memory_costs h s a : among H h -> forall past, is_history past ->
  costs (memory_after past) h s a = spent past h s a.
Proof.
  intros is_step. refine (history_induction _ _ _); [easy|]. intros past e _ ok IH.
  rewrite memory_next. cbn [Statement.update counted costs].
  rewrite IH, spent_next, at_state_step, paid_eq by easy. unfold in_cell. rewrite mult_IZR.
  unfold hit. destruct (action _ =? a)%Z; ring.
Qed.
Lemma memory_count {past h} s a : is_history past -> among H h ->
  count S (memory_after past) h s a = IZR (N past h s a).
Proof. intros. rewrite <- T_total by easy. apply sum_ext. intros. now apply memory_moves. Qed.

(** ** The algorithm is a process. *)
Lemma policy_proper past : is_policy (policy_after past).
Proof.
  destruct past as [|e past _] using rev_ind; [apply assumed|].
  change (is_policy (pi (memory_after (past ++ [e])))). rewrite memory_next. intros h s _ _. apply assumed.
Qed.
Definition next_episode past : law (list visit) := episode (policy_after past).
Lemma process : is_process is_episode next_episode.
Proof. intros past _. apply episode_law, policy_proper. Qed.
Definition is_run (run : history) : Prop := is_history run /\ length run = Z.to_nat K.
Theorem runs_law : is_law is_run runs.
Proof. exact (law_rounds process _). Qed.

(** ** The values that episode e computes, after line 4 has counted it. *)
Definition working past e : memory := counted (memory_after past) e.
Definition raw_V past e : Z -> Z -> R := V S A H K delta gain (working past e).
Definition V_hat past e j s : R := clip (raw_V past e j s).
Definition Q_hat past e : Z -> Z -> Z -> R := Q S A H K delta gain (working past e).

Lemma Q_hat_nonneg past e h s a : 0 <= Q_hat past e h s a.
Proof. apply Rmax_r. Qed.
Lemma raw_V_end past e s : raw_V past e (H + 1) s = 0.
Proof. unfold raw_V, V. fold (steps_from (H + 1)). now rewrite steps_from_end. Qed.
Lemma raw_V_step past e h s : among H h -> among S s ->
  raw_V past e h s = sum A (fun a => weight (policy_after past) h s a * Q_hat past e h s a).
Proof.
  intros is_step is_state. unfold raw_V, V. fold (steps_from h). rewrite steps_from_step by easy.
  apply sum_ext. intros a ?. now rewrite (weight_eq (policy_proper past)).
Qed.
Lemma V_hat_eq past e j s : among (H + 1) j -> among S s -> V_hat past e j s = raw_V past e j s.
Proof.
  intros inside is_state. apply clip_id. destruct (Z.eq_dec j (H + 1)) as [->|]; [rewrite raw_V_end; lra|].
  rewrite raw_V_step by (easy || in_range). apply sum_nonneg. intros.
  apply Rmult_le_pos; [apply clip_nonneg | apply Q_hat_nonneg].
Qed.

(** ** Lines 18 and 19: the reference. *)
Definition value_sum past j s : R := clip (values (memory_after past) j s).
Definition reference past j s : R := clip (V_ref (memory_after past) j s).

Lemma values_next past e j s : is_episode e -> among (H + 1) j -> among S s ->
  values (memory_after (past ++ [e])) j s
  = values (memory_after past) j s + IZR (in_state e j s) * V_hat past e j s.
Proof.
  intros ok inside is_state. rewrite memory_next, V_hat_eq by easy. cbn [Statement.update values]. f_equal.
  fold (working past e) (raw_V past e). destruct (Z.eq_dec j (H + 1)) as [->|].
  - rewrite raw_V_end, Rmult_0_r. apply total_zero. intros. now destruct (_ && _)%bool.
  - unfold in_state. now rewrite at_state_step, state_at_step by (easy || in_range).
Qed.
Lemma values_nonneg j s : among (H + 1) j -> among S s -> forall past, is_history past ->
  0 <= values (memory_after past) j s.
Proof.
  intros inside is_state. refine (history_induction _ _ _); [apply Rle_refl|]. intros past e _ ok IH.
  rewrite values_next by easy.
  apply Rplus_le_le_0_compat, Rmult_le_pos; [easy | apply IZR_le, hit_nonneg | apply clip_nonneg].
Qed.
Lemma value_sum_next past e j s : is_history past -> is_episode e -> among (H + 1) j -> among S s ->
  value_sum (past ++ [e]) j s = value_sum past j s + IZR (in_state e j s) * V_hat past e j s.
Proof. intros. unfold value_sum. rewrite !clip_id; auto using values_nonneg, history_next, values_next. Qed.

Lemma V_ref_next past e j s : let m := memory_after (past ++ [e]) in let n := sum A (count S m j s) in
  V_ref m j s = if Rle_dec (C0 S A H * sqrt (IZR (k m))) n then values m j s / n
                else V_ref (memory_after past) j s.
Proof. now rewrite memory_next. Qed.
Lemma memory_visits {past h} s : is_history past -> among H h ->
  sum A (count S (memory_after past) h s) = IZR (visits past h s).
Proof. intros. rewrite <- N_total by easy. apply sum_ext. intros. now apply memory_count. Qed.
Lemma reference_end s : among S s -> forall past, is_history past ->
  values (memory_after past) (H + 1) s = 0 /\ V_ref (memory_after past) (H + 1) s = 0.
Proof.
  intros is_state. pose proof sizes. refine (history_induction _ _ _); [easy|].
  intros past e _ ok [no_sum no_reference].
  rewrite V_ref_next, values_next, V_hat_eq, raw_V_end, no_sum, no_reference by (easy || in_range).
  destruct Rle_dec; unfold Rdiv; split; ring.
Qed.
Lemma reference_eq j s : among (H + 1) j -> among S s -> forall past, is_history past ->
  reference past j s = V_ref (memory_after past) j s.
Proof.
  intros inside is_state past ok. apply clip_id. revert past ok.
  refine (history_induction _ _ _); [apply Rle_refl|]. intros past e ok new IH.
  rewrite V_ref_next. destruct Rle_dec as [due|]; [|easy].
  apply div_nonneg; [auto using values_nonneg, history_next|].
  eapply Rle_trans; [|exact due]. apply Rmult_le_pos; apply sqrt_pos.
Qed.

(** Line 18's test, squared, as the chain has it. *)
Definition is_due past j s : Prop :=
  IZR S ^ 3 * IZR A * IZR H ^ 3 * IZR (Z.of_nat (length past)) <= IZR (visits past j s) ^ 2.
Lemma C0_squared_positive : 0 < IZR S ^ 3 * IZR A * IZR H ^ 3.
Proof. destruct real_sizes as (? & ? & ? & _). repeat apply Rmult_lt_0_compat; lra. Qed.
Lemma due_iff past j s :
  C0 S A H * sqrt (IZR (k (memory_after past))) <= IZR (visits past j s) <-> is_due past j s.
Proof.
  pose proof C0_squared_positive. unfold C0, is_due. rewrite memory_k, <- sqrt_mult_alt by lra.
  rewrite <- (sqrt_pow2 (IZR (visits past j s))) at 1 by apply IZR_le, visits_nonneg.
  split; [apply sqrt_le_0; [apply Rmult_le_pos, IZR_le; lra || lia | apply pow2_ge_0] | apply sqrt_le_1_alt].
Qed.

Theorem reference_written past j s : is_history past -> among (H + 1) j -> among S s -> is_due past j s ->
  IZR (visits past j s) * reference past j s = value_sum past j s.
Proof.
  intros ok inside is_state due. unfold value_sum. rewrite reference_eq, clip_id by auto using values_nonneg.
  destruct (Z.eq_dec j (H + 1)) as [->|]; [destruct (reference_end s is_state past ok) as [-> ->]; ring|].
  destruct past as [|e past _] using rev_ind; [cbn; ring|].
  rewrite V_ref_next, memory_visits by (easy || in_range).
  destruct Rle_dec as [|late]; [|now apply due_iff in due]. field. intros none.
  unfold is_due in due. rewrite none, last_length in due. pose proof C0_squared_positive.
  assert (0 < IZR (Z.of_nat (Datatypes.S (length past)))) by (apply IZR_lt; lia). nra.
Qed.
Theorem reference_kept past e j s : is_history past -> is_episode e -> among (H + 1) j -> among S s ->
  ~ is_due (past ++ [e]) j s -> reference (past ++ [e]) j s = reference past j s.
Proof.
  intros ok new inside is_state early. pose proof (history_next ok new) as longer. unfold reference. f_equal.
  destruct (Z.eq_dec j (H + 1)) as [->|].
  - now rewrite (proj2 (reference_end s is_state _ ok)), (proj2 (reference_end s is_state _ longer)).
  - rewrite V_ref_next, memory_visits by (easy || in_range). destruct Rle_dec as [?%due_iff|]; easy.
Qed.
End Memory.
