(** A bound on the relative entropy between a category's share and its probability, at every number of samples
    at once. It is Ville's inequality for the Krichevsky–Trofimov mixture. *)
From Coq Require Import Reals ZArith List Lia Lra Classical.
From RpoSat Require Import Statement Sums Laws Samples ExpBounds Martingales.
Import ListNotations.
Local Open Scope R_scope.

(** The logarithm of c(c + 1)…(c + n − 1). *)
Fixpoint ln_rising (c : R) (n : nat) : R := match n with O => 0 | S m => ln_rising c m + ln (INR m + c) end.

Lemma ln_factorial_le n : (1 <= n)%nat -> ln_rising 1 n <= (INR n + 1 / 2) * ln (INR n) - INR n + 1.
Proof.
  induction 1 as [|n some%le_INR IH]; [cbn; rewrite Rplus_0_l, Rplus_0_l, ln_1; lra|].
  cbn [ln_rising]. rewrite S_INR. cbn in some. pose proof (ln_step (INR n)). lra.
Qed.
Lemma ln_halves_ge n : (1 <= n)%nat -> INR n * ln (INR n) - INR n + 1 - ln 2 <= ln_rising (/ 2) n.
Proof.
  induction 1 as [|n some%le_INR IH]; [cbn; rewrite !Rplus_0_l, ln_1, ln_Rinv; lra|].
  cbn [ln_rising]. rewrite S_INR. cbn in some. pose proof (ln_midpoint (INR n)).
  replace (/ 2) with (1 / 2) at 2; lra.
Qed.

(** The logarithm of the mixture's probability of a sequence with a hits and b misses. *)
Definition ln_mixture (a b : nat) : R := ln_rising (/ 2) a + ln_rising (/ 2) b - ln_rising 1 (a + b).

(** Willems, Shtarkov and Tjalkens (1995): that probability is at least the maximum likelihood over 2√n. *)
Lemma mixture_regret a b : (1 <= a + b)%nat -> let n := INR (a + b) in
  INR a * ln (INR a) + INR b * ln (INR b) - n * ln n - ln 2 - ln n / 2 <= ln_mixture a b.
Proof.
  intros some. pose proof (ln_factorial_le _ some) as whole. cbn zeta. unfold ln_mixture.
  assert (ln 2 <= 1) by (pose proof (exp_ineq1_le (ln 2)) as tangent; rewrite exp_ln in tangent; lra).
  assert (part : forall m, m = O /\ INR m = 0 /\ ln_rising (/ 2) m = 0 \/
    INR m * ln (INR m) - INR m + 1 - ln 2 <= ln_rising (/ 2) m).
  { intros [|m]; [now left | right; apply ln_halves_ge; lia]. }
  rewrite plus_INR in *.
  destruct (part a) as [(? & ? & ?)|], (part b) as [(? & ? & ?)|]; try lia; nra.
Qed.

Lemma ratio_positive p q : 0 < p -> 0 < q -> ratio p q = p / q.
Proof. intros. unfold ratio. destruct Rlt_dec; nra. Qed.

(** An outcome of probability p multiplies the wealth by its forecast over p, or by the forecast if p is 0. *)
Lemma fair_odds p c w : 0 <= p -> p * exp (w + (c + ln (ratio 1 p))) <= exp w * exp c.
Proof.
  rewrite <- Rplus_assoc, !exp_plus. intros [positive| <-].
  - rewrite ratio_positive, exp_ln by (try apply Rdiv_lt_0_compat; lra). right. field. lra.
  - rewrite Rmult_0_l. left. apply Rmult_lt_0_compat; apply exp_pos.
Qed.

(** The part of the relative entropy that is due to an outcome of probability p, seen a times in n. *)
Lemma entropy_part a n p : 0 < n -> 0 <= p -> INR a * mark (p = 0) < 1 -> let q := INR a / n in
  q * ratio p q <= p /\ n * (- q * ln (ratio p q)) = INR a * (ln (INR a) - ln n + ln (ratio 1 p)).
Proof.
  intros ? nonneg possible q. destruct (Nat.eq_0_gt_0_cases a) as [->|seen%le_INR].
  { replace q with 0 by (unfold q; cbn; lra). cbn [INR]. lra. }
  cbn in seen. destruct nonneg; [|rewrite mark_true in possible; auto; lra].
  assert (0 < q) by (apply Rdiv_lt_0_compat; lra). rewrite !ratio_positive by lra.
  split; [right; field; lra|]. rewrite !Rcomplements.ln_div, ln_1 by lra.
  unfold q. rewrite Rcomplements.ln_div by lra. field. lra.
Qed.

Definition mixture_event {Y} (d : law Y) (category : Y -> Z) (y : Z) (alpha : R) (ys : list Y) : Prop :=
  let q := share ys category y in
  let p := probability d category y in
  q * ratio p q <= p /\ (1 - q) * ratio (1 - p) (1 - q) <= 1 - p /\
  size ys * (- q * ln (ratio p q) - (1 - q) * ln (ratio (1 - p) (1 - q))) <= ln (2 * sqrt (size ys) / alpha).

Section Mixture.
Context {Y : Type} {ok : Y -> Prop} {d : law Y} (proper : is_law ok d).
Variables (category : Y -> Z) (y : Z) (alpha : R).
Let p : R := probability d category y.
Let hits (ys : list Y) : nat := length (filter (fun z => category z =? y)%Z ys).
Let misses (ys : list Y) : nat := length (filter (fun z => negb (category z =? y)%Z) ys).

Lemma hits_and_misses ys :
  length ys = (hits ys + misses ys)%nat /\ total ys (fun z => mark (category z = y)) = INR (hits ys).
Proof.
  unfold hits, misses. induction ys as [|z ys [? IH]]; [easy|]. rewrite total_cons, IH. cbn [filter].
  destruct (Z.eqb_spec (category z) y); [rewrite mark_true | rewrite mark_false]; try easy;
    cbn [negb length]; rewrite ?S_INR; split; lia || lra.
Qed.
Lemma mean_next_count (f : nat -> nat -> R) ys : mean d (fun z => f (hits (ys ++ [z])) (misses (ys ++ [z])))
  = p * f (S (hits ys)) (misses ys) + (1 - p) * f (hits ys) (S (misses ys)).
Proof.
  unfold p, probability. rewrite <- (chance_not proper), !(Rmult_comm (chance _ _)), !chance_mark.
  rewrite <- !mean_scale, <- mean_plus. apply mean_ext. intros z. unfold hits, misses.
  rewrite !filter_app. cbn [filter]. destruct (Z.eqb_spec (category z) y); cbn [negb];
    [rewrite mark_true, mark_false by tauto | rewrite mark_false, mark_true by tauto];
    rewrite app_nil_r, last_length; ring.
Qed.

(** The wealth is α times the mixture's probability over the true one. A law may list outcomes of
    probability 0, so each of those adds 1, which costs nothing on average. *)
Let ln_odds (a b : nat) : R := ln_mixture a b + INR a * ln (ratio 1 p) + INR b * ln (ratio 1 (1 - p)).
Let wealth (a b : nat) : R := alpha * exp (ln_odds a b) + INR a * mark (p = 0) + INR b * mark (1 - p = 0).

Lemma wealth_fair a b : 0 < alpha -> p * wealth (S a) b + (1 - p) * wealth a (S b) <= wealth a b.
Proof.
  intros positive. assert (0 <= p <= 1) by apply (chance_range proper).
  pose proof (pos_INR a). pose proof (pos_INR b).
  assert (p * exp (ln_odds (S a) b) + (1 - p) * exp (ln_odds a (S b)) <= exp (ln_odds a b)) as odds.
  { set (forecast m := (INR m + / 2) / (INR (a + b) + 1)).
    replace (ln_odds (S a) b) with (ln_odds a b + (ln (forecast a) + ln (ratio 1 p))).
    replace (ln_odds a (S b)) with (ln_odds a b + (ln (forecast b) + ln (ratio 1 (1 - p)))).
    2, 3: unfold ln_odds, ln_mixture, forecast; rewrite ?Nat.add_succ_r, S_INR; cbn [Nat.add ln_rising];
      rewrite Rcomplements.ln_div by (rewrite ?plus_INR; lra); ring.
    eapply Rle_trans; [apply Rplus_le_compat; apply fair_odds; lra|].
    unfold forecast. rewrite plus_INR, !exp_ln by (apply Rdiv_lt_0_compat; lra). right. field. lra. }
  assert (never : forall r, r * mark (r = 0) = 0).
  { intros r. destruct (Req_dec r 0) as [->|]; [|rewrite mark_false by easy]; ring. }
  pose proof (never p). pose proof (never (1 - p)).
  apply (Rmult_le_compat_l alpha) in odds; [|lra]. unfold wealth. rewrite !S_INR. lra.
Qed.

Lemma wealth_parts a b : 0 < alpha ->
  0 < alpha * exp (ln_odds a b) /\ 0 <= INR a * mark (p = 0) /\ 0 <= INR b * mark (1 - p = 0).
Proof.
  split; [now apply Rmult_lt_0_compat, exp_pos|].
  split; apply Rmult_le_pos; apply pos_INR || apply mark_range.
Qed.

Lemma small_wealth ys : 0 < alpha -> ys <> [] -> wealth (hits ys) (misses ys) < 1 ->
  mixture_event d category y alpha ys.
Proof.
  intros positive nonempty small. assert (0 <= p <= 1) by apply (chance_range proper).
  assert (some : (1 <= length ys)%nat) by (destruct ys; [easy | cbn; lia]).
  unfold mixture_event, share, average, size. fold p. destruct (hits_and_misses ys) as [long ->].
  rewrite long in *. set (a := hits ys) in *. set (b := misses ys) in *.
  pose proof (mixture_regret a b some) as regret. pose proof (plus_INR a b) as whole.
  apply le_INR in some. set (n := INR (a + b)) in *. cbn in some. cbn zeta in regret.
  replace (1 - INR a / n) with (INR b / n) by (rewrite whole; field; lra).
  destruct (wealth_parts a b positive) as (? & ? & ?). unfold wealth in small.
  destruct (entropy_part a n p) as [? first], (entropy_part b n (1 - p)) as [? second]; try lra.
  split; [easy|]. split; [easy|].
  assert (ln (alpha * exp (ln_odds a b)) < ln 1) as odds by (apply ln_increasing; lra).
  rewrite ln_mult, ln_exp, ln_1 in odds by auto using exp_pos. unfold ln_odds in odds.
  assert (0 < sqrt n) by (apply sqrt_lt_R0; lra).
  assert (ln n = ln (sqrt n) + ln (sqrt n)) by (rewrite <- ln_mult, sqrt_sqrt; lra).
  assert (n * ln n = (INR a + INR b) * ln n) by now rewrite <- whole.
  rewrite Rcomplements.ln_div, ln_mult by lra. lra.
Qed.

(** With probability 1 − α, n·kl(share, probability) is at most ln(2√n/α) at every n (Ville 1939; Willems,
    Shtarkov and Tjalkens 1995). *)
Theorem mixture (K : nat) : 0 < alpha ->
  chance (samples d K)
    (fun ys => exists n, firstn n ys <> [] /\ ~ mixture_event d category y alpha (firstn n ys)) <= alpha.
Proof.
  intros positive. eapply Rle_trans; [|eapply Rle_trans;
    [apply (ville (fun _ _ => proper) (fun ys => wealth (hits ys) (misses ys)) K)|]].
  - apply (chance_le (law_samples proper K)). intros ys _ (n & nonempty & fails). exists n.
    apply Rnot_lt_le. auto using small_wealth.
  - intros ys _. pose proof (wealth_parts (hits ys) (misses ys) positive). unfold wealth. lra.
  - intros ys _ _. rewrite mean_next_count. now apply wealth_fair.
  - change (wealth 0 0 <= alpha). unfold wealth. replace (ln_odds 0 0) with 0; [rewrite exp_0; cbn; lra|].
    unfold ln_odds, ln_mixture. cbn. ring.
Qed.
End Mixture.
