"""A file per verb: each parses and prints, and decides nothing. Files that start with _ are shared by verbs."""
