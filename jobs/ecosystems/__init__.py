"""One module or package for each package ecosystem: manifests, default commands, install and cache."""
