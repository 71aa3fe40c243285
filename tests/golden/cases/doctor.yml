local:
  runs: [doctor --format json]
  # Which toolchains work depends on the machine.
  free: [result]
