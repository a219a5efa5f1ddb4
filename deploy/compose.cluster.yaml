# Two paws nodes on one PostgreSQL. See docs/scaling.md.
#
# Beside this file, put a config.yaml that has the line
#   database_url: ${DATABASE_URL}
# that user 10001 can read, and a .env with POSTGRES_PASSWORD (letters and digits) and
# the variables that your config uses. Then:
#   docker compose -f deploy/compose.cluster.yaml up -d --build
name: paws-cluster

x-node: &node
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  stop_grace_period: 30s
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: ["/tmp:exec,mode=1777,size=512m"]
  logging:
    driver: local
  env_file: .env
  environment:
    PAWS_CONFIG: /etc/paws/config.yaml
    DATABASE_URL: postgres://paws:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/paws?sslmode=disable
  volumes:
    # The short form would make a folder in the place of a missing file.
    - {type: bind, source: ./config.yaml, target: /etc/paws/config.yaml, read_only: true, bind: {create_host_path: false}}
    - home:/var/lib/paws # workspaces, media and sign-ins, which every node must see
  depends_on:
    postgres:
      condition: service_healthy

services:
  node1: *node
  node2: *node
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: paws
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=paws]
      interval: 2s
      retries: 30

volumes:
  home:
  postgres:
