"""Logs: files, folders, standard input, and Polars or pandas tables."""
