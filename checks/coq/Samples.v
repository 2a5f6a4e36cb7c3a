(** What the concentration inequalities are about: averages of samples, and a source that is sampled in only
    some rounds of a process. *)
From Coq Require Import Reals ZArith List Lra.
From RpoSat Require Import Statement Sums Laws.
Import ListNotations.
Local Open Scope R_scope.

Definition size {Y} (ys : list Y) : R := INR (length ys).
Definition average {Y} (ys : list Y) (f : Y -> R) : R := total ys f / size ys.
(** The share of the samples that fall in the category y, and the probability of that category. *)
Definition share {Y} (ys : list Y) (category : Y -> Z) (y : Z) : R :=
  average ys (fun sample => mark (category sample = y)).
Definition probability {Y} (d : law Y) (category : Y -> Z) (y : Z) : R :=
  chance d (fun sample => category sample = y).
(** p/q, or 1 if either is 0. So its logarithm is always defined. *)
Definition ratio (p q : R) : R := if Rlt_dec 0 (p * q) then p / q else 1.

(** Chernoff's method: if one sample has E exp(g) ≤ exp(c), the total of n of them seldom reaches nc + x. *)
Lemma samples_tail {Y} {ok : Y -> Prop} {d} (proper : is_law ok d) g c n x :
  mean d (fun y => exp (g y)) <= exp c ->
  chance (samples d n) (fun ys => INR n * c + x <= total ys g) <= exp (- x).
Proof.
  intros moment. pose proof (law_samples proper) as sampled.
  apply Rle_trans with (mean (samples d n) (fun ys => exp (total ys g - INR n * c - x))).
  { apply (chance_le_mean (sampled n)). intros ys _. split; [left; apply exp_pos|].
    pose proof (exp_ineq1_le (total ys g - INR n * c - x)). lra. }
  unfold samples. induction n as [|n IH]; [right; cbn; rewrite Rplus_0_r, Rmult_1_l; f_equal; ring|].
  rewrite mean_rounds. eapply Rle_trans; [|exact IH]. apply (mean_le (sampled n)). intros ys _.
  set (before := total ys g - INR n * c - x). rewrite (mean_ext d _ (fun y => exp (before - c) * exp (g y))).
  - rewrite mean_scale. replace before with (before - c + c) at 2 by ring. rewrite exp_plus.
    apply Rmult_le_compat_l; [left; apply exp_pos | exact moment].
  - intros y. rewrite <- exp_plus, total_app, total_cons, total_nil, S_INR. f_equal. unfold before. ring.
Qed.

Section Source.
Context {X Y : Type} (allowed : X -> Prop) (next : list X -> law X) (sample : X -> option Y).

(** Whether a round gives a sample may depend on the past. If it does give one, that has the law d. *)
Definition is_source (d : law Y) : Prop := forall past (g : Y -> R), Forall allowed past ->
  mean (next past) (fun x => match sample x with Some y => g y | None => 0 end)
  = mean (next past) (fun x => match sample x with Some _ => 1 | None => 0 end) * mean d g.
Definition collected (run : list X) : list Y :=
  flat_map (fun x => match sample x with Some y => [y] | None => [] end) run.
End Source.
