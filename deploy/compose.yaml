# docker compose run --rm paws setup
# docker compose up -d
#
# Docker refuses user namespaces, so the sandbox gets its landlock tier here: commands are
# offline and for owners only. Never add "privileged", or mount the engine's socket.
name: paws

services:
  paws:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    stop_grace_period: 30s # paws drains in under 10 s
    init: true # collects the orphans of MCP servers
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    tmpfs: ["/tmp:exec,mode=1777,size=512m"]
    volumes: ["home:/var/lib/paws"]
    logging:
      driver: local # rotates, as the default does not
    # With http.listen set to 0.0.0.0:8790 in the config:
    # ports: ["127.0.0.1:8790:8790"]

volumes:
  home:
