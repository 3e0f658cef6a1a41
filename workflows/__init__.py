"""One function a user action, for the pages and the command alike."""
