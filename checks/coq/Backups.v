(** Lines 7 to 9 and line 16 of Algorithm 1, in terms of the counts and estimates of Memory.v. *)
From Coq Require Import Reals ZArith List Lia Lra.
From RpoSat Require Import Statement Sums Problem Episodes Memory Descent.
Import ListNotations.
Local Open Scope R_scope.
Local Coercion IZR : Z >-> R.

Section Backups.
Context {problem : Problem} (past : history) (e : list visit) (h s a : Z).
Let m : memory := working past e.
Let later : Z -> R := raw_V past e (h + 1).
Let n : R := nu (past ++ [e]) h s a.
Let row : Z -> R := P_bar (past ++ [e]) h s a.

Definition reference_variance : R :=
  sum S (fun y => row y * (reference past (h + 1) y - sum S (fun y => row y * reference past (h + 1) y)) ^ 2).
Definition refined : R := term_i S A H K delta m h s a + term_ii S A H K delta m h s a
  + term_iii S A H K delta m later h s a + term_iv S A H K delta gain m h s a.
Definition used_bonus : R := bonus S A H K delta gain m later h s a.
Definition classic : R := sqrt (2 * L1 / n) + H * sqrt (4 * S * ell / n).

Lemma reference_variance_nonneg : 0 <= reference_variance.
Proof. apply sum_nonneg. intros. apply Rmult_le_pos; [apply P_bar_nonneg | apply pow2_ge_0]. Qed.
Lemma bonuses_nonneg : 0 <= refined /\ 0 <= used_bonus.
Proof.
  destruct real_sizes as (? & _ & ? & _), logarithms_positive as [? _].
  pose proof gain_positive. pose proof (Rmax_l 1 (count S m h s a)).
  unfold refined, used_bonus, bonus, classic_bonus, term_i, term_ii, term_iii, term_iv, root4.
  split; [|destruct Rle_dec; [apply Rmin_glb|]];
    repeat match goal with
    | |- 0 <= _ + _ => apply Rplus_le_le_0_compat
    | |- 0 <= _ * _ => apply Rmult_le_pos
    | |- 0 <= _ / _ => apply div_nonneg
    | |- 0 <= sqrt _ => apply sqrt_pos
    | |- 0 <= Rabs _ => apply Rabs_pos
    | |- 0 <= sum _ _ => apply sum_nonneg; intros ? _
    end; lra.
Qed.

Context (ok : is_history past) (new : is_episode e) (is_step : among H h).

Lemma working_size : Rmax 1 (count S m h s a) = n.
Proof.
  replace (count S m h s a) with (count S (memory_after (past ++ [e])) h s a) by now rewrite memory_next.
  rewrite memory_count by auto using history_next. unfold n, nu.
  apply Z.max_case_strong; intros ?%IZR_le; [now apply Rmax_left | now apply Rmax_right].
Qed.
Lemma working_row y : moves m h s a y / n = row y.
Proof. unfold row, P_bar. now rewrite <- memory_moves, memory_next by auto using history_next. Qed.
Lemma working_reference y : among S y -> V_ref m (h + 1) y = reference past (h + 1) y.
Proof. intros. now rewrite reference_eq by (easy || in_range). Qed.

Theorem refined_eq : refined = sqrt (2 * L1 / n)
  + (sqrt (6 * reference_variance * L / n) + sqrt (4 * H * L / (S * n)) + 8 * sqrt (S * H ^ 2) * L / (3 * n))
  + sum S (fun y => (sqrt (2 * row y * (1 - row y) * L / (n - 1)) + 7 * L / (3 * n))
                    * Rabs (V_hat past e (h + 1) y - reference past (h + 1) y))
  + (sqrt (4 * H * ell / n) + 7 * S * H * L / (3 * n)
     + gain * 2 * root4 (S ^ 6 * A * H ^ 7 * K) * sqrt L / n).
Proof.
  unfold refined, term_i, term_ii, term_iii, term_iv. rewrite working_size. do 2 f_equal.
  - do 7 f_equal. apply sum_ext. intros y ?. rewrite working_row, working_reference by easy. do 3 f_equal.
    apply sum_ext. intros. now rewrite working_row, working_reference.
  - apply sum_ext. intros y ?. now rewrite working_row, working_reference, V_hat_eq by (easy || in_range).
Qed.
Theorem bonus_refined : 2 <= N (past ++ [e]) h s a -> used_bonus = Rmin refined classic.
Proof.
  intros twice. unfold used_bonus, bonus, classic_bonus. rewrite working_size.
  destruct Rle_dec as [|few]; [reflexivity|]. unfold n in few. now rewrite nu_visited in few by lra.
Qed.
Theorem bonus_classic : N (past ++ [e]) h s a <= 1 -> used_bonus = classic.
Proof.
  intros few%le_IZR. unfold used_bonus, bonus, classic_bonus. rewrite working_size.
  destruct Rle_dec as [twice|]; [|reflexivity]. apply le_IZR in twice. unfold nu in twice. lia.
Qed.
Theorem Q_hat_eq : Q_hat past e h s a
  = Rmax (c_bar (past ++ [e]) h s a + sum S (fun y => row y * V_hat past e (h + 1) y) - used_bonus) 0.
Proof.
  unfold Q_hat, Q, backup. fold m. rewrite working_size. do 3 f_equal.
  - unfold c_bar. now rewrite <- memory_costs, memory_next by auto using history_next.
  - apply sum_ext. intros y ?. now rewrite working_row, V_hat_eq by (easy || in_range).
Qed.

Theorem policy_step : among S s -> among A a ->
  let next := weight (policy_after (past ++ [e])) h s in
  let eta := stride / sqrt (A * H ^ 2 * Z.of_nat (length (past ++ [e]))) in
  let pull b := weight (policy_after past) h s b - eta * Q_hat past e h s b - next b in
  pull a <= sum A (fun b => pull b * next b).
Proof.
  intros is_state is_action next eta pull. set (z b := policy_after past h s b - eta * Q_hat past e h s b).
  assert (next_eq : forall b, among A b -> next b = project z b).
  { intros. unfold next, z, eta. rewrite (weight_eq (policy_proper _)), <- memory_k by easy.
    change (policy_after (past ++ [e])) with (pi (memory_after (past ++ [e]))). now rewrite memory_next. }
  assert (pull_eq : forall b, among A b -> pull b = z b - project z b).
  { intros. unfold pull. now rewrite next_eq, (weight_eq (policy_proper _)). }
  rewrite pull_eq by easy. erewrite sum_ext by (intros; now rewrite pull_eq, next_eq).
  apply projection_inequality; [apply assumed | easy].
Qed.
End Backups.
