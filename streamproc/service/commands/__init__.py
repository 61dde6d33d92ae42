"""What an operator asks of a deployment, or does to it."""
