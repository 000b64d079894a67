"""A command proxy between coding agents and the shell. Every line imports this file, so it imports nothing."""

__version__ = "0.1.0"
