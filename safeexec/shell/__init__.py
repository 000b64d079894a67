"""Read shell text and command-line arguments without running anything."""
