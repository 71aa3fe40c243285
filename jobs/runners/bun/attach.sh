# A package script finds the project's own bun before any shim on PATH, so a shim takes its place.
(
  for modules in node_modules "$VERDICTBOT_PROBE_ROOT/node_modules"; do
    [ -e "$modules/.bin/bun" ] && ! cmp -s "$modules/.bin/bun" "$VERDICTBOT_PROBE/installed-bun" || continue
    mkdir -p "$modules/.verdictbot" && mv -f "$modules/.bin/bun" "$modules/.verdictbot/bun" &&
      cp "$VERDICTBOT_PROBE/installed-bun" "$modules/.bin/bun"
  done
) 2>/dev/null || true
