// A reporter for node:test that prints nothing and records each result.
const path = require("path");
const { record, succeedIf } = require("./record.cjs");

module.exports = async function* report(events) {
  record({ runner: "node:test" });
  succeedIf(() => true);
  const titles = [];
  let errors = "";
  for await (const { type, data } of events) {
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type === "test:stderr") errors = (errors + data.message).slice(-2000);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const { file, details } = data;
    const failed = type === "test:fail";
    const standsForFile = data.nesting === 0 && file?.endsWith(path.resolve(data.name));
    if (standsForFile) {
      if (failed) record({ file, name: [], status: "broken", message: errors });
    } else if (data.skip || data.todo || (details.type !== "suite" && details.error?.failureType !== "subtestsFailed")) {
      const status = data.skip || data.todo ? "skipped" : failed ? "failed" : "passed";
      record({ file, name: titles.slice(0, data.nesting + 1), status, message: details.error?.cause ?? details.error });
    }
    errors = "";
  }
};
