# Jumpback on one machine. It needs two secrets, and has a default for neither:
#
#   printf 'JUMPBACK_SECRET=%s\nJUMPBACK_REDIS_PASSWORD=%s\n' $(openssl rand -hex 32) $(openssl rand -hex 32) > .env
#   docker compose up --build --wait
name: jumpback

x-servers: &servers
  JUMPBACK_KAFKA: kafka:19092
  JUMPBACK_REDIS: redis://redis:6379
  JUMPBACK_REDIS_PASSWORD: &redis-password ${JUMPBACK_REDIS_PASSWORD:?choose a password for Redis}
  JUMPBACK_METRICS_HOST: 0.0.0.0 # for a Prometheus on this network; the port is not published
  JUMPBACK_METRICS_PORT: "9400"

x-jumpback: &jumpback
  build:
    context: .
    dockerfile: deploy/Dockerfile
  environment: *servers
  depends_on:
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9400/healthz')"]
    interval: 10s
    timeout: 5s
    start_period: 30s
  restart: unless-stopped
  stop_grace_period: 30s
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  kafka:
    image: apache/kafka:4.3.1
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: NETWORK://0.0.0.0:19092,HOST://0.0.0.0:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: NETWORK://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: NETWORK:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: NETWORK
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false" # a topic made that way would lack its retention and compaction
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 30s
      timeout: 20s
      start_period: 60s
    restart: unless-stopped

  redis:
    image: redis:7.4
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction, --requirepass, *redis-password]
    environment:
      REDISCLI_AUTH: *redis-password
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 10s
      timeout: 5s
    restart: unless-stopped

  worker: # docker compose up --scale worker=3
    <<: *jumpback
    command: [worker]

  trainer:
    <<: *jumpback
    command: [trainer]

  gateway:
    <<: *jumpback
    command: [gateway]
    environment:
      <<: *servers
      JUMPBACK_SECRET: ${JUMPBACK_SECRET:?choose the secret that signs tokens}
      JUMPBACK_HOST: 0.0.0.0
      JUMPBACK_PORT: "8000"
    ports: ["127.0.0.1:8000:8000"]

volumes:
  kafka:
  redis:
