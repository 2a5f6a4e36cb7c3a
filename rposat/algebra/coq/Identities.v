(** A test for identities, like the tactic [ring] but with rational coefficients. It also rewrites monomials,
    by rules that it takes in the order given. *)
From Coq Require Import QArith Qreals Lra List Reals.
Import ListNotations.
Local Open Scope R_scope.

Definition rational (q : Q) : R := match q with p # 1 => IZR p | p # d => IZR p / IZR (Zpos d) end.
Lemma rational_is q : rational q = Q2R q.
Proof. destruct q as [p []]; try reflexivity. unfold Q2R. cbn. field. Qed.

Inductive expression :=
  | Num (p : Z) (d : positive) | Var (place : nat) | Add (a b : expression) | Mul (a b : expression)
  | Opp (a : expression) | Pow (a : expression) (n : nat).
Fixpoint value (atoms : list R) (e : expression) : R :=
  match e with
  | Num p d => rational (p # d) | Var place => nth place atoms 1 | Add a b => value atoms a + value atoms b
  | Mul a b => value atoms a * value atoms b | Opp a => - value atoms a | Pow a n => value atoms a ^ n
  end.

(** A monomial lists the power of each atom, and may leave out zeros at its end. *)
Definition monomial : Type := list nat.
Fixpoint powers (atoms : list R) (m : monomial) : R :=
  match m with [] => 1 | n :: rest => hd 1 atoms ^ n * powers (tl atoms) rest end.
Fixpoint joined (m d : monomial) : monomial :=
  match m with [] => d | n :: rest => (n + hd O d)%nat :: joined rest (tl d) end.
Fixpoint quotient (m d : monomial) : option monomial :=
  match d with
  | [] => Some m
  | n :: rest => if n <=? hd O m then option_map (cons (hd O m - n)%nat) (quotient (tl m) rest) else None
  end.
Fixpoint same (m d : monomial) : bool :=
  match m with [] => forallb (Nat.eqb O) d | n :: rest => if n =? hd O d then same rest (tl d) else false end.

Lemma powers_first atoms m : powers atoms m = hd 1 atoms ^ hd O m * powers (tl atoms) (tl m).
Proof. destruct m; cbn; ring. Qed.
Lemma joined_is m : forall d atoms, powers atoms (joined m d) = powers atoms m * powers atoms d.
Proof. induction m; intros; cbn; [|rewrite IHm, pow_add, (powers_first atoms d)]; ring. Qed.
Lemma quotient_is d :
  forall m q atoms, quotient m d = Some q -> powers atoms m = powers atoms d * powers atoms q.
Proof.
  induction d as [|n d IH]; cbn; intros m q atoms found; [injection found as <-; ring|].
  destruct (Nat.leb_spec n (hd O m)), (quotient (tl m) d) eqn:rest; try easy. injection found as <-.
  rewrite powers_first, (IH _ _ _ rest), <- (Nat.sub_add n (hd O m)), pow_add, Nat.add_sub by easy. cbn. ring.
Qed.
Lemma same_is m : forall d atoms, same m d = true -> powers atoms m = powers atoms d.
Proof.
  induction m as [|n m IH]; cbn [same]; intros d.
  - induction d as [|[] d IH]; try easy. cbn in *. intros. rewrite <- IH by easy. ring.
  - intros atoms. destruct (Nat.eqb_spec n (hd O d)) as [->|]; [|easy].
    intros. rewrite (powers_first atoms d). cbn. f_equal. auto.
Qed.

Definition polynomial : Type := list (Q * monomial).
Fixpoint with_term (c : Q) (m : monomial) (p : polynomial) : polynomial :=
  match p with
  | [] => [(c, m)]
  | (e, d) :: rest => if same m d then if Qeq_bool (c + e) 0 then rest else (Qred (c + e), d) :: rest
                      else (e, d) :: with_term c m rest
  end.
Definition with_multiple (c : Q) (m : monomial) (p total : polynomial) : polynomial :=
  fold_right (fun '(e, d) => with_term (Qred (c * e)) (joined m d)) total p.
Definition multiplied (p q : polynomial) := fold_right (fun '(c, m) => with_multiple c m q) [] p.
Fixpoint expanded (e : expression) : polynomial :=
  match e with
  | Num p d => [(p # d, [])] | Var place => [(1%Q, repeat O place ++ [1%nat])]
  | Add a b => with_multiple 1 [] (expanded b) (expanded a) | Mul a b => multiplied (expanded a) (expanded b)
  | Opp a => with_multiple (-1) [] (expanded a) []
  | Pow a n => Nat.iter n (multiplied (expanded a)) [(1%Q, [])]
  end.

(** Put the polynomial [v] for the monomial [d], as often as that divides [m], and at most [fuel] times. *)
Fixpoint replaced (fuel : nat) (d : monomial) (v : polynomial) (m : monomial) : polynomial :=
  match fuel, quotient m d with S less, Some q => multiplied v (replaced less d v q) | _, _ => [(1%Q, m)] end.
Definition rewritten (p : polynomial) (rule : expression * expression) : polynomial :=
  match expanded (fst rule), expanded (snd rule) with
  | [(1%Q, d)], v => fold_right (fun '(c, m) => with_multiple c [] (replaced 1000 d v m)) [] p
  | _, _ => p
  end.
Definition vanishes (rules : list (expression * expression)) (e : expression) : bool :=
  forallb (fun '(c, _) => Qeq_bool c 0) (fold_left rewritten rules (expanded e)).

Section Values.
Variable atoms : list R.
Fixpoint worth (p : polynomial) : R :=
  match p with [] => 0 | (c, m) :: rest => Q2R c * powers atoms m + worth rest end.
Fixpoint all_hold (rules : list (expression * expression)) : Prop :=
  match rules with [] => True | (a, b) :: rest => value atoms a = value atoms b /\ all_hold rest end.

Lemma reduced_is q : Q2R (Qred q) = Q2R q.
Proof. apply Qeq_eqR, Qred_correct. Qed.
Lemma with_term_is c m p : worth (with_term c m p) = Q2R c * powers atoms m + worth p.
Proof.
  induction p as [|[e d] p IH]; cbn [with_term worth]; [easy|].
  destruct (same m d) eqn:equal; [rewrite (same_is _ _ _ equal)|cbn [worth]; lra].
  destruct (Qeq_bool _ _) eqn:zero; [|cbn [worth]; rewrite reduced_is, Q2R_plus; ring].
  apply Qeq_bool_eq, Qeq_eqR in zero. rewrite Q2R_plus in zero. nra.
Qed.
Lemma with_multiple_is c m p t : worth (with_multiple c m p t) = Q2R c * powers atoms m * worth p + worth t.
Proof.
  unfold with_multiple. induction p as [|[e d] p IH]; cbn [fold_right worth]; [ring|].
  rewrite with_term_is, IH, reduced_is, Q2R_mult, joined_is. ring.
Qed.
Lemma multiplied_is p q : worth (multiplied p q) = worth p * worth q.
Proof.
  unfold multiplied. induction p as [|[] p IH]; cbn [fold_right worth]; rewrite ?with_multiple_is, ?IH; ring.
Qed.
Lemma expanded_is e : worth (expanded e) = value atoms e.
Proof.
  induction e; cbn [expanded value]; rewrite ?with_multiple_is, ?multiplied_is, ?rational_is;
    cbn [worth powers]; try nra.
  - enough (powers atoms (repeat O place ++ [1%nat]) = nth place atoms 1) by lra.
    generalize atoms. induction place; intros []; cbn; rewrite ?IHplace; try ring. destruct place; cbn; ring.
  - induction n; cbn [Nat.iter nat_rect pow]; [cbn; lra|]. now rewrite multiplied_is, IHe, <- IHn.
Qed.
Lemma replaced_is d v n : powers atoms d = worth v -> forall m, worth (replaced n d v m) = powers atoms m.
Proof.
  intros rule. induction n; intros; cbn [replaced]; [cbn; lra|].
  destruct (quotient m d) eqn:found; [|cbn; lra].
  now rewrite multiplied_is, IHn, (quotient_is _ _ _ _ found), rule.
Qed.
Lemma rewritten_is p a b : value atoms a = value atoms b -> worth (rewritten p (a, b)) = worth p.
Proof.
  rewrite <- !expanded_is. unfold rewritten. cbn [fst snd]. generalize 1000%nat. intros fuel.
  destruct (expanded a) as [|[[[|[]|] []] d] []]; try easy. cbn [worth]. intros rule.
  induction p as [|[] p IH]; [easy|]. cbn [fold_right worth].
  rewrite with_multiple_is, IH, replaced_is; cbn [powers]; lra.
Qed.

Theorem by_ring rules a b :
  all_hold rules -> vanishes rules (Add a (Opp b)) = true -> value atoms a = value atoms b.
Proof.
  intros hold zero. apply Rminus_diag_uniq. change (value atoms (Add a (Opp b)) = 0). rewrite <- expanded_is.
  revert zero. unfold vanishes. generalize (expanded (Add a (Opp b))).
  induction rules as [|[] rules IH]; cbn [fold_left]; intros p.
  - induction p as [|[] p IH]; [easy|]. cbn [forallb worth].
    intros [zero%Qeq_bool_eq%Qeq_eqR ?%IH]%andb_prop. nra.
  - destruct hold as [rule hold]. intros <-%(IH hold). symmetry. now apply rewritten_is.
Qed.
End Values.

(** The proof that a test comes out true, which Coq confirms by running the test. *)
Notation computed := ltac:(vm_cast_no_check (eq_refl true)) (only parsing).
