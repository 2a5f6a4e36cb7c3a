(** The sizes, the MDP and the algorithm's parameters in one bundle, which later files leave implicit. *)
From Coq Require Import Reals ZArith List Lia Lra.
From RpoSat Require Import Statement Sums.
Import ListNotations.
Local Open Scope R_scope.

Class Problem := {
  S : Z; A : Z; H : Z; K : Z; delta : R;
  start : law Z; world : Z -> Z -> Z -> law (R * Z);
  gain : R; stride : R; first_policy : policy; project : (Z -> R) -> Z -> R;
  assumed : hypotheses S A H K delta start world stride first_policy project;
  gain_positive : 0 < gain }.

Notation is_policy := (is_policy S A H).
Notation rollout := (rollout A world).
Notation episode := (episode A H start world).
Notation expected_cost := (expected_cost A H start world).
Notation L := (L S A H K delta).
Notation L1 := (L1 S A H K delta).
Notation ell := (ell S A H K delta).
Notation beta := (beta S A H K delta).
Notation update := (update S A H K delta gain stride project).
Notation policy_after := (policy_after S A H K delta gain stride first_policy project).
Notation runs := (runs S A H K delta start world gain stride first_policy project).

(** The chain wants its arrays to be at least 0 at every index, and the hypotheses speak only of indices in
    range. So an array is clipped at 0, which changes nothing in range. *)
Definition clip (x : R) : R := Rmax 0 x.
Lemma clip_nonneg x : 0 <= clip x.
Proof. apply Rmax_l. Qed.
Lemma clip_id x : 0 <= x -> clip x = x.
Proof. apply Rmax_right. Qed.

(** 1 if the two numbers are equal, and otherwise 0. *)
Definition hit (i j : Z) : Z := if (i =? j)%Z then 1 else 0.
Lemma hit_nonneg i j : (0 <= hit i j)%Z.
Proof. unfold hit. now destruct (i =? j)%Z. Qed.
Lemma sum_hit n j f : among n j -> sum n (fun i => IZR (hit j i) * f i) = f j.
Proof.
  intros inside. unfold hit. rewrite (sum_single n j), Z.eqb_refl; [ring | easy |].
  intros i _ other. destruct (Z.eqb_spec j i); [congruence | ring].
Qed.
Lemma sum_hit_one n j : among n j -> sum n (fun i => IZR (hit j i)) = 1.
Proof. intros inside. rewrite <- (sum_hit n j (fun _ => 1)) by easy. apply sum_ext. intros. ring. Qed.

Ltac in_range := unfold among in *; lia.

Section Problem.
Context {problem : Problem}.

Lemma sizes : (1 <= S /\ 1 <= A /\ 1 <= H /\ 1 <= K)%Z.
Proof. apply assumed. Qed.
Lemma real_sizes : 1 <= IZR S /\ 1 <= IZR A /\ 1 <= IZR H /\ 1 <= IZR K.
Proof. repeat split; apply IZR_le, sizes. Qed.
Lemma delta_range : 0 < delta <= 1.
Proof. apply assumed. Qed.
Lemma start_law : is_law (among S) start.
Proof. apply assumed. Qed.
Lemma world_law {h s a} : among H h -> among S s -> among A a ->
  is_law (fun '(c, y) => 0 <= c <= 1 /\ among S y) (world h s a).
Proof. apply assumed. Qed.

Lemma logarithms_positive : 0 < L /\ 0 < L1 /\ 0 < ell.
Proof.
  destruct real_sizes as (? & ? & ? & ?), delta_range.
  assert (product : forall x y, 1 <= x -> 1 <= y -> 1 <= x * y) by (intros; nra).
  assert (large : forall x, 1 <= x -> 0 < ln (x / (delta / 5))).
  { intros x ?. rewrite <- ln_1. apply ln_increasing; [lra|].
    apply Rmult_lt_reg_r with (delta / 5); [lra|]. field_simplify; lra. }
  repeat split; apply large; repeat apply product; lra.
Qed.

(** The steps from j to H, and induction from the last step back. *)
Definition steps_from (j : Z) : list Z := skipn (Z.to_nat (j - 1)) (upto H).
Lemma steps_from_end : steps_from (H + 1) = [].
Proof. apply skipn_all2. unfold upto. rewrite map_length, seq_length. lia. Qed.
Lemma steps_from_step h : among H h -> steps_from h = h :: steps_from (h + 1).
Proof.
  assert (skip : forall n i m, skipn n (seq i m) = seq (n + i) (m - n)).
  { induction n as [|n IH]; intros i [|m]; cbn; rewrite ?IH, ?Nat.add_succ_r; auto. }
  unfold among, steps_from, upto. intros inside. rewrite !skipn_map, !skip.
  replace (Z.to_nat H - Z.to_nat (h - 1))%nat with (1 + (Z.to_nat H - Z.to_nat (h + 1 - 1)))%nat by lia.
  cbn [seq map Nat.add]. f_equal; [|do 2 f_equal]; lia.
Qed.
Lemma backward_induction (holds : Z -> Prop) :
  holds (H + 1)%Z -> (forall h, among H h -> holds (h + 1)%Z -> holds h) ->
  forall j, among (H + 1) j -> holds j.
Proof.
  intros ends earlier j. remember (Z.to_nat (H + 1 - j)) as n eqn:left. revert j left.
  induction n as [|n IH]; intros j left inside.
  - now replace j with (H + 1)%Z by in_range.
  - apply earlier, IH; in_range.
Qed.
End Problem.
