revised:
  runs: [&plan plan docs/plans/export.md --format json]
  stored: {answers: *plan, plans: *plan}
  free: &free [title, text]
  base: &base
    .github/verdictbot.yml: "budget_usd: 50"
    package.json: {scripts: {test: vitest}}
    src/orders.ts: "export const orders = [];\n"
  change: &change
    docs/plans/export.md: |
      # Export orders

      The shop needs a nightly export of its orders.

      ## Steps

      1. Add `exportOrders` to `src/export.ts`.
      2. Edit `src/missing.ts`, and run `npm run absent`.
      3. Read the bucket from `process.env.BUCKET`.
      4. Run `tsc --noEmit`.
  model:
    - {title: Critique, about: runs at midnight, answer: {objections: []}}
    - title: Critique
      answer:
        objections:
          - severity: Critical
            issue: Nothing says when it runs.
            at: {path: docs/plans/export.md, line: 3, quote: The shop needs a nightly export}
    - title: FindingVerdict
      answer:
        outcome: confirmed
        citations: [{origin: head, path: src/orders.ts, line: 1, quote: export const orders}]
    - title: Revision
      answer:
        edits: [{path: docs/plans/export.md, first_line: 3, last_line: 3, text: The export runs at midnight., findings: [1]}]
    - {title: Evaluation, about: "List `BUCKET`", except: {}}
    - title: Evaluation
      except:
        N9: {status: NEEDS_UPDATE, at: {path: docs/plans/export.md, line: 9, quote: Read the bucket}, fix: {action: insert_after, text: "   - List `BUCKET` in `.env.example`."}}

waiting:
  runs: [*plan]
  stored: {plans: *plan}
  free: *free
  base: *base
  change: *change
  model:
    - {title: Evaluation, except: {N9: {status: cannot_tell}}}
