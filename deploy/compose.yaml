# Kafka, two workers, a simulated feed, the dashboard and a database, on one machine:
#   export STREAMPROC_DASHBOARD_TOKEN=$(openssl rand -hex 16)
#   export STREAMPROC_DATABASE_PASSWORD=$(openssl rand -hex 16)
#   docker compose -f deploy/compose.yaml up --build
# Only the dashboard is published, on loopback: http://127.0.0.1:8050
name: streamproc

x-streamproc: &streamproc
  build: {context: .., dockerfile: deploy/Dockerfile}
  environment: &environment
    STREAMPROC_BROKER: kafka:9092
    STREAMPROC_TIMEZONE: UTC
  depends_on:
    kafka: {condition: service_healthy}

x-worker: &worker
  <<: *streamproc
  command: [worker, --host, 0.0.0.0, --port, "9400"]
  restart: unless-stopped
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9400/ready')"]
    interval: 10s
    start_period: 60s

services:
  kafka:
    image: apache/kafka:4.3.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes: [kafka:/var/lib/kafka/data]
    restart: unless-stopped
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:9092"]
      interval: 10s
      start_period: 30s

  worker-1:
    <<: *worker
    volumes: [state-1:/state]

  worker-2:
    <<: *worker
    volumes: [state-2:/state]

  feed:
    <<: *streamproc
    entrypoint: [sh, -c]
    command:
      - streamproc simulate --ties 20000 --weeks 104 --out /tmp/calls.parquet &&
        exec streamproc replay /tmp/calls.parquet --speed 20000

  dashboard:
    <<: *streamproc
    command: [dashboard, --host, 0.0.0.0]
    environment:
      <<: *environment
      STREAMPROC_DASHBOARD_TOKEN: ${STREAMPROC_DASHBOARD_TOKEN:?Set a token for the dashboard}
    ports: ["127.0.0.1:8050:8050"]
    restart: unless-stopped

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: streamproc
      POSTGRES_PASSWORD: &password ${STREAMPROC_DATABASE_PASSWORD:?Set a password for the database}
    volumes: [postgres:/var/lib/postgresql/data]
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, streamproc]
      interval: 10s

  sink:
    <<: *streamproc
    command: [sink, --to, "postgresql://streamproc@postgres/streamproc"]
    environment:
      <<: *environment
      STREAMPROC_DATABASE_PASSWORD: *password
    depends_on:
      kafka: {condition: service_healthy}
      postgres: {condition: service_healthy}
    restart: unless-stopped

volumes:
  kafka:
  postgres:
  state-1:
  state-2:
