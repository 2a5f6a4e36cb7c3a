(** Means and chances under a finite law, and the union bound. *)
From Coq Require Import Reals ZArith List Lra ClassicalDescription.
From RpoSat Require Import Statement Sums.
Import ListNotations.
Local Open Scope R_scope.

(** 1 if the proposition holds, and otherwise 0. *)
Definition mark (P : Prop) : R := if excluded_middle_informative P then 1 else 0.
Lemma mark_true (P : Prop) : P -> mark P = 1.
Proof. unfold mark. now destruct excluded_middle_informative. Qed.
Lemma mark_false (P : Prop) : ~ P -> mark P = 0.
Proof. unfold mark. now destruct excluded_middle_informative. Qed.
Lemma mark_range P : 0 <= mark P <= 1.
Proof. unfold mark. destruct excluded_middle_informative; lra. Qed.

Lemma mean_surely {X} (x : X) f : mean (surely x) f = f x.
Proof. cbn. ring. Qed.

Section Means.
Context {X : Type} (d : law X).
Implicit Types (f g : X -> R).

Lemma mean_plus f g : mean d (fun x => f x + g x) = mean d f + mean d g.
Proof. unfold mean. rewrite <- total_plus. apply total_ext. intros [p x] _. ring. Qed.
Lemma mean_scale c f : mean d (fun x => c * f x) = c * mean d f.
Proof. unfold mean. rewrite <- total_scale. apply total_ext. intros [p x] _. ring. Qed.
Lemma mean_ext f g : (forall x, f x = g x) -> mean d f = mean d g.
Proof. intros same. apply total_ext. intros [p x] _. now rewrite same. Qed.
Lemma mean_total {Y} (ys : list Y) (F : X -> Y -> R) :
  mean d (fun x => total ys (F x)) = total ys (fun y => mean d (fun x => F x y)).
Proof. unfold mean. rewrite <- total_swap. apply total_ext. intros [p x] _. now rewrite <- total_scale. Qed.
Lemma mean_sum n (F : X -> Z -> R) :
  mean d (fun x => sum n (F x)) = sum n (fun i => mean d (fun x => F x i)).
Proof. apply mean_total. Qed.
Lemma chance_mark event : chance d event = mean d (fun x => mark (event x)).
Proof. reflexivity. Qed.
End Means.

Lemma mean_draw {X Y} (d : law X) (next : X -> law Y) f :
  mean (draw d next) f = mean d (fun x => mean (next x) f).
Proof.
  unfold mean, draw. induction d as [|[p x] d IH]; [reflexivity|].
  cbn [flat_map]. rewrite total_app, total_cons, IH, total_map, <- total_scale.
  f_equal. apply total_ext. intros [q y] _. ring.
Qed.
Lemma mean_rounds {X} (next : list X -> law X) n f :
  mean (rounds next (S n)) f = mean (rounds next n) (fun past => mean (next past) (fun x => f (past ++ [x]))).
Proof.
  cbn [rounds]. rewrite mean_draw. apply mean_ext. intros past.
  rewrite mean_draw. apply mean_ext. intros x. apply mean_surely.
Qed.

Section Laws.
Context {X : Type} {allowed : X -> Prop} {d : law X} (proper : is_law allowed d).
Implicit Types (f g : X -> R) (event : X -> Prop).

Lemma mean_const c : mean d (fun _ => c) = c.
Proof. rewrite (mean_ext d _ (fun _ => c * 1)), mean_scale, (proj2 proper); intros; ring. Qed.
Lemma mean_le f g : (forall x, allowed x -> f x <= g x) -> mean d f <= mean d g.
Proof. intros. apply total_le. intros [p x] [? ?]%(proj1 proper). auto using Rmult_le_compat_l. Qed.
Lemma mean_eq f g : (forall x, allowed x -> f x = g x) -> mean d f = mean d g.
Proof. intros same. apply Rle_antisym; apply mean_le; intros x ok; rewrite (same x ok); lra. Qed.
Lemma mean_nonneg f : (forall x, allowed x -> 0 <= f x) -> 0 <= mean d f.
Proof. intros. rewrite <- (mean_const 0). now apply mean_le. Qed.
Lemma law_weaken (wider : X -> Prop) : (forall x, allowed x -> wider x) -> is_law wider d.
Proof. split; [intros p x [? ?]%(proj1 proper); auto | apply proper]. Qed.

Lemma chance_range event : 0 <= chance d event <= 1.
Proof. split; [apply mean_nonneg | rewrite <- (mean_const 1); apply mean_le]; intros; apply mark_range. Qed.
(** Markov's inequality. *)
Lemma chance_le_mean event f : (forall x, allowed x -> 0 <= f x /\ (event x -> 1 <= f x)) -> chance d event <= mean d f.
Proof. intros above. apply mean_le. intros x [? ?]%above. destruct excluded_middle_informative; auto. Qed.
Lemma chance_le event (wider : X -> Prop) :
  (forall x, allowed x -> event x -> wider x) -> chance d event <= chance d wider.
Proof.
  intros implies. apply chance_le_mean. intros x ok. split; [apply mark_range|].
  intros. right. symmetry. apply mark_true. auto.
Qed.
Lemma chance_not event : chance d (fun x => ~ event x) = 1 - chance d event.
Proof.
  enough (chance d (fun x => ~ event x) + chance d event = 1) by lra.
  unfold chance. rewrite <- mean_plus. etransitivity; [|apply (mean_const 1)].
  apply mean_ext. intros x. do 2 destruct excluded_middle_informative; tauto || lra.
Qed.

(** The union bound, for two events and for a list of them. *)
Lemma chance_or event (other : X -> Prop) :
  chance d (fun x => event x \/ other x) <= chance d event + chance d other.
Proof.
  unfold chance. rewrite <- mean_plus. apply mean_le. intros x _.
  do 3 destruct excluded_middle_informative; tauto || lra.
Qed.
Lemma union_bound {Y} (ys : list Y) (events : Y -> X -> Prop) :
  chance d (fun x => exists y, In y ys /\ events y x) <= total ys (fun y => chance d (events y)).
Proof.
  induction ys as [|y ys IH].
  - rewrite total_nil, <- (mean_const 0). apply chance_le_mean. split; [lra | now intros (? & [] & _)].
  - rewrite total_cons. eapply Rle_trans; [|apply Rplus_le_compat_l, IH].
    eapply Rle_trans; [|apply chance_or]. apply chance_le. intros x _ (z & [->|] & ?); eauto.
Qed.
(** If each of n events has a chance of at most c, one of them occurs with a chance of at most nc. *)
Lemma union_among n (events : Z -> X -> Prop) c : (0 <= n)%Z -> (forall i, among n i -> chance d (events i) <= c) ->
  chance d (fun x => exists i, among n i /\ events i x) <= IZR n * c.
Proof.
  intros ? small. rewrite <- sum_const by easy. eapply Rle_trans; [|apply sum_le, small].
  eapply Rle_trans; [|apply union_bound]. apply chance_le. intros x _ (i & ?%in_upto & ?). eauto.
Qed.
End Laws.

Lemma law_surely {X} (allowed : X -> Prop) x : allowed x -> is_law allowed (surely x).
Proof. split; [intros p y [[= <- <-]|[]]; split; auto; lra | exact (mean_surely x (fun _ => 1))]. Qed.
Lemma law_draw {X Y} (allowed : X -> Prop) (later : Y -> Prop) d next :
  is_law allowed d -> (forall x, allowed x -> is_law later (next x)) -> is_law later (draw d next).
Proof.
  intros proper each. split.
  - intros r y ([p x] & [? ok]%(proj1 proper) & ([q z] & [= <- <-] & inside)%in_map_iff)%in_flat_map.
    destruct (proj1 (each x ok) _ _ inside). auto using Rmult_le_pos.
  - rewrite mean_draw, (mean_eq proper _ (fun _ => 1)); [apply proper | apply each].
Qed.

(** A process whose next round has a law after every history of allowed rounds. *)
Definition is_process {X} (allowed : X -> Prop) (next : list X -> law X) : Prop :=
  forall past, Forall allowed past -> is_law allowed (next past).
Lemma law_rounds {X} {allowed : X -> Prop} {next} : is_process allowed next ->
  forall n, is_law (fun run => Forall allowed run /\ length run = n) (rounds next n).
Proof.
  intros process. induction n as [|n IH]; [now apply law_surely|].
  eapply law_draw; [exact IH|]. intros past [ok <-]. eapply law_draw; [exact (process past ok)|].
  intros x ?. apply law_surely. rewrite last_length, Forall_app. auto.
Qed.

(** n independent samples of one law. *)
Definition samples {X} (d : law X) : nat -> law (list X) := rounds (fun _ => d).
Lemma law_samples {X} {allowed : X -> Prop} {d} : is_law allowed d ->
  forall n, is_law (fun xs => Forall allowed xs /\ length xs = n) (samples d n).
Proof. intros proper. apply law_rounds. now intros ? _. Qed.
