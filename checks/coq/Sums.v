(** Finite sums: over a list, and over the whole numbers from 1 to n. *)
From Coq Require Import Reals ZArith List Lia Lra.
From RpoSat Require Import Statement.
Import ListNotations.
Local Open Scope R_scope.

Section Totals.
Context {X : Type}.
Implicit Types (xs : list X) (f g : X -> R).

Lemma total_nil f : total [] f = 0.
Proof. reflexivity. Qed.
Lemma total_cons x xs f : total (x :: xs) f = f x + total xs f.
Proof. reflexivity. Qed.
Lemma total_app xs ys f : total (xs ++ ys) f = total xs f + total ys f.
Proof. induction xs; cbn [app]; rewrite ?total_nil, ?total_cons; lra. Qed.
Lemma total_plus xs f g : total xs (fun x => f x + g x) = total xs f + total xs g.
Proof. induction xs; rewrite ?total_nil, ?total_cons; lra. Qed.
Lemma total_scale xs c f : total xs (fun x => c * f x) = c * total xs f.
Proof. induction xs as [|x xs IH]; rewrite ?total_nil, ?total_cons, ?IH; ring. Qed.
Lemma total_const xs c : total xs (fun _ => c) = INR (length xs) * c.
Proof. induction xs as [|x xs IH]; [cbn; ring|]. cbn [length]. rewrite total_cons, S_INR, IH. ring. Qed.

Lemma total_le xs f g : (forall x, In x xs -> f x <= g x) -> total xs f <= total xs g.
Proof.
  induction xs; intros below; rewrite ?total_nil, ?total_cons; [lra|].
  apply Rplus_le_compat; auto with datatypes.
Qed.
Lemma total_ext xs f g : (forall x, In x xs -> f x = g x) -> total xs f = total xs g.
Proof. intros same. apply Rle_antisym; apply total_le; intros x inside; rewrite (same x inside); lra. Qed.
Lemma total_zero xs f : (forall x, In x xs -> f x = 0) -> total xs f = 0.
Proof. intros zero. rewrite (total_ext _ _ _ zero), total_const. ring. Qed.
Lemma total_nonneg xs f : (forall x, In x xs -> 0 <= f x) -> 0 <= total xs f.
Proof. intros. rewrite <- (total_zero xs (fun _ => 0)); auto using total_le. Qed.
End Totals.

Lemma total_map {X Y} (m : X -> Y) xs f : total (map m xs) f = total xs (fun x => f (m x)).
Proof. unfold total. now rewrite map_map. Qed.
Lemma total_swap {X Y} (xs : list X) (ys : list Y) f :
  total xs (fun x => total ys (f x)) = total ys (fun y => total xs (fun x => f x y)).
Proof.
  induction xs as [|x xs IH]; [symmetry; now apply total_zero|].
  rewrite total_cons, IH, <- total_plus. reflexivity.
Qed.

Lemma in_upto n i : In i (upto n) <-> among n i.
Proof.
  unfold upto, among. rewrite in_map_iff. split.
  - intros (m & <- & inside%in_seq). lia.
  - intros. exists (Z.to_nat i). rewrite in_seq. lia.
Qed.
Lemma upto_last n : (1 <= n)%Z -> upto n = upto (n - 1) ++ [n].
Proof.
  intros. unfold upto. replace (Z.to_nat n) with (S (Z.to_nat (n - 1))) by lia.
  rewrite seq_S, map_app. cbn [map]. do 2 f_equal. lia.
Qed.

Section Sums.
Implicit Types (n : Z) (f g : Z -> R).

Lemma sum_last n f : (1 <= n)%Z -> sum n f = sum (n - 1) f + f n.
Proof. intros. unfold sum. rewrite upto_last, total_app, total_cons, total_nil by easy. ring. Qed.
Lemma sum_plus n f g : sum n (fun i => f i + g i) = sum n f + sum n g.
Proof. apply total_plus. Qed.
Lemma sum_scale n c f : sum n (fun i => c * f i) = c * sum n f.
Proof. apply total_scale. Qed.
Lemma sum_const n c : (0 <= n)%Z -> sum n (fun _ => c) = IZR n * c.
Proof. intros. unfold sum, upto. now rewrite total_const, map_length, seq_length, INR_IZR_INZ, Z2Nat.id. Qed.
Lemma sum_le n f g : (forall i, among n i -> f i <= g i) -> sum n f <= sum n g.
Proof. intros. apply total_le. intros i ?%in_upto. auto. Qed.
Lemma sum_ext n f g : (forall i, among n i -> f i = g i) -> sum n f = sum n g.
Proof. intros. apply total_ext. intros i ?%in_upto. auto. Qed.
Lemma sum_zero n f : (forall i, among n i -> f i = 0) -> sum n f = 0.
Proof. intros. apply total_zero. intros i ?%in_upto. auto. Qed.
Lemma sum_nonneg n f : (forall i, among n i -> 0 <= f i) -> 0 <= sum n f.
Proof. intros. apply total_nonneg. intros i ?%in_upto. auto. Qed.
Lemma sum_swap n m (f : Z -> Z -> R) : sum n (fun i => sum m (f i)) = sum m (fun j => sum n (fun i => f i j)).
Proof. apply total_swap. Qed.

Lemma sum_single n j f : among n j -> (forall i, among n i -> i <> j -> f i = 0) -> sum n f = f j.
Proof.
  unfold among. intros [first last]. revert n last.
  apply (Zlt_lower_bound_ind (fun n => (forall i, (1 <= i <= n)%Z -> i <> j -> f i = 0) -> sum n f = f j)).
  intros n IH last zero. rewrite sum_last by lia. destruct (Z.eq_dec n j) as [->|].
  - rewrite sum_zero; [ring|]. unfold among. intros. apply zero; lia.
  - rewrite IH, (zero n); try lia; [ring|]. intros. apply zero; lia.
Qed.
End Sums.
