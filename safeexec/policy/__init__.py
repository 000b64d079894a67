"""Effects, verdicts, and the files that set them."""
