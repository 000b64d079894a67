"""What safeexec asks of the operating system, in one form for Linux and macOS."""
