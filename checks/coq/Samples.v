(** What the concentration inequalities are about: averages of samples, and a source that is sampled in only
    some rounds of a process. *)
From Coq Require Import Reals ZArith List.
From RpoSat Require Import Statement Laws.
Import ListNotations.
Local Open Scope R_scope.

Definition size {Y} (ys : list Y) : R := INR (length ys).
Definition average {Y} (ys : list Y) (f : Y -> R) : R := total ys f / size ys.
(** The share of the samples that fall in the category y, and the probability of that category. *)
Definition share {Y} (ys : list Y) (category : Y -> Z) (y : Z) : R :=
  average ys (fun sample => mark (category sample = y)).
Definition probability {Y} (d : law Y) (category : Y -> Z) (y : Z) : R :=
  chance d (fun sample => category sample = y).
(** p/q, or 1 if either is 0. So its logarithm is always defined. *)
Definition ratio (p q : R) : R := if Rlt_dec 0 (p * q) then p / q else 1.

Section Source.
Context {X Y : Type} (allowed : X -> Prop) (next : list X -> law X) (sample : X -> option Y).

(** Whether a round gives a sample may depend on the past. If it does give one, that has the law d. *)
Definition is_source (d : law Y) : Prop := forall past (g : Y -> R), Forall allowed past ->
  mean (next past) (fun x => match sample x with Some y => g y | None => 0 end)
  = mean (next past) (fun x => match sample x with Some _ => 1 | None => 0 end) * mean d g.
Definition collected (run : list X) : list Y :=
  flat_map (fun x => match sample x with Some y => [y] | None => [] end) run.
End Source.
