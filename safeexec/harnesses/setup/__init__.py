"""`safeexec setup`: put safeexec into a harness's settings, and take it out again."""
