# Sourced before a test command. Each runner then appends its results to $VERDICTBOT_PROBE/../results.jsonl.
# Where a script resets PATH, PYTHONPATH or NODE_OPTIONS, a probe stays silent and the command is none the worse.
export VERDICTBOT_PROBE="$VERDICTBOT_EXCHANGE/verdictbot-probe"
unset PYTEST_CURRENT_TEST NODE_TEST_CONTEXT
(
  rm -rf "$VERDICTBOT_PROBE" && mkdir "$VERDICTBOT_PROBE" && cd "$VERDICTBOT_PROBE" || exit
  tar -xf ../probes.tar
  for tool in node go cargo; do command -v "$tool" >/dev/null || rm "bin/$tool"; done
  # A second way in for pytest, for scripts that set their own PYTHONPATH.
  for packages in "$HOME"/venv/lib/python*/site-packages "$OLDPWD"/.venv/lib/python*/site-packages; do
    echo "$VERDICTBOT_PROBE/python" >"$packages/verdictbot-probe.pth"
  done
) 2>/dev/null || true
export VERDICTBOT_PROBE_ROOT="$(cd "./$VERDICTBOT_PROBE_ROOT" && pwd -P)"
export PATH="$VERDICTBOT_PROBE/bin:$PATH"
export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$VERDICTBOT_PROBE/python"
if [ -e "$VERDICTBOT_PROBE/node.cjs" ]; then
  export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }--require \"$VERDICTBOT_PROBE/node.cjs\""
fi
