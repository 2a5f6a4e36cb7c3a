(** How far the average of independent samples strays from their mean, and their shares from their law. *)
From Coq Require Import Reals ZArith List Lia Lra.
From RpoSat Require Import Statement Sums Laws Samples Martingales.
Local Open Scope R_scope.

Definition hoeffding_event {Y} (d : law Y) (f : Y -> R) (x : R) (ys : list Y) : Prop :=
  Rabs (average ys f - mean d f) <= sqrt (x / (2 * size ys)).
Definition weissman_event {Y} (d : law Y) (category : Y -> Z) (S : Z) (x : R) (ys : list Y) : Prop :=
  sum S (fun y => Rabs (share ys category y - probability d category y)) <= sqrt (2 * x / size ys).

Section Deviations.
Context {Y : Type} {ok : Y -> Prop} {d : law Y} (proper : is_law ok d).

(** The upper tail, for an amount that lies in an interval of width w. *)
Lemma upper_tail f low w x n : 0 < w -> (forall z, ok z -> low <= f z <= low + w) -> 0 < x -> (1 <= n)%nat ->
  chance (samples d n) (fun ys => w * sqrt (x / (2 * size ys)) < average ys f - mean d f) <= exp (- x).
Proof.
  intros wide range ? some%le_INR. cbn in some. set (r := sqrt (x / (2 * INR n))).
  assert (0 < x / (2 * INR n)) as inside by (apply Rdiv_lt_0_compat; lra).
  assert (0 < r) by now apply sqrt_lt_R0.
  assert (square : x = 2 * INR n * (r * r)) by (unfold r; rewrite sqrt_sqrt; [field|]; lra).
  set (gain z := 4 * r / w * f z + (- (4 * r / w) * mean d f - 2 * r * r)).
  assert (fair : mean d (fun z => exp (gain z)) <= 1).
  { eapply Rle_trans; [|apply (hoeffding_lemma proper (fun z => / w * (f z + - low))) with (l := 4 * r)].
    - right. apply mean_ext. intros z. rewrite mean_scale, mean_plus, (mean_const proper).
      unfold gain. f_equal. lra.
    - intros z ?%range. pose proof (Rinv_0_lt_compat w wide). rewrite <- (Rinv_l w) by lra. nra.
    - lra. }
  eapply Rle_trans; [|apply (samples_tail proper gain 0 n); now rewrite exp_0].
  apply (chance_le (law_samples proper n)). intros ys [_ long] large. unfold gain, average, size in *.
  rewrite total_plus, total_scale, total_const, long in *. fold r in large. apply Rge_le, Rminus_ge, Rle_ge.
  replace (_ - (_ + x)) with (4 * r * INR n / w * (total ys f / INR n - mean d f - w * r))
    by (rewrite square; field; lra).
  apply Rmult_le_pos; [left; apply Rdiv_lt_0_compat; nra | lra].
Qed.

(** Hoeffding (1963), Theorem 2, on both sides. *)
Theorem hoeffding (f : Y -> R) (x : R) (n : nat) :
  (forall z, ok z -> 0 <= f z <= 1) -> 0 < x -> (1 <= n)%nat ->
  chance (samples d n) (fun ys => ~ hoeffding_event d f x ys) <= 2 * exp (- x).
Proof.
  intros range ? ?. rewrite double. eapply Rle_trans; [|apply Rplus_le_compat;
    [apply (upper_tail f 0 1 x n) | apply (upper_tail (fun z => -1 * f z) (-1) 1 x n)];
    try easy; try intros z ?%range; lra].
  eapply Rle_trans; [|apply (chance_or (law_samples proper n))].
  apply (chance_le (law_samples proper n)). intros ys _.
  unfold hoeffding_event, average, Rabs. rewrite total_scale, mean_scale. destruct Rcase_abs; lra.
Qed.

Section Categories.
Variables (category : Y -> Z) (S : Z) (x : R) (n : nat).
Hypotheses (listed : forall z, ok z -> among S (category z)) (positive : 0 < x) (some : (1 <= n)%nat).
Let gap (ys : list Y) (y : Z) : R := share ys category y - probability d category y.

Lemma signed_gaps sign : (forall y, -1 <= sign y <= 1) ->
  chance (samples d n) (fun ys => sqrt (2 * x / size ys) < sum S (fun y => sign y * gap ys y)) <= exp (- x).
Proof.
  intros range. set (f z := sum S (fun y => sign y * mark (category z = y))).
  eapply Rle_trans; [|apply (upper_tail f (-1) 2 x n); try easy; [lra|]].
  - apply (chance_le (law_samples proper n)). intros ys [_ long].
    assert (1 <= size ys) by (apply (le_INR 1); lia).
    replace (2 * x / size ys) with (2 * 2 * (x / (2 * size ys))) by (field; lra).
    rewrite sqrt_mult_alt, sqrt_square by lra.
    enough (sum S (fun y => sign y * gap ys y) = / size ys * total ys f + -1 * mean d f)
      by (unfold average; lra).
    unfold f. rewrite mean_sum. unfold sum. rewrite total_swap, <- !total_scale, <- total_plus.
    apply total_ext. intros y _. unfold gap, share, average, probability.
    rewrite total_scale, mean_scale, chance_mark. lra.
  - intros z ?%listed. unfold f. rewrite (sum_single S (category z)), mark_true; try easy.
    + specialize (range (category z)). lra.
    + intros y _ other. rewrite mark_false by auto. ring.
Qed.

(** Each gap that is taken in absolute value doubles the chance, by a union bound over its sign. *)
Lemma absolute_gaps m : forall sign, (forall y, -1 <= sign y <= 1) ->
  chance (samples d n) (fun ys => sqrt (2 * x / size ys) <
    sum S (fun y => if (y <=? Z.of_nat m)%Z then Rabs (gap ys y) else sign y * gap ys y))
  <= 2 ^ m * exp (- x).
Proof.
  pose proof (law_samples proper n) as law. induction m as [|m IH]; intros sign range.
  - rewrite Rmult_1_l. eapply Rle_trans; [|apply (signed_gaps sign range)].
    apply (chance_le law). intros ys _ large. apply (Rlt_le_trans _ _ _ large), sum_le.
    intros y [? _]. destruct (Z.leb_spec y (Z.of_nat 0)); [lia | lra].
  - set (last := Z.of_nat (Datatypes.S m)). set (signs s y := if (y =? last)%Z then s else sign y).
    cbn [pow]. rewrite Rmult_assoc, (double (_ * _)). eapply Rle_trans; [|apply Rplus_le_compat;
      [apply (IH (signs (-1))) | apply (IH (signs 1))]; intros y; unfold signs; destruct Z.eqb; auto; lra].
    eapply Rle_trans; [|apply (chance_or law)]. apply (chance_le law). intros ys _ large.
    destruct (Rlt_le_dec (gap ys last) 0); [left | right]; apply (Rlt_le_trans _ _ _ large), sum_le;
      intros y _; unfold signs;
      destruct (Z.leb_spec y last), (Z.leb_spec y (Z.of_nat m)), (Z.eqb_spec y last) as [->|];
      try lia; try lra; unfold Rabs; destruct Rcase_abs; lra.
Qed.

(** Weissman et al. (2003), Theorem 2.1. *)
Theorem weissman :
  chance (samples d n) (fun ys => ~ weissman_event d category S x ys) <= 2 ^ Z.to_nat S * exp (- x).
Proof.
  eapply Rle_trans; [|apply (absolute_gaps (Z.to_nat S) (fun _ => 0)); intros; lra].
  apply (chance_le (law_samples proper n)). intros ys _ large%Rnot_le_lt.
  apply (Rlt_le_trans _ _ _ large), sum_le. intros y [? ?].
  destruct (Z.leb_spec y (Z.of_nat (Z.to_nat S))); [now right | lia].
Qed.
End Categories.
End Deviations.
