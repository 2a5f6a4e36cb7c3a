(** Theorem 3.1 of Wu et al. (ICML 2022), with explicit constants. Main.v proves the two claims at the end,
    and Example.v shows that their hypotheses can be met. Read this file beside Sections 2 and 3 of the paper;
    a "line" is one of its Algorithm 1. It is model-derived from an OCR text of the paper.

    The claims differ from the theorem in three ways. Each cost takes finitely many values, however many. The
    bound's lower-order term is larger. And either the bonus is enlarged a little, or S ≤ 2L². *)
From Coq Require Import Reals ZArith List ClassicalDescription.
Import ListNotations.
Local Open Scope R_scope.
Local Coercion IZR : Z >-> R.  (* a whole number may stand for a real one *)

(** ** Sums and probability. Steps, states, actions and episodes are whole numbers, counted from 1. *)
Definition among (n i : Z) : Prop := (1 <= i <= n)%Z.
Definition upto (n : Z) : list Z := map Z.of_nat (seq 1 (Z.to_nat n)).
Definition total {X} (xs : list X) (f : X -> R) : R := fold_right Rplus 0 (map f xs).
Definition sum (n : Z) (f : Z -> R) : R := total (upto n) f.

(** A law lists its outcomes with their probabilities. *)
Definition law (X : Type) : Type := list (R * X).
Definition mean {X} (d : law X) (f : X -> R) : R := total d (fun '(p, x) => p * f x).
Definition chance {X} (d : law X) (event : X -> Prop) : R :=
  mean d (fun x => if excluded_middle_informative (event x) then 1 else 0).
Definition is_law {X} (allowed : X -> Prop) (d : law X) : Prop :=
  (forall p x, In (p, x) d -> 0 <= p /\ allowed x) /\ mean d (fun _ => 1) = 1.
Definition surely {X} (x : X) : law X := [(1, x)].
(** Draw x from d, and then draw from [next x]. *)
Definition draw {X Y} (d : law X) (next : X -> law Y) : law Y :=
  flat_map (fun '(p, x) => map (fun '(q, y) => (p * q, y)) (next x)) d.
(** The law of n rounds, oldest first, if [next] gives the law of a round from those before it. *)
Fixpoint rounds {X} (next : list X -> law X) (n : nat) : law (list X) :=
  match n with
  | O => surely []
  | S m => draw (rounds next m) (fun past => draw (next past) (fun x => surely (past ++ [x])))
  end.

(** One step of an episode, and a policy: [pi h s a] is the probability of action a in state s at step h. *)
Record visit := { step : Z; state : Z; action : Z; cost : R; successor : Z }.
Definition policy : Type := Z -> Z -> Z -> R.

(** What the algorithm remembers after k episodes. Each table has the step h as its first index,
    and [pi m] is the field pi of the memory m. *)
Record memory := {
  k : Z;
  moves : Z -> Z -> Z -> Z -> R;  (* n_h(s, a, y) *)
  costs : Z -> Z -> Z -> R;       (* the total cost paid at (s, a) *)
  values : Z -> Z -> R;           (* the sum in line 19 *)
  V_ref : Z -> Z -> R;
  pi : policy }.                  (* the policy of episode k + 1 *)

Section Problem.
Variables (S A H K : Z) (delta : R).

(** ** The MDP of Section 2. [world h s a] is the joint law of the cost and the next state, which may depend
    on each other. The paper's fixed first state s is the case [start = surely s]. *)
Variables (start : law Z) (world : Z -> Z -> Z -> law (R * Z)).
Definition is_mdp : Prop :=
  is_law (among S) start /\ forall h s a, among H h -> among S s -> among A a ->
  is_law (fun '(c, y) => 0 <= c <= 1 /\ among S y) (world h s a).
Definition in_simplex (p : Z -> R) : Prop := (forall a, among A a -> 0 <= p a) /\ sum A p = 1.
Definition is_policy (p : policy) : Prop := forall h s, among H h -> among S s -> in_simplex (p h s).

(** Line 3: the law of an episode under the policy p. *)
Fixpoint rollout (p : policy) (steps : list Z) (s : Z) : law (list visit) :=
  match steps with
  | [] => surely []
  | h :: later =>
      draw (map (fun a => (p h s a, a)) (upto A)) (fun a => draw (world h s a) (fun '(c, y) =>
      draw (rollout p later y) (fun rest => surely (Build_visit h s a c y :: rest))))
  end.
Definition episode (p : policy) : law (list visit) := draw start (rollout p (upto H)).
(** Equation (1) at the first step: the expected total cost of an episode. *)
Definition expected_cost (p : policy) : R := mean (episode p) (fun e => total e cost).

(** ** Algorithm 1. The paper has δ′ = δ/5, and we read its T as HK. *)
Definition L : R := ln (2 * S * A * H * K / (delta / 5)).
Definition L1 : R := ln (2 * S * A * H * (H * K) / (delta / 5)).
Definition ell : R := ln (3 * S * A * H * (H * K) / (delta / 5)).
Definition C0 : R := sqrt (S ^ 3 * A * H ^ 3).
Definition root4 (x : R) : R := sqrt (sqrt x).

(** [gain] multiplies the last part of term (iv): it is 1 as printed, and S^{1/4} as repaired. Lemma B.6 has
    η = 1/√(AH²k). Line 16 as printed then steps by η/2, and the projection in the text by η, so we allow any
    [stride] from ½ to 1. The paper leaves the [first] policy open. *)
Variables (gain stride : R) (first : policy) (project : (Z -> R) -> Z -> R).
Definition is_projection : Prop := forall z, in_simplex (project z) /\
  forall p, in_simplex p -> sum A (fun a => (project z a - z a) ^ 2) <= sum A (fun a => (p a - z a) ^ 2).

Definition count (m : memory) (h s a : Z) : R := sum S (moves m h s a).

(** Lines 7 to 9 at one cell, where V_next is V^k at step h + 1. The memory has counted episode k already. *)
Section Cell.
Variables (m : memory) (V_next : Z -> R) (h s a : Z).
Let n : R := Rmax 1 (count m h s a).  (* so a cell that was never visited has c̄ = 0, P̄ = 0 and Q = 0 *)
Let P_bar (y : Z) : R := moves m h s a y / n.
Let ahead (f : Z -> R) : R := sum S (fun y => P_bar y * f y).
Let reference : Z -> R := V_ref m (h + 1).
Let variance : R := ahead (fun y => (reference y - ahead reference) ^ 2).

Definition term_i : R := sqrt (2 * L1 / n).
Definition term_ii : R :=
  sqrt (6 * variance * L / n) + sqrt (4 * H * L / (S * n)) + 8 * sqrt (S * H ^ 2) * L / (3 * n).
Definition term_iii : R := sum S (fun y =>
  (sqrt (2 * P_bar y * (1 - P_bar y) * L / (n - 1)) + 7 * L / (3 * n)) * Rabs (V_next y - reference y)).
Definition term_iv : R := sqrt (4 * H * ell / n) + 7 * S * H * L / (3 * n)
  + gain * 2 * root4 (S ^ 6 * A * H ^ 7 * K) * sqrt L / n.
Definition classic_bonus : R := sqrt (2 * L1 / n) + H * sqrt (4 * S * ell / n).
(** Line 8, which we follow where (6) differs. Term (iii) divides by n − 1, so a cell with fewer than two
    visits gets the classic bonus. That is above H there, so Q is 0. *)
Definition bonus : R :=
  if Rle_dec 2 n then Rmin (term_i + term_ii + term_iii + term_iv) classic_bonus else classic_bonus.
Definition backup : R := Rmax (costs m h s a / n + ahead V_next - bonus) 0.
End Cell.

(** Lines 5 to 14: V^k at the first of the remaining steps, and 0 if none remains. *)
Fixpoint evaluate (m : memory) (steps : list Z) (s : Z) : R :=
  match steps with
  | [] => 0
  | h :: later => sum A (fun a => pi m h s a * backup m (evaluate m later) h s a)
  end.
Definition V (m : memory) (h : Z) : Z -> R := evaluate m (skipn (Z.to_nat (h - 1)) (upto H)).
Definition Q (m : memory) (h s a : Z) : R := backup m (V m (h + 1)) h s a.

(** The amount f of the episode's visit at step h if it is in state s, and otherwise 0. *)
Definition at_state (e : list visit) (h s : Z) (f : visit -> R) : R :=
  total e (fun v => if ((step v =? h) && (state v =? s))%Z%bool then f v else 0).

(** Line 4. *)
Definition counted (m : memory) (e : list visit) : memory := {|
  k := k m + 1;
  moves := fun h s a y => moves m h s a y
    + at_state e h s (fun v => if ((action v =? a) && (successor v =? y))%Z%bool then 1 else 0);
  costs := fun h s a => costs m h s a + at_state e h s (fun v => if (action v =? a)%Z then cost v else 0);
  values := values m; V_ref := V_ref m; pi := pi m |}.

(** Lines 4 to 20, after the episode e. *)
Definition update (before : memory) (e : list visit) : memory :=
  let m := counted before e in
  let eta := stride / sqrt (A * H ^ 2 * k m) in
  let sums h s := values m h s + at_state e h s (fun _ => V m h s) in
  let visits h s := sum A (count m h s) in {|
  k := k m; moves := moves m; costs := costs m; values := sums;
  V_ref := fun h s => if Rle_dec (C0 * sqrt (k m)) (visits h s) then sums h s / visits h s else V_ref m h s;
  pi := fun h s => project (fun a => pi m h s a - eta * Q m h s a) |}.

(** Line 1, the algorithm as a function of the history, and the law of its K episodes. *)
Definition initial : memory := {|
  k := 0; moves := fun _ _ _ _ => 0; costs := fun _ _ _ => 0; values := fun _ _ => 0;
  V_ref := fun _ _ => 0; pi := first |}.
Definition policy_after (history : list (list visit)) : policy := pi (fold_left update history initial).
Definition runs : law (list (list visit)) := rounds (fun past => episode (policy_after past)) (Z.to_nat K).

(** ** Regret (4) over the first t episodes, against a rival. The paper's is against the best policy,
    for which this is largest. With a random start, it is averaged over the start. *)
Definition regret (run : list (list visit)) (t : Z) (rival : policy) : R :=
  sum t (fun i => expected_cost (policy_after (firstn (Z.to_nat (i - 1)) run)) - expected_cost rival).

(** ** The bound, and its parts, which the algorithm does not use. At t = K it is
    Õ(√(SAH³K) + √(AH⁴K) + S^{11/4}A^{5/4}H^{11/4}K^{1/4}). The paper's last term has S^{5/2} and H^{3/2}.
    Ours is below the first term once K ≥ S⁹A³H⁵. The gain is one of order, and the constants are large: at
    S = A = H = 2 and δ = 0.1, the bound is below the trivial HK only from about K = 3·10¹⁰. *)
Definition kappa : R := 1 / (1 - exp (-1)).
Definition beta : R := sqrt (2 * L1) + 2 * H * sqrt (S * ell).
Definition D_bar (t : R) : R := kappa * (4 * beta * H * sqrt (S * A * t) + H ^ 2 * (S * A + ell)).
Definition R_bar (t : R) : R := D_bar t + 3 * H ^ 2 * sqrt (A * t).
Definition S_bar (t : R) : R := D_bar t + R_bar t + H * sqrt (t * ell / 2).
Definition epsilon0 : R := S_bar (C0 ^ 2) / C0 ^ 2.
Definition W (t : R) : R := kappa * (S * A * (2 + ln t) + ell).
Definition G (t : R) : R := 18 * S * H * ell + 4 * S * H * sqrt (ell * (C0 * sqrt t + 1))
  + gain * 2 * root4 (S ^ 6 * A * H ^ 7 * K) * sqrt ell.
Definition bound (t : R) : R :=
  2 * (sqrt (ell * W t * t) * H * (10 * sqrt H + 4 * sqrt S * epsilon0)
       + 2 * H * sqrt (ell * S * H * W t * (D_bar t + R_bar t)) + H * W t * G t)
  + 3 * H ^ 2 * sqrt (A * t).

Definition hypotheses : Prop :=
  (1 <= S /\ 1 <= A /\ 1 <= H /\ 1 <= K)%Z /\ 0 < delta <= 1 /\ 1 / 2 <= stride <= 1
  /\ is_mdp /\ is_policy first /\ is_projection.
(** With probability at least 1 − δ, the bound holds at every episode and against every policy. *)
Definition conclusion : Prop :=
  1 - delta <= chance runs (fun run =>
    forall t rival, among K t -> is_policy rival -> regret run t rival <= bound t).
End Problem.

(** From here on, each definition takes the variables that it uses as arguments, in the order declared.

    The repaired bonus, whose gain S^{1/4} puts S^{7/4} for S^{3/2} in term (iv), at every size. *)
Definition claim : Prop := forall S A H K delta start world stride first project,
  hypotheses S A H K delta start world stride first project ->
  conclusion S A H K delta start world (root4 S) stride first project.

(** The printed bonus, whose gain is 1, where S ≤ 2L². That holds once K ≥ exp(√(S/2)), so it is a "large K",
    but one at which Õ hides every power of S. Nothing is claimed for this bonus if S > 2L². *)
Definition claim_as_printed : Prop := forall S A H K delta start world stride first project,
  hypotheses S A H K delta start world stride first project -> S <= 2 * (L S A H K delta) ^ 2 ->
  conclusion S A H K delta start world 1 stride first project.
