# Sourced before a test command. Each runner's probe then appends its results to $VERDICTBOT_PROBE/../results.jsonl.
# Where a script resets the variables that lead to a probe, that probe stays silent and the command still works.
export VERDICTBOT_PROBE="$VERDICTBOT_EXCHANGE/verdictbot-probe"
unset $VERDICTBOT_TEST_VARIABLES
(
  rm -rf "$VERDICTBOT_PROBE" && mkdir "$VERDICTBOT_PROBE" && cd "$VERDICTBOT_PROBE" || exit
  tar -xf ../probes.tar
  for shim in bin/*; do command -v "${shim#bin/}" >/dev/null || rm "$shim"; done
) 2>/dev/null || true
export VERDICTBOT_PROBE_ROOT="$(cd "./$VERDICTBOT_PROBE_ROOT" && pwd -P)"
export PATH="$VERDICTBOT_PROBE/bin:$PATH"
if [ -e "$VERDICTBOT_PROBE/attach.sh" ]; then . "$VERDICTBOT_PROBE/attach.sh"; fi
