failed-tasks:
  runs: [&team team --format json]
  subject: "[FEAT-shop-01] - Add the cart"
  base: &base
    .github/verdictbot.yml: "verify: ['true']"
    .gitignore: "plans/\n"
    README.md: "Start with `src/legacy.py`.\n"
    src/legacy.py: "_OLD = 1\n"
  change: {src/cart.py: "_TOTAL = 1\n"}
  untracked:
    plans/feat-shop-team-state.json:
      metadata: &metadata {branch: feat-shop, slug: shop}
      gate_iterations: 0
      tasks:
        - &task
          id: FEAT-shop-01
          title: Add the cart
          description: "**Acceptance Criteria:**\n\n- [ ] The project's verification command passes\n"
          type: FEAT
          status: completed
          blocked_by: []
          reviewed: false
        - {<<: *task, id: FEAT-shop-02}

failed-gate:
  runs: [*team]
  stored: {team: *team}
  subject: "[FEAT-shop-01] - Add the cart"
  base: *base
  change: {src/cart.py: "_TOTAL = 1\n", tests/cart.txt: "1\n", src/legacy.py: null}
  untracked:
    plans/feat-shop-team-state.json:
      metadata: *metadata
      gate_iterations: 0
      tasks: [*task, {<<: *task, id: GATE-shop-01, type: GATE, status: pending, blocked_by: [FEAT-shop-01]}]
