# The sample shop on one machine. See docs/running/deploy.md.
name: actorq

x-settings: &settings
  ACTORQ_URL: amqp://actorq:actorq@rabbitmq:5672/
  ACTORQ_HTTP: 0.0.0.0:9464
  OTEL_EXPORTER_OTLP_ENDPOINT: http://traces:4318
  OTEL_METRICS_EXPORTER: none # The viewer takes only traces.

x-timing: &timing
  interval: 10s
  timeout: 10s
  start_period: 60s

x-process: &process
  image: actorq:0.2.0
  pull_policy: never
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 45s # A worker exits within its --grace and 10 s more. Keep this above that.
  depends_on:
    rabbitmq: {condition: service_healthy}
  healthcheck:
    <<: *timing
    # A string and not a list, since some engines split a list's items at their spaces.
    test: python -c "import urllib.request as web; web.urlopen('http://127.0.0.1:9464/readyz')"

x-actor: &actor
  <<: *process
  environment:
    <<: *settings
    ACTORQ_STORE: /data

x-shop: &shop
  <<: *process
  image: shop:0.2.0
  volumes: ["shop:/data"]
  environment:
    <<: *settings
    SHOP_DATABASE: sqlite:////data/shop.db

services:
  rabbitmq:
    image: rabbitmq:4.2
    hostname: rabbitmq # Its data is filed under this name.
    restart: unless-stopped
    environment: {RABBITMQ_DEFAULT_USER: actorq, RABBITMQ_DEFAULT_PASS: actorq}
    ports: ["127.0.0.1:5672:5672"]
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    healthcheck:
      <<: *timing
      # Run as root, an early check would leave a cookie that the server cannot read.
      test: [CMD, gosu, rabbitmq, rabbitmq-diagnostics, --quiet, check_port_connectivity]

  dispatcher:
    <<: *actor
    build: {context: ., dockerfile: services/Dockerfile}
    command: [actor, dispatcher]
    volumes: ["dispatcher:/data"]

  scheduler:
    <<: *actor
    command: [actor, scheduler]
    volumes: ["scheduler:/data"]

  coordinator:
    <<: *actor
    command: [actor, coordinator]
    volumes: ["coordinator:/data"]

  tags:
    <<: *actor
    command: [actor, tags]
    volumes: ["tags:/data"]

  batches:
    <<: *actor
    command: [actor, batches]
    volumes: ["batches:/data"]

  worker:
    <<: *shop
    build:
      context: .
      dockerfile: services/shop/Dockerfile
      additional_contexts: {"actorq:0.2.0": "service:dispatcher"}
    command: [worker, "services.shop.app:app", --grace, 25s]
    deploy: {replicas: 2}

  shop:
    <<: *shop
    entrypoint: [python, -m, services.shop.traffic]
    command: [steady]
    healthcheck:
      <<: *timing
      test: [CMD, actorq, outbox, status, --database, "sqlite:////data/shop.db"]

  dashboard:
    <<: *process
    command: [dashboard]
    environment:
      ACTORQ_URL: amqp://actorq:actorq@rabbitmq:5672/
      ACTORQ_DASHBOARD_HOST: 0.0.0.0
      ACTORQ_DASHBOARD_PORT: 7420
      ACTORQ_DASHBOARD_LOGIN: ${ACTORQ_DASHBOARD_LOGIN:?Set it to USER:PASSWORD, in the shell or in .env}
    ports: ["127.0.0.1:7420:7420"]
    healthcheck:
      <<: *timing
      test: python -c "import urllib.request as web; web.urlopen('http://127.0.0.1:7420/readyz')"

  traces:
    image: jaegertracing/jaeger:2.11.0
    restart: unless-stopped
    mem_limit: 1g # It keeps traces in memory.
    ports: ["127.0.0.1:16686:16686"]
    healthcheck:
      <<: *timing
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:16686/"]

volumes:
  rabbitmq:
  dispatcher:
  scheduler:
  coordinator:
  tags:
  batches:
  shop:
