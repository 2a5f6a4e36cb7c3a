(** A tactic that proves two ways of writing one formula equal. The exporter splits each root into the roots
    of its factors, and sorts every sum and product, while Statement.v follows the paper. *)
From Coq Require Import Reals ZArith Lra.
From RpoSat Require Import Statement Sums Problem Memory.
Local Open Scope R_scope.

(** The sign of a formula, from the signs of its parts. *)
Ltac positive := lazymatch goal with
  | |- 0 < sqrt _ => apply sqrt_lt_R0; positive
  | |- 0 < _ ^ _ => apply pow_lt; positive
  | |- 0 < _ * _ => apply Rmult_lt_0_compat; positive
  | |- 0 < _ / _ => apply Rdiv_lt_0_compat; positive
  | |- _ => lra
  end.
Ltac nonnegative := lazymatch goal with
  | |- 0 <= sqrt _ => apply sqrt_pos
  | |- 0 <= _ ^ _ => apply pow_le; nonnegative
  | |- 0 <= _ + _ => apply Rplus_le_le_0_compat; nonnegative
  | |- 0 <= _ * _ => apply Rmult_le_pos; nonnegative
  | |- 0 <= _ / _ => apply div_nonneg; nonnegative
  | |- 0 <= P_bar _ _ _ _ _ => apply P_bar_nonneg
  | |- _ => lra
  end.

Lemma sqrt_power x n : 0 <= x -> sqrt (x ^ n) = sqrt x ^ n.
Proof. intros. induction n as [|n IH]; cbn; [apply sqrt_1 | now rewrite sqrt_mult_alt, IH]. Qed.
Lemma sqrt_product x y : 0 <= y -> sqrt (x * y) = sqrt x * sqrt y.
Proof. intros. rewrite Rmult_comm, sqrt_mult_alt by easy. ring. Qed.
Lemma sqrt_4 : sqrt 4 = 2.
Proof. apply sqrt_lem_1; lra. Qed.

Ltac split_roots := repeat match goal with
  | |- context [sqrt (?x * ?y)] =>
      first [rewrite (sqrt_product x y) by nonnegative | rewrite (sqrt_mult_alt x y) by nonnegative]
  | |- context [sqrt (?x / ?y)] => rewrite (sqrt_div_alt x y) by positive
  | |- context [sqrt (?x ^ ?n)] => rewrite (sqrt_power x n) by nonnegative
  end; rewrite ?sqrt_1, ?sqrt_4.

Section Squares.
Context {problem : Problem}.
Let square (x : R) : Prop := sqrt x * sqrt x = x.
Lemma squares : square 2 /\ square (IZR S) /\ square (IZR A) /\ square (IZR H)
  /\ square (sqrt (IZR S)) /\ square (sqrt (IZR A)) /\ square (sqrt (IZR H)).
Proof. destruct real_sizes as (? & ? & ? & _). repeat split; apply sqrt_sqrt; nonnegative. Qed.
End Squares.

(** Algebra, which knows what the roots of 2 and of the sizes square to. *)
Ltac algebra := first [ unfold Rdiv; ring |
  let two := fresh in let s := fresh in let a := fresh in let h := fresh in
  let s' := fresh in let a' := fresh in let h' := fresh in
  destruct squares as (two & s & a & h & s' & a' & h');
  field [two s a h s' a' h']; repeat split; apply Rgt_not_eq, Rlt_gt; positive ].

(** Where the two sides apply one function to equal arguments, make these the same text. Then use algebra. *)
Ltac same_formula := cbv beta; split_roots; repeat align; algebra
with align := match goal with |- ?ours = ?theirs =>
  let identify x y proof :=
    lazymatch theirs with context [x] => fail | _ => replace x with y by (symmetry; proof ()) end in
  let by_arguments _ := (f_equal; same_formula) in
  match ours with
  | context [sum ?n ?f] => match theirs with context [sum n ?g] =>
      identify (sum n f) (sum n g) ltac:(fun _ => apply sum_ext; intros ? _; same_formula) end
  | context [sqrt (?x + ?y)] => match theirs with context [sqrt (?u + ?v)] =>
      identify (sqrt (x + y)) (sqrt (u + v)) by_arguments end
  | context [ln ?x] => match theirs with context [ln ?y] => identify (ln x) (ln y) by_arguments end
  | context [Rabs ?x] => match theirs with context [Rabs ?y] => identify (Rabs x) (Rabs y) by_arguments end
  | context [Rmin ?x ?y] => match theirs with context [Rmin ?u ?v] =>
      identify (Rmin x y) (Rmin u v) by_arguments end
  | context [Rmax ?x ?y] => match theirs with context [Rmax ?u ?v] =>
      identify (Rmax x y) (Rmax u v) by_arguments end
  end end.

(** Prove an inequality from a fact that differs only in how its two sides are written. *)
Lemma same_sides x y x' y' : x <= y -> x' = x -> y' = y -> x' <= y'.
Proof. congruence. Qed.
Tactic Notation "restate" uconstr(fact) :=
  eapply same_sides; [apply fact; assumption | same_formula | same_formula].
