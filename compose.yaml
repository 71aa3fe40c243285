# The web process, workers and Redis as three containers. docs/install.md says how to start it.
name: verdictbot

x-verdictbot: &verdictbot
  image: verdictbot
  restart: unless-stopped
  stop_grace_period: 50s
  env_file: [verdictbot.env]
  environment:
    VERDICTBOT_REDIS_URL: redis://redis:6379
  volumes: [data:/data]
  depends_on: [redis]

services:
  web:
    <<: *verdictbot
    build: .
    command: [serve, --host, 0.0.0.0, --workers, "0"]
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *verdictbot
    pull_policy: never
    command: [worker, --workers, "2"]
    healthcheck: {disable: true}
    # Bubblewrap makes namespaces and mounts /proc, which the default profiles forbid. It needs no capability.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

  redis:
    image: ${REDIS_IMAGE:-redis:7-alpine}
    restart: unless-stopped
    # It has no password, so never publish its port.
    command: redis-server --protected-mode no --appendonly yes --appendfsync always --maxmemory-policy noeviction
    volumes: [redis:/data]

volumes:
  data:
  redis:
