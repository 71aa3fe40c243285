#!/bin/sh
# The start of every shim. A shim stands in for a program at the front of PATH, and ends by running the real one.

# Sets $real. Folders whose path holds one of the arguments are passed over.
find_real() {
  real=
  IFS=:
  for folder in $PATH; do
    for skipped in /verdictbot-probe/bin "$@"; do
      case "$folder" in *"$skipped"*) continue 2 ;; esac
    done
    if [ -f "$folder/${0##*/}" ] && [ -x "$folder/${0##*/}" ]; then real="$folder/${0##*/}" && break; fi
  done
  unset IFS
}

# Fails for a program that a test starts, whose results are not the suite's.
is_probing() {
  for variable in $VERDICTBOT_TEST_VARIABLES; do eval "[ -z \"\$$variable\" ]" || return; done
  [ -n "$VERDICTBOT_PROBE" ]
}

# junit_file RUNNER prints a new path. JUnit XML that is written there counts as that runner's results.
junit_file() {
  mkdir -p "$VERDICTBOT_PROBE/junit/$1" && echo "$(mktemp "$VERDICTBOT_PROBE/junit/$1/XXXXXX").xml"
}

# read_output MODULE:CLASS ARGUMENT... runs the real program through wrap.py, if that is possible here.
read_output() {
  reader=$1 && shift
  is_probing && command -v python3 >/dev/null && exec python3 -I "$VERDICTBOT_PROBE/wrap.py" "$reader" "$real" "$@"
}

