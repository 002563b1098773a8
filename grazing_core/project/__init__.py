"""The project folder: settings, runs, records and background jobs."""
