# A whole fleet on one machine. docs/fleet/install.md says how to write the deploy/.env that it needs.
name: reviewfleet

x-environment: &environment
  REVIEWFLEET_REDIS_URL: redis://:${REDIS_PASSWORD:?set it to the output of openssl rand -hex 32}@redis:6379
  REVIEWFLEET_AMQP_URL:
    amqp://reviewfleet:${RABBITMQ_PASSWORD:?set it to the output of openssl rand -hex 32}@rabbitmq:5672/%2f
  REVIEWFLEET_HTTP_LISTEN: 0.0.0.0:7421
  REVIEWFLEET_LOG_FORMAT: json

# Not passed through under their own names, or a shell that has a client's settings would change the fleet's.
x-model: &model
  REVIEWFLEET_MODEL__PROVIDER: ${MODEL_PROVIDER:-anthropic}
  REVIEWFLEET_MODEL__NAME: ${MODEL_NAME:-}
  REVIEWFLEET_MODEL__BASE_URL: ${MODEL_BASE_URL:-}

x-hardened: &hardened
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *hardened
  build: {context: .., dockerfile: deploy/Dockerfile}
  # Any further settings, as REVIEWFLEET_ variables. All three services get them, so put no key there.
  env_file: [{path: settings.env, required: false}]
  networks: [backend, outside]
  depends_on:
    redis: {condition: service_healthy}
    rabbitmq: {condition: service_healthy}
  healthcheck:
    # The image has no curl.
    test:
      - CMD
      - bash
      - -c
      - exec 3<>/dev/tcp/127.0.0.1/7421 && printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 && grep -q '^HTTP/1.. 200' <&3
    interval: 5s
    timeout: 5s
    start_period: 1m

services:
  coordinator:
    <<: *service
    command: [coordinator]
    environment:
      <<: [*environment, *model]
      REVIEWFLEET_LISTEN: 0.0.0.0:7420
      REVIEWFLEET_TOKEN: ${FLEET_TOKEN:?set it to the output of openssl rand -hex 32}
    ports: ["127.0.0.1:7420:7420"]
    volumes: [mirrors:/var/lib/reviewfleet]
    stop_grace_period: 1m

  worker:
    <<: *service
    command: [worker]
    environment:
      <<: [*environment, *model]
      REVIEWFLEET_MODEL__API_KEY: ${MODEL_API_KEY?set it to the model's key, or to nothing if it needs none}
    deploy: {replicas: 2}
    # A minute more than model.timeout, so that calls in flight finish and are stored.
    stop_grace_period: 11m

  merger:
    <<: *service
    command: [merger]
    environment: *environment
    # /backlog, and the /metrics that describe the whole fleet.
    ports: ["127.0.0.1:7423:7421"]
    stop_grace_period: 1m

  redis:
    <<: *hardened
    image: redis:7.4
    user: "999:999"
    command:
      - redis-server
      - --port
      - "6379"
      - --dir
      - /data
      - --requirepass
      - ${REDIS_PASSWORD:?}
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory
      - ${REDIS_MAXMEMORY:-1gb}
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    networks: [backend]
    volumes: [redis:/data]
    healthcheck: {test: [CMD, redis-cli, -e, -p, "6379", ping], interval: 5s, start_period: 5m}

  rabbitmq:
    <<: *hardened
    image: rabbitmq:4.2
    user: "999:999"
    environment:
      RABBITMQ_DEFAULT_USER: reviewfleet
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?}
      # Its data is filed under this name, which would otherwise change with the container's.
      RABBITMQ_NODENAME: rabbit@localhost
      RABBITMQ_LOG_BASE: /tmp/log
      RABBITMQ_LOGS: "-"
    networks: [backend]
    volumes: [rabbitmq:/var/lib/rabbitmq]
    healthcheck: {test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/5672"], interval: 5s, start_period: 2m}

networks:
  backend: {internal: true}
  outside: {}

volumes:
  mirrors: {}
  rabbitmq: {}
  redis: {}
