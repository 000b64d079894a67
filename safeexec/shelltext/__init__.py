"""What can be known from a line's text."""
