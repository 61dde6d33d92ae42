"""The TLS and SASL settings, as the keywords of Kafka's clients."""

import os
import ssl
from typing import Any

from streamproc.errors import StreamprocError
from streamproc.service.kafka import tokens
from streamproc.settings import Cluster
from streamproc.settings.secrets import read_secret


def connection(cluster: Cluster, blocking: bool = False) -> dict[str, Any]:
    """How to connect, as keywords of aiokafka or, if ``blocking``, of kafka-python."""
    if cluster.broker is None:
        raise StreamprocError("Say where Kafka is, with --broker HOST:PORT.")
    context = _tls(cluster)
    protocol = "PLAINTEXT" if context is None else "SSL"
    keywords: dict[str, Any] = {
        "bootstrap_servers": cluster.broker.split(","),
        "ssl_context": context,
    }
    if cluster.sasl_mechanism is None and cluster.sasl_user is None:
        return keywords | {"security_protocol": protocol}
    keywords["security_protocol"] = f"SASL_{protocol}"
    if source := token_source(cluster):
        provider = source if blocking else tokens.AsyncTokens(source)
        return keywords | {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": provider}
    user, password = _login(cluster)
    return keywords | {
        "sasl_mechanism": cluster.sasl_mechanism,
        "sasl_plain_username": user,
        "sasl_plain_password": password,
    }


def token_source(cluster: Cluster) -> tokens.Tokens | None:
    """Where tokens come from, if the mechanism uses them."""
    if cluster.sasl_mechanism == "AWS_MSK_IAM":
        if cluster.aws_region is None:
            raise StreamprocError("AWS_MSK_IAM needs --aws-region, such as eu-north-1.")
        return tokens.amazon_msk(cluster.aws_region)
    if cluster.sasl_mechanism == "OAUTHBEARER":
        if cluster.sasl_token_url is None:
            raise StreamprocError("OAUTHBEARER needs --sasl-token-url, where tokens are issued.")
        return tokens.client_credentials(
            cluster.sasl_token_url, *_login(cluster), cluster.sasl_scope, cluster.sasl_extension
        )
    return None


def _login(cluster: Cluster) -> tuple[str, str]:
    file = cluster.sasl_password_file
    password = read_secret(file, "--sasl-password-file", "STREAMPROC_SASL_PASSWORD")
    if not (cluster.sasl_mechanism and cluster.sasl_user and password):
        raise StreamprocError(
            "SASL needs --sasl-mechanism, --sasl-user, and a password in --sasl-password-file or "
            "STREAMPROC_SASL_PASSWORD."
        )
    return cluster.sasl_user, password


def _tls(cluster: Cluster) -> ssl.SSLContext | None:
    files = cluster.tls_ca or cluster.tls_cert or cluster.tls_key
    if not (cluster.tls or files or cluster.sasl_mechanism == "AWS_MSK_IAM"):
        return None
    try:
        context = ssl.create_default_context(cafile=cluster.tls_ca)
        if cluster.tls_cert or cluster.tls_key:
            password = os.environ.get("STREAMPROC_TLS_KEY_PASSWORD", "")
            context.load_cert_chain(cluster.tls_cert or "", cluster.tls_key, password)
    except OSError as error:
        raise StreamprocError(
            f"Cannot load --tls-ca, --tls-cert or --tls-key: {error}. They must be PEM files, and "
            "an encrypted key needs STREAMPROC_TLS_KEY_PASSWORD."
        ) from None
    return context
