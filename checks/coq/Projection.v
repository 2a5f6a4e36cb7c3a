(** The Euclidean projection on the simplex exists. It subtracts a threshold from each entry, and clips at 0. *)
From Coq Require Import Reals ZArith List Lia Lra.
From RpoSat Require Import Statement Sums.
Local Open Scope R_scope.

Section Projection.
Variables (A : Z) (z : Z -> R).
Hypothesis some_action : (1 <= A)%Z.

Definition clipped (threshold : R) (a : Z) : R := Rmax (z a - threshold) 0.

Lemma clipped_mass_continuous actions : continuity (fun threshold => total actions (clipped threshold)).
Proof.
  induction actions as [|a actions IH]; [now apply continuity_const|].
  apply (continuity_plus (fun threshold => clipped threshold a)); [|exact IH].
  intros x epsilon positive. exists epsilon. split; [easy|]. intros y [_ near]. revert near.
  unfold clipped, Rmax. cbn. unfold R_dist. do 2 destruct Rle_dec; split_Rabs; lra.
Qed.

Lemma entry_le_sum f a : (forall i, 0 <= f i) -> among A a -> f a <= sum A f.
Proof.
  intros positive (before & after & split)%in_upto%in_split. unfold sum.
  rewrite split, total_app, total_cons.
  pose proof (total_nonneg before f (fun i _ => positive i)).
  pose proof (total_nonneg after f (fun i _ => positive i)). lra.
Qed.

(** The intermediate value theorem gives a threshold at which the entries add up to 1. *)
Lemma threshold_exists : { threshold | sum A (clipped threshold) = 1 }.
Proof.
  set (high := sum A (fun a => Rabs (z a))).
  assert (below : forall a, among A a -> z a <= high).
  { intros a inside. eapply Rle_trans; [apply Rle_abs|].
    apply (entry_le_sum (fun a => Rabs (z a))); auto using Rabs_pos. }
  assert (one : among A 1) by (unfold among; lia).
  destruct (IVT_cor (fun threshold => sum A (clipped threshold) - 1) (z 1%Z - 1) high) as (x & _ & found).
  - apply continuity_minus; [apply clipped_mass_continuous | now apply continuity_const].
  - specialize (below _ one). lra.
  - rewrite (sum_zero A (clipped high)) by (intros a ?%below; apply Rmax_right; lra).
    pose proof (entry_le_sum (clipped (z 1%Z - 1)) 1 (fun _ => Rmax_r _ _) one) as mass.
    unfold clipped at 1 in mass. rewrite Rmax_left in mass; lra.
  - exists x. lra.
Qed.

Definition projection : Z -> R := clipped (proj1_sig threshold_exists).

Lemma projection_is_nearest : in_simplex A projection /\ forall p, in_simplex A p ->
  sum A (fun a => (projection a - z a) ^ 2) <= sum A (fun a => (p a - z a) ^ 2).
Proof.
  unfold projection. destruct threshold_exists as [t mass]. cbn [proj1_sig].
  split; [split; [intros; apply Rmax_r | exact mass]|]. intros p [positive whole].
  enough (each : sum A (fun a => (clipped t a - z a) ^ 2 + 2 * t * clipped t a)
                 <= sum A (fun a => (p a - z a) ^ 2 + 2 * t * p a)).
  { rewrite !sum_plus, !sum_scale, mass, whole in each. lra. }
  apply sum_le. intros a ?%positive. unfold clipped, Rmax. destruct Rle_dec; [nra|].
  pose proof (pow2_ge_0 (p a - z a + t)). lra.
Qed.
End Projection.
