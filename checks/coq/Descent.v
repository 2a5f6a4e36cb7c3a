(** The Euclidean projection p of z on the simplex has ⟨z − p, e − p⟩ ≤ 0 at each vertex e
    (Bertsekas 1999, Proposition 2.1.3). *)
From Coq Require Import Reals ZArith Lra.
From RpoSat Require Import Statement Sums Problem.
Local Open Scope R_scope.

Lemma slope_nonneg slope curve :
  0 <= curve -> (forall x, 0 < x <= 1 -> 0 <= 2 * x * slope + x ^ 2 * curve) -> 0 <= slope.
Proof.
  intros ? rises. apply Rnot_lt_le. intros falls. set (x := - slope / (curve - slope)).
  assert (x * (curve - slope) = - slope) by (unfold x; field; lra).
  assert (inside : 0 < x <= 1) by nra. specialize (rises x inside).
  assert (2 * slope + x * curve < 0) by nra. nra.
Qed.

Theorem projection_inequality n projection z a : is_projection n projection -> among n a ->
  z a - projection z a <= sum n (fun b => (z b - projection z b) * projection z b).
Proof.
  intros projects inside. destruct (projects z) as [[signs whole] nearest]. set (p := projection z) in *.
  set (toward b := IZR (hit a b) - p b).
  assert (slope : 0 <= sum n (fun b => (p b - z b) * toward b)).
  { apply (slope_nonneg _ (sum n (fun b => toward b ^ 2))); [apply sum_nonneg; intros; apply pow2_ge_0|].
    intros x ?. assert (between : in_simplex n (fun b => (1 - x) * p b + x * IZR (hit a b))).
    { split; [intros b ?%signs; pose proof (IZR_le _ _ (hit_nonneg a b)); nra|].
      rewrite sum_plus, !sum_scale, whole, sum_hit_one by easy. ring. }
    apply Rplus_le_reg_l with (sum n (fun b => (p b - z b) ^ 2)). rewrite Rplus_0_r.
    eapply Rle_trans; [apply (nearest _ between)|]. rewrite <- !sum_scale, <- !sum_plus.
    apply sum_le. intros b _. right. unfold toward. ring. }
  rewrite (sum_ext _ _ (fun b => IZR (hit a b) * (p b - z b) + (z b - p b) * p b)) in slope
    by (intros; unfold toward; ring).
  rewrite sum_plus, sum_hit in slope by easy. lra.
Qed.
