FROM python:3.12-slim-bookworm

RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates curl git openssh-client ripgrep tini \
 && rm -rf /var/lib/apt/lists/*

# For example "modal,daytona".
ARG EXTRAS=""
COPY pyproject.toml constraints.txt README.md LICENSE /tmp/hermes/
COPY src /tmp/hermes/src
# In an environment of its own, which the agent's `pip install` neither finds nor may change.
RUN python -m venv /opt/hermes \
 && /opt/hermes/bin/pip install --no-cache-dir -c /tmp/hermes/constraints.txt "/tmp/hermes${EXTRAS:+[$EXTRAS]}" \
 && ln -s /opt/hermes/bin/hermes /usr/local/bin/hermes \
 && rm -rf /tmp/hermes

RUN useradd --create-home --uid 1000 hermes \
 && install -d -o hermes -g hermes -m 700 /data /workspace

USER hermes
ENV HERMES_HOME=/data LANG=C.UTF-8
VOLUME /data
WORKDIR /workspace
# tini collects the processes that commands leave behind.
ENTRYPOINT ["tini", "--", "hermes"]
