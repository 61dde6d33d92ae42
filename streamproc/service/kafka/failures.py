"""How Kafka can fail, and what to tell the user."""

import aiokafka.errors
import kafka.errors

from streamproc.service.kafka.tokens import TokenUnavailable

# What a broker that is away, slow or has changed its mind can cause.
KAFKA_ERRORS = (
    aiokafka.errors.KafkaError,
    aiokafka.errors.ConsumerStoppedError,
    aiokafka.errors.IllegalOperation,  # Sending with a producer that was fenced a moment ago.
    aiokafka.errors.IllegalStateError,  # Using a partition that a rebalance has just taken.
    kafka.errors.KafkaError,
    TimeoutError,
    ConnectionError,
    TokenUnavailable,
)

_TOO_LARGE = "Raise max.message.bytes on the deployment's topics."
# By a part of the error's name, which both clients take from Kafka's protocol.
_ADVICE = {
    "Authorization": "This user lacks an ACL; the manual's page on security lists them.",
    "Authentication": "Check the --sasl options and the password.",
    "MessageSizeTooLarge": _TOO_LARGE,
    "RecordListTooLarge": _TOO_LARGE,
    "InvalidSessionTimeout": (
        "--session-timeout must lie between the broker's group.min.session.timeout.ms, which is "
        "6 s by default, and its group.max.session.timeout.ms."
    ),
}


def explain(error: BaseException, usual_advice: str = "") -> str:
    """The error's kind and text, and what to do about it."""
    kind = type(error).__name__
    cause = str(error) if kind in str(error) else f"{kind} {error}".strip()
    advice = next((text for part, text in _ADVICE.items() if part in cause), usual_advice)
    return f"{cause.rstrip('.')}. {advice}".strip()
