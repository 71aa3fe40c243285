#!/bin/sh
# Stands in for node, go and cargo at the front of PATH.
tool=${0##*/}
real=
IFS=:
for folder in $PATH; do
  case "$folder" in */verdictbot-probe/bin | */yarn--* | */xfs-*) continue ;; esac
  if [ -f "$folder/$tool" ] && [ -x "$folder/$tool" ]; then real="$folder/$tool" && break; fi
done
unset IFS
[ -n "$VERDICTBOT_PROBE" ] && [ -z "$NODE_TEST_CONTEXT$PYTEST_CURRENT_TEST" ] || exec "$real" "$@"

if [ "$tool" != node ]; then
  [ "$1" = test ] && command -v python3 >/dev/null && exec python3 -I "$VERDICTBOT_PROBE/compiled.py" "$real" "$@"
  exec "$real" "$@"
fi

case "$NODE_OPTIONS" in
  *verdictbot-probe/node.cjs*) ;;
  *) export NODE_OPTIONS="$NODE_OPTIONS --require \"$VERDICTBOT_PROBE/node.cjs\"" ;;
esac
case "$NODE_OPTIONS $* " in
  *verdictbot-probe/reporter.cjs*) ;;
  *" --test "*)
    major=$("$real" --version) && major=${major#v} && major=${major%%.*}
    [ "$major" -ge 20 ] || exec "$real" "$@"
    # Reporters and destinations pair up in order, and naming one reporter drops the default.
    usual=tap && [ "$major" -ge 23 ] && usual=spec
    case "$NODE_OPTIONS $*" in
      *--test-reporter-destination*) theirs= ;;
      *--test-reporter*) theirs="--test-reporter-destination=stdout" ;;
      *) theirs="--test-reporter=$usual --test-reporter-destination=stdout" ;;
    esac
    # Ours prints nothing, but Node syncs its destination, which fails on /dev/null.
    ours="--test-reporter=\"$VERDICTBOT_PROBE/reporter.cjs\" --test-reporter-destination=\"$VERDICTBOT_PROBE/empty\""
    export NODE_OPTIONS="$ours $theirs $NODE_OPTIONS"
    ;;
esac
exec "$real" "$@"
