# Released results that were wrong. README.md describes the entries.
