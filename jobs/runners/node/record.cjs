// What the Node probes share: the options for this run, and the file of results.
const fs = require("fs");
const path = require("path");

const { VERDICTBOT_PROBE_ROOT: root } = process.env;

exports.options = JSON.parse(fs.readFileSync(path.join(__dirname, "options.json"), "utf8"));
exports.chosen = exports.options.files.map((file) => path.join(root, file));

// After every listener for "exit", as jest sets its code in one of its own.
exports.succeedIf = (condition) => {
  const emit = process.emit;
  process.emit = function (event, ...rest) {
    const result = emit.call(this, event, ...rest);
    if (event === "exit" && exports.options.exitZero && condition()) process.exitCode = 0;
    return result;
  };
};

exports.record = (entry) => {
  const file = entry.file && path.relative(root, entry.file.replace(/^file:\/\//, ""));
  const line = JSON.stringify({ ...entry, file, message: String(entry.message || "").slice(0, 2000) });
  fs.appendFileSync(path.join(__dirname, "..", "results.jsonl"), `${line}\n`);
};
