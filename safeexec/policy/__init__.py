"""Read the policy files, and say what they decide about a step.

`schema` defines a file, `load` reads the files, `layers` combines them, and `compiler` turns the result into plain
data. That is slow, so a line normally imports only `compiled`, which reads the cached result.
"""
