/* RPO-SAT (Wu et al., 2022, Algorithm 1), as a program that rposat can test.
 *
 *     cc -O2 -o rpo_sat rpo_sat.c -lm
 *     rposat run random --agent exec:./rpo_sat --from auto
 *
 * Steps, states and actions count from 0. Counts are doubles, since a snapshot's may be 10^18. */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STATE(h, s) ((size_t)(h) * S + (size_t)(s))
#define CELL(h, s, a) (STATE(h, s) * A + (size_t)(a))

static int S, A, H, lagged, half_step;
static double K, k, delta, bonus_scale, L, L1, ell;
static double *visits, *cost_sums, *moves, *policy, *q, *bonus; /* for each cell; moves for each next state too */
static double *value_sums, *v, *v_ref;                          /* for each state, with zeros after the last step */
static double *states, *actions, *costs, *transitions;          /* as they were last sent */

static double *zeros(size_t count) {
    double *array = calloc(count + 1, sizeof *array);
    if (!array) perror("rpo_sat"), exit(1);
    return array;
}

/* Line 1. */
static void start(void) {
    size_t cells = CELL(H, 0, 0);
    visits = zeros(cells), cost_sums = zeros(cells), moves = zeros(cells * S);
    policy = zeros(cells), q = zeros(cells), bonus = zeros(cells);
    value_sums = zeros(STATE(H + 1, 0)), v = zeros(STATE(H + 1, 0)), v_ref = zeros(STATE(H + 1, 0));
    for (size_t cell = 0; cell < cells; cell++) policy[cell] = 1.0 / A;
    L = log(2.0 * cells * K / (delta / 5));
    L1 = log(2.0 * cells * H * K / (delta / 5));
    ell = log(3.0 * cells * H * K / (delta / 5));
}

/* Line 4. */
static void count(void) {
    for (int h = 0; h < H; h++) {
        size_t cell = CELL(h, states[h], actions[h]);
        visits[cell] += 1;
        cost_sums[cell] += costs[h];
        moves[cell * S + (size_t)states[h + 1]] += 1;
    }
}

static double empirical_mean(size_t cell, const double *values) {
    double sum = 0;
    for (int y = 0; y < S; y++) sum += moves[cell * S + y] * values[y];
    return sum / visits[cell];
}

/* Lines 7 and 8. Term (iii) is undefined at one visit, so the classic bonus is used there. */
static double bonus_of(size_t cell, const double *next_v, const double *next_ref) {
    double n = visits[cell], term_i = sqrt(2 * L1 / n), classic = term_i + H * sqrt(4 * S * ell / n);
    if (n < 2) return classic;
    double mean = empirical_mean(cell, next_ref), variance = 0, term_iii = 0;
    for (int y = 0; y < S; y++) {
        double p = moves[cell * S + y] / n;
        variance += p * (next_ref[y] - mean) * (next_ref[y] - mean);
        term_iii += (sqrt(2 * p * (1 - p) * L / (n - 1)) + 7 * L / (3 * n)) * fabs(next_v[y] - next_ref[y]);
    }
    double term_ii = sqrt(6 * variance * L / n) + sqrt(4 * H * L / (S * n)) + 8 * sqrt(S) * H * L / (3 * n);
    double unset_states = 2 * pow(S, 1.5) * pow(A * K, 0.25) * pow(H, 1.75) * sqrt(L);
    double term_iv = sqrt(4 * H * ell / n) + 7 * L * S * H / (3 * n) + unset_states / n;
    return fmin(term_i + term_ii + term_iii + term_iv, classic);
}

/* Lines 5 to 14. A cell that was never visited keeps Q = 0. */
static void evaluate_policy(void) {
    for (int h = H - 1; h >= 0; h--) {
        const double *next_v = v + STATE(h + 1, 0), *next_ref = v_ref + STATE(h + 1, 0);
        for (int s = 0; s < S; s++) {
            v[STATE(h, s)] = 0;
            for (size_t cell = CELL(h, s, 0); cell < CELL(h, s, A); cell++) {
                if (visits[cell] == 0) continue;
                bonus[cell] = bonus_scale * bonus_of(cell, next_v, next_ref);
                q[cell] = fmax(cost_sums[cell] / visits[cell] + empirical_mean(cell, next_v) - bonus[cell], 0);
                v[STATE(h, s)] += q[cell] * policy[cell];
            }
        }
    }
}

/* The nearest distribution is max(x - level, 0). The level rises until the entries above it stay the same. */
static void project(double *x) {
    double level = -INFINITY;
    for (int above = A + 1;;) {
        double sum = 0;
        int still_above = 0;
        for (int a = 0; a < A; a++)
            if (x[a] > level) sum += x[a], still_above++;
        if (still_above >= above) break;
        above = still_above, level = (sum - 1) / above;
    }
    for (int a = 0; a < A; a++) x[a] = fmax(x[a] - level, 0);
}

/* Line 16. */
static void step_policy(void) {
    double eta = (half_step ? 0.5 : 1) / (H * sqrt(A * k));
    for (size_t cell = 0; cell < CELL(H, 0, 0); cell++) policy[cell] -= eta * q[cell];
    for (size_t state = 0; state < STATE(H, 0); state++) project(policy + state * A);
}

/* Lines 18 to 20. */
static void update_references(void) {
    for (int h = 0; h < H; h++) value_sums[STATE(h, states[h])] += v[STATE(h, states[h])];
    for (size_t state = 0; state < STATE(H, 0); state++) {
        double n = 0;
        for (int a = 0; a < A; a++) n += visits[state * A + a];
        if (n * n >= pow(S, 3) * A * pow(H, 3) * k) v_ref[state] = value_sums[state] / n;
    }
}

static void update(void) {
    k += 1;
    if (!lagged) count();
    evaluate_policy();
    if (lagged) count();
    step_policy();
    update_references();
}

/* The rest is the protocol. Seventeen digits give back the same double. */
static void print(const char *name, const double *numbers, size_t count) {
    fputs(name, stdout);
    for (size_t i = 0; i < count; i++) printf(" %.17g", numbers[i]);
    putchar('\n');
}

static void answer(void) {
    print("policy", policy, CELL(H, 0, 0));
    print("q", q, CELL(H, 0, 0));
    print("bonus", bonus, CELL(H, 0, 0));
    print("v", v, STATE(H, 0));
    print("v_ref", v_ref, STATE(H, 0));
    puts("end");
    fflush(stdout);
}

/* A snapshot lists each (h, s, a, s') that was seen, and then how often. */
static void restore_counts(const double *counts, size_t rows) {
    for (size_t row = 0; row < rows; row++) {
        const double *seen = transitions + 4 * row;
        size_t cell = CELL(seen[0], seen[1], seen[2]);
        visits[cell] += counts[row];
        moves[cell * S + (size_t)seen[3]] = counts[row];
    }
}

int main(void) {
    puts("rposat 1 restore");
    fflush(stdout);
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
        double *x = zeros(strlen(line) / 2), **keep = NULL;
        size_t size = 0;
        const char *name = strtok(line, " \n");
        for (char *word; (word = strtok(NULL, " \n"));) x[size++] = atof(word);
#define ON(word) else if (!strcmp(name, word))
        if (!name) {}
        ON("sizes") S = x[0], A = x[1], H = x[2];
        ON("episodes") K = x[0];
        ON("delta") delta = x[0];
        ON("bonus_scale") bonus_scale = x[0];
        ON("lagged") lagged = x[0];
        ON("half_step") half_step = x[0];
        ON("start") start(), answer();
        ON("episode") k = x[0];
        ON("transitions") keep = &transitions;
        ON("transition_counts") restore_counts(x, size);
        ON("cost_sums") keep = &cost_sums;
        ON("value_sums") keep = &value_sums;
        ON("v_ref") memcpy(v_ref, x, size * sizeof *x);
        ON("policy") keep = &policy;
        ON("restore") answer();
        ON("states") keep = &states;
        ON("actions") keep = &actions;
        ON("costs") keep = &costs;
        ON("update") update(), answer();
        free(keep ? *keep : x);
        if (keep) *keep = x;
    }
    free(line);
    return 0;
}
