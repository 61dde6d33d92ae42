"""Events, as Kafka messages and Python records bring them."""
