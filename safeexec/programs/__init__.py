"""Work out what a guarded program's step would do, and what it puts at risk. Nothing here changes anything."""
