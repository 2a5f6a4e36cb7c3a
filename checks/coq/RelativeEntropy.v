(** The relative entropy of the shares of n samples from the true probabilities has a gamma tail. *)
From Coq Require Import Reals ZArith List Lia Lra Classical ClassicalDescription.
From RpoSat Require Import Statement Sums Laws Samples Hurwitz.
Import ListNotations.
Local Open Scope R_scope.

(** The first part says that no sample fell in a category of probability 0. The second bounds n·KL. *)
Definition entropy_good {Y} (d : law Y) (category : Y -> Z) (S : Z) (x : R) (ys : list Y) : Prop :=
  let q := share ys category in
  let r y := ratio (probability d category y) (q y) in
  (forall y, among S y -> q y * r y <= probability d category y) /\
  - size ys * sum S (fun y => q y * ln (r y)) <= IZR S - 1 + sqrt (2 * (IZR S - 1) * x) + x.

Lemma exp_times (n : nat) a : exp (INR n * a) = exp a ^ n.
Proof. now rewrite <- Rpower_pow, <- (ln_exp a) at 1 by apply exp_pos. Qed.
Lemma exp_above_quadratic w : 0 <= w -> 1 + w + w ^ 2 / 2 <= exp w.
Proof.
  intros. eapply Rle_trans; [|apply (sum_incr _ 2 _ (E1_cvg w))]; [cbn; lra|].
  intros i. apply Rmult_le_pos; [left; apply Rinv_0_lt_compat, INR_fact_lt_0 | now apply pow_le].
Qed.

(** The weighted AM–GM inequality: p^(1−t)·q^t ≤ (1 − t)p + tq. *)
Lemma weighted_am_gm p q t : 0 <= p -> 0 < q -> 0 <= t <= 1 ->
  p * exp (- t * ln (ratio p q)) <= (1 - t) * p + t * q.
Proof.
  intros [positive| <-] ? ?; [|nra]. unfold ratio. destruct Rlt_dec; [|nra]. set (l := ln (p / q)).
  assert (back : p * exp (- l) = q).
  { unfold l. rewrite exp_Ropp, exp_ln by now apply Rdiv_lt_0_compat. field. lra. }
  pose proof (exp_ineq1_le (t * l)). pose proof (exp_ineq1_le (t * l + - l)).
  assert (convex : 1 <= (1 - t) * exp (t * l) + t * exp (t * l + - l)) by nra.
  rewrite <- back, <- Ropp_mult_distr_l, exp_Ropp. rewrite exp_plus in convex.
  apply (Rmult_le_reg_r (exp (t * l))); [apply exp_pos|].
  rewrite Rmult_assoc, Rinv_l by apply Rgt_not_eq, exp_pos. nra.
Qed.

(** The parameter of Chernoff's method for a gamma tail (Boucheron et al. 2013, Section 2.4). *)
Lemma gamma_parameter (k : nat) x : 0 < x -> let root := sqrt (2 * INR k * x) in
  exists t, 0 <= t <= 1 /\ t * (INR k + root + x) = root + x /\ 1 <= exp root * (1 - t) ^ k.
Proof.
  intros ? root. destruct (Nat.eq_0_gt_0_cases k) as [->|?%lt_0_INR].
  { exists 1. pose proof (exp_ineq1_le root). assert (0 <= root) by apply sqrt_pos. cbn. lra. }
  assert (square : root ^ 2 = 2 * INR k * x) by (apply pow2_sqrt; nra).
  assert (0 <= root) by apply sqrt_pos. clearbody root.
  set (w := root / INR k). assert (scaled : root = INR k * w) by (unfold w; field; lra). clearbody w.
  assert (0 <= w) as above by nra. assert (x = INR k * w ^ 2 / 2) as -> by (subst root; nra). subst root.
  set (c := 1 + w + w ^ 2 / 2). assert (1 <= c) by (unfold c; nra).
  assert (c * / c = 1) by (field; lra). assert (0 < / c) by (apply Rinv_0_lt_compat; lra).
  exists (1 - / c). split; [nra|]. split; [unfold c; field; nra|].
  rewrite exp_times, <- Rpow_mult_distr. apply pow_R1_Rle.
  apply exp_above_quadratic in above. fold c in above. nra.
Qed.

Lemma product_exp_le ys f e g : (forall y, 0 <= f y /\ f y * exp (e y) <= g y) ->
  0 <= product ys f * exp (total ys e) <= product ys g.
Proof.
  intros each. induction ys as [|y ys IH]; [cbn; rewrite exp_0; lra|].
  rewrite total_cons, exp_plus. cbn [product fold_right]. fold (product ys f) (product ys g).
  destruct (each y). pose proof (exp_pos (e y)). assert (0 <= f y * exp (e y)) by nra. nra.
Qed.

Section Categories.
Context {Y : Type} {ok : Y -> Prop} {d : law Y} (proper : is_law ok d) (category : Y -> Z) (k : nat).
Let categories : Z := Z.of_nat (S k).
Hypothesis in_range : forall y, ok y -> among categories (category y).
Let p : Z -> R := probability d category.

Definition counts (ys : list Y) : Z -> nat := fold_left (fun N y => bump (category y) N) ys (fun _ => O).
Lemma counts_last ys y : counts (ys ++ [y]) = bump (category y) (counts ys).
Proof. apply fold_left_app. Qed.
Lemma share_counts ys y : share ys category y = INR (counts ys y) / size ys.
Proof.
  unfold share, average. f_equal. induction ys as [|last ys IH] using rev_ind; [easy|].
  rewrite total_app, IH, counts_last, total_cons, total_nil. unfold bump.
  destruct Z.eq_dec; [rewrite mark_true, S_INR | rewrite mark_false]; auto; ring.
Qed.

Lemma mean_by_category f : mean d (fun y => f (category y)) = sum categories (fun i => f i * p i).
Proof.
  rewrite (mean_eq proper _ (fun y => sum categories (fun i => f i * mark (category y = i)))).
  - rewrite mean_sum. apply sum_ext. intros i _. apply mean_scale.
  - intros y inside%in_range. rewrite (sum_single _ _ _ inside); intros;
      [rewrite mark_true | rewrite mark_false]; auto; ring.
Qed.
(** The counts have the multinomial law. *)
Lemma mean_counts n F : mean (samples d n) (fun ys => F (counts ys))
  = total (tallies categories n) (fun N => product (upto categories) (fun y => p y ^ N y) * F N).
Proof.
  revert F. unfold samples. induction n as [|n IH]; intros F.
  - rewrite tallies_first. cbn [rounds pow]. rewrite mean_surely, product_one. symmetry. apply Rmult_1_l.
  - rewrite mean_rounds, tallies_next.
    rewrite (mean_ext _ _ (fun ys => sum categories (fun y => F (bump y (counts ys)) * p y))).
    + rewrite (IH (fun N => sum categories (fun y => F (bump y N) * p y))). apply total_ext. intros N _.
      rewrite <- sum_scale. apply sum_ext. intros y inside. symmetry.
      rewrite (product_single _ y (p y) _ (fun i => p i ^ N i) inside); [ring|..];
        intros; unfold bump; now destruct Z.eq_dec.
    + intros ys. rewrite <- mean_by_category. apply mean_ext. intros y. now rewrite counts_last.
Qed.

(** n·KL(shares ‖ probabilities), from the counts. *)
Definition divergence (n : nat) (N : Z -> nat) : R :=
  sum categories (fun y => INR (N y) * - ln (ratio (p y) (INR (N y) / INR n))).

(** Agrawal (2020), Theorem I.3, by way of the polynomial of Guo and Richardson (2021). *)
Theorem divergence_moment n t : (1 <= n)%nat -> 0 <= t <= 1 ->
  (1 - t) ^ k * mean (samples d n) (fun ys => exp (t * divergence n (counts ys))) <= 1.
Proof.
  intros positive%lt_0_INR ?. pose proof (Rinv_0_lt_compat _ positive).
  assert (whole : INR n * (t / INR n) = t) by (field; lra).
  eapply Rle_trans; [|apply (hurwitz_bound (t / INR n) n k); nra].
  rewrite whole. apply Rmult_le_compat_l; [apply pow_le; lra|].
  rewrite (mean_counts n (fun N => exp (t * divergence n N))).
  rewrite <- (hurwitz_identity categories _ k n (fun y => (1 - t) * p y) eq_refl).
  - apply total_le. intros N _. unfold divergence. rewrite <- sum_scale. apply product_exp_le. intros y.
    assert (0 <= p y) by apply (chance_range proper). split; [now apply pow_le|].
    destruct (Nat.eq_0_gt_0_cases (N y)) as [->|?%lt_0_INR].
    { cbn. rewrite Rmult_0_l, Rmult_0_r, exp_0. lra. }
    set (l := ln _). replace (t * (INR (N y) * - l)) with (INR (N y) * (- t * l)) by ring.
    rewrite exp_times, <- Rpow_mult_distr. apply pow_incr. pose proof (exp_pos (- t * l)). split; [nra|].
    eapply Rle_trans; [apply weighted_am_gm|]; auto using Rdiv_lt_0_compat. lra.
  - rewrite <- mean_by_category with (f := fun _ => 1 - t), (mean_const proper). lra.
Qed.

(** Chernoff's method turns that moment into a tail. *)
Lemma divergence_tail n x : (1 <= n)%nat -> 0 < x ->
  chance (samples d n) (fun ys => INR k + sqrt (2 * INR k * x) + x < divergence n (counts ys)) <= exp (- x).
Proof.
  intros some positive. pose proof (law_samples proper n) as sampled.
  destruct (gamma_parameter k x positive) as (t & range & threshold & growth). set (root := sqrt _) in *.
  pose proof (divergence_moment n t some range) as moment.
  eapply Rle_trans.
  - apply (chance_le_mean sampled _ (fun ys => exp (- (root + x)) * exp (t * divergence n (counts ys)))).
    intros ys _. rewrite <- exp_plus. split; [left; apply exp_pos|].
    intros. eapply Rle_trans; [|apply exp_ineq1_le]. nra.
  - rewrite mean_scale. set (m := mean _ _) in *.
    assert (0 <= m) by (apply (mean_nonneg sampled); left; apply exp_pos).
    replace (- x) with (- (root + x) + root) by ring. rewrite exp_plus.
    apply Rmult_le_compat_l; [left; apply exp_pos|]. pose proof (exp_pos root). nra.
Qed.

(** A law may list a category of probability 0, but no sample falls in it. *)
Lemma impossible_category n :
  chance (samples d n) (fun ys => exists y, among categories y /\ p y = 0 /\ counts ys y <> O) = 0.
Proof.
  rewrite chance_mark, (mean_counts n (fun N => mark (exists y, among categories y /\ p y = 0 /\ N y <> O))).
  apply total_zero. intros N _. unfold mark.
  destruct excluded_middle_informative as [(y & inside & zero & seen)|]; [|ring].
  rewrite (product_single _ y 0 _ (fun i => p i ^ N i) inside); [ring| |easy].
  rewrite zero, pow_i by lia. ring.
Qed.
End Categories.

(** For n samples of S categories, n·KL(shares ‖ probabilities) exceeds S − 1 + √(2(S − 1)x) + x with a chance
    of at most exp(−x) (Agrawal 2020, with the gamma tail). *)
Theorem relative_entropy {Y} (ok : Y -> Prop) (d : law Y) (category : Y -> Z) (S : Z) (x : R) (n : nat) :
  is_law ok d -> (forall y, ok y -> among S (category y)) -> 0 < x -> (1 <= n)%nat ->
  chance (samples d n) (fun ys => ~ entropy_good d category S x ys) <= exp (- x).
Proof.
  intros proper in_range positive some. pose proof (law_samples proper n) as sampled.
  assert (exists k, S = Z.of_nat (Datatypes.S k)) as [k ->].
  { exists (Z.to_nat (S - 1)). destruct proper as [listed one], d as [|[p y] rest]; [cbn in one; lra|].
    destruct (in_range y (proj2 (listed p y (in_eq _ _)))). lia. }
  eapply Rle_trans; [|apply (divergence_tail proper category k in_range n x some positive)].
  rewrite <- Rplus_0_r, <- (impossible_category proper category k in_range n).
  eapply Rle_trans; [|apply (chance_or sampled)]. apply (chance_le sampled). intros ys [_ <-] bad.
  apply NNPP. intros [small%Rnot_lt_le possible]%not_or_and. apply bad. apply lt_0_INR in some. split.
  - intros y inside. assert (0 <= probability d category y) by apply (chance_range proper).
    unfold ratio. destruct Rlt_dec; [right; field; nra|]. rewrite share_counts in *.
    destruct (Nat.eq_0_gt_0_cases (counts category ys y)) as [->|seen]; [cbn [INR]; lra|].
    pose proof (Rdiv_lt_0_compat _ (size ys) (lt_0_INR _ seen) some).
    destruct possible. exists y. split; [easy|]. split; [nra | lia].
  - rewrite <- INR_IZR_INZ, S_INR. replace (INR k + 1 - 1) with (INR k) by ring.
    eapply Rle_trans; [right|exact small]. rewrite <- sum_scale. apply sum_ext. intros y _.
    rewrite share_counts. unfold size. field. lra.
Qed.
