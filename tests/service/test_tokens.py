"""OAUTHBEARER on a real broker, with a stand-in for the issuer, and the tokens for Amazon MSK."""

import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from streamproc.service.kafka.security import connection
from streamproc.settings import Cluster
from tests import needs
from tests.compare import BASIS, assert_same_ties, batch_ties, simulated
from tests.kafka import QUICK, Broker, Site, eventually

SECRET = "a secret: with punctuation"
LIFE = 8  # Seconds, after which the broker closes a token's connections.


def encoded(content):
    return base64.urlsafe_b64encode(json.dumps(content).encode()).decode().rstrip("=")


class Issuer(BaseHTTPRequestHandler):
    """Gives unsigned tokens, which Kafka's default validator takes."""

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        login = base64.b64decode(self.headers["Authorization"].removeprefix("Basic "))
        if login != b"worker:a+secret%3A+with+punctuation" or form["grant_type"] != [
            "client_credentials"
        ]:
            self.send_error(401)
            return
        self.server.issued += 1
        now = time.time()
        claims = {"sub": "worker", "iat": now - 1, "exp": now + LIFE, "scope": form["scope"][0]}
        token = f"{encoded({'alg': 'none'})}.{encoded(claims)}."
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": token, "expires_in": LIFE}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def issuer():
    with ThreadingHTTPServer(("127.0.0.1", 0), Issuer) as server:
        server.issued = 0
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def site(tmp_path, issuer):
    broker, port = Broker(tmp_path / "kafka"), needs.free_port()
    broker.properties = (
        *QUICK,
        f"listeners=PLAINTEXT://{broker.address},CONTROLLER://127.0.0.1:{broker.controller},"
        f"SASL_PLAINTEXT://127.0.0.1:{port}",
        "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT",
        "sasl.enabled.mechanisms=OAUTHBEARER",
        "connections.max.reauth.ms=60000",
        "listener.name.sasl_plaintext.oauthbearer.sasl.jaas.config="
        "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
        'unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";',
    )
    site = Site(broker.start(), tmp_path)
    (tmp_path / "secret").write_text(SECRET)
    site.flags += [
        *("--broker", f"127.0.0.1:{port}", "--sasl-mechanism", "OAUTHBEARER"),
        *("--sasl-token-url", f"http://127.0.0.1:{issuer.server_port}/token"),
        *("--sasl-user", "worker", "--sasl-password-file", tmp_path / "secret"),
        *("--sasl-scope", "kafka", "--sasl-extension", "logicalCluster=lkc-1"),
    ]
    yield site
    site.close()
    broker.kill()


def test_a_worker_outlives_its_tokens_and_a_refusal_names_its_cause(site, issuer):
    events = simulated(100, 3)
    worker = site.worker("--basis", BASIS).ready()
    site.replay(events[::2])
    before = issuer.issued
    eventually(lambda: issuer.issued >= before + 2, what="the worker to renew its token")
    site.replay(events[1::2])
    assert_same_ties(site.export(), batch_ties(events))
    assert worker.process.poll() is None

    (site.folder / "wrong").write_text("not-the-secret")
    for flags, cause in [
        (["--sasl-password-file", site.folder / "wrong"], "gave no token (HTTPError"),
        (["--sasl-scope", "other"], "--sasl"),
        (["--sasl-token-url", "http://localhost.example/token"], "https://"),
    ]:
        refused = site.run("status", *flags, check=False)
        assert refused.returncode == 1
        assert cause in refused.stderr
        assert "not-the-secret" not in refused.stderr
    assert SECRET not in worker.log.read_text()


def test_amazon_msk_gets_a_signed_token_over_tls(monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "EXAMPLEKEY")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "example-secret")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    cluster = Cluster(
        broker="localhost:9098", sasl_mechanism="AWS_MSK_IAM", aws_region="eu-north-1"
    )
    keywords = connection(cluster, blocking=True)
    assert (keywords["security_protocol"], keywords["sasl_mechanism"]) == (
        "SASL_SSL",
        "OAUTHBEARER",
    )
    token = keywords["sasl_oauth_token_provider"].token()
    signed = parse_qs(urlsplit(base64.urlsafe_b64decode(token + "===").decode()).query)
    assert signed["Action"] == ["kafka-cluster:Connect"]
    assert signed["X-Amz-Credential"][0].startswith("EXAMPLEKEY/")
    assert "/eu-north-1/" in signed["X-Amz-Credential"][0]
