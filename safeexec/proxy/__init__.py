"""Open a line, judge a step, close a line."""
