"""Work out what a git command would overwrite or drop, with a file for each family of verbs."""
