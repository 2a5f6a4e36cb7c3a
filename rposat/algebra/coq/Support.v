(** What exported proofs are made of: sums, and a lemma for each rule and each sign.
    It uses only Coq's standard library. A statement needs only [among], [sum] and [product] from here. *)
From Coq Require Import QArith Lia Lra.
From Coq Require Export ZArith List Reals.
From Exported Require Export Identities.
Export ListNotations.
Local Open Scope R_scope.

Definition among (n i : Z) : Prop := (1 <= i <= n)%Z.
Definition upto (n : Z) : list Z := map Z.of_nat (seq 1 (Z.to_nat n)).
Definition sum (n : Z) (f : Z -> R) : R := fold_right Rplus 0 (map f (upto n)).
Definition product (n : Z) (f : Z -> R) : R := fold_right Rmult 1 (map f (upto n)).

(** ** Ranges and induction *)
Lemma among_real n i : 0 < IZR i -> 0 <= IZR n - IZR i -> among n i.
Proof. intros ?%lt_IZR ?. assert (i <= n)%Z by (apply le_IZR; lra). unfold among. lia. Qed.
Lemma among_wider {m i} n : among m i -> 0 <= IZR n - IZR m -> among n i.
Proof. intros. assert (m <= n)%Z by (apply le_IZR; lra). unfold among in *. lia. Qed.
Lemma among_first {n i} : among n i -> (0 < i)%Z.
Proof. unfold among. lia. Qed.
Lemma among_last {n i} : among n i -> IZR i <= IZR n.
Proof. intros []. now apply IZR_le. Qed.

Lemma endless_induction (P : Z -> Prop) :
  P 1%Z -> (forall i, (0 < i)%Z -> P i -> P (i + 1)%Z) -> forall i, (0 < i)%Z -> P i.
Proof.
  intros first step [|p|p] ?; try lia. induction p using Pos.peano_ind; [easy|].
  rewrite Pos2Z.inj_succ. now apply step, IHp.
Qed.
Lemma strong_induction n (P : Z -> Prop) : P 1%Z ->
  (forall t, among n t -> IZR (t + 1) <= IZR n -> (forall i, among t i -> P i) -> P (t + 1)%Z) ->
  forall i, among n i -> P i.
Proof.
  unfold among. intros first step i [low high].
  apply (endless_induction (fun t => (t <= n)%Z -> forall i, (1 <= i <= t)%Z -> P i)) with i; try lia.
  - intros _ j ?. now replace j with 1%Z by lia.
  - intros t ? IH ? j ?. destruct (Z.eq_dec j (t + 1)) as [->|]; [|apply IH; lia].
    apply step; [lia|now apply IZR_le|apply IH; lia].
Qed.
Lemma plain_induction n (P : Z -> Prop) : P 1%Z ->
  (forall i, among n i -> IZR (i + 1) <= IZR n -> P i -> P (i + 1)%Z) -> forall i, among n i -> P i.
Proof.
  intros first step. apply strong_induction; [easy|]. unfold among in *. intros. apply step; intuition.
Qed.

Lemma real_cases a b (G : Prop) : (a <= b -> G) -> (b <= a -> G) -> G.
Proof. destruct (Rle_or_lt a b); auto with real. Qed.
Lemma whole_cases a b z (G : Prop) : IZR z = b - a -> (a <= b -> G) -> (b + 1 <= a -> G) -> G.
Proof.
  intros gap yes no. destruct (Z_le_gt_dec 0 z) as [?%IZR_le|]; [apply yes; lra|].
  assert (IZR z <= -1) by (apply IZR_le; lia). apply no. lra.
Qed.

(** ** Sums and products *)
Lemma upto_last n : (0 < n)%Z -> upto n = upto (n - 1) ++ [n].
Proof.
  intros. unfold upto. replace (Z.to_nat n) with (S (Z.to_nat (n - 1))) by lia.
  rewrite seq_S, map_app. cbn [map]. do 2 f_equal. lia.
Qed.
Lemma sum_last n f : (0 < n)%Z -> sum n f = sum (n - 1) f + f n.
Proof. intros. unfold sum. rewrite upto_last by easy. induction (upto (n - 1)); cbn; lra. Qed.
Lemma product_last n f : (0 < n)%Z -> product n f = product (n - 1) f * f n.
Proof. intros. unfold product. rewrite upto_last by easy. induction (upto _); cbn; rewrite ?IHl; ring. Qed.

(** What holds with no terms, and after each further term, holds of the whole. *)
Lemma term_by_term n (P : list Z -> Prop) :
  P [] -> (forall i l, among n i -> P l -> P (i :: l)) -> P (upto n).
Proof.
  intros none more. assert (all : Forall (among n) (upto n)); [|induction all; auto].
  apply Forall_forall. intros i (m & <- & ?%in_seq)%in_map_iff. unfold among. lia.
Qed.
Ltac by_terms n := unfold sum, product; pattern (upto n); apply term_by_term; cbn [map fold_right]; intros.

Lemma sum_le n f g : (forall i, among n i -> f i <= g i) -> sum n f <= sum n g.
Proof. intros. by_terms n; auto using Rle_refl, Rplus_le_compat. Qed.
Lemma sum_eq n f g : (forall i, among n i -> f i = g i) -> sum n f = sum n g.
Proof. intros. by_terms n; f_equal; auto. Qed.
Lemma product_eq n f g : (forall i, among n i -> f i = g i) -> product n f = product n g.
Proof. intros. by_terms n; f_equal; auto. Qed.
Lemma nonneg_sum n f : (forall i, among n i -> 0 <= f i) -> 0 <= sum n f.
Proof. intros. by_terms n; auto using Rle_refl, Rplus_le_le_0_compat. Qed.
Lemma nonneg_product n f : (forall i, among n i -> 0 <= f i) -> 0 <= product n f.
Proof. intros. by_terms n; auto using Rle_0_1, Rmult_le_pos. Qed.
Lemma positive_product n f : (forall i, among n i -> 0 < f i) -> 0 < product n f.
Proof. intros. by_terms n; auto using Rlt_0_1, Rmult_lt_0_compat. Qed.
Lemma sum_none n : sum n (fun _ => 0) = 0.
Proof. by_terms n; lra. Qed.
Lemma sum_more {n f r} c g : sum n f = r -> sum n (fun i => c * g i + f i) = c * sum n g + r.
Proof. intros <-. by_terms n; lra. Qed.
Lemma sum_swap n m f : sum n (fun i => sum m (f i)) = sum m (fun j => sum n (fun i => f i j)).
Proof.
  unfold sum at 1 4. induction (upto n) as [|i l IH]; cbn [map fold_right]; [now rewrite sum_none|].
  rewrite IH. clear IH. by_terms m; lra.
Qed.
Lemma telescope n F : 0 <= IZR n -> sum n (fun i => F i - F (i - 1)%Z) = F n - F 0%Z.
Proof.
  intros size%le_IZR. pattern n. apply natlike_ind; [cbn; lra| |easy].
  intros m ? IH. rewrite sum_last by lia. replace (Z.succ m - 1)%Z with m by lia. lra.
Qed.
Lemma sum_one n : 0 <= IZR n -> sum n (fun _ => 1) = IZR n.
Proof.
  intros. rewrite <- (Rminus_0_r (IZR n)), <- telescope by easy. apply sum_eq. intros. rewrite minus_IZR. lra.
Qed.
Lemma one_term n f i : (forall i, among n i -> 0 <= f i) -> among n i -> f i <= sum n f.
Proof.
  intros signs inside. enough (0 <= sum n f /\ (In i (upto n) -> f i <= sum n f)) as [_ found].
  - apply found, in_map_iff. exists (Z.to_nat i). rewrite in_seq. unfold among in inside. lia.
  - unfold sum. pattern (upto n). apply term_by_term; cbn; [lra|].
    intros j l ?%signs [? IH]. split; [|intros [->| ?%IH]]; lra.
Qed.
Lemma cauchy_schwarz n f g :
  sum n (fun i => f i * g i) ^ 2 <= sum n (fun i => f i ^ 2) * sum n (fun i => g i ^ 2).
Proof.
  set (A := sum n (fun i => f i ^ 2)). set (B := sum n (fun i => g i ^ 2)). set (C := sum n _).
  assert (square : forall x y, 0 <= x ^ 2 * A - 2 * x * y * C + y ^ 2 * B).
  { intros. subst A B C. by_terms n; [lra|]. pose proof (pow2_ge_0 (x * f i - y * g i)). lra. }
  destruct (Req_dec A 0) as [zero|].
  - destruct (Req_dec C 0) as [->|]; [rewrite zero; lra|].
    specialize (square ((B + 1) / (2 * C)) 1). rewrite zero in square.
    replace (2 * ((B + 1) / (2 * C)) * 1 * C) with (B + 1) in square by now field. lra.
  - assert (0 < A) by (specialize (square 1 0); lra). specialize (square C A). nra.
Qed.

(** ** Signs *)
Lemma nonneg_number p d : (0 <=? p)%Z = true -> 0 <= rational (p # d).
Proof. rewrite rational_is. intros ?%Z.leb_le%IZR_le. apply Rle_mult_inv_pos; [easy|now apply IZR_lt]. Qed.
Lemma positive_number p d : (0 <? p)%Z = true -> 0 < rational (p # d).
Proof. rewrite rational_is. intros ?%Z.ltb_lt%IZR_lt. apply Rdiv_lt_0_compat; [easy|now apply IZR_lt]. Qed.
Lemma nonneg_less_one {z} : 0 < IZR z -> 0 <= IZR z - 1.
Proof. intros ?%lt_IZR. rewrite <- minus_IZR. apply IZR_le. lia. Qed.

Section Reals.
Context {a b : R}.
Lemma nonneg_plus : 0 <= a -> 0 <= b -> 0 <= a + b. Proof. lra. Qed.
Lemma positive_plus_left : 0 < a -> 0 <= b -> 0 < a + b. Proof. lra. Qed.
Lemma positive_plus_right : 0 <= a -> 0 < b -> 0 < a + b. Proof. lra. Qed.
Lemma nonneg_opposite : a <= 0 -> 0 <= - a. Proof. lra. Qed.
Lemma positive_opposite : a < 0 -> 0 < - a. Proof. lra. Qed.
Lemma nonneg_times : 0 <= a -> 0 <= b -> 0 <= a * b. Proof. nra. Qed.
Lemma positive_times : 0 < a -> 0 < b -> 0 < a * b. Proof. nra. Qed.
Lemma positive_inverse : 0 < a -> 0 < / a. Proof. apply Rinv_0_lt_compat. Qed.
Lemma nonneg_inverse : 0 <= a -> 0 <= / a. Proof. intros [?%positive_inverse| <-]; rewrite ?Rinv_0; lra. Qed.
Lemma nonneg_power n : 0 <= a -> 0 <= a ^ n. Proof. apply pow_le. Qed.
Lemma positive_power n : 0 < a -> 0 < a ^ n. Proof. apply pow_lt. Qed.
Lemma positive_sqrt : 0 < a -> 0 < sqrt a. Proof. apply sqrt_lt_R0. Qed.
Lemma positive_Rabs : 0 < a -> 0 < Rabs a. Proof. intros. rewrite Rabs_pos_eq; lra. Qed.
Lemma nonneg_Rmin : 0 <= a -> 0 <= b -> 0 <= Rmin a b. Proof. apply Rmin_glb. Qed.
Lemma positive_Rmin : 0 < a -> 0 < b -> 0 < Rmin a b. Proof. apply Rmin_glb_lt. Qed.
Lemma positive_ln : 0 < a - 1 -> 0 < ln a. Proof. intros. rewrite <- ln_1. apply ln_increasing; lra. Qed.
Lemma nonneg_ln : 0 <= a - 1 -> 0 <= ln a.
Proof. intros [?%positive_ln|]; [|replace a with 1 by lra; rewrite ln_1]; lra. Qed.
Lemma nonneg_as : a = b -> 0 <= b -> 0 <= a. Proof. lra. Qed.
Lemma positive_as : a = b -> 0 < b -> 0 < a. Proof. lra. Qed.
Lemma nonneg_scaled : 0 < b -> 0 <= a * b -> 0 <= a. Proof. nra. Qed.
Lemma positive_scaled : 0 < b -> 0 < a * b -> 0 < a. Proof. nra. Qed.
Lemma cancel {m} : 0 < m -> (a - b) * m = 0 -> a = b. Proof. nra. Qed.
Lemma nonneg_gap : a <= b -> 0 <= b - a. Proof. lra. Qed.
Lemma zero_gap : a = b -> b - a = 0. Proof. lra. Qed.
Lemma zero_plus : a = 0 -> b = 0 -> a + b = 0. Proof. lra. Qed.

(** ** The rules *)
Lemma le_by_certificate {c} : 0 <= c -> 0 <= b - a - c -> a <= b. Proof. lra. Qed.
Lemma eq_by_certificate {c} : c = 0 -> b - a = c -> a = b. Proof. lra. Qed.
Lemma le_restated {c d} : a <= b -> a = c -> b = d -> c <= d. Proof. lra. Qed.
Lemma eq_restated {c d} : a = b -> a = c -> b = d -> c = d. Proof. lra. Qed.
Lemma by_squares : 0 <= b -> a ^ 2 <= b ^ 2 -> a <= b. Proof. nra. Qed.
Lemma absolute_at_most : a <= b -> - a <= b -> Rabs a <= b. Proof. intros. apply Rabs_le. lra. Qed.
Lemma log_tangent : 0 < a -> ln a <= a - 1.
Proof. intros. pose proof (exp_ineq1_le (ln a)) as tangent. rewrite exp_ln in tangent; lra. Qed.

(** The difference of the two sides is 0 at 1, and its slope has the sign of a − 1. *)
Lemma log_parabola : 0 < b -> b <= a -> b <= 1 -> a - 1 - (a - 1) ^ 2 / (2 * b) <= ln a.
Proof.
  intros. pose (parabola x := x - 1 - (x - 1) ^ 2 * / (2 * b)).
  assert (mean : forall x y, b <= x < y -> exists c w,
    ln y - parabola y - (ln x - parabola x) = (c - 1) * w /\ 0 <= w /\ x < c < y).
  { intros x y [].
    destruct (MVT_cor2 (ln - parabola)%F (fun c => / c - (1 - (c - 1) / b)) x y) as (c & ? & ?).
    - easy.
    - intros c ?. apply derivable_pt_lim_minus; [apply derivable_pt_lim_ln; lra|].
      pose (gap := (id - fct_cte 1)%F).
      apply (derivable_pt_lim_ext (gap - gap * gap * fct_cte (/ (2 * b)))%F).
      { intros. cbv [parabola gap minus_fct mult_fct fct_cte id]. ring. }
      eapply eq_ind; [repeat first [apply derivable_pt_lim_id | apply derivable_pt_lim_const
        | apply derivable_pt_lim_minus | apply derivable_pt_lim_mult]|].
      cbv [gap minus_fct mult_fct fct_cte id]. field. lra.
    - exists c, ((/ b - / c) * (y - x)). repeat split; try lra.
      + etransitivity; [eassumption|]. field. lra.
      + assert (/ c <= / b) by (apply Rinv_le_contravar; lra). nra. }
  destruct (Rtotal_order a 1) as [|[->|]]; [|rewrite ln_1; lra|].
  - destruct (mean a 1) as (c & w & slope & ? & ?); [lra|].
    unfold parabola in slope. rewrite ln_1 in slope. nra.
  - destruct (mean 1 a) as (c & w & slope & ? & ?); [lra|].
    unfold parabola in slope. rewrite ln_1 in slope. nra.
Qed.

(** ** Taking a function's argument apart *)
Lemma sqrt_split {x} : x = a * b -> 0 <= a -> sqrt x = sqrt a * sqrt b.
Proof. intros ->. apply sqrt_mult_alt. Qed.
Lemma Rabs_split {x} : x = a * b -> Rabs x = Rabs a * Rabs b. Proof. intros ->. apply Rabs_mult. Qed.
Lemma inverse_split {x} : x = a * b -> / x = / a * / b. Proof. intros ->. apply Rinv_mult. Qed.
Lemma ln_split {x} : x = a * b -> 0 < a -> 0 < x -> ln x = ln a + ln b.
Proof. intros -> ? ?. apply ln_mult; nra. Qed.
Lemma exp_split {x} : x = a + b -> exp x = exp a * exp b. Proof. intros ->. apply exp_plus. Qed.
Lemma inverse_is : a * b = 1 -> / a = b.
Proof. intros one. assert (a <> 0) by nra. apply Rmult_eq_reg_l with a; [rewrite one; field|]; easy. Qed.
Lemma inverse_cancels : 0 < a -> / a * a = 1. Proof. intros. field. lra. Qed.
Lemma sqrt_power n : 0 <= a -> sqrt (a ^ n) = sqrt a ^ n.
Proof. intros. induction n; cbn; [apply sqrt_1|]. now rewrite sqrt_mult_alt, IHn. Qed.
Lemma ln_power n : 0 < a -> ln (a ^ n) = IZR (Z.of_nat n) * ln a.
Proof. intros. now rewrite <- INR_IZR_INZ, ln_pow. Qed.
Lemma ln_sqrt : 0 < a -> ln (sqrt a) = 1 / 2 * ln a.
Proof. intros. rewrite <- Rpower_sqrt, ln_Rpower by easy. lra. Qed.
End Reals.

Lemma nonneg_even a n : 0 <= a ^ (2 * n). Proof. rewrite pow_mult. apply pow_le, pow2_ge_0. Qed.
Lemma zero_times {a} b : a = 0 -> a * b = 0. Proof. nra. Qed.
Lemma opposite_le_Rabs a : - a <= Rabs a. Proof. rewrite <- Rabs_Ropp. apply Rle_abs. Qed.
Lemma sqrt_even a n : sqrt (a ^ (2 * n)) = Rabs a ^ n.
Proof. now rewrite pow_mult, (sqrt_power n (pow2_ge_0 a)), <- Rsqr_pow2, sqrt_Rsqr_abs. Qed.
Lemma inverse_power a n : / a ^ n = (/ a) ^ n. Proof. now rewrite pow_inv. Qed.
Lemma inverse_sqrt a : / sqrt a = sqrt a * / a.
Proof.
  destruct (Rle_or_lt a 0); [rewrite sqrt_neg_0, Rinv_0; lra|].
  apply inverse_is. rewrite <- Rmult_assoc, sqrt_sqrt by lra. field. lra.
Qed.
Lemma sqrt_exp a : sqrt (exp a) = exp (1 / 2 * a).
Proof. rewrite <- Rpower_sqrt by apply exp_pos. unfold Rpower. rewrite ln_exp. f_equal. lra. Qed.
Lemma exp_half {x a} : x = 1 / 2 * a -> exp x = sqrt (exp a). Proof. intros ->. now rewrite sqrt_exp. Qed.
Lemma exp_power {a b} n : exp (IZR (Z.of_nat n) * a) = b -> exp a ^ n = b.
Proof.
  intros <-. rewrite <- Rpower_pow by apply exp_pos. unfold Rpower. now rewrite ln_exp, INR_IZR_INZ.
Qed.
Lemma power_IZR {b e} : 0 < IZR b -> 0 <= IZR e -> IZR (b ^ e) = exp (IZR e * ln (IZR b)).
Proof.
  intros ? ?%le_IZR. rewrite <- (Z2Nat.id e), <- pow_IZR, <- INR_IZR_INZ by easy. now rewrite <- Rpower_pow.
Qed.
Lemma max_IZR a b : IZR (Z.max a b) = Rmax (IZR a) (IZR b).
Proof.
  destruct (Z.max_spec a b) as [[?%IZR_lt ->]|[?%IZR_le ->]]; [rewrite Rmax_right|rewrite Rmax_left]; lra.
Qed.
Lemma min_IZR a b : IZR (Z.min a b) = Rmin (IZR a) (IZR b).
Proof.
  destruct (Z.min_spec a b) as [[?%IZR_lt ->]|[?%IZR_le ->]]; [rewrite Rmin_left|rewrite Rmin_right]; lra.
Qed.
Lemma Rmax_is a b : Rmax a b = 1 / 2 * (a + b + Rabs (a - b)).
Proof. unfold Rmax, Rabs. destruct Rle_dec, Rcase_abs; lra. Qed.
Lemma Rmin_is a b : Rmin a b = 1 / 2 * (a + b - Rabs (a - b)).
Proof. unfold Rmin, Rabs. destruct Rle_dec, Rcase_abs; lra. Qed.
