"""The database, files and queue under CANDOR_HOME."""
