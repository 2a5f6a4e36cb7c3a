(** Bounds on a process that hold at every round at once: those of Ville, Azuma and Chernoff. *)
From Coq Require Import Reals ZArith List Lia Lra Classical.
From RpoSat Require Import Statement Sums Laws ExpBounds.
Import ListNotations.
Local Open Scope R_scope.

Section Moments.
Context {X : Type} {allowed : X -> Prop} {d : law X} (proper : is_law allowed d).
Context (f : X -> R) (bounded : forall z, allowed z -> 0 <= f z <= 1).

Lemma moment_chord l c : mean d (fun z => exp (l * f z + c)) <= exp c * (1 + (exp l - 1) * mean d f).
Proof.
  rewrite <- mean_scale, <- (mean_const proper 1) at 1. rewrite <- mean_plus, <- mean_scale.
  apply (mean_le proper). intros z ok. rewrite exp_plus, Rmult_comm.
  apply Rmult_le_compat_l; [left; apply exp_pos | auto using exp_chord].
Qed.

(** Hoeffding's lemma (Hoeffding 1963). *)
Lemma hoeffding_lemma l : 0 <= l -> mean d (fun z => exp (l * f z + - (mean d f * l + l ^ 2 / 8))) <= 1.
Proof.
  intros nonneg. eapply Rle_trans; [apply moment_chord|].
  eapply Rle_trans; [apply Rmult_le_compat_l, coin_moment; [left; apply exp_pos | | easy]|].
  - split; [apply (mean_nonneg proper) | rewrite <- (mean_const proper 1); apply (mean_le proper)];
      apply bounded.
  - rewrite <- exp_plus, Rplus_opp_l, exp_0. lra.
Qed.

Lemma chernoff_lemma : mean d (fun z => exp (-1 * f z + (1 - exp (-1)) * mean d f)) <= 1.
Proof.
  eapply Rle_trans; [apply moment_chord|].
  eapply Rle_trans; [apply Rmult_le_compat_l, exp_ineq1_le; left; apply exp_pos|].
  rewrite <- exp_plus. replace (_ + _) with 0 by ring. right. apply exp_0.
Qed.
End Moments.

(** Whether some prefix of the run is bad. *)
Definition ever {X} (bad : list X -> Prop) (run : list X) : Prop := exists k, bad (firstn k run).

Lemma ever_now {X} (bad : list X -> Prop) run : bad run -> ever bad run.
Proof. exists (length run). now rewrite firstn_all. Qed.
Lemma ever_last {X} (bad : list X -> Prop) past x :
  ever bad (past ++ [x]) <-> ever bad past \/ bad (past ++ [x]).
Proof.
  assert (early : forall k, (k <= length past)%nat -> firstn k (past ++ [x]) = firstn k past).
  { intros k ?. rewrite firstn_app. replace (k - length past)%nat with O by lia. apply app_nil_r. }
  split.
  - intros [k hit]. destruct (le_lt_dec k (length past)).
    + left. exists k. now rewrite <- early.
    + right. now rewrite firstn_all2 in hit by (rewrite last_length; lia).
  - intros [[k hit]|]; [|now apply ever_now]. exists (Nat.min k (length past)).
    now rewrite early, <- firstn_firstn, firstn_all by lia.
Qed.

Section Events.
Context {X : Type} (next : list X -> law X) (default : X) (term : list X -> X -> R).

(** A term depends on the earlier rounds and on its own. These are the sums over the first t rounds of the
    terms, and of their means given the earlier rounds. *)
Definition sum_of_terms (run : list X) (t : Z) : R :=
  sum t (fun k => term (firstn (Z.to_nat (k - 1)) run) (nth (Z.to_nat (k - 1)) run default)).
Definition sum_of_means (run : list X) (t : Z) : R :=
  sum t (fun k => mean (next (firstn (Z.to_nat (k - 1)) run)) (term (firstn (Z.to_nat (k - 1)) run))).
Definition azuma_event (M x : R) (K : Z) (run : list X) : Prop := forall t, among K t ->
  sum_of_terms run t <= sum_of_means run t + M * sqrt (IZR t * x / 2).
Definition chernoff_event (M x : R) (K : Z) (run : list X) : Prop := forall t, among K t ->
  sum_of_means run t <= (sum_of_terms run t + M * x) / (1 - exp (-1)).

Lemma sum_of_terms_prefix past later t : (t <= Z.of_nat (length past))%Z ->
  sum_of_terms (past ++ later) t = sum_of_terms past t.
Proof.
  intros. apply sum_ext. intros k [? ?]. rewrite firstn_app, app_nth1 by lia.
  replace (Z.to_nat (k - 1) - length past)%nat with O by lia. now rewrite app_nil_r.
Qed.
Lemma sum_of_terms_last past x : sum_of_terms (past ++ [x]) (Z.of_nat (length (past ++ [x])))
  = sum_of_terms past (Z.of_nat (length past)) + term past x.
Proof.
  rewrite <- (sum_of_terms_prefix past [x]), last_length by lia. unfold sum_of_terms. rewrite sum_last by lia.
  replace (Z.of_nat (S (length past)) - 1)%Z with (Z.of_nat (length past)) by lia.
  now rewrite Nat2Z.id, nth_middle, firstn_app, firstn_all, Nat.sub_diag, app_nil_r.
Qed.
End Events.

Section Process.
Context {X : Type} {allowed : X -> Prop} {next : list X -> law X} (process : is_process allowed next).

(** Optional stopping. If a risk does not rise on average, and is at least 1 on a bad history, its first value
    bounds the chance that the history is ever bad. Its first argument is the number of rounds left. *)
Lemma stopping (bad : list X -> Prop) (risk : nat -> list X -> R) K :
  (forall m past, Forall allowed past -> 0 <= risk m past /\ (bad past -> 1 <= risk m past)) ->
  (forall m past, Forall allowed past -> (length past < K)%nat ->
     mean (next past) (fun x => risk m (past ++ [x])) <= risk (S m) past) ->
  chance (rounds next K) (ever bad) <= risk K [].
Proof.
  intros covers falls.
  set (stopped m past := mark (ever bad past) + (1 - mark (ever bad past)) * risk m past).
  assert (after : forall m past, ever bad past -> stopped m past = 1).
  { intros. unfold stopped. rewrite mark_true by easy. ring. }
  assert (before : forall m past, ~ ever bad past -> stopped m past = risk m past).
  { intros. unfold stopped. rewrite mark_false by easy. ring. }
  assert (fresh : forall m past, Forall allowed past -> (ever bad past -> bad past) ->
    stopped m past <= risk m past).
  { intros m past ok ?. destruct (classic (ever bad past)); [rewrite after | rewrite before]; auto with real.
    apply covers; auto. }
  assert (bounded : forall n m, (n <= K)%nat -> mean (rounds next n) (stopped m) <= risk (n + m)%nat []).
  { induction n as [|n IH]; intros m within.
    { cbn [rounds]. rewrite mean_surely. apply fresh; [easy|].
      intros [k hit]. now rewrite firstn_nil in hit. }
    rewrite mean_rounds, Nat.add_succ_comm. eapply Rle_trans; [|apply IH; lia].
    apply (mean_le (law_rounds process n)). intros past [ok <-]. destruct (classic (ever bad past)).
    - rewrite after, (mean_ext _ _ (fun _ => 1)), (mean_const (process past ok)); auto with real.
      intros x. apply after, ever_last. auto.
    - rewrite before by easy. eapply Rle_trans; [|now apply falls]. apply (mean_le (process past ok)).
      intros x ?. apply fresh; [apply Forall_app; auto | rewrite ever_last; tauto]. }
  rewrite (plus_n_O K) at 2. eapply Rle_trans; [|now apply bounded].
  apply (chance_le_mean (law_rounds process K)). intros run [ok _]. destruct (classic (ever bad run)).
  - rewrite after by easy. split; intros; lra.
  - rewrite before by easy. split; [now apply covers | easy].
Qed.

(** Ville (1939): a non-negative supermartingale ever reaches 1 with a chance of at most its first value. *)
Theorem ville (wealth : list X -> R) K : (forall past, Forall allowed past -> 0 <= wealth past) ->
  (forall past, Forall allowed past -> (length past < K)%nat ->
     mean (next past) (fun x => wealth (past ++ [x])) <= wealth past) ->
  chance (rounds next K) (ever (fun past => 1 <= wealth past)) <= wealth [].
Proof. intros. apply (stopping _ (fun _ => wealth)); auto. Qed.

Variables (default : X) (term : list X -> X -> R) (M x : R) (K : Z).

(** Ville's inequality for the exponential of a combination of the terms, their means and their number. *)
Lemma exponential_bound a b c :
  (forall past, Forall allowed past -> (length past < Z.to_nat K)%nat ->
     mean (next past) (fun z => exp (a * term past z + b * mean (next past) (term past) + c)) <= 1) ->
  chance (rounds next (Z.to_nat K)) (fun run => exists t, among K t /\
    x <= a * sum_of_terms default term run t + b * sum_of_means next term run t + IZR t * c) <= exp (- x).
Proof.
  intros fair. set (gain past z := a * term past z + b * mean (next past) (term past) + c).
  set (wealth past := exp (sum_of_terms default gain past (Z.of_nat (length past)) - x)).
  replace (exp (- x)) with (wealth []) by (unfold wealth; cbn; f_equal; ring).
  eapply Rle_trans; [|apply (ville wealth (Z.to_nat K))].
  - apply (chance_le (law_rounds process _)). intros run [_ long] (t & [? ?] & large).
    exists (Z.to_nat t). unfold wealth. rewrite <- exp_0. apply exp_monotone.
    rewrite <- (sum_of_terms_prefix _ _ _ (skipn (Z.to_nat t) run)), firstn_skipn by lia.
    rewrite firstn_length_le, Z2Nat.id by lia. unfold sum_of_terms, sum_of_means, gain in *.
    rewrite !sum_plus, !sum_scale, sum_const by lia. lra.
  - left. apply exp_pos.
  - intros past ok early. rewrite (mean_ext _ _ (fun z => wealth past * exp (gain past z))).
    + rewrite mean_scale, <- Rmult_1_r. apply Rmult_le_compat_l; [left; apply exp_pos | now apply fair].
    + intros z. unfold wealth. rewrite sum_of_terms_last, <- exp_plus. f_equal. ring.
Qed.

Local Notation bounded := (forall past z,
  Forall allowed past -> (length past < Z.to_nat K)%nat -> allowed z -> 0 <= term past z <= M).

Lemma scaled_term : 0 < M -> bounded -> forall past, Forall allowed past -> (length past < Z.to_nat K)%nat ->
  forall z, allowed z -> 0 <= / M * term past z <= 1.
Proof.
  intros positive range past ok early z fine. specialize (range past z ok early fine).
  pose proof (Rinv_0_lt_compat M positive). rewrite <- (Rinv_l M) by lra. nra.
Qed.

(** Hoeffding (1963) and Azuma (1967), with a union bound over t. *)
Theorem azuma : (0 <= K)%Z -> 0 < M -> 0 < x -> bounded ->
  chance (rounds next (Z.to_nat K)) (fun run => ~ azuma_event next default term M x K run)
  <= IZR K * exp (- x).
Proof.
  intros ? positive ? range. pose proof (law_rounds process (Z.to_nat K)) as proper.
  eapply Rle_trans; [|apply (union_among proper K (fun t run =>
    sum_of_means next term run t + M * sqrt (IZR t * x / 2) < sum_of_terms default term run t)); [easy|]].
  { apply (chance_le proper). intros run _ [t [? ?%Rnot_le_lt]%imply_to_and]%not_all_ex_not. eauto. }
  intros t inside. assert (1 <= IZR t) by apply IZR_le, inside.
  set (r := sqrt (IZR t * x / 2)). set (l := 4 * r / IZR t).
  assert (square : r * r = IZR t * x / 2) by (apply sqrt_sqrt; nra).
  assert (0 < l) by (apply Rdiv_lt_0_compat; [apply Rmult_lt_0_compat, sqrt_lt_R0|]; nra).
  eapply Rle_trans; [|apply (exponential_bound (l / M) (- (l / M)) (- (l ^ 2 / 8)))].
  - apply (chance_le proper). intros run _ large. exists t. split; [easy|].
    apply (Rmult_lt_compat_l (l / M)) in large; [|now apply Rdiv_lt_0_compat].
    replace x with (2 * (r * r) / IZR t) by (rewrite square; field; lra).
    replace (2 * (r * r) / IZR t) with (l / M * (M * r) - IZR t * (l ^ 2 / 8)) by (unfold l; field; lra). lra.
  - intros past ok early. pose proof (scaled_term positive range past ok early) as scaled.
    eapply Rle_trans; [|apply (hoeffding_lemma (process past ok) _ scaled l); lra].
    right. apply mean_ext. intros z. rewrite mean_scale. f_equal. lra.
Qed.

(** The multiplicative Chernoff bound, for the lower tail (Zhang 2023, Section 13.1). *)
Theorem chernoff : 0 < M -> bounded ->
  chance (rounds next (Z.to_nat K)) (fun run => ~ chernoff_event next default term M x K run) <= exp (- x).
Proof.
  intros positive range. assert (exp (-1) < 1) by (rewrite <- exp_0; apply exp_increasing; lra).
  eapply Rle_trans; [|apply (exponential_bound (- / M) ((1 - exp (-1)) / M) 0)].
  - apply (chance_le (law_rounds process _)).
    intros run _ [t [? large%Rnot_le_lt]%imply_to_and]%not_all_ex_not. exists t. split; [easy|].
    apply (Rmult_lt_compat_l ((1 - exp (-1)) / M)) in large; [|apply Rdiv_lt_0_compat; lra].
    replace (_ * (_ / _)) with (sum_of_terms default term run t / M + x) in large by (field; lra). lra.
  - intros past ok early. pose proof (scaled_term positive range past ok early) as scaled.
    eapply Rle_trans; [|apply (chernoff_lemma (process past ok) _ scaled)].
    right. apply mean_ext. intros z. rewrite mean_scale. f_equal. lra.
Qed.
End Process.
