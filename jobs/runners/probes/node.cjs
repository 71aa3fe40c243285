// Loaded into every Node process of a test command. It asks jest and vitest for their JSON report.
const fs = require("fs");
const path = require("path");

const RUNNER = /node_modules\/.*\/(jest|vitest)(?:\.[cm]?js)?$/;
const CHECKER = /[\\/](?:\.bin|bin)[\\/](eslint|prettier|xo|standard|biome|oxlint|tsd|knip|(?:vue-)?tsc)(?:\.[cm]?js)?$/;
const STATUSES = { passed: "passed", failed: "failed" };

function askForReport(runner) {
  const { orders, chosen, record, succeedIf } = require("./record.cjs");
  const given = process.argv.slice(2);
  const has = (pattern) => given.some((word) => pattern.test(word));
  if (has(/^--(?:outputFile|json|version|help|listTests|showConfig|$)|^(?:list|bench|init)$/)) return;
  delete process.env.VERDICTBOT_PROBE; // a runner that a test starts is none of our business

  const report = path.join(__dirname, `report-${process.pid}.json`);
  const usual = has(/^--reporter/) ? [] : ["--reporter=default"];
  const added = runner === "jest" ? ["--json", `--outputFile=${report}`] : [...usual, "--reporter=json", `--outputFile.json=${report}`];
  if (orders.crosswise && !has(/^(?:--bail|-b$)/)) added.push("--bail=0");
  if (orders.crosswise && !has(/^--pass-?with/i)) added.push("--passWithNoTests");
  // Beside the command's own filters, more would widen the run.
  if (chosen.length && !has(/^(?!-|run$)/)) added.push(...(runner === "jest" ? chosen.map(escapeRegex) : chosen));
  process.argv.push(...added);

  succeedIf(() => fs.existsSync(report));
  process.on("exit", () => {
    if (!fs.existsSync(report)) return;
    record({ runner });
    for (const suite of JSON.parse(fs.readFileSync(report, "utf8")).testResults) {
      const file = suite.name;
      const tests = suite.assertionResults;
      if (suite.status === "failed" && !tests.some((test) => test.status === "failed")) {
        record({ file, name: [], status: "broken", message: suite.message });
      }
      for (const test of tests) {
        const name = [...test.ancestorTitles.filter(Boolean), test.title];
        record({ file, name, status: STATUSES[test.status] || "skipped", message: test.failureMessages?.[0] });
      }
    }
  });
}

function escapeRegex(text) {
  return text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
}

// In `eslint . && tsc && vitest`, a mixed tree must get as far as its tests. A compiler still has to write its output.
function passChecker(checker) {
  const { orders, succeedIf } = require("./record.cjs");
  if (!orders.goesOn) return;
  if (!checker.endsWith("tsc") || process.argv.includes("--noEmit")) process.exit(0);
  succeedIf(() => true);
}

// node:test gives each file a process of its own.
function leaveUnlessChosen(file) {
  const { chosen } = require("./record.cjs");
  delete process.env.VERDICTBOT_PROBE;
  const stem = (each) => path.basename(each).replace(/\.\w+$/, "");
  if (chosen.length && !chosen.map(stem).includes(stem(file))) process.exit(0);
}

const isWanted = process.env.VERDICTBOT_PROBE && !process.env.PYTEST_CURRENT_TEST;
if (isWanted && process.argv[1] && require("worker_threads").isMainThread) {
  const program = process.argv[1];
  if (process.env.NODE_TEST_CONTEXT) leaveUnlessChosen(program);
  else if (RUNNER.test(program)) askForReport(RUNNER.exec(program)[1]);
  else if (CHECKER.test(program)) passChecker(CHECKER.exec(program)[1]);
}
