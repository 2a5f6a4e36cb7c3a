"""The numbered statements, model-derived from the papers' prose and from later restatements."""

from rposat import Statement

STATEMENTS = [
    Statement(
        "algorithm-1",
        "Start at Q = H and play greedily. Each visit moves Q toward its target plus a bonus.",
        "definition",
        [
            r"Q \leftarrow (1-\alpha_t) Q + \alpha_t [r + V_{h+1}(x') + b_t],\quad V = \min(H, \max_a Q)",
            r"\alpha_t = \frac{H+1}{H+t},\quad b_t = c\sqrt{H^3 \iota/t},\quad \iota = \ln(SAT/p)",
        ],
        implemented_if=["initial-values", "greedy", "q-update", "v-cap", "q-unrolled"],
    ),
    Statement(
        "eq-4.2",
        "After one visit the initial value has no weight, and the weights of the visits sum to 1.",
        "always",
        [
            r"\alpha_t^0 = \prod_{j \leq t} (1-\alpha_j),\quad"
            r"\alpha_t^i = \alpha_i \prod_{i < j \leq t} (1-\alpha_j)",
            r"\alpha_t^0 = 0,\quad \sum_i \alpha_t^i = 1 \quad (t \geq 1)",
        ],
        rests_on="algorithm-1",
        claims="weights-sum",
        proofs="sum-is-one",
    ),
    Statement(
        "eq-4.3",
        "Q is the weighted mean of its targets.",
        "always",
        r"Q^k = \alpha_t^0 H + \sum_i \alpha_t^i [r + V^{k_i}_{h+1}(x'_i) + b_i]",
        rests_on=["algorithm-1", "eq-4.2"],
        claims="q-unrolled",
    ),
    Statement(
        "lemma-4.1",
        "The weights favour recent visits, none is large, and each visit weighs 1 + 1/H over all time.",
        "always",
        [
            r"1/\sqrt{t} \leq \sum_i \alpha_t^i/\sqrt{i} \leq 2/\sqrt{t}",
            r"\max_i \alpha_t^i \leq 2H/t,\quad \sum_i (\alpha_t^i)^2 \leq 2H/t",
            r"\sum_{t \geq i} \alpha_t^i = 1 + 1/H",
        ],
        rests_on="eq-4.2",
        claims=["weights-roots", "weights-small", "weights-total"],
        proofs=["roots-bounds", "largest-weight", "squares-bound", "total-weight"],
    ),
    Statement(
        "lemma-4.2",
        "The error of Q is a weighted mean of the next step's errors, the noise and the bonuses.",
        "always",
        r"Q^k - Q^* = \alpha_t^0 (H - Q^*) + \sum_i \alpha_t^i [\phi_i + r_i + V^*_{h+1}(x'_i) - Q^* + b_i]",
        "φ_i is V^k − V* at the next state of visit i; rewards may be random, unlike the paper's",
        rests_on="eq-4.3",
        claims="error-recursion",
    ),
    Statement(
        "eq-4.5",
        "With probability 1 − p, the weighted noise is within the bonus at every cell and count.",
        "probability",
        r"\left|\sum_i \alpha_t^i [r_i + V^*_{h+1}(x'_i) - Q^*]\right| \leq c\sqrt{H^3 \iota/t}",
        "c is large enough; we derive c ≥ 1 where S·A·T ≥ 4p",
        rests_on="lemma-4.1",
        claims="concentration",
    ),
    Statement(
        "lemma-4.3",
        "Q is optimistic, by no more than the next step's errors and twice the bonuses.",
        "likely",
        [
            r"0 \leq Q^k - Q^* \leq \alpha_t^0 H + \sum_i \alpha_t^i \phi_i + \beta_t",
            r"\beta_t = 2 \sum_i \alpha_t^i b_i \leq 4c\sqrt{H^3 \iota/t}",
        ],
        rests_on=["lemma-4.1", "lemma-4.2", "eq-4.5"],
        given="the event (4.5) holds",
        claims=["q-optimistic", "q-error-bound"],
        # It has a hundredth of the bonus, so it shows that the bonus is needed, and refutes nothing.
        witnesses="small-bonus",
    ),
    Statement(
        "eq-4.6",
        "Along a trajectory, the gap between V and the policy's value is bounded by that of the next step.",
        "likely",
        r"\delta_h \leq \alpha_t^0 H + \sum_i \alpha_t^i \phi_i + \beta_t"
        r" - \phi_{h+1} + \delta_{h+1} + \xi_{h+1}",
        "δ = V^k − V^π and φ = V^k − V* at the visited states, and ξ is a martingale difference",
        rests_on="lemma-4.3",
        claims="gap-recursion",
    ),
    Statement(
        "theorem-1",
        "The regret is O(√(H⁴SATι)).",
        "order",
        [
            r"\mathrm{Regret}(K) = O(\sqrt{H^4 SAT \iota})",
            r"\mathrm{Regret}(k) \leq (e-1) H\,(SAH + 8c\sqrt{H^3 SAk\iota}) + \sqrt{2H^3 k \iota}",
        ],
        "(4.5) holds, and so does Azuma's bound on the sum of ξ; the explicit constants are ours",
        rests_on=["lemma-4.1", "lemma-4.3", "eq-4.6"],
        claims=["martingale", "regret-bound"],
    ),
    Statement(
        "ucb-advantage",
        "The algorithm of Zhang et al. (2020) lowers Q stage by stage, and sets each reference once.",
        "definition",
        r"e_1 = H,\quad e_{i+1} = \lfloor (1 + 1/H) e_i \rfloor,\quad N_0 = c_4 SAH^6 \iota",
        "the two bonuses and their constants are as we read them, which is unconfirmed",
        implemented_if=["greedy", "stage-update", "v-max", "reference-once"],
        title="UCB-Advantage",
    ),
    Statement(
        "proposition-4",
        "UCB-Advantage's Q is optimistic, and never rises.",
        "likely",
        r"Q^* \leq Q^{k+1} \leq Q^k",
        "an event of probability 1 − poly(H, T)·p holds; we take p = δ/(H²T⁴)",
        rests_on="ucb-advantage",
        claims=["stage-optimistic", "q-falls"],
        title="Zhang: Prop. 4",
    ),
    Statement(
        "corollary-6",
        "UCB-Advantage's reference, once set, is within 1/√H above V*.",
        "likely",
        r"V^* \leq V^{\mathrm{ref}} \leq V^* + 1/\sqrt{H}",
        "c₄ is large enough; we derive 500, and the default audit tests the stronger claim with 20",
        rests_on="proposition-4",
        claims="reference-accurate",
        title="Zhang: Cor. 6",
    ),
]
