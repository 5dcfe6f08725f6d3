# UNBUILT: no Docker engine was at hand, so this file has never been built or run. See docs/deployment.md.
#   docker build -t kinesic .
#   docker run -e KINESIC_TOKEN -p 7447:7447 --stop-timeout 15 kinesic

FROM python:3.12-slim AS build
COPY . /source
RUN python -m venv /opt/kinesic && /opt/kinesic/bin/pip install --no-cache-dir /source

FROM python:3.12-slim
COPY --from=build /opt/kinesic /opt/kinesic
ENV PATH=/opt/kinesic/bin:$PATH
RUN useradd --uid 10001 --create-home kinesic
USER 10001
EXPOSE 7447
HEALTHCHECK --interval=10s --timeout=3s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:7447/healthz')"]
# The daemon is process 1, and so gets SIGTERM itself. It does not start on this host without KINESIC_TOKEN.
ENTRYPOINT ["kinesic", "serve", "--host", "0.0.0.0"]
