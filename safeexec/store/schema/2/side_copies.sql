-- The path or ref where an undo put the work, when it could not go back to its own place.
ALTER TABLE losses ADD COLUMN copied_to TEXT;
