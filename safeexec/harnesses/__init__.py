"""Where safeexec plugs into coding clients."""
