"""What a step would do and what it puts at risk. Nothing here changes anything."""
