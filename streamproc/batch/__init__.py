"""The analysis of whole logs, and the result that it gives."""
