(** The claims are not vacuous: an MDP meets their hypotheses, at a K at which the bound says something. *)
From Coq Require Import Reals ZArith List Lia Lra.
From Interval Require Import Tactic.
From RpoSat Require Import Statement Projection.
Import ListNotations.
Local Open Scope R_scope.

(** Two states, actions and steps. Action 1 costs 0 or 1 by the toss of a coin, which also picks the next
    state. Action 2 costs 1, and stays. *)
Definition coin_world (h s a : Z) : law (R * Z) :=
  if (a =? 1)%Z then [(1 / 2, (0, 1%Z)); (1 / 2, (1, 2%Z))] else surely (1, s).
Definition uniform : policy := fun _ _ _ => 1 / 2.
Definition project (z : Z -> R) : Z -> R := projection 2 z ltac:(lia).
Definition many : Z := 40000000000.

Theorem hypotheses_hold : hypotheses 2 2 2 many (1 / 10) (surely 1%Z) coin_world 1 uniform project.
Proof.
  assert (coin : forall h s a, among 2 s ->
                 is_law (fun '(c, y) => 0 <= c <= 1 /\ among 2 y) (coin_world h s a)).
  { intros h s a inside. unfold coin_world, among in *. destruct (a =? 1)%Z; (split; [|cbn; lra]).
    - intros p x [[= <- <-]|[[= <- <-]|[]]]; repeat split; lra || lia.
    - intros p x [[= <- <-]|[]]; repeat split; lra || lia. }
  split; [easy|]. split; [lra|]. split; [lra|]. split; [|split].
  - split; [|auto]. split; [|cbn; lra]. intros p x [[= <- <-]|[]]. unfold among. split; [lra | lia].
  - unfold uniform. split; [intros; lra | unfold sum; change (upto 2) with [1; 2]%Z; cbn; lra].
  - intros z. apply projection_is_nearest.
Qed.

Theorem states_are_few : 2 <= 2 * (L 2 2 2 many (1 / 10)) ^ 2.
Proof. unfold L, many. interval. Qed.

(** Regret is at most HK whatever is played. With either gain, the bound is below that. *)
Theorem bound_is_not_trivial gain : 1 <= gain <= root4 2 ->
  bound 2 2 2 many (1 / 10) gain (IZR many) < 2 * IZR many.
Proof.
  intros [least most]. assert (gain <= 6 / 5) by (eapply Rle_trans; [exact most | unfold root4; interval]).
  unfold bound, G, W, epsilon0, S_bar, R_bar, D_bar, beta, kappa, C0, root4, ell, L1, many. interval.
Qed.
