export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$VERDICTBOT_PROBE/python"
# A second way in, for scripts that set their own PYTHONPATH.
(
  for packages in "$HOME"/venv/lib/python*/site-packages .venv/lib/python*/site-packages; do
    echo "$VERDICTBOT_PROBE/python" >"$packages/verdictbot-probe.pth"
  done
) 2>/dev/null || true
