"""The one path resolver, the database and its migrations, locks."""
