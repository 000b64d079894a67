"""Steps that are judged from a line's text: those that no shim would see, or that have not run yet."""
