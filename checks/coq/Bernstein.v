(** Bernstein's inequality, and its empirical form, which has the samples' own variance for the true one. *)
From Coq Require Import Reals ZArith List Lia Lra Classical.
From Coquelicot Require Import Hierarchy Derive AutoDerive.
From RpoSat Require Import Statement Sums Laws Samples.
Local Open Scope R_scope.

Definition sample_variance {Y} (ys : list Y) (f : Y -> R) : R :=
  average ys (fun y => (f y - average ys f) ^ 2).
Definition bernstein_good {Y} (d : law Y) (f : Y -> R) (M x : R) (ys : list Y) : Prop :=
  Rabs (average ys f - mean d f)
  <= sqrt (2 * sample_variance ys f * x) / sqrt (size ys - 1) + 7 * M * x / (3 * (size ys - 1)).

(** The mean value theorem, between 0 and a z of either sign. *)
Lemma mean_value (f f' : R -> R) z : (forall c, is_derive f c (f' c)) ->
  exists c, 0 <= c * z /\ f z - f 0 = f' c * z.
Proof.
  intros slope. pose proof (fun c => proj1 (is_derive_Reals _ _ _) (slope c)) as limit.
  destruct (Rtotal_order z 0) as [side|[->|side]]; [|exists 0; lra|];
    destruct (MVT_cor2 f f' _ _ side (fun c _ => limit c)) as (c & ? & ?); exists c; nra.
Qed.
Lemma exp_remainder z : (1 - z / 3) * (exp z - 1 - z) <= z ^ 2 / 2.
Proof.
  set (slope := fun z => (z + 2 + (z - 2) * exp z) / 3).
  destruct (mean_value (fun z => z ^ 2 / 2 - (1 - z / 3) * (exp z - 1 - z)) slope z) as (c & ? & first).
  { intros c. unfold slope. auto_derive; [easy | field]. }
  destruct (mean_value slope (fun z => (1 - (1 - z) * exp z) / 3) c) as (e & _ & second).
  { intros e. unfold slope. auto_derive; [easy | field]. }
  assert ((1 - e) * exp e <= 1).
  { rewrite <- exp_0 at 2. replace 0 with (- e + e) by ring. rewrite exp_plus.
    apply Rmult_le_compat_r; [left; apply exp_pos | apply exp_ineq1_le]. }
  replace (slope c) with ((1 - (1 - e) * exp e) / 3 * c) in first
    by (unfold slope in *; rewrite exp_0 in *; lra).
  rewrite exp_0 in first. nra.
Qed.

Section Averages.
Context {Y : Type} (ys : list Y) (some : 0 < size ys).

Lemma average_affine a b f : average ys (fun y => a + b * f y) = a + b * average ys f.
Proof. unfold average. rewrite total_plus, total_const, total_scale. fold (size ys). field. lra. Qed.
Lemma average_ext f g : (forall y, f y = g y) -> average ys f = average ys g.
Proof. intros same. unfold average. f_equal. now apply total_ext. Qed.
Lemma sample_variance_nonneg f : 0 <= sample_variance ys f.
Proof. apply Rle_mult_inv_pos; [apply total_nonneg; intros; apply pow2_ge_0 | easy]. Qed.
Lemma sample_variance_affine a b f : sample_variance ys (fun y => a + b * f y) = b ^ 2 * sample_variance ys f.
Proof.
  unfold sample_variance. rewrite <- (Rplus_0_l (b ^ 2 * _)), <- (average_affine 0).
  apply average_ext. intros y. rewrite average_affine. ring.
Qed.
Lemma average_square f : average ys (fun y => f y ^ 2) = sample_variance ys f + average ys f ^ 2.
Proof.
  unfold sample_variance. set (m := average ys f).
  rewrite (average_ext (fun y => (f y - m) ^ 2) (fun y => m ^ 2 + 1 * (f y ^ 2 + - 2 * m * f y)))
    by (intros; ring).
  rewrite average_affine. unfold average at 2. rewrite total_plus, total_scale. unfold m, average. lra.
Qed.
End Averages.

Section Bernstein.
Context {Y : Type} {ok : Y -> Prop} {d : law Y} (proper : is_law ok d).
(** The deviations are measured in units of u, which is √(2x/n) or more. *)
Variables (n : nat) (u x : R).
Hypotheses (some : 0 < INR n) (unit_positive : 0 < u) (unit_large : x <= INR n * u ^ 2 / 2).

(** Bernstein's inequality (Boucheron et al. 2013, Section 2.8), for g ≤ b with E g² ≤ s². *)
Theorem bernstein g b s : 0 <= b -> 0 < s -> (forall y, ok y -> g y <= b) ->
  mean d (fun y => g y ^ 2) <= s ^ 2 ->
  chance (samples d n) (fun ys => mean d g + s * u + b * u ^ 2 / 6 < average ys g) <= exp (- x).
Proof.
  intros ? ? below moment. assert (0 < s + b * u / 3) by nra.
  set (t := u / (s + b * u / 3)). assert (0 < t) by now apply Rdiv_lt_0_compat.
  assert (room : 1 - t * b / 3 = s * t / u) by (unfold t; field; lra).
  assert (0 < s * t / u) by (apply Rdiv_lt_0_compat; nra).
  set (c := t * u / (2 * s)). assert (0 < c) by (apply Rdiv_lt_0_compat; nra).
  assert (one_sample : mean d (fun y => exp (t * g y)) <= exp (t * mean d g + c * s ^ 2)).
  { apply Rle_trans with (mean d (fun y => 1 + (t * g y + c * g y ^ 2))).
    - apply (mean_le proper). intros y ?%below. apply (Rmult_le_reg_l (s * t / u)); [easy|].
      assert (s * t / u * c = t ^ 2 / 2) as cancel by (unfold c; field; lra).
      apply (f_equal (fun a => a * g y ^ 2)) in cancel.
      pose proof (exp_remainder (t * g y)). pose proof (exp_ineq1_le (t * g y)).
      assert (0 <= (1 - t * g y / 3 - s * t / u) * (exp (t * g y) - 1 - t * g y)); [|lra].
      apply Rmult_le_pos; [rewrite <- room; nra | lra].
    - rewrite !mean_plus, !mean_scale, (mean_const proper). eapply Rle_trans; [|apply exp_ineq1_le].
      apply (Rmult_le_compat_l c) in moment; lra. }
  eapply Rle_trans; [|apply (samples_tail proper _ _ n x one_sample)].
  apply (chance_le (law_samples proper n)). intros ys [_ length_n] far. rewrite total_scale.
  replace (total ys g) with (INR n * average ys g) by (unfold average, size; rewrite length_n; field; lra).
  apply (Rmult_lt_compat_l (INR n * t)) in far; [|now apply Rmult_lt_0_compat].
  enough (INR n * t * (s * u + b * u ^ 2 / 6) = INR n * (c * s ^ 2 + u ^ 2 / 2)) by lra.
  unfold c, t. field. lra.
Qed.

(** From here on, g has mean 0 and its values are within 1 of each other. *)
Variable g : Y -> R.
Hypotheses (centred : mean d g = 0) (narrow : forall y z, ok y -> ok z -> g y - g z <= 1).
Let variance : R := mean d (fun y => g y ^ 2).

Lemma within_one y : ok y -> - 1 <= g y <= 1.
Proof.
  intros fine. enough (g y - 1 <= mean d g <= g y + 1) by lra.
  rewrite <- (mean_const proper (g y - 1)), <- (mean_const proper (g y + 1)).
  split; apply (mean_le proper); intros z other; [pose proof (narrow y z) | pose proof (narrow z y)];
    intuition lra.
Qed.

(** Two independent samples have E(g − g′)⁴ ≤ E(g − g′)². *)
Lemma fourth_moment : mean d (fun y => g y ^ 4) <= variance * (1 - 3 * variance).
Proof.
  set (third := mean d (fun y => g y ^ 3)). set (fourth := mean d (fun y => g y ^ 4)).
  assert (quartic : forall f a0 a1 a2 a3 a4, (forall y, ok y -> 0 <= f y) ->
    (forall y, f y = a0 + a1 * g y + a2 * g y ^ 2 + a3 * g y ^ 3 + a4 * g y ^ 4) ->
    0 <= a0 + a2 * variance + a3 * third + a4 * fourth).
  { intros * positive%(mean_nonneg proper) expanded.
    rewrite (mean_ext d _ _ expanded), !mean_plus, !mean_scale, (mean_const proper), centred in positive.
    now rewrite Rmult_0_r, Rplus_0_r in positive. }
  enough (0 <= variance - fourth + (1 - 6 * variance) * variance + 0 * third + - 1 * fourth) by lra.
  eapply (quartic _ _ (4 * third)); [|reflexivity]. intros y fine. cbv beta.
  eapply Rle_trans; [apply (quartic (fun z => (g y - g z) ^ 2 * (1 - (g y - g z) ^ 2))
    (g y ^ 2 - g y ^ 4) (4 * g y ^ 3 - 2 * g y) (1 - 6 * g y ^ 2) (4 * g y) (- 1)); [|intros; ring] | lra].
  intros z other. pose proof (narrow y z fine other). pose proof (narrow z y other fine).
  apply Rmult_le_pos; [apply pow2_ge_0 | nra].
Qed.

Lemma bernstein_both_sides s : 0 < s -> variance <= s ^ 2 ->
  chance (samples d n) (fun ys => s * u + u ^ 2 / 6 < Rabs (average ys g)) <= 2 * exp (- x).
Proof.
  intros positive small. pose proof (law_samples proper n) as sampled. rewrite double.
  eapply Rle_trans; [|apply Rplus_le_compat;
    [apply (bernstein g 1 s) | apply (bernstein (fun y => - 1 * g y) 1 s)]];
    try (lra || easy || (intros y ?%within_one; lra)).
  - eapply Rle_trans; [|apply (chance_or sampled)]. apply (chance_le sampled). intros ys _.
    unfold average. rewrite mean_scale, total_scale, centred. split_Rabs; lra.
  - rewrite (mean_ext d _ (fun y => g y ^ 2)); [easy | intros; ring].
Qed.

(** The average of the squares is seldom far below the variance σ². *)
Lemma squares_lower_tail sigma : 0 < sigma -> variance = sigma ^ 2 ->
  chance (samples d n) (fun ys =>
    average ys (fun y => g y ^ 2) < sigma ^ 2 - sigma * (1 - 3 * sigma ^ 2 / 2) * u) <= exp (- x).
Proof.
  intros positive square. pose proof fourth_moment as fourth. rewrite square in fourth.
  rewrite (mean_ext d _ (fun y => (- 1 * g y ^ 2) ^ 2)) in fourth by (intros; ring).
  assert (0 <= mean d (fun y => (- 1 * g y ^ 2) ^ 2))
    by (apply (mean_nonneg proper); intros; apply pow2_ge_0).
  assert (0 < sigma ^ 2) by now apply pow_lt. assert (3 * sigma ^ 2 <= 1) by nra.
  eapply Rle_trans; [|apply (bernstein (fun y => - 1 * g y ^ 2) 0 (sigma * (1 - 3 * sigma ^ 2 / 2)))].
  - apply (chance_le (law_samples proper n)). intros ys _. unfold average.
    rewrite mean_scale, total_scale. fold variance. lra.
  - lra.
  - apply Rmult_lt_0_compat; lra.
  - intros y _. pose proof (pow2_ge_0 (g y)). lra.
  - pose proof (pow2_ge_0 (sigma ^ 3)). lra.
Qed.

(** If the error ε obeys Bernstein's bound, and the samples' variance w² is not too small, w can replace σ. *)
Lemma replace_deviation sigma w error : u < sigma -> 0 <= w -> 0 <= error <= sigma * u + u ^ 2 / 6 ->
  sigma ^ 2 - sigma * (1 - 3 * sigma ^ 2 / 2) * u <= w ^ 2 + error ^ 2 -> error <= w * u + 7 * u ^ 2 / 6.
Proof.
  clear - unit_positive. intros. destruct (Rle_lt_dec (sigma - u) w); [nra|]. exfalso.
  assert (w ^ 2 <= (sigma - u) ^ 2) by (apply pow_incr; lra).
  assert (0 < u * (sigma - u)) by (apply Rmult_lt_0_compat; lra).
  assert (error ^ 2 <= (7 / 6 * sigma * u) ^ 2) by (apply pow_incr; lra).
  assert (0 <= sigma ^ 2 * (u * (sigma - u))) by (apply Rmult_le_pos; [apply pow2_ge_0 | lra]).
  pose proof (pow2_ge_0 (sigma * u)). lra.
Qed.

(** The empirical form for g. It needs only three events: the two sides, and the lower tail of the squares. *)
Lemma centred_bernstein : chance (samples d n)
  (fun ys => sqrt (sample_variance ys g) * u + 7 * u ^ 2 / 6 < Rabs (average ys g)) <= 3 * exp (- x).
Proof.
  pose proof (law_samples proper n) as sampled. set (sigma := sqrt variance).
  assert (square : sigma ^ 2 = variance) by (apply pow2_sqrt, (mean_nonneg proper); intros; apply pow2_ge_0).
  destruct (Rle_lt_dec sigma u) as [small|large].
  - apply Rle_trans with (2 * exp (- x)); [|pose proof (exp_pos (- x)); lra].
    eapply Rle_trans; [|apply (bernstein_both_sides u unit_positive)].
    + apply (chance_le sampled). intros ys _.
      pose proof (Rmult_le_pos _ u (sqrt_pos (sample_variance ys g))). lra.
    + rewrite <- square. apply pow_incr. split; [apply sqrt_pos | easy].
  - replace (3 * exp (- x)) with (2 * exp (- x) + exp (- x)) by ring.
    eapply Rle_trans; [|apply Rplus_le_compat;
      [apply (bernstein_both_sides sigma) | apply (squares_lower_tail sigma)]; lra].
    eapply Rle_trans; [|apply (chance_or sampled)]. apply (chance_le sampled). intros ys [_ length_n] far.
    assert (0 < size ys) by (unfold size; now rewrite length_n).
    apply NNPP. intros [near%Rnot_lt_le spread%Rnot_lt_le]%not_or_and. apply (Rlt_not_le _ _ far).
    apply (replace_deviation sigma); auto using sqrt_pos, Rabs_pos.
    rewrite pow2_abs, pow2_sqrt, <- average_square; auto using sample_variance_nonneg.
Qed.
End Bernstein.

(** Maurer and Pontil (2009), Theorem 4, on both sides. The average of n ≥ 2 samples in [0, M], whose own
    variance is v, misses their mean by over √(2vx/(n − 1)) + 7Mx/(3(n − 1)) with a chance of at most
    4·exp(−x). *)
Theorem empirical_bernstein {Y} (ok : Y -> Prop) (d : law Y) (f : Y -> R) (M x : R) (n : nat) :
  is_law ok d -> (forall y, ok y -> 0 <= f y <= M) -> 0 < M -> 0 < x -> (2 <= n)%nat ->
  chance (samples d n) (fun ys => ~ bernstein_good d f M x ys) <= 4 * exp (- x).
Proof.
  intros proper range ? ? several%lt_1_INR.
  assert (0 < 2 * x / (INR n - 1)) by (apply Rdiv_lt_0_compat; lra).
  set (u := sqrt (2 * x / (INR n - 1))).
  assert (square : u ^ 2 = 2 * x / (INR n - 1)) by (apply pow2_sqrt; lra).
  assert (0 < / M) as inverse by now apply Rinv_0_lt_compat.
  apply Rle_trans with (3 * exp (- x)); [|pose proof (exp_pos (- x)); lra].
  eapply Rle_trans; [|apply (centred_bernstein proper n u x) with (g := fun y => - mean d f / M + / M * f y)].
  - apply (chance_le (law_samples proper n)). intros ys [_ <-] far%Rnot_le_lt. fold (size ys) in *.
    assert (some : 0 < size ys) by lra. pose proof (sample_variance_nonneg ys some f).
    rewrite sample_variance_affine, average_affine, sqrt_mult_alt, sqrt_pow2, square
      by (apply pow2_ge_0 || lra).
    replace (_ + / M * average ys f) with (/ M * (average ys f - mean d f)) by lra.
    rewrite Rabs_mult, (Rabs_pos_eq (/ M)) by lra. apply (Rmult_lt_compat_l _ _ _ inverse) in far.
    eapply Rle_lt_trans; [right|exact far]. unfold u.
    replace (2 * sample_variance ys f * x) with (sample_variance ys f * (2 * x)) by ring.
    rewrite sqrt_div_alt, (sqrt_mult_alt (sample_variance ys f)) by lra.
    pose proof (sqrt_lt_R0 (size ys - 1)). field. lra.
  - lra.
  - now apply sqrt_lt_R0.
  - rewrite square. enough ((INR n - 1) * (2 * x / (INR n - 1)) = 2 * x) by lra. field. lra.
  - rewrite mean_plus, (mean_const proper), mean_scale. lra.
  - intros y z ?%range ?%range. assert (/ M * M = 1) by (field; lra). nra.
Qed.
