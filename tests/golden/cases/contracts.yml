misreported:
  runs: &review [review --sandbox none --format json --spec ../spec.json --report ../report.json]
  base: &base
    .github/verdictbot.yml: "verify: []"
    app/rate.py: "_RATE = 19\n"
  change: {notes.txt: "A note.\n"}
  inputs:
    spec.json: &spec
      id: RATE-1
      title: Raise the tax rate
      intent: Invoices use the new rate of 20%.
      allowed_paths: [src]
      acceptance_criteria: [{text: The rate is 20, command: grep -q 20 app/rate.py}]
      verification_commands: ["true", test -e app]
      blast_radius: small
      assignee: backend
      max_iterations: 3
    report.json:
      status: ready_for_review
      files_changed: [app/rate.py]
      diff_stats: {added: 6, removed: 1}
      verification: [{command: "true", exit: 1}]

malformed:
  runs:
    - review --format json --spec ../spec.json --report ../bad.json
    - review --format json --spec ../spec.json
    - review --format json --spec ../odd.json --report ../bad.json
  base: *base
  inputs:
    spec.json: *spec
    odd.json: {<<: *spec, assignee: intern}
    bad.json: {status: ready_for_review, files_changed: 3, diff_stats: 3}

bad-diagnosis:
  runs:
    - review --sandbox none --format json --spec ../spec.json --report ../report.json
    - review --sandbox none --format json --spec ../spec.json --report ../bad-fix.json
  base: *base
  change: {notes.txt: "A note.\n"}
  inputs:
    spec.json: &investigation
      <<: *spec
      assignee: debugger
      acceptance_criteria: [{text: The rate is found, command: test -e app/rate.py}]
      verification_commands: [grep -q 20 app/rate.py]
    report.json: &report
      status: diagnostic_ready
      files_changed: []
      diff_stats: {added: 0, removed: 0}
      verification: [{command: grep -q 20 app/rate.py, exit: 2}]
      diagnosis:
        repro_steps: [Make an invoice]
        hypotheses: [{hypothesis: The rate is cached, evidence: [A hunch]}]
        root_cause: app/rate.py has the old rate
        proposed_fix_spec: {<<: *spec, acceptance_criteria: [It is tidy]}
    bad-fix.json: {<<: *report, diagnosis: {proposed_fix_spec: {id: FIX-1}}}

diagnosis:
  runs: *review
  base: *base
  inputs:
    spec.json: *investigation
    report.json:
      <<: *report
      verification: [{command: grep -q 20 app/rate.py, exit: 1}]
      diagnosis:
        symptom: Invoices use 19%
        repro_steps: [Make an invoice]
        hypotheses: [{hypothesis: The rate is old, evidence: ["app/rate.py:1"]}]
        root_cause: app/rate.py has the old rate
        proposed_fix_spec: {<<: *spec, allowed_paths: [app], verification_commands: [grep -q 20 app/rate.py]}
