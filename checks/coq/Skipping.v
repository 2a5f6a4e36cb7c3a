(** Optional skipping: a bound for independent samples also holds for those that a process collects, although
    the past decides which rounds give one. *)
From Coq Require Import Reals ZArith List Lia Lra.
From RpoSat Require Import Statement Sums Laws Samples Martingales.
Import ListNotations.
Local Open Scope R_scope.

Lemma mean_first_sample {Y} (d : law Y) n : forall f,
  mean (samples d (S n)) f = mean d (fun y => mean (samples d n) (fun ys => f (y :: ys))).
Proof.
  unfold samples. induction n as [|n IH]; intros f; rewrite mean_rounds.
  - cbn [rounds]. rewrite mean_surely. apply mean_ext. intros y. now rewrite mean_surely.
  - rewrite IH. apply mean_ext. intros y. now rewrite mean_rounds.
Qed.

Section Independent.
Context {Y : Type} {ok : Y -> Prop} {d : law Y} (proper : is_law ok d) (bad : list Y -> Prop).

(** The chance that some prefix is bad, if m more samples follow ys. *)
Definition risk_after (m : nat) (ys : list Y) : R := chance (samples d m) (fun more => ever bad (ys ++ more)).

Lemma risk_after_next m ys : risk_after (S m) ys = mean d (fun y => risk_after m (ys ++ [y])).
Proof.
  unfold risk_after, chance. rewrite mean_first_sample.
  apply mean_ext. intros y. apply mean_ext. intros more. now rewrite <- app_assoc.
Qed.
Lemma risk_after_rises m ys : risk_after m ys <= risk_after (S m) ys.
Proof.
  unfold risk_after, samples. rewrite (chance_mark (rounds _ (S m))), mean_rounds.
  apply (chance_le_mean (law_samples proper m)). intros more _. split; [apply (chance_range proper)|].
  intros hit. rewrite <- (mean_const proper 1). right. apply mean_ext. intros y.
  symmetry. apply mark_true. rewrite app_assoc. apply ever_last. now left.
Qed.
Lemma risk_after_bad m ys : bad ys -> 1 <= risk_after m ys.
Proof.
  intros hit. induction m as [|m IH]; [|eapply Rle_trans; [exact IH | apply risk_after_rises]].
  unfold risk_after, samples. cbn [rounds]. rewrite chance_mark, mean_surely, app_nil_r, mark_true;
    auto using ever_now with real.
Qed.

(** The union bound over the lengths of the prefix. *)
Lemma some_prefix K c : ~ bad [] -> (forall n, (1 <= n <= K)%nat -> chance (samples d n) bad <= c) ->
  chance (samples d K) (ever bad) <= INR K * c.
Proof.
  intros start. induction K as [|K IH]; intros small.
  - unfold samples. cbn [rounds INR]. rewrite chance_mark, mean_surely, mark_false; [lra|].
    intros [k hit]. now rewrite firstn_nil in hit.
  - rewrite S_INR, Rmult_plus_distr_r, Rmult_1_l.
    eapply Rle_trans; [|apply Rplus_le_compat; [apply IH; intros; apply small | apply (small (S K))]; lia].
    unfold samples. rewrite !chance_mark, !mean_rounds, <- mean_plus.
    apply (mean_le (law_samples proper K)). intros ys _.
    rewrite <- (mean_const proper (mark (ever bad ys))).
    eapply Rle_trans; [|apply (chance_or proper (fun _ => ever bad ys))].
    apply (chance_le proper). intros y _. apply ever_last.
Qed.
End Independent.

Section Skipping.
Context {X Y : Type} {allowed : X -> Prop} {next : list X -> law X} {sample : X -> option Y}.
Context {ok : Y -> Prop} {d : law Y}.
Context (process : is_process allowed next) (proper : is_law ok d) (source : is_source allowed next sample d).

(** The samples that K rounds collect are no likelier ever to be bad than K independent samples are (Doob
    1936; Lattimore and Szepesvári 2020, Section 4.6). *)
Theorem skipping (bad : list Y -> Prop) (K : nat) :
  chance (rounds next K) (fun run => exists k, bad (collected sample (firstn k run)))
  <= chance (samples d K) (fun ys => exists n, bad (firstn n ys)).
Proof.
  set (risk := @risk_after Y d bad).
  apply (stopping process (fun past => bad (collected sample past))
    (fun m past => risk m (collected sample past))).
  { intros m past _. split; [apply (chance_range (law_samples proper m)) | apply (risk_after_bad proper)]. }
  intros m past fine _. set (ys := collected sample past).
  rewrite (mean_ext _ _ (fun x => risk m ys +
    match sample x with Some y => risk m (ys ++ [y]) + - risk m ys | None => 0 end)).
  2:{ intros x. unfold collected. rewrite flat_map_app. fold (collected sample past) ys. cbn [flat_map].
      destruct (sample x); rewrite !app_nil_r; ring. }
  rewrite mean_plus, (mean_const (process past fine)), (source past _ fine), mean_plus, (mean_const proper).
  unfold risk. rewrite <- risk_after_next. pose proof (risk_after_rises proper bad m ys).
  enough (mean (next past) (fun x => if sample x then 1 else 0) <= 1) by nra.
  eapply Rle_trans; [|right; apply (process past fine)].
  apply (mean_le (process past fine)). intros x _. destruct (sample x); lra.
Qed.

(** So a bound for n samples holds at every count that is reached, at the price of a factor K. *)
Theorem at_every_count (bad : list Y -> Prop) (K : nat) (c : R) :
  ~ bad [] -> (forall n, (1 <= n <= K)%nat -> chance (samples d n) bad <= c) ->
  chance (rounds next K) (fun run => exists k, bad (collected sample (firstn k run))) <= INR K * c.
Proof. intros. eapply Rle_trans; [apply skipping | now apply (some_prefix proper)]. Qed.
End Skipping.
