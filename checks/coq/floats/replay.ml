(* Runs Statement.v on the numbers that test_statement.py sends, and prints one table on each line. *)
open Statement

let real _ = Scanf.scanf " %f" Fun.id
let whole _ = Scanf.scanf " %d" Fun.id

(* A table from 1 to n. Functions are written out like this, or each episode would recompute all before it. *)
let table n entry = let stored = Array.init n (fun i -> entry (i + 1)) in fun i -> stored.(i - 1)

let () =
  let states = whole () in let actions = whole () in let horizon = whole () in let episodes = whole () in
  let delta = real () in let gain = real () in let stride = real () in
  let by_state steps f = table steps (fun h -> table states (f h)) in
  let by_cell f = by_state horizon (fun h s -> table actions (f h s)) in
  let by_move steps f = by_state steps (fun h s -> table actions (fun a -> table states (f h s a))) in
  let printed f = ignore (f (Printf.printf "%.17g ")); print_newline () in
  let print_states f = printed (fun put -> by_state horizon (fun h s -> put (f h s))) in
  let print_cells f = printed (fun put -> by_cell (fun h s a -> put (f h s a))) in
  let project z =
    let z = table actions z in
    let clipped threshold a = max (z a -. threshold) 0. in
    let rec bisect low high =
      let middle = (low +. high) /. 2. in
      if high -. low < 1e-15 then middle
      else if total (upto actions) (clipped middle) > 1. then bisect middle high else bisect low middle in
    clipped (bisect (-2.) 2.) in
  let law = by_move horizon (fun _ _ _ -> real) in
  let mean_cost = by_cell (fun _ _ -> real) in
  let world h s a = List.map (fun y -> (law h s a y, (mean_cost h s a, y))) (upto states) in
  let first = by_cell (fun _ _ -> real) in
  let memory = ref (initial first) in
  let k = whole () in
  if k > 0 then begin
    let moves = by_move (horizon + 1) (fun _ _ _ -> real) in
    let costs = by_cell (fun _ _ -> real) in
    let values = by_state (horizon + 1) (fun _ -> real) in
    memory := { k; moves; costs; values; v_ref = by_state (horizon + 1) (fun _ -> real); pi = first }
  end;
  printed (fun put -> put (bound states actions horizon episodes delta gain (float episodes)));
  for _ = 1 to whole () do
    let visit step =
      let state = whole () in let action = whole () in let cost = real () in
      { step; state; action; cost; successor = whole () } in
    let episode = List.map (table horizon visit) (upto horizon) in
    let m = counted !memory episode in
    printed (fun put -> put (expected_cost actions horizon (surely 1) world m.pi));
    print_cells (action_value states actions horizon episodes delta gain m);
    let m = update states actions horizon episodes delta gain stride project !memory episode in
    memory := { m with moves = by_move (horizon + 1) m.moves; costs = by_cell m.costs; pi = by_cell m.pi;
                values = by_state (horizon + 1) m.values; v_ref = by_state (horizon + 1) m.v_ref };
    print_states !memory.v_ref;
    print_cells !memory.pi
  done
