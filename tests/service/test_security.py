"""TLS, SASL, ACLs and pseudonyms, on a broker that enforces them."""

import subprocess

import polars as pl
import psutil
import pytest
from kafka import KafkaAdminClient
from kafka.admin import (
    ACL,
    ACLFilter,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourceType,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from tests import needs
from tests.compare import BASIS, assert_same_ties, batch_ties, simulated
from tests.dashboard.running import Server
from tests.kafka import QUICK, Broker, Site, eventually, streamproc

PASSWORD = "correct-horse-battery"
LEAST_ACLS = [  # As listed in docs/security.md.
    (ResourceType.TOPIC, "", ["CREATE", "DESCRIBE_CONFIGS", "READ", "WRITE"]),
    (ResourceType.TOPIC, "contacts", ["DELETE"]),
    (ResourceType.GROUP, "", ["READ"]),
    (ResourceType.TRANSACTIONAL_ID, "", ["WRITE"]),
]


def certificate(folder, name, *signing):
    files = "-keyout", folder / f"{name}.key", "-out", folder / f"{name}.crt"
    command = (
        needs.program("openssl"),
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        f"/CN={name}",
    )
    subprocess.run([*command, *files, *signing], check=True, capture_output=True)


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    """A broker with a port for client certificates, one for SASL, and an open one for the test."""
    folder, plain, tls, sasl = (
        tmp_path_factory.mktemp("secure"),
        *(needs.free_port() for _ in range(3)),
    )
    for authority in "ca", "stranger":
        certificate(folder, authority, "-addext", "keyUsage=critical,keyCertSign")
    for name in "broker", "worker":
        signed = "-CA", folder / "ca.crt", "-CAkey", folder / "ca.key"
        certificate(
            folder,
            name,
            *signed,
            "-addext",
            "subjectAltName=IP:127.0.0.1",
            "-addext",
            "basicConstraints=CA:FALSE",
        )
    (folder / "broker.pem").write_text(
        (folder / "broker.key").read_text() + (folder / "broker.crt").read_text()
    )
    (folder / "password").write_text(PASSWORD + "\n")
    broker = Broker(folder, port=plain)
    login = "org.apache.kafka.common.security"
    broker.properties = (
        *QUICK,
        f"listeners=PLAINTEXT://127.0.0.1:{plain},CONTROLLER://127.0.0.1:{broker.controller},"
        f"SSL://127.0.0.1:{tls},SASL_SSL://127.0.0.1:{sasl}",
        "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL",
        *(f"ssl.{store}.type=PEM" for store in ("keystore", "truststore")),
        f"ssl.keystore.location={folder}/broker.pem",
        f"ssl.truststore.location={folder}/ca.crt",
        "listener.name.ssl.ssl.client.auth=required",
        "ssl.principal.mapping.rules=RULE:^CN=(.*)$/$1/",
        "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        f"listener.name.sasl_ssl.plain.sasl.jaas.config={login}.plain.PlainLoginModule "
        f'required user_worker="{PASSWORD}";',
        *(
            f"listener.name.sasl_ssl.scram-sha-{bits}.sasl.jaas.config="
            f"{login}.scram.ScramLoginModule required;"
            for bits in (256, 512)
        ),
        "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users=User:ANONYMOUS",
    )
    broker.start()
    with KafkaAdminClient(bootstrap_servers=broker.address) as admin:
        for mechanism in ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512:
            admin.alter_user_scram_credentials(
                [UserScramCredentialUpsertion("worker", mechanism, PASSWORD)]
            )
    trust = "--tls-ca", folder / "ca.crt"
    by_password = (
        "--broker",
        f"127.0.0.1:{sasl}",
        *trust,
        "--sasl-user",
        "worker",
        "--sasl-password-file",
        folder / "password",
    )
    broker.ways = {
        "certificate": [
            "--broker",
            f"127.0.0.1:{tls}",
            *trust,
            "--tls-cert",
            folder / "worker.crt",
            "--tls-key",
            folder / "worker.key",
        ],
        **{
            way: [*by_password, "--sasl-mechanism", way]
            for way in ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
        },
    }
    yield broker
    broker.kill()


@pytest.fixture
def site(secure, tmp_path):
    site = Site(secure, tmp_path)
    acls = [
        ACL(
            "User:worker",
            "*",
            ACLOperation[operation],
            ACLPermissionType.ALLOW,
            ResourcePattern(kind, f"{site.prefix}.{name}", ACLResourcePatternType.PREFIXED),
        )
        for kind, name, operations in LEAST_ACLS
        for operation in operations
    ]
    with site.admin() as admin:
        admin.create_acls(acls)
    site.acls = acls
    site.log_in = lambda way: setattr(site, "flags", [*secure.ways[way], "--prefix", site.prefix])
    yield site
    site.close()


@pytest.mark.parametrize("ways", [("certificate", "PLAIN"), ("SCRAM-SHA-512", "SCRAM-SHA-256")])
def test_every_command_works_with_the_least_acls(site, tmp_path, ways):
    events = simulated(200, 8)
    site.log_in(ways[0])
    worker = site.worker("--window", "1w", "--basis", BASIS).ready()
    site.log_in(ways[1])
    for part in events.iter_slices(len(events) // 2 + 1):
        part.write_csv(tmp_path / "log.csv")
        site.run("replay", tmp_path / "log.csv")
        site.settle()
    for command in ["forget", "nobody"], ["nightly", "--skip-tests"], ["basis", "release"]:
        site.run(*command)
    site.run("rebuild", "--from-prefix", site.prefix, "--prefix", f"{site.prefix}.new")
    assert_same_ties(site.export(), batch_ties(events, window="1w"))
    with Server("dashboard", *site.flags) as dashboard:
        assert dashboard.reaches("live").get("status")["ties"] == len(
            batch_ties(events, window="1w")
        )
    eventually(lambda: any(record.key == b"rhythm" for record in site.records("control")))
    assert min(record.offset for record in site.records("contacts")) > 0
    assert worker.metric("streamproc_restarts_total") == []
    assert PASSWORD not in worker.log.read_text()


def test_a_trim_that_is_denied_raises_an_alert_and_copies_nothing_twice(site):
    (delete,) = (acl for acl in site.acls if acl.operation == ACLOperation.DELETE)
    (look,) = (acl for acl in site.acls if acl.operation == ACLOperation.DESCRIBE_CONFIGS)
    with site.admin() as admin:
        admin.delete_acls(
            [
                ACLFilter(a.principal, a.host, a.operation, a.permission_type, a.resource_pattern)
                for a in (delete, look)
            ]
        )
    site.log_in("certificate")
    worker = site.worker("--window", "1w", "--shards", 1).ready()
    assert "DescribeConfigs" in worker.log.read_text()
    for part in simulated(200, 8).iter_slices(1000):
        site.send(part.to_dicts())
        site.settle()
    assert "ACL" in eventually(lambda: site.alerts("trim_failed"))[0]
    frames = len(site.records("contacts"))
    worker.stop()
    worker.start()
    eventually(lambda: len(site.alerts("trim_failed")) == 2)
    assert len(site.records("contacts")) == frames
    with site.admin() as admin:
        admin.create_acls([delete])
    eventually(lambda: site.records("contacts")[0].offset > 0)


def test_a_refused_login_names_its_cause_and_no_secret(site, secure):
    flags, folder = secure.ways["SCRAM-SHA-256"], secure.folder
    (site.folder / "wrong").write_text("not-the-password")
    for extra, names in [
        (["--sasl-password-file", site.folder / "wrong"], "--sasl"),
        (["--tls-ca", folder / "stranger.crt"], "--tls"),
        (["--tls-ca", folder / "password"], "PEM"),
        (["--prefix", "somebody-elses"], "ACL"),
    ]:
        refused = streamproc("status", *flags, *extra, check=False)
        assert refused.returncode == 1
        assert names in refused.stderr
        assert "not-the-password" not in refused.stderr
        assert PASSWORD not in refused.stderr


def test_no_raw_id_passes_intake_and_no_id_is_logged(site, tmp_path):
    (tmp_path / "key").write_text("a secret that is long enough to use")
    keyed = "--pseudonym-key", tmp_path / "key"
    events = simulated(100, 2).with_columns(pl.col("source", "target").str.replace("^", "raw-id-"))
    worker = site.worker(*keyed, "--basis", BASIS).ready()
    site.send(
        [
            *events[::2].to_dicts(),
            {"source": "raw-id-1", "target": "raw-id-1", "time": 1704708000},
            b"raw-id-{",
        ]
    )
    events[1::2].write_csv(tmp_path / "log.csv")
    site.run("replay", tmp_path / "log.csv", *keyed)
    ties = site.export()
    assert_same_ties(ties, batch_ties(events, pseudonym_key=tmp_path / "key"))
    site.run("nightly", "--skip-tests")

    assert len(site.values("rejects")) == 2
    with site.admin() as admin:
        names = {
            t.removeprefix(f"{site.prefix}.")
            for t in admin.list_topics()
            if t.startswith(site.prefix)
        }
    carried = {
        name: b"".join((r.key or b"") + r.value for r in site.records(name))
        for name in names - {"events"}
    }
    stored = b"".join(file.read_bytes() for file in worker.state.rglob("*") if file.is_file())
    assert b"raw-id" not in stored + b"".join(carried.values())
    about = (
        carried["pulse"].decode()
        + carried["reports"].decode()
        + worker.log.read_text()
        + worker.page("/metrics")
    )
    assert not any(person in about for person in ["raw-id", *ties["a"]])
    listening = psutil.Process(worker.process.pid).net_connections()
    assert {c.laddr.ip for c in listening if c.status == "LISTEN"} == {"127.0.0.1"}

    assert "--pseudonym-key" in site.run("forget", events["source"][0], check=False).stderr
    site.run("forget", events["source"][0], *keyed)
    assert len(site.export()) < len(ties)
    pseudonym = site.export()["a"][0]
    assert "Warning" not in site.run("forget", pseudonym).stderr
    assert pseudonym not in site.export()["a"]
