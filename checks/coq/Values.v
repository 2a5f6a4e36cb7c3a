(** Bellman's equations (Puterman 1994, Sections 4.2 to 4.4): the value of a policy, and the best policy. *)
From Coq Require Import Reals ZArith List Lia Lra.
From RpoSat Require Import Statement Sums Laws Problem Episodes.
Import ListNotations.
Local Open Scope R_scope.

Section Values.
Context {problem : Problem}.

(** The value of the policy p from step j on, if each cell costs its price. *)
Fixpoint value_over (price : Z -> Z -> Z -> R) (p : policy) (steps : list Z) (s : Z) : R :=
  match steps with
  | [] => 0
  | h :: later => sum A (fun a =>
      weight p h s a * (price h s a + sum S (fun y => P h s a y * value_over price p later y)))
  end.
Definition value price p (j : Z) : Z -> R := value_over price p (steps_from j).

Lemma value_end price p s : value price p (H + 1) s = 0.
Proof. unfold value. now rewrite steps_from_end. Qed.
Lemma bellman_equation price p h s : among H h -> value price p h s
  = sum A (fun a => weight p h s a * (price h s a + sum S (fun y => P h s a y * value price p (h + 1) y))).
Proof. intros. unfold value. now rewrite steps_from_step. Qed.

Lemma backup_nonneg price h s a (v : Z -> R) :
  0 <= price -> (forall y, 0 <= v y) -> 0 <= price + sum S (fun y => P h s a y * v y).
Proof.
  intros. apply Rplus_le_le_0_compat, sum_nonneg; [easy|]. intros.
  now apply Rmult_le_pos; [apply clip_nonneg|].
Qed.
Lemma value_nonneg price p j s : (forall h s a, 0 <= price h s a) -> 0 <= value price p j s.
Proof.
  intros signs. unfold value. revert s.
  induction (steps_from j) as [|h later IH]; intros s; [apply Rle_refl|].
  apply sum_nonneg. intros a _. now apply Rmult_le_pos, backup_nonneg; [apply clip_nonneg|..].
Qed.

Lemma rollout_cost {p} : is_policy p -> forall j, among (H + 1) j -> forall s, among S s ->
  mean (rollout p (steps_from j) s) (fun e => total e cost) = value mean_cost p j s.
Proof.
  intros proper. refine (backward_induction _ _ _).
  - intros s _. rewrite value_end, steps_from_end. exact (mean_surely [] (fun e => total e cost)).
  - intros h is_step IH s is_state. rewrite (mean_rollout proper), bellman_equation by easy.
    apply sum_ext. intros a is_action. f_equal. rewrite mean_cost_eq, <- mean_successor, <- mean_plus by easy.
    apply (mean_eq (world_law is_step is_state is_action)). intros [c y] [_ is_next]. cbn [fst snd].
    rewrite <- IH, <- (mean_const (rollout_law proper (h + 1) ltac:(in_range) y is_next) c) at 1 by easy.
    apply (mean_plus _ (fun _ => c)).
Qed.
Theorem expected_cost_value p :
  is_policy p -> expected_cost p = sum S (fun s => mu s * value mean_cost p 1 s).
Proof.
  intros proper. pose proof sizes. unfold Statement.expected_cost, Statement.episode.
  rewrite mean_draw, mean_start. apply sum_ext. intros s is_state. f_equal.
  apply (rollout_cost proper 1); [in_range | easy].
Qed.

(** An action at which q is least. *)
Definition cheapest (q : Z -> R) : Z :=
  fold_right (fun a best => if Rle_dec (q a) (q best) then a else best) 1%Z (upto A).
Lemma cheapest_among q : among A (cheapest q).
Proof.
  unfold cheapest. generalize (fun a => proj1 (in_upto A a)).
  induction (upto A) as [|a others IH]; cbn; intros inside; [pose proof sizes; in_range|].
  destruct Rle_dec; auto.
Qed.
Lemma cheapest_le q a : among A a -> q (cheapest q) <= q a.
Proof.
  rewrite <- in_upto. unfold cheapest. induction (upto A) as [|b others IH]; [easy|].
  cbn. intros [->|?%IH]; destruct Rle_dec; lra.
Qed.

(** The optimal values Q* and V*, and the policy that takes the cheapest action. *)
Fixpoint best_over (steps : list Z) (s : Z) : R :=
  match steps with
  | [] => 0
  | h :: later =>
      let q a := mean_cost h s a + sum S (fun y => P h s a y * best_over later y) in q (cheapest q)
  end.
Definition V_star (j : Z) : Z -> R := best_over (steps_from j).
Definition Q_star (h s a : Z) : R := mean_cost h s a + sum S (fun y => P h s a y * V_star (h + 1) y).
Definition pi_star : policy := fun h s a => IZR (hit (cheapest (Q_star h s)) a).

Lemma V_star_nonneg j s : 0 <= V_star j s.
Proof.
  unfold V_star. revert s. induction (steps_from j) as [|h later IH]; intros s; [apply Rle_refl|].
  apply backup_nonneg; [apply clip_nonneg | apply IH].
Qed.
Lemma V_star_end s : V_star (H + 1) s = 0.
Proof. unfold V_star. now rewrite steps_from_end. Qed.
Lemma V_star_step h s : among H h -> V_star h s = Q_star h s (cheapest (Q_star h s)).
Proof. intros. unfold V_star. now rewrite steps_from_step. Qed.
Lemma pi_star_total h s : sum A (pi_star h s) = 1.
Proof. apply sum_hit_one, cheapest_among. Qed.
Lemma bellman_optimality h s : among H h -> V_star h s = sum A (fun a => pi_star h s a * Q_star h s a).
Proof. intros. unfold pi_star. now rewrite sum_hit, V_star_step by (easy || apply cheapest_among). Qed.
Lemma no_better_action h s a : among H h -> among A a -> V_star h s <= Q_star h s a.
Proof. intros. rewrite V_star_step by easy. now apply cheapest_le. Qed.

Theorem no_better_policy {p} : is_policy p ->
  forall j, among (H + 1) j -> forall s, among S s -> V_star j s <= value mean_cost p j s.
Proof.
  intros proper. refine (backward_induction _ _ _); [intros; rewrite V_star_end, value_end; lra|].
  intros h is_step IH s is_state. rewrite bellman_equation by easy.
  rewrite <- (Rmult_1_r (V_star h s)), <- (weight_total proper is_step is_state), <- sum_scale.
  apply sum_le. intros a is_action. rewrite Rmult_comm. apply Rmult_le_compat_l; [apply clip_nonneg|].
  eapply Rle_trans; [now apply (no_better_action h s a)|]. apply Rplus_le_compat_l, sum_le.
  intros y ?. now apply Rmult_le_compat_l, IH; [apply clip_nonneg|].
Qed.
Lemma V_star_le j : among (H + 1) j -> forall s, among S s -> V_star j s <= IZR H + 1 - IZR j.
Proof.
  revert j. refine (backward_induction _ _ _); [intros; rewrite V_star_end, plus_IZR; lra|].
  intros h is_step IH s is_state. rewrite V_star_step by easy. generalize (cheapest_among (Q_star h s)).
  generalize (cheapest (Q_star h s)). intros a is_action. unfold Q_star.
  pose proof (world_law is_step is_state is_action) as proper.
  pose proof (mean_cost_le is_step is_state is_action) as cheap. rewrite <- mean_successor by easy.
  enough (mean (world h s a) (fun z => V_star (h + 1) (snd z)) <= IZR H + 1 - IZR (h + 1)) as later.
  { rewrite plus_IZR in later. lra. }
  rewrite <- (mean_const proper (_ - _)). apply (mean_le proper). intros [c y] [_ ?]. now apply IH.
Qed.
End Values.
