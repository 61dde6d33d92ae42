"""The worker process, and the loops that it runs."""
