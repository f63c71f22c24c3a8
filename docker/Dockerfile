# From the repository's root: docker build --file docker/Dockerfile --target cpu --tag oct-triage:cpu .

FROM python:3.11.15-slim-bookworm AS base
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/venv/bin:$PATH
WORKDIR /tmp

FROM base AS wheel
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheel /source

FROM base AS cpu-packages
COPY requirements.txt .
RUN python -m venv /opt/venv \
    && grep '^torch' requirements.txt > torch.txt \
    && /opt/venv/bin/pip install --no-deps --index-url https://download.pytorch.org/whl/cpu -r torch.txt \
    && /opt/venv/bin/pip install -r requirements.txt

# PyPI's PyTorch brings CUDA's libraries with it, and the host lends its driver.
FROM base AS cuda-packages
COPY requirements.txt .
RUN python -m venv /opt/venv && /opt/venv/bin/pip install -r requirements.txt

FROM base AS system
# The base image has no bytecode for the standard library, and our user could not write any.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl tini \
    && rm -rf /var/lib/apt/lists/* \
    && python -m compileall -q -x '/(tests?|site-packages)/' /usr/local/lib/python3.11 \
    && groupadd --gid 10001 triage \
    && useradd --uid 10001 --gid 10001 --create-home --no-log-init triage \
    && install --directory --owner triage --group triage --mode 700 /data
ENV OCT_TRIAGE_HOME=/data
ENV OCT_TRIAGE_LOG_FORMAT=json
ENV OCT_TRIAGE_LOG_LEVEL=info
WORKDIR /home/triage
ENTRYPOINT ["tini", "--"]

FROM system AS cuda
COPY --from=cuda-packages /opt/venv /opt/venv
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-index /wheel/*.whl
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001:10001
HEALTHCHECK --interval=30s --timeout=20s --start-period=5m \
    CMD ["oct-triage", "status", "--here", "scoring"]
CMD ["oct-triage", "run", "scoring"]

FROM system AS cpu
COPY --from=cpu-packages /opt/venv /opt/venv
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-index /wheel/*.whl
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=20s --start-period=5m \
    CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8000/readyz"]
CMD ["oct-triage", "run", "web", "--address", "0.0.0.0", "--port", "8000"]
