(** Hurwitz's multinomial form of Abel's identity. Over all sequences of n of S categories, with N_y the
    count of category y, the sum of Π_y (x_y + z·N_y)^(N_y) depends on x only through Σ_y x_y. *)
From Coq Require Import Reals ZArith List Lia Lra FinFun FunctionalExtensionality.
From RpoSat Require Import Statement Sums.
Import ListNotations.
Local Open Scope R_scope.

Definition product (ys : list Z) (f : Z -> R) : R := fold_right (fun y rest => f y * rest) 1 ys.

Lemma product_ext ys f g : (forall y, In y ys -> f y = g y) -> product ys f = product ys g.
Proof. induction ys; intros same; cbn; f_equal; auto with datatypes. Qed.
Lemma product_one ys : product ys (fun _ => 1) = 1.
Proof. induction ys; cbn; [|rewrite Rmult_1_l]; easy. Qed.
Lemma product_single n y c f g : among n y -> f y = c * g y -> (forall i, i <> y -> f i = g i) ->
  product (upto n) f = c * product (upto n) g.
Proof.
  intros inside%in_upto here elsewhere.
  assert (distinct : NoDup (upto n)) by apply (Injective_map_NoDup Nat2Z.inj), seq_NoDup.
  induction distinct as [|i ys fresh _ IH]; [easy|].
  change (f i * product ys f = c * (g i * product ys g)). destruct inside as [->|inside].
  - rewrite here, (product_ext ys f g); [ring|]. intros i ?. apply elsewhere. congruence.
  - rewrite (IH inside), elsewhere by congruence. ring.
Qed.

(** The counts N, with one more in the category y. *)
Definition bump (y : Z) (N : Z -> nat) (i : Z) : nat := if Z.eq_dec i y then S (N i) else N i.

Section Hurwitz.
Variables (categories : Z) (z : R).

(** The counts of each sequence of n categories. *)
Fixpoint tallies (n : nat) : list (Z -> nat) :=
  match n with
  | O => [fun _ => O]
  | S m => flat_map (fun N => map (fun y => bump y N) (upto categories)) (tallies m)
  end.
Lemma tallies_first F : total (tallies 0) F = F (fun _ => O).
Proof. cbn. ring. Qed.
Lemma tallies_next n F :
  total (tallies (S n)) F = total (tallies n) (fun N => sum categories (fun y => F (bump y N))).
Proof.
  cbn [tallies]. induction (tallies n) as [|N rest IH]; [easy|].
  cbn [flat_map]. now rewrite total_app, total_map, IH.
Qed.

(** By symmetry, each of the n + 1 places adds the same to the count of y. *)
Lemma tallies_count y n F : among categories y ->
  total (tallies (S n)) (fun N => INR (N y) * F N) = INR (S n) * total (tallies n) (fun N => F (bump y N)).
Proof.
  intros inside. assert (last : forall F N, sum categories (fun i => INR (bump i N y) * F (bump i N))
    = INR (N y) * sum categories (fun i => F (bump i N)) + F (bump y N)).
  { intros G N. enough (sum categories (fun i => INR (bump i N y) * G (bump i N) + - INR (N y) * G (bump i N))
      = G (bump y N)) as difference by (rewrite sum_plus, sum_scale in difference; lra).
    rewrite (sum_single _ y _ inside); intros; unfold bump at 1; destruct Z.eq_dec;
      rewrite ?S_INR; congruence || ring. }
  revert F. induction n as [|n IH]; intros F; rewrite tallies_next, (total_ext _ _ _ (fun N _ => last F N)).
  - cbn. ring.
  - rewrite total_plus, IH, (S_INR (S n)), Rmult_plus_distr_r, Rmult_1_l. do 2 f_equal.
    rewrite tallies_next. apply total_ext. intros N _. apply sum_ext. intros i _. f_equal.
    extensionality j. unfold bump. now repeat destruct Z.eq_dec.
Qed.

(** The value of the sum for k + 1 categories, if Σ_y x_y + nz = 1. It equals
    Σ_m C(m + k − 1, m)·n!/(n − m)!·z^m. *)
Fixpoint hurwitz (n k : nat) : R :=
  match n with O => 1 | S m => hurwitz m k + INR k * z * hurwitz m (S k) end.
Lemma hurwitz_next n k : hurwitz (S n) k = hurwitz n k + INR k * z * hurwitz n (S k).
Proof. reflexivity. Qed.
Lemma hurwitz_category n k : hurwitz (S n) (S k) = hurwitz (S n) k + INR (S n) * z * hurwitz n (S k).
Proof.
  revert k. induction n as [|n IH]; intros k; [cbn [hurwitz]; rewrite !S_INR; cbn; ring|].
  rewrite !(hurwitz_next (S n)), (IH (S k)).
  replace (hurwitz (S n) k) with (hurwitz (S n) (S k) - INR (S n) * z * hurwitz n (S k))
    by (rewrite IH; ring).
  rewrite hurwitz_next, !S_INR. ring.
Qed.

(** So the sum is at most (1 − nz)^(−k). *)
Lemma hurwitz_bound n k : 0 <= z -> INR n * z <= 1 -> (1 - INR n * z) ^ k * hurwitz n k <= 1.
Proof.
  intros ? ?. assert (positive : forall m j, 0 <= hurwitz m j).
  { induction m; intros j; cbn [hurwitz]; auto using Rle_0_1, Rplus_le_le_0_compat, Rmult_le_pos, pos_INR. }
  induction k as [|k IH].
  - replace (hurwitz n 0) with 1; [lra|]. clear. induction n as [|n IH]; cbn; lra.
  - eapply Rle_trans; [|exact IH]. rewrite <- tech_pow_Rmult, (Rmult_comm (1 - _)), Rmult_assoc.
    apply Rmult_le_compat_l; [apply pow_le; lra|]. destruct n as [|n]; [cbn; lra|].
    assert (0 <= INR (S n) * z * (INR (S k) * z * hurwitz n (S (S k)))) by auto 6 using Rmult_le_pos, pos_INR.
    pose proof (hurwitz_category n k) as step. rewrite (hurwitz_next n (S k)) in *. lra.
Qed.

Definition abel_term (x : Z -> R) (N : Z -> nat) : R :=
  product (upto categories) (fun y => (x y + z * INR (N y)) ^ N y).
Let shift (y : Z) (x : Z -> R) (i : Z) : R := x i + if Z.eq_dec i y then z else 0.

Lemma sum_shift y x : among categories y -> sum categories (shift y x) = sum categories x + z.
Proof.
  intros inside. unfold shift. rewrite sum_plus. f_equal.
  rewrite (sum_single _ y _ inside); intros; now destruct Z.eq_dec.
Qed.
Lemma abel_term_bump y x N : among categories y ->
  abel_term x (bump y N) = (x y + z) * abel_term (shift y x) N + z * (INR (N y) * abel_term (shift y x) N).
Proof.
  intros inside. rewrite <- Rmult_assoc, <- Rmult_plus_distr_r.
  apply (product_single _ y _ _ _ inside); intros; unfold bump, shift; destruct Z.eq_dec; try easy.
  - rewrite S_INR. cbn [pow]. f_equal; [|f_equal]; ring.
  - f_equal. ring.
Qed.

(** Hurwitz (1902). The induction also finds the sum in which each term is weighted by N_y. *)
Theorem hurwitz_identity k n x : categories = Z.of_nat (S k) -> sum categories x + INR n * z = 1 ->
  total (tallies n) (abel_term x) = hurwitz n k.
Proof.
  intros number. revert x.
  enough ((forall x, sum categories x + INR n * z = 1 -> total (tallies n) (abel_term x) = hurwitz n k) /\
    forall x y, sum categories x + INR n * z = 1 -> among categories y ->
    total (tallies n) (fun N => INR (N y) * abel_term x N) * z
    = x y * (hurwitz n (S k) - hurwitz n k) + z * (hurwitz n (S (S k)) - hurwitz n (S k))) by tauto.
  induction n as [|n [whole weighted]].
  - split; intros; rewrite tallies_first; [apply product_one | cbn; ring].
  - assert (ending : forall x y, sum categories x + INR (S n) * z = 1 -> among categories y ->
      total (tallies n) (fun N => abel_term x (bump y N)) = hurwitz n (S k) * x y + z * hurwitz n (S (S k))).
    { intros x y one inside. rewrite (total_ext _ _ _ (fun N _ => abel_term_bump y x N inside)).
      rewrite total_plus, !total_scale, (Rmult_comm z), whole, weighted;
        try (easy || rewrite sum_shift, <- one, S_INR by easy; ring).
      unfold shift. destruct Z.eq_dec; [ring | easy]. }
    split.
    + intros x one. rewrite tallies_next. unfold sum. rewrite total_swap.
      etransitivity; [exact (sum_ext _ _ _ (fun y => ending x y one))|].
      rewrite sum_plus, sum_scale, sum_const by lia.
      replace (sum categories x) with (1 - INR (S n) * z) by lra. rewrite number, <- INR_IZR_INZ.
      pose proof (hurwitz_category n k) as step. rewrite (hurwitz_next n (S k)) in step. lra.
    + intros x y one inside. rewrite tallies_count, ending, (hurwitz_category n (S k)) by easy.
      rewrite hurwitz_category. ring.
Qed.
End Hurwitz.
