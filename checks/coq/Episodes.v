(** One episode under a policy: its shape, its law, and the tower rule. *)
From Coq Require Import Reals ZArith List Lia Lra.
From RpoSat Require Import Statement Sums Laws Samples Problem.
Import ListNotations.
Local Open Scope R_scope.

Lemma mark_hit i j : mark (i = j) = IZR (hit i j).
Proof. unfold hit. destruct (Z.eqb_spec i j); auto using mark_true, mark_false. Qed.
Lemma mean_by_category {Y} {ok : Y -> Prop} {d} (proper : is_law ok d) category n (g : Z -> R) :
  (forall z, ok z -> among n (category z)) ->
  mean d (fun z => g (category z)) = sum n (fun y => probability d category y * g y).
Proof.
  intros inside. rewrite (mean_eq proper _ (fun z => sum n (fun y => IZR (hit (category z) y) * g y))).
  - rewrite mean_sum. apply sum_ext. intros y _. unfold probability.
    rewrite Rmult_comm, chance_mark, <- mean_scale. apply mean_ext. intros z. rewrite mark_hit. ring.
  - intros z ?. now rewrite sum_hit by auto.
Qed.

(** The visit of an episode at step h. *)
Fixpoint visit_at (e : list visit) (h : Z) : visit :=
  match e with
  | [] => Build_visit 0 0 0 0 0
  | v :: rest => if (step v =? h)%Z then v else visit_at rest h
  end.

Section Episodes.
Context {problem : Problem}.

(** ** The MDP as tables: the start, the transitions and the mean costs. *)
Definition mu (s : Z) : R := probability start (fun s => s) s.
Definition P (h s a y : Z) : R := clip (probability (world h s a) snd y).
Definition mean_cost (h s a : Z) : R := clip (mean (world h s a) fst).

Lemma mu_nonneg s : 0 <= mu s.
Proof. apply (chance_range start_law). Qed.
Lemma mean_start g : mean start g = sum S (fun s => mu s * g s).
Proof. now apply (mean_by_category start_law (fun s => s)). Qed.
Lemma mu_total : sum S mu = 1.
Proof. rewrite <- (mean_const start_law 1), mean_start. apply sum_ext. intros. ring. Qed.

Section Cell.
Context {h s a : Z} (is_step : among H h) (is_state : among S s) (is_action : among A a).
Let proper := world_law is_step is_state is_action.

Lemma P_eq y : P h s a y = probability (world h s a) snd y.
Proof. apply clip_id, (chance_range proper). Qed.
Lemma mean_cost_eq : mean_cost h s a = mean (world h s a) fst.
Proof. apply clip_id, (mean_nonneg proper). now intros [c y]. Qed.
Lemma mean_cost_le : mean_cost h s a <= 1.
Proof. rewrite mean_cost_eq, <- (mean_const proper 1). apply (mean_le proper). now intros [c y]. Qed.
Lemma mean_successor g : mean (world h s a) (fun z => g (snd z)) = sum S (fun y => P h s a y * g y).
Proof.
  rewrite (mean_by_category proper snd S) by now intros [c y]. apply sum_ext. intros. now rewrite P_eq.
Qed.
Lemma P_total : sum S (P h s a) = 1.
Proof. rewrite <- (mean_const proper 1), (mean_successor (fun _ => 1)). apply sum_ext. intros. ring. Qed.
End Cell.

(** ** Allowed episodes. [path j s e] says that e has one visit for each step from j on, which starts at s,
    and that the visits are in range and joined up. *)
Inductive path : Z -> Z -> list visit -> Prop :=
  | path_end s : path (H + 1) s []
  | path_step h s a c y rest : among H h -> among S s -> among A a -> 0 <= c <= 1 -> among S y ->
      path (h + 1) y rest -> path h s (Build_visit h s a c y :: rest).
Definition is_episode (e : list visit) : Prop := exists s, path 1 s e.

(** The state at step j, which may be H + 1. The chain's marks X and I say where the episode is. *)
Definition state_at (e : list visit) (j : Z) : Z :=
  if (j <=? H)%Z then state (visit_at e j) else successor (visit_at e H).
Definition in_state (e : list visit) (j s : Z) : Z := hit (state_at e j) s.
Definition in_cell (e : list visit) (h s a : Z) : Z :=
  hit (state (visit_at e h)) s * hit (action (visit_at e h)) a.

Lemma visit_range {e h} : is_episode e -> among H h -> let v := visit_at e h in
  among S (state v) /\ among A (action v) /\ 0 <= cost v <= 1 /\ among S (successor v).
Proof.
  intros [s walk]. revert walk. unfold among at 1. generalize 1%Z at 1 2. intros j walk.
  induction walk as [|j]; intros inside; [lia|].
  cbn [visit_at step]. destruct (Z.eqb_spec j h); [easy | apply IHwalk; lia].
Qed.
Lemma state_at_step e {h} : among H h -> state_at e h = state (visit_at e h).
Proof. intros inside. unfold state_at. destruct (Z.leb_spec h H); [easy | in_range]. Qed.
Lemma state_at_next {e h} : is_episode e -> among H h -> state_at e (h + 1) = successor (visit_at e h).
Proof.
  unfold among, state_at. intros [s walk] inside.
  destruct (Z.leb_spec (h + 1) H) as [early|]; [|do 2 f_equal; lia].
  revert walk inside. generalize 1%Z at 1 2. intros j walk inside.
  induction walk as [|j s a c y rest _ _ _ _ _ walk IH]; [lia|]. cbn [visit_at step].
  destruct (Z.eqb_spec j (h + 1)), (Z.eqb_spec j h) as [->|]; try lia.
  inversion walk; [lia|]. cbn. now rewrite Z.eqb_refl.
Qed.
Lemma state_range {e j} : is_episode e -> among (H + 1) j -> among S (state_at e j).
Proof.
  intros ok inside. pose proof sizes as positive. unfold state_at.
  destruct (Z.leb_spec j H); apply (visit_range ok); in_range.
Qed.

Lemma at_state_path {j first e} h s f : path j first e -> at_state e h s f =
  if ((j <=? h) && (h <=? H))%Z%bool then IZR (hit (state (visit_at e h)) s) * f (visit_at e h) else 0.
Proof.
  unfold at_state, hit. induction 1 as [|j first a c y rest inside _ _ _ _ _ IH].
  - destruct (Z.leb_spec (H + 1) h) as [late|early], (Z.leb_spec h H); easy || lia.
  - rewrite total_cons, IH. cbn [visit_at step state].
    destruct (Z.leb_spec h H), (Z.eqb_spec j h), (Z.leb_spec j h), (Z.leb_spec (j + 1) h);
      try in_range; cbn; try destruct (first =? s)%Z; ring.
Qed.
Lemma at_state_step {e h} s f : is_episode e -> among H h ->
  at_state e h s f = IZR (hit (state (visit_at e h)) s) * f (visit_at e h).
Proof.
  intros [first walk] [low%Z.leb_le high%Z.leb_le]. now rewrite (at_state_path h s f walk), low, high.
Qed.

Lemma one_state {e j} : is_episode e -> among (H + 1) j -> sum S (fun s => IZR (in_state e j s)) = 1.
Proof. intros. now apply sum_hit_one, state_range. Qed.
Lemma one_action {e h} s : is_episode e -> among H h ->
  sum A (fun a => IZR (in_cell e h s a)) = IZR (in_state e h s).
Proof.
  intros ok inside. unfold in_cell, in_state. erewrite sum_ext by (intros; apply mult_IZR).
  rewrite sum_scale, sum_hit_one, state_at_step by (easy || now apply visit_range). ring.
Qed.
Lemma sum_in_cell {e h} (g : Z -> Z -> R) : is_episode e -> among H h ->
  sum S (fun s => sum A (fun a => IZR (in_cell e h s a) * g s a))
  = g (state (visit_at e h)) (action (visit_at e h)).
Proof.
  intros ok inside. destruct (visit_range ok inside) as (is_state & is_action & _).
  rewrite <- (sum_hit S _ (fun s => g s _) is_state). apply sum_ext. intros s _.
  rewrite <- (sum_hit A _ (g s) is_action), <- sum_scale. apply sum_ext. intros a _.
  unfold in_cell. rewrite mult_IZR. ring.
Qed.

(** ** The forward equation. [occupancy p j s] will be the probability of the state s at step j. *)
Definition weight (p : policy) (h s a : Z) : R := clip (p h s a).
Fixpoint occupancy_after (p : policy) (n : nat) (y : Z) : R :=
  match n with
  | O => mu y
  | Datatypes.S m => let h := Z.of_nat n in
      sum S (fun s => sum A (fun a => occupancy_after p m s * weight p h s a * P h s a y))
  end.
Definition occupancy (p : policy) (j : Z) : Z -> R := occupancy_after p (Z.to_nat (j - 1)).

Lemma occupancy_nonneg p j s : 0 <= occupancy p j s.
Proof.
  unfold occupancy. revert s. induction (Z.to_nat (j - 1)) as [|n IH]; intros y; [apply mu_nonneg|].
  do 2 (apply sum_nonneg; intros ? _). repeat apply Rmult_le_pos; apply IH || apply clip_nonneg.
Qed.
Lemma forward_equation p h y : among H h ->
  occupancy p (h + 1) y = sum S (fun s => sum A (fun a => occupancy p h s * weight p h s a * P h s a y)).
Proof.
  intros inside. unfold occupancy.
  replace (Z.to_nat (h + 1 - 1)) with (Datatypes.S (Z.to_nat (h - 1))) by in_range. cbn [occupancy_after].
  now replace (Z.of_nat _) with h by in_range.
Qed.

(** ** The law of an episode. *)
Context {p : policy} (proper : is_policy p).

Lemma weight_eq {h s a} : among H h -> among S s -> among A a -> weight p h s a = p h s a.
Proof. intros. now apply clip_id, proper. Qed.
Lemma weight_total {h s} : among H h -> among S s -> sum A (weight p h s) = 1.
Proof. intros. rewrite (sum_ext _ _ (p h s)); [now apply proper | auto using weight_eq]. Qed.

Lemma rollout_law j :
  among (H + 1) j -> forall s, among S s -> is_law (path j s) (rollout p (steps_from j) s).
Proof.
  revert j. refine (backward_induction _ _ _).
  - intros s _. rewrite steps_from_end. apply law_surely, path_end.
  - intros h is_step IH s is_state. rewrite steps_from_step by easy.
    destruct (proper h s is_step is_state) as [signs whole]. apply (law_draw (among A)).
    + split; [intros q a (b & [= <- <-] & ?%in_upto)%in_map_iff; auto|].
      unfold mean. rewrite total_map. etransitivity; [|exact whole]. apply total_ext. intros. ring.
    + intros a is_action. eapply law_draw; [now apply world_law|]. intros [c y] [? ?].
      eapply law_draw; [now apply IH|]. intros rest ?. now apply law_surely, path_step.
Qed.
Theorem episode_law : is_law is_episode (episode p).
Proof.
  pose proof sizes. apply (law_draw _ _ _ _ start_law). intros s is_state.
  apply (law_weaken (rollout_law 1 ltac:(in_range) s is_state)). now exists s.
Qed.

Lemma mean_rollout {h s} F : among H h -> among S s ->
  mean (rollout p (steps_from h) s) F = sum A (fun a => weight p h s a * mean (world h s a) (fun z =>
    mean (rollout p (steps_from (h + 1)) (snd z))
      (fun rest => F (Build_visit h s a (fst z) (snd z) :: rest)))).
Proof.
  intros is_step is_state. rewrite steps_from_step by easy. cbn [Statement.rollout]. rewrite mean_draw.
  unfold mean at 1. rewrite total_map. apply sum_ext. intros a is_action.
  rewrite weight_eq, mean_draw by easy. f_equal. apply mean_ext. intros [c y].
  rewrite mean_draw. apply mean_ext. intros rest. apply mean_surely.
Qed.

(** Until step h, a function of the visit at h can be averaged from any step on, under the occupancy. *)
Lemma mean_from_step h (F : visit -> R) j : (1 <= j)%Z -> (j <= h <= H)%Z ->
  mean (episode p) (fun e => F (visit_at e h))
  = sum S (fun s => occupancy p j s * mean (rollout p (steps_from j) s) (fun e => F (visit_at e h))).
Proof.
  intros low. pattern j. revert j low. apply Z.le_ind; [now intros ? ? -> | |].
  - intros _. unfold Statement.episode. now rewrite mean_draw, mean_start.
  - intros j low IH inside. assert (is_step : among H j) by in_range. rewrite IH by lia. unfold Z.succ.
    set (later y := mean (rollout p (steps_from (j + 1)) y) (fun e => F (visit_at e h))).
    transitivity (sum S (fun s => sum A (fun a => sum S (fun y =>
      later y * (occupancy p j s * weight p j s a * P j s a y))))).
    + apply sum_ext. intros s is_state. rewrite mean_rollout, <- sum_scale by easy.
      apply sum_ext. intros a is_action. cbn [visit_at step]. destruct (Z.eqb_spec j h); [lia|].
      rewrite (mean_ext _ _ (fun z => later (snd z))), mean_successor, <- !sum_scale by easy.
      apply sum_ext. intros. ring.
    + erewrite sum_ext by (intros; apply sum_swap). rewrite sum_swap. apply sum_ext. intros y _.
      rewrite forward_equation, Rmult_comm, <- sum_scale by easy. apply sum_ext. intros. apply sum_scale.
Qed.

(** The tower rule (Williams 1991, Section 9.7): the law of the visit at step h. *)
Theorem tower_rule h (F : visit -> R) : among H h ->
  mean (episode p) (fun e => F (visit_at e h)) = sum S (fun s => sum A (fun a =>
    occupancy p h s * weight p h s a * mean (world h s a) (fun z => F (Build_visit h s a (fst z) (snd z))))).
Proof.
  intros is_step. rewrite (mean_from_step h F h) by in_range. apply sum_ext. intros s is_state.
  rewrite mean_rollout, <- sum_scale by easy. apply sum_ext. intros a is_action.
  rewrite Rmult_assoc. do 2 f_equal. apply (mean_eq (world_law is_step is_state is_action)).
  intros [c y] [_ ?]. cbn [visit_at step fst snd]. rewrite Z.eqb_refl.
  now apply (mean_const (rollout_law (h + 1) ltac:(in_range) y ltac:(easy))).
Qed.
Corollary mean_of_cell h (g : Z -> Z -> R) : among H h ->
  mean (episode p) (fun e => g (state (visit_at e h)) (action (visit_at e h)))
  = sum S (fun s => sum A (fun a => occupancy p h s * weight p h s a * g s a)).
Proof.
  intros is_step. rewrite (tower_rule h (fun v => g (state v) (action v))) by easy.
  apply sum_ext. intros s is_state. apply sum_ext. intros a is_action. f_equal.
  apply (mean_const (world_law is_step is_state is_action) (g s a)).
Qed.
Corollary mean_at_cell h s a (g : R * Z -> R) : among H h -> among S s -> among A a ->
  mean (episode p) (fun e => IZR (in_cell e h s a) * g (cost (visit_at e h), successor (visit_at e h)))
  = occupancy p h s * weight p h s a * mean (world h s a) g.
Proof.
  intros is_step is_state is_action. unfold in_cell.
  rewrite (tower_rule h (fun v => IZR (hit (state v) s * hit (action v) a) * g (cost v, successor v)))
    by easy.
  rewrite <- (sum_hit S s (fun s => occupancy p h s * weight p h s a * mean (world h s a) g)) by easy.
  apply sum_ext. intros s' _.
  rewrite <- (sum_hit A a (fun a => occupancy p h s' * weight p h s' a * mean (world h s' a) g)) by easy.
  rewrite <- sum_scale. apply sum_ext. intros a' _. cbn [state action cost successor].
  rewrite mean_scale, mult_IZR, (mean_ext _ (fun z => g (fst z, snd z)) g) by now intros [].
  unfold hit. rewrite (Z.eqb_sym s), (Z.eqb_sym a). ring.
Qed.
End Episodes.
