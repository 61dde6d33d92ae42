"""A client for Confluent's Schema Registry, and for the servers that copy its API."""

from streamproc.errors import StreamprocError


class RegistryUnavailable(StreamprocError):
    """The registry gave no usable answer. The events are not at fault: read them again later."""
