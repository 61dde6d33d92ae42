# Build from the project's root: docker build -f deploy/Dockerfile -t streamproc .
FROM python:3.13-slim AS build
COPY pyproject.toml README.md LICENSE /source/
COPY streamproc /source/streamproc
RUN python -m venv /opt/streamproc && /opt/streamproc/bin/pip install --no-cache-dir '/source[all]'

FROM python:3.13-slim
COPY --from=build /opt/streamproc /opt/streamproc
RUN useradd --uid 10001 --create-home streamproc && install -d -o 10001 -m 700 /state
USER 10001
ENV PATH=/opt/streamproc/bin:$PATH STREAMPROC_STATE=/state
VOLUME /state
ENTRYPOINT ["streamproc"]
CMD ["--help"]
