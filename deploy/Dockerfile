# From the top of the source: docker build -f deploy/Dockerfile -t paws .
FROM --platform=$BUILDPLATFORM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=0.0.0-dev
RUN deploy/release.sh -d -o /out "$VERSION" "linux-$TARGETARCH"

# Not an empty image, because the agent's terminal needs bash and the usual tools.
FROM debian:trixie-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates git jq python3 tzdata \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --home-dir /var/lib/paws --no-create-home paws \
 && install -d -o paws -g paws -m 0700 /var/lib/paws
COPY --from=build /out/*/paws /usr/local/bin/paws
COPY --from=build /out/*/LICENSE /out/*/THIRD_PARTY.md /out/*/licenses.txt /usr/share/doc/paws/

# The config and the data have their usual places below this home folder.
USER 10001:10001
ENV HOME=/var/lib/paws
WORKDIR /var/lib/paws
VOLUME /var/lib/paws
HEALTHCHECK --interval=1m --start-period=30s CMD ["paws", "status"]
ENTRYPOINT ["paws"]
CMD ["serve"]
