"""Read a worktree and its repository: files, refs, uncommitted changes, differences and copies."""
