# For scripts that set their own PYTHONPATH, and projects that have their own sitecustomize.
(
  for packages in "$HOME"/venv/lib/python*/site-packages .venv/lib/python*/site-packages; do
    printf '%s\n' "$VERDICTBOT_PROBE/python" \
      'import os; "VERDICTBOT_PROBE" in os.environ and __import__("verdictbot_start")' >"$packages/verdictbot-start.pth"
  done
) 2>/dev/null || true
