(** Statement.v as an OCaml program on floats, so that tests can run it. No proof depends on this file. *)
From Coq Require Import Reals Extraction ExtrOcamlBasic ExtrOcamlZInt.
From RpoSat Require Import Statement.

Extract Constant R => "float".
Extract Inlined Constant IZR => "float_of_int".
Extract Constant Rplus => "(+.)".
Extract Constant Ropp => "(~-.)".
Extract Inlined Constant Rminus => "(-.)".
Extract Constant Rmult => "( *. )".
Extract Inlined Constant Rdiv => "(/.)".
Extract Inlined Constant Rabs => "abs_float".
Extract Inlined Constant Rle_dec => "((<=) : float -> float -> bool)".
Extract Inlined Constant sqrt => "sqrt".
Extract Inlined Constant ln => "log".
Extract Inlined Constant exp => "exp".
(* Coq extracts its own construction of the reals too, which is never called. *)
Extract Constant ClassicalDedekindReals.sig_forall_dec => "fun _ -> assert false".
Extract Constant Rabst => "fun _ -> nan".
Extract Constant Rrepr => "fun _ -> assert false".
Set Warnings "-extraction-opaque-accessed".
Definition action_value := Statement.Q.  (* OCaml's name for Q itself would clash with the rationals *)
Extraction "statement.ml" initial update action_value expected_cost bound.
