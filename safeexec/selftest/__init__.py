"""Run the installed safeexec for real in a throwaway place. `demo` and `doctor` are built on this."""
