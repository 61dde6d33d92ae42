"""A whole deployment in one process, for `streamproc demo`."""
