(** The sign of a number with roots, logarithms and exponentials in it, by intervals with rational ends. *)
From Coq Require Import QArith Qreals Qround Lra.
From Exported Require Import Support.
Local Open Scope R_scope.

Inductive number :=
  | Ratio (p : Z) (d : positive) | Plus (a b : number) | Times (a b : number) | Minus (a : number)
  | Power (a : number) (n : nat) | Inverse (a : number) | Root (a : number)
  | Log (a : number) | Exp (a : number).
Fixpoint meaning (x : number) : R :=
  match x with
  | Ratio p d => rational (p # d) | Plus a b => meaning a + meaning b | Times a b => meaning a * meaning b
  | Minus a => - meaning a | Power a n => meaning a ^ n | Inverse a => / meaning a
  | Root a => sqrt (meaning a) | Log a => ln (meaning a) | Exp a => exp (meaning a)
  end.

(** An interval has two ends, or else it says nothing. Ends are rounded outwards, to 80 binary places. *)
Definition interval : Type := option (Q * Q).
Definition has (i : interval) (x : R) : Prop :=
  match i with Some (l, h) => Q2R l <= x <= Q2R h | None => True end.
Definition unit : positive := 2 ^ 80.
Definition down (q : Q) : Q := Qfloor (q * (Zpos unit # 1)) # unit.
Definition rounded (l h : Q) : interval := Some (down l, - down (- h))%Q.

Lemma down_below q : Q2R (down q) <= Q2R q.
Proof.
  apply Qle_Rle. unfold down. generalize unit. intros u. rewrite Qmake_Qdiv.
  apply Qle_shift_div_r; [reflexivity|apply Qfloor_le].
Qed.
Lemma rounded_has l h x : Q2R l <= x <= Q2R h -> has (rounded l h) x.
Proof.
  pose proof (down_below l). pose proof (down_below (- h)). unfold has, rounded. rewrite Q2R_opp in *. lra.
Qed.
Lemma tested p q : if Qle_bool p q then Q2R p <= Q2R q else Q2R q < Q2R p.
Proof.
  destruct (Qle_bool p q) eqn:test; [now apply Qle_Rle, Qle_bool_iff|].
  apply Qlt_Rlt, Qnot_le_lt. rewrite <- Qle_bool_iff. congruence.
Qed.
Ltac test p q :=
  pose proof (tested p q); destruct (Qle_bool p q); rewrite ?RMicromega.Q2R_0 in *; try exact I.

Definition exactly (q : Q) : interval := Some (q, q).
Definition on (i : interval) (f : Q -> Q -> interval) := match i with Some (l, h) => f l h | None => None end.
Definition plus i j := on i (fun a b => on j (fun c d => rounded (a + c) (b + d))).
Definition minus i := on i (fun a b => Some (- b, - a)%Q).
Definition times_positive i j := on i (fun a b => on j (fun c d => if Qle_bool 0 a
  then rounded (if Qle_bool 0 c then a * c else b * c) (if Qle_bool 0 d then b * d else a * d) else None)).
Definition times i j :=
  match times_positive i j with None => minus (times_positive (minus i) j) | found => found end.
Definition inverse i := on i (fun a b => if Qle_bool a 0 then None else rounded (/ b) (/ a)).
Definition near_root (q : Q) (more : Z) : Q := (Z.sqrt (Qfloor (q * (Zpos (unit * unit) # 1))) + more) # unit.
Definition root i := on i (fun a b => let l := near_root a 0 in let h := near_root b 1 in
  if Qle_bool (l * l) a then if Qle_bool b (h * h) then if Qle_bool 0 h then Some (l, h) else None else None
  else None).

Lemma exactly_has p d : has (exactly (p # d)) (rational (p # d)).
Proof. rewrite rational_is. cbn. lra. Qed.
Lemma plus_has i j x y : has i x -> has j y -> has (plus i j) (x + y).
Proof.
  destruct i as [[]|], j as [[]|]; try easy. intros [] []. apply rounded_has. rewrite !Q2R_plus. lra.
Qed.
Lemma minus_has i x : has i x -> has (minus i) (- x).
Proof. destruct i as [[]|]; try easy. cbn. rewrite !Q2R_opp. lra. Qed.
Lemma times_has i j x y : has i x -> has j y -> has (times i j) (x * y).
Proof.
  assert (half : forall i x, has i x -> has j y -> has (times_positive i j) (x * y)).
  { intros [[a b]|] z; destruct j as [[c d]|]; try easy. intros [] []. unfold times_positive, on.
    test 0%Q a. apply rounded_has. split; [test 0%Q c|test 0%Q d]; rewrite Q2R_mult; nra. }
  intros X Y. unfold times. pose proof (half i x X Y). destruct (times_positive i j); [easy|].
  replace (x * y) with (- (- x * y)) by ring. auto using minus_has.
Qed.
Lemma inverse_has i x : has i x -> has (inverse i) (/ x).
Proof.
  destruct i as [[a b]|]; try easy. intros []. unfold inverse, on. test a 0%Q. apply rounded_has.
  rewrite !Q2R_inv by (intros zero%Qeq_eqR; rewrite RMicromega.Q2R_0 in zero; lra).
  split; apply Rinv_le_contravar; lra.
Qed.
Lemma root_has i x : has i x -> has (root i) (sqrt x).
Proof.
  destruct i as [[a b]|]; try easy. intros []. unfold root, on. generalize (near_root a 0) (near_root b 1).
  intros l h. test (l * l)%Q a. test b (h * h)%Q. test 0%Q h. rewrite Q2R_mult in *.
  assert (sqrt x ^ 2 = x) by (apply pow2_sqrt; nra). pose proof (sqrt_pos x).
  split; apply by_squares; lra.
Qed.

(** ln x is twice ln √x, and exp x is the square of exp (x/2). In the end a tangent bounds each. *)
Definition between (i j : interval) := on i (fun l _ => on j (fun _ h => Some (l, h))).
Definition one := exactly 1.
Fixpoint logarithm (n : nat) (i : interval) : interval :=
  match n with
  | O => between (plus one (minus (inverse i))) (plus i (minus one))
  | S m => times (exactly 2) (logarithm m (root i))
  end.
Fixpoint exponential (n : nat) (i : interval) : interval :=
  match n with
  | O => on (plus one (minus i)) (fun l h =>
           if Qle_bool l 0 then None else between (plus one i) (inverse (Some (l, h))))
  | S m => let half := exponential m (times (exactly (1 # 2)) i) in times half half
  end.

Lemma between_has i j a b x : has i a -> has j b -> a <= x <= b -> has (between i j) x.
Proof. destruct i as [[]|], j as [[]|]; try easy. cbn. lra. Qed.
Lemma one_has : has one 1.
Proof. apply (exactly_has 1 1). Qed.
Local Hint Resolve one_has plus_has minus_has times_has inverse_has root_has : core.
Lemma logarithm_has n : forall i x, 0 < x -> has i x -> has (logarithm n i) (ln x).
Proof.
  induction n; intros i x above X; cbn [logarithm].
  - apply between_has with (1 + - / x) (x + - (1)); auto.
    pose proof (log_tangent above). pose proof (log_tangent (positive_inverse above)).
    rewrite ln_Rinv in *; lra.
  - replace (ln x) with (2 * ln (sqrt x)) by (rewrite ln_sqrt; lra).
    apply times_has; [apply (exactly_has 2 1)|auto using positive_sqrt].
Qed.
Lemma exponential_has n : forall i x, has i x -> has (exponential n i) (exp x).
Proof.
  induction n; intros i x X; cbn [exponential].
  - assert (rest : has (plus one (minus i)) (1 + - x)) by auto.
    destruct (plus one (minus i)) as [[l h]|]; [unfold on; test l 0%Q|easy].
    apply between_has with (1 + x) (/ (1 + - x)); auto. destruct rest. split; [apply exp_ineq1_le|].
    rewrite <- (Rinv_inv (exp x)), <- exp_Ropp. apply Rinv_le_contravar; [lra|apply exp_ineq1_le].
  - replace x with (1 / 2 * x + 1 / 2 * x) by lra. rewrite exp_plus.
    apply times_has; apply IHn, times_has; auto; apply (exactly_has 1 2).
Qed.

Definition is_positive (i : interval) : bool :=
  match i with Some (l, _) => negb (Qle_bool l 0) | _ => false end.
Fixpoint enclosure (x : number) : interval :=
  match x with
  | Ratio p d => exactly (p # d) | Plus a b => plus (enclosure a) (enclosure b)
  | Times a b => times (enclosure a) (enclosure b) | Minus a => minus (enclosure a)
  | Power a n => Nat.iter n (times (enclosure a)) one | Inverse a => inverse (enclosure a)
  | Root a => root (enclosure a) | Exp a => exponential 40 (enclosure a)
  | Log a => let i := enclosure a in if is_positive i then logarithm 40 i else None
  end.

Lemma positive_has i x : has i x -> is_positive i = true -> 0 < x.
Proof. destruct i as [[l h]|]; [|easy]. cbn. test l 0%Q; [easy|lra]. Qed.
Lemma enclosure_has x : has (enclosure x) (meaning x).
Proof.
  induction x; cbn [enclosure meaning]; auto using exactly_has, exponential_has.
  - induction n; [apply one_has|now apply times_has].
  - destruct (is_positive _) eqn:above; [|easy]. eauto using logarithm_has, positive_has.
Qed.
Theorem by_intervals x : is_positive (enclosure x) = true -> 0 < meaning x.
Proof. apply positive_has, enclosure_has. Qed.
