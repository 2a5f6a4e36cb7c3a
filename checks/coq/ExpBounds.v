(** Bounds on the exponential and the logarithm that the concentration inequalities need: the calculus in
    Hoeffding's lemma, and the steps of Stirling's formula. *)
From Coq Require Import Reals Lra.
From Coquelicot Require Import Rcomplements Hierarchy Derive AutoDerive.
Local Open Scope R_scope.

Lemma exp_monotone x y : x <= y -> exp x <= exp y.
Proof. intros [less%exp_increasing| ->]; lra. Qed.

(** The exponential lies below its chord. *)
Lemma exp_chord l z : 0 <= z <= 1 -> exp (l * z) <= 1 + (exp l - 1) * z.
Proof.
  assert (tangent : forall u, exp (l * z) * (1 + (u - l * z)) <= exp u).
  { intros u. replace u with (l * z + (u - l * z)) at 2 by ring. rewrite exp_plus.
    apply Rmult_le_compat_l; [left; apply exp_pos | apply exp_ineq1_le]. }
  intros [low high]. pose proof (Rmult_le_compat_l _ _ _ low (tangent l)).
  pose proof (Rmult_le_compat_l (1 - z) _ _ ltac:(lra) (tangent 0)). rewrite exp_0 in *. lra.
Qed.

Lemma rises_from_zero (f slope : R -> R) b : 0 <= b -> f 0 = 0 ->
  (forall s, 0 <= s <= b -> is_derive f s (slope s) /\ 0 <= slope s) -> 0 <= f b.
Proof.
  intros [positive| <-] start rising; [|lra].
  destruct (MVT_cor2 f slope 0 b positive) as (s & change & inside).
  - intros s inside. now apply is_derive_Reals, rising.
  - destruct (rising s) as [_ ?]; nra.
Qed.

(** Hoeffding's lemma for a coin that shows 1 with probability p. *)
Lemma coin_moment p l : 0 <= p <= 1 -> 0 <= l -> 1 + (exp l - 1) * p <= exp (p * l + l ^ 2 / 8).
Proof.
  intros range nonneg. set (moment s := 1 + (exp s - 1) * p).
  assert (positive : forall s, 0 <= s -> 0 < moment s).
  { intros s ?. pose proof (exp_ineq1_le s). unfold moment. nra. }
  fold (moment l). rewrite <- (exp_ln (moment l)) by auto. apply exp_monotone, Rminus_le_0.
  apply (rises_from_zero (fun s => p * s + s ^ 2 / 8 - ln (moment s))
    (fun s => p + s / 4 - p * exp s / moment s)); [easy|..].
  { replace (moment 0) with 1 by (unfold moment; rewrite exp_0; ring). rewrite ln_1. lra. }
  intros b [low _]. split.
  { specialize (positive b low). unfold moment in *. auto_derive; [lra | field; lra]. }
  apply (rises_from_zero (fun s => p + s / 4 - p * exp s / moment s)
    (fun s => (1 / 2 - p * exp s / moment s) ^ 2)); [easy|..].
  { unfold moment. rewrite exp_0. field. }
  intros s [?%positive _]. split; [|apply pow2_ge_0]. unfold moment in *. auto_derive; [lra | field; lra].
Qed.

(** (1 + 1/t)^{t + 1/2} is at least e. *)
Lemma ln_step t : 0 < t -> 1 <= (t + 1 / 2) * (ln (t + 1) - ln t).
Proof.
  intros positive. enough (0 <= ln (t + 1) - ln t - 1 / (t + 1 / 2)) as gap.
  { rewrite Rmult_comm. apply Rle_div_l; lra. }
  apply (rises_from_zero (fun s => ln (t + s) - ln t - s / (t + s / 2))
    (fun s => (s / (2 * t + s)) ^ 2 / (t + s))); [lra | rewrite Rplus_0_r; lra |].
  intros s inside. split; [auto_derive; [lra | field; lra]|].
  apply Rdiv_le_0_compat; [apply pow2_ge_0 | lra].
Qed.

(** The integral of ln from t to t + 1 is at most its value at the midpoint. *)
Lemma ln_midpoint t : 0 < t -> (t + 1) * ln (t + 1) - t * ln t - 1 <= ln (t + 1 / 2).
Proof.
  intros positive.
  enough (0 <= 1 * ln (t + 1 / 2) - ((t + 1) * ln (t + 1) - t * ln t - 1)) by lra.
  apply (rises_from_zero (fun s => s * ln (t + s / 2) - ((t + s) * ln (t + s) - t * ln t - s))
    (fun s => ln (t + s / 2) - ln (t + s) + s / (2 * t + s))); [lra | rewrite Rplus_0_r; lra |].
  intros s inside. split; [auto_derive; [lra | unfold Rdiv; field; lra]|].
  pose proof (exp_ineq1_le (ln ((t + s) / (t + s / 2)))) as tangent.
  rewrite exp_ln, ln_div in tangent by (try apply Rdiv_lt_0_compat; lra).
  replace ((t + s) / (t + s / 2)) with (1 + s / (2 * t + s)) in tangent by (field; lra). lra.
Qed.
