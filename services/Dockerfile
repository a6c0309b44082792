# Actors, workers and the dashboard. From the repository's root:
#   docker build --tag actorq:0.2.0 --file services/Dockerfile .
FROM python:3.11-slim-bookworm AS build
COPY pyproject.toml README.md /src/
COPY actorq /src/actorq
RUN python -m venv /opt/actorq && /opt/actorq/bin/pip install --no-cache-dir "/src[all]"

FROM python:3.11-slim-bookworm
COPY --from=build /opt/actorq /opt/actorq
# A new volume takes the owner of the folder that it covers.
RUN install -d -o 10001 -g 10001 /data
ENV PATH=/opt/actorq/bin:$PATH HOME=/tmp PYTHONUNBUFFERED=1
WORKDIR /app
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENTRYPOINT ["actorq"]
CMD ["--help"]
