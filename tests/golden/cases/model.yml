findings:
  runs: [&review review --sandbox none --format json --spec ../spec.json --report ../report.json --description ../description.md]
  stored: {answers: *review}
  base:
    .github/verdictbot.yml: "{verify: [], budget_usd: 50}"
    CLAUDE.md: "Amounts are always whole cents.\n"
    README.md: "The rate is nineteen percent.\n"
    docs/adr/0001-cents.md: "# Cents\n\nStatus: Accepted\n\n## Context\n\nA.\n\n## Decision\n\nWe never use floats.\n\n## Consequences\n\nC.\n"
    app/rate.py: "_RATE = 19\n"
  change: {app/rate.py: "_RATE = 0.2 / 0\n"}
  inputs:
    description.md: "## Success metrics\n\n- Every invoice uses the new rate\n"
    spec.json:
      id: RATE-1
      title: Raise the tax rate
      intent: Invoices use the new rate of 20%.
      allowed_paths: [app]
      acceptance_criteria: [The rate is defined in one place]
      verification_commands: ["true"]
      blast_radius: small
      assignee: backend
      max_iterations: 3
    report.json:
      status: ready_for_review
      files_changed: [app/rate.py]
      diff_stats: {added: 1, removed: 1}
      verification: [{command: "true", exit: 0}]
  model:
    - title: CriterionAnswer
      tool: read
      arguments: {path: app/rate.py, first_line: 1, origin: head}
      answer: &met
        outcome: met
        citations: [&code {origin: head, path: app/rate.py, line: 1, quote: _RATE = 0.2 / 0}]
    - {title: CriterionVerification, tool: search, arguments: {strings: [_RATE], folder: ""}, answer: *met}
    - title: SpecAnswer
      tool: list
      arguments: {folder: app}
      answer: &infeasible
        outcome: infeasible
        citations: [*code, {origin: document, path: task, line: 2, quote: Invoices use the new rate}]
    - {title: SpecVerification, tool: diff, arguments: {path: app/rate.py}, answer: *infeasible}
    - title: ChangeReading
      answer:
        faults:
          - {rule: dead-code, code: *code}
          - rule: convention
            code: *code
            stated_rule: {origin: document, path: CLAUDE.md, line: 1, quote: always whole cents}
    - {title: FaultVerification, answer: &confirmed {outcome: confirmed, citations: [*code]}}
    - title: DocsReading
      answer: {mismatches: [{cause: *code, statement: {origin: head, path: README.md, line: 1, quote: nineteen percent}}]}
    - title: AdrReading
      answer:
        contradictions:
          - {cause: *code, statement: {origin: head, path: docs/adr/0001-cents.md, line: 11, quote: never use floats}}
    - {title: ConflictVerification, answer: *confirmed}
    - {title: MetricAnswer, answer: {outcome: not_met, citations: [*code]}}
    - {title: BugSearch, answer: {suspects: [{code: *code}]}}
    - {title: BugVerification, answer: *confirmed}
