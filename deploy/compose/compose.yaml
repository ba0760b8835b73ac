# Kafka, a Weir cluster, Prometheus and Grafana on one machine. docs/deploying.md has the steps.
name: weir

x-weir: &weir
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
  environment:
    WEIR_CONF_DIR: /etc/weir
    WEIR_TOKEN: ${WEIR_TOKEN:?set it to any secret}
  volumes:
    - ./config.yaml:/etc/weir/config.yaml:ro
    - weir:/var/lib/weir
  restart: unless-stopped
  stop_grace_period: 30s

services:
  kafka:
    image: apache/kafka:4.2.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://localhost:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    ports: ["127.0.0.1:9092:9092"]
    restart: unless-stopped

  jobmanager:
    <<: *weir
    command: [jobmanager]
    ports: ["127.0.0.1:8081:8081"]
    depends_on: [kafka]

  taskmanager:
    <<: *weir
    command: [taskmanager]
    deploy:
      replicas: 2
    depends_on: [jobmanager]

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes: ["../prometheus:/etc/prometheus:ro"]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
    volumes:
      - ../grafana/datasource.yaml:/etc/grafana/provisioning/datasources/weir.yaml:ro
      - ../grafana/provider.yaml:/etc/grafana/provisioning/dashboards/weir.yaml:ro
      - ../grafana/weir.json:/etc/grafana/dashboards/weir.json:ro
    ports: ["127.0.0.1:3000:3000"]

volumes:
  kafka:
  weir:
