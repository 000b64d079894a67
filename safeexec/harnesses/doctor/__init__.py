"""`safeexec doctor`: prove that the guard is on, or say how to mend it."""
