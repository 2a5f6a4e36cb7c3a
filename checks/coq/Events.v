(** The chain's eight events. By the union bound, all of them hold with probability at least 1 − δ. *)
From Coq Require Import Reals ZArith List Lia Lra Classical.
From RpoSat Require Import Statement Sums Laws Samples Martingales Skipping Hoeffding Bernstein.
From RpoSat Require Import RelativeEntropy Mixture Problem Episodes Values Memory Outcomes.
Import ListNotations.
Local Open Scope R_scope.
Local Coercion IZR : Z >-> R.

(** The episodes before episode k, and episode k itself. *)
Definition before (run : history) (k : Z) : history := firstn (Z.to_nat (k - 1)) run.
Definition current (run : history) (k : Z) : list visit := nth (Z.to_nat (k - 1)) run [].

Lemma exp_below y x : 0 < y -> ln y <= x -> exp (- x) <= / y.
Proof.
  intros ? [below| <-]; [|rewrite exp_Ropp, exp_ln; lra].
  rewrite <- (exp_ln y), <- exp_Ropp by easy. left. apply exp_increasing. lra.
Qed.

Section Events.
Context {problem : Problem}.

Lemma prefix_history {run} i : is_history run -> is_history (firstn i run).
Proof. rewrite <- (firstn_skipn i run) at 1. now intros ?%Forall_app. Qed.

(** ** The union bound. [unless c good] says that a run is good, but for a chance of c. *)
Definition unless (c : R) (good : history -> Prop) : Prop := chance runs (fun run => ~ good run) <= c.

Lemma unless_weaken {c good} c' (weaker : history -> Prop) : unless c good -> c <= c' ->
  (forall run, is_run run -> good run -> weaker run) -> unless c' weaker.
Proof.
  intros rare ? implies. apply Rle_trans with c; [|easy]. eapply Rle_trans; [|exact rare].
  apply (chance_le runs_law). auto.
Qed.
Lemma unless_and {c c' good other} :
  unless c good -> unless c' other -> unless (c + c') (fun run => good run /\ other run).
Proof.
  intros rare also. eapply Rle_trans; [|apply (Rplus_le_compat _ _ _ _ rare also)].
  eapply Rle_trans; [|apply (chance_or runs_law)]. apply (chance_le runs_law). intros run _. apply not_and_or.
Qed.
Lemma unless_all {n c} {good : Z -> history -> Prop} : (1 <= n)%Z ->
  (forall i, among n i -> unless c (good i)) -> unless (n * c) (fun run => forall i, among n i -> good i run).
Proof.
  intros ? rare. eapply Rle_trans; [|apply (union_among runs_law n _ c ltac:(lia) rare)].
  apply (chance_le runs_law). intros run _ [i ?%imply_to_and]%not_all_ex_not. now exists i.
Qed.

(** ** Five events at each cell. Each holds after every episode. *)
Definition always (good : history -> Prop) (run : history) : Prop := forall i, good (firstn i run).
Definition allowance : R := delta / (S * A * H).

Section Cell.
Variables (h s a : Z).

Section Estimates.
Variable past : history.
Let n : R := nu past h s a.
Let row : Z -> R := P_bar past h s a.
Let ahead (f : Z -> R) : R := sum S (fun y => row y * f y).
Let best : Z -> R := V_star (h + 1).

Definition cost_close : Prop :=
  1 <= N past h s a -> Rabs (mean_cost h s a - c_bar past h s a) <= sqrt (4 * L1 / (2 * n)).
Definition row_close : Prop :=
  1 <= N past h s a -> sum S (fun y => Rabs (P h s a y - row y)) <= sqrt (2 * (2 * S * ell) / n).
Definition value_close : Prop := 2 <= N past h s a ->
  Rabs (sum S (fun y => (row y - P h s a y) * best y))
  <= sqrt (2 * ahead (fun y => (best y - ahead best) ^ 2) * L) / sqrt (n - 1) + 7 * H * L / (3 * (n - 1)).
Definition entropy_small : Prop := 1 <= N past h s a ->
  - n * ahead (fun y => ln (ratio (P h s a y) (row y))) <= S - 1 + sqrt ((2 * S - 2) * L) + L.
Definition successor_close (y : Z) : Prop := 1 <= N past h s a -> let p := P h s a y in let q := row y in
  q * ratio p q <= p /\ (1 - q) * ratio (1 - p) (1 - q) <= 1 - p /\
  n * (- q * ln (ratio p q) - (1 - q) * ln (ratio (1 - p) (1 - q)))
  <= ln (2 * sqrt n / (allowance / (5 * S))).
End Estimates.

Context (is_step : among H h) (is_state : among S s) (is_action : among A a).
Let proper := world_law is_step is_state is_action.
Let source := cell_is_source h s a is_step is_state is_action.

(** A bound for each number of independent samples, from [least] on, holds for the cell's visits. *)
Lemma at_every_visit (least : nat) (good : list (R * Z) -> Prop) (close : history -> Prop) c c' :
  (1 <= least)%nat -> 0 <= c -> K * c <= c' ->
  (forall n, (least <= n)%nat -> chance (samples (world h s a) n) (fun ys => ~ good ys) <= c) ->
  (forall past, is_history past -> (INR least <= N past h s a -> good (outcomes h s a past)) -> close past) ->
  unless c' (always close).
Proof.
  intros some sign budget rare implies. set (bad ys := (least <= length ys)%nat /\ ~ good ys).
  eapply Rle_trans; [|eapply Rle_trans; [apply (at_every_count process proper source bad (Z.to_nat K) c)|]].
  - apply (chance_le runs_law). intros run [ok _] [i far]%not_all_ex_not. exists i.
    apply NNPP. intros fine. apply far, implies; [now apply prefix_history|].
    rewrite <- outcomes_size. intros ?%INR_le. apply NNPP. intros ?. now apply fine.
  - intros [? _]. cbn in *. lia.
  - intros n _. pose proof (law_samples proper n) as sampled. destruct (le_lt_dec least n) as [many|few].
    + eapply Rle_trans; [|apply (rare n many)]. apply (chance_le sampled). now intros ys _ [].
    + rewrite <- (mean_const sampled c). apply (chance_le_mean sampled).
      intros ys [_ ?]. split; [easy | intros []; lia].
  - pose proof sizes. now rewrite INR_IZR_INZ, Z2Nat.id by lia.
Qed.

Let positive_size : 0 < S * A * H * K / delta.
Proof.
  destruct real_sizes as (? & ? & ? & ?), delta_range.
  repeat apply Rmult_lt_0_compat; try apply Rinv_0_lt_compat; lra.
Qed.
Lemma level_covers c x : 0 < c -> ln (c * (S * A * H * K / delta)) <= x -> K * exp (- x) <= allowance / c.
Proof.
  intros sign level%exp_below; [|now apply Rmult_lt_0_compat].
  destruct real_sizes as (? & ? & ? & ?), delta_range.
  eapply Rle_trans; [apply Rmult_le_compat_l, level; lra|]. right. unfold allowance. field. lra.
Qed.
Lemma level_L : K * exp (- L) <= allowance / 10.
Proof. apply level_covers; [lra|]. right. apply (f_equal ln). pose proof delta_range. field. lra. Qed.

Lemma cost_event :
  ln (120 * (S * A * H * K / delta)) <= 4 * L1 -> unless (allowance / 60) (always cost_close).
Proof.
  intros level%level_covers; [|lra]. destruct logarithms_positive as (_ & ? & _).
  pose proof (exp_pos (- (4 * L1))).
  apply (at_every_visit 1 (hoeffding_event (world h s a) fst (4 * L1)) _ (2 * exp (- (4 * L1)))); try lra.
  - easy.
  - intros n ?. apply (hoeffding proper); [now intros [c y] | lra | easy].
  - intros past ok good visited. specialize (good visited). unfold hoeffding_event in good.
    now rewrite average_cost, size_eq, <- mean_cost_eq, Rabs_minus_sym in good.
Qed.

Lemma row_event : S * ln 2 + ln (60 * (S * A * H * K / delta)) <= 2 * S * ell ->
  unless (allowance / 60) (always row_close).
Proof.
  intros level. destruct logarithms_positive as (_ & _ & ?), real_sizes as [? _].
  apply (at_every_visit 1 (weissman_event (world h s a) snd S (2 * S * ell)) _
           (exp (- (2 * S * ell - S * ln 2)))); [easy | left; apply exp_pos | apply level_covers; lra |..].
  - intros n ?. eapply Rle_trans; [apply (weissman proper); [now intros [c y] | nra | easy]|].
    rewrite <- Rpower_pow, INR_IZR_INZ, Z2Nat.id by (lra || in_range). unfold Rpower. rewrite <- exp_plus.
    right. f_equal. ring.
  - intros past ok good visited. rewrite <- size_eq by easy. eapply Rle_trans; [|apply (good visited)].
    apply sum_le. intros y ?. rewrite share_eq, P_eq, Rabs_minus_sym by easy. apply Rle_refl.
Qed.

Lemma value_event : unless (4 * (allowance / 10)) (always value_close).
Proof.
  destruct logarithms_positive as [sign _], real_sizes as (_ & _ & long & _).
  pose proof level_L as level. pose proof (exp_pos (- L)) as rare. set (best := V_star (h + 1)).
  apply (at_every_visit 2 (bernstein_good (world h s a) (fun z => best (snd z)) H L) _ (4 * exp (- L)));
    try lra; [lia|..].
  - intros n ?. apply (empirical_bernstein _ _ _ _ _ _ proper); try easy; [|lra]. intros [c y] [_ inside].
    split; [apply V_star_nonneg|]. eapply Rle_trans; [apply V_star_le; [in_range | easy]|].
    assert (1 <= h + 1)%Z as ?%IZR_le by in_range. lra.
  - intros past ok good twice. assert (visited : 1 <= N past h s a) by lra.
    specialize (good ltac:(cbn; lra)). unfold bernstein_good, sample_variance in good.
    rewrite (average_successor h s a is_step past ok visited best) in good.
    rewrite (average_successor h s a is_step past ok visited (fun y => (best y - _) ^ 2)) in good.
    rewrite size_eq, mean_successor in good by easy. eapply Rle_trans; [|exact good]. right. f_equal.
    apply Rplus_eq_reg_r with (sum S (fun y => P h s a y * best y)). rewrite <- sum_plus. ring_simplify.
    apply sum_ext. intros. fold best. ring.
Qed.

Lemma entropy_event : unless (allowance / 10) (always entropy_small).
Proof.
  apply (at_every_visit 1 (entropy_good (world h s a) snd S L) _ (exp (- L)));
    [easy | left; apply exp_pos | apply level_L |..].
  - intros n ?.
    apply (relative_entropy _ _ _ _ _ _ proper); [now intros [c y] | apply logarithms_positive | easy].
  - intros past ok good visited. destruct (good visited) as [_ small]. rewrite size_eq in small by easy.
    erewrite sum_ext in small by (intros; rewrite share_eq, <- P_eq by easy; reflexivity).
    now replace (2 * S - 2) with (2 * (S - 1)) by ring.
Qed.

Lemma successor_event y :
  among S y -> unless (allowance / (5 * S)) (always (fun past => successor_close past y)).
Proof.
  intros inside. set (alpha := allowance / (5 * S)). assert (sign : 0 < alpha).
  { destruct real_sizes as (? & ? & ? & _), delta_range.
    repeat (apply Rmult_lt_0_compat || apply Rinv_0_lt_compat); lra. }
  eapply Rle_trans; [|apply (mixture proper snd y alpha (Z.to_nat K) sign)].
  eapply Rle_trans;
    [|apply (skipping process proper source
               (fun ys => ys <> [] /\ ~ mixture_event (world h s a) snd y alpha ys))].
  apply (chance_le runs_law). intros run [ok _] [i [visited far]%imply_to_and]%not_all_ex_not.
  exists i. fold (outcomes h s a). split.
  - intros none. rewrite <- outcomes_size, none in visited. cbn in visited. lra.
  - unfold mixture_event. now rewrite share_eq, size_eq, <- P_eq by auto using prefix_history.
Qed.
End Cell.

Definition cell_events (h s a : Z) (run : history) : Prop :=
  always (cost_close h s a) run /\ always (row_close h s a) run /\ always (value_close h s a) run /\
  always (entropy_small h s a) run /\
  forall y, among S y -> always (fun past => successor_close h s a past y) run.

(** ** Three events at each step. They compare sums along the run with the sums of their means. *)
Definition cap (past : history) (h s a : Z) : R := Rmin H (2 * beta / sqrt (nu past h s a)).
Definition V_pi (past : history) : Z -> Z -> R := value mean_cost (policy_after past).
Definition cap_value (past : history) : Z -> Z -> R := value (cap past) (policy_after past).
Definition slack (past : history) (j s : Z) : R := Rmin H (cap_value past j s + V_pi past j s - V_star j s).

Lemma cap_nonneg past h s a : 0 <= cap past h s a.
Proof.
  destruct real_sizes as (_ & _ & ? & _). apply Rmin_glb, div_nonneg, sqrt_pos; [lra|]. unfold Statement.beta.
  pose proof (sqrt_pos (2 * L1)). pose proof (sqrt_pos (S * ell)). nra.
Qed.

Definition means_small (h : Z) (price : history -> Z -> Z -> R) (M : R) (run : history) : Prop :=
  forall t, among K t ->
  sum t (fun k => sum S (fun s => sum A (fun a => occupancy (policy_after (before run k)) h s
    * weight (policy_after (before run k)) h s a * price (before run k) s a)))
  <= (sum t (fun k => sum S (fun s => sum A (fun a =>
        in_cell (current run k) h s a * price (before run k) s a))) + M * ell) / (1 - exp (-1)).
Definition slack_small (h : Z) (run : history) : Prop := forall t, among K t ->
  sum t (fun k => sum S (fun s => in_state (current run k) h s * slack (before run k) h s))
  <= sum t (fun k => sum S (fun s => occupancy (policy_after (before run k)) h s * slack (before run k) h s))
     + H * sqrt (t * ell / 2).

Lemma current_episode {run k} : is_run run -> among K k -> is_episode (current run k).
Proof. intros [ok long] inside. apply (proj1 (Forall_nth _ _) ok). in_range. Qed.
Lemma level_ell : exp (- ell) <= K * exp (- ell) <= delta / (15 * H).
Proof.
  destruct real_sizes as (states & actions & steps & episodes), delta_range as [sign _].
  split; [pose proof (exp_pos (- ell)); nra|].
  unfold Statement.ell. rewrite exp_Ropp, exp_ln.
  2: repeat (apply Rmult_lt_0_compat || apply Rinv_0_lt_compat); lra.
  assert (pairs : 1 <= S * A) by nra. assert (cells : 1 <= S * A * H) by nra.
  apply Rmult_le_reg_r with (15 * H * (S * A * H)); [nra|].
  apply Rle_trans with delta; [right; field; lra|]. replace (_ * _) with (delta * (S * A * H)); [nra|].
  field. lra.
Qed.

Lemma means_event h price M : among H h -> 0 < M -> (forall past s a, 0 <= price past s a <= M) ->
  unless (delta / (15 * H)) (means_small h price M).
Proof.
  intros is_step sign range. set (term past e := price past (state (visit_at e h)) (action (visit_at e h))).
  eapply unless_weaken; [apply (chernoff process [] term M ell K sign) | pose proof level_ell; lra |].
  { intros past e _ _ _. apply range. }
  intros run ok good t inside. specialize (good t inside). unfold sum_of_means, sum_of_terms in good.
  erewrite sum_ext by (intros; symmetry; now apply (mean_of_cell (policy_proper _))).
  erewrite (sum_ext t (fun k => sum S _)); [exact good|].
  intros k ?. apply sum_in_cell; [apply (current_episode ok); in_range | easy].
Qed.

Lemma slack_event h : among H h -> unless (delta / (15 * H)) (slack_small h).
Proof.
  intros is_step. destruct real_sizes as (_ & _ & long & _), sizes as (_ & _ & _ & some).
  set (term past e := slack past h (state (visit_at e h))).
  eapply unless_weaken; [apply (azuma process [] term H ell K) | apply level_ell |];
    [lia | lra | apply logarithms_positive |..].
  { intros past e _ _ ok. split; [apply Rmin_glb; [lra|] | apply Rmin_l].
    destruct (visit_range ok is_step) as [is_state _].
    assert (inside : among (H + 1) h) by in_range.
    pose proof (no_better_policy (policy_proper past) h inside _ is_state).
    pose proof (value_nonneg _ (policy_after past) h (state (visit_at e h)) (cap_nonneg past)).
    unfold cap_value, V_pi. lra. }
  intros run ok good t inside. eapply Rle_trans; [|eapply Rle_trans; [apply (good t inside)|]].
  - apply sum_le. intros k ?.
    assert (new : is_episode (current run k)) by (apply (current_episode ok); in_range).
    unfold in_state. rewrite state_at_step, sum_hit by (easy || now apply visit_range). apply Rle_refl.
  - apply Rplus_le_compat_r, sum_le. intros k _. fold (before run k). unfold next_episode, term.
    rewrite (mean_of_cell (policy_proper _) h (fun s _ => slack _ h s)) by easy. apply sum_le.
    intros s is_state.
    rewrite <- (Rmult_1_r (_ * slack _ _ _)).
    rewrite <- (weight_total (policy_proper (before run k)) is_step is_state), <- sum_scale.
    apply sum_le. intros. lra.
Qed.

Definition step_events (h : Z) (run : history) : Prop :=
  means_small h (fun past => cap past h) H run /\ means_small h (fun past s a => / nu past h s a) 1 run /\
  slack_small h run.

(** ** All eight. Their chances add up to 14δ/15. The chain's link [event-levels] gives the two premises. *)
Definition events (run : history) : Prop := forall h, among H h ->
  step_events h run /\ forall s, among S s -> forall a, among A a -> cell_events h s a run.

Theorem events_likely : ln (120 * (S * A * H * K / delta)) <= 4 * L1 ->
  S * ln 2 + ln (60 * (S * A * H * K / delta)) <= 2 * S * ell -> 1 - delta <= chance runs events.
Proof.
  intros cost_level row_level. enough (rare : unless delta events).
  { unfold unless in rare. rewrite (chance_not runs_law) in rare. lra. }
  destruct sizes as (states & actions & steps & _), real_sizes as (? & ? & ? & _), delta_range.
  eapply unless_weaken; [| |intros run _ good; exact good].
  - eapply (unless_all steps). intros h is_step. eapply unless_and.
    + eapply unless_and, unless_and, slack_event; [apply means_event..|]; try easy; try lra; intros past s a.
      * split; [apply cap_nonneg | apply Rmin_l].
      * pose proof (nu_at_least_one past h s a). split; [left; apply Rinv_0_lt_compat; lra|].
        rewrite <- Rinv_1. apply Rinv_le_contravar; lra.
    + eapply (unless_all states). intros s is_state. eapply (unless_all actions). intros a is_action.
      eapply unless_and; [now apply cost_event|]. eapply unless_and; [now apply row_event|].
      eapply unless_and; [now apply value_event|]. eapply unless_and; [now apply entropy_event|].
      eapply (unless_all states). now apply successor_event.
  - apply Rle_trans with (14 / 15 * delta); [right; unfold allowance; field|]; lra.
Qed.
End Events.
