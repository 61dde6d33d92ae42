"""Kafka's clients and topics. Nothing here knows of deployments or workers."""
