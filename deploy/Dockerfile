# Build from the repository's root:
#   docker build -f deploy/Dockerfile --target job -t aspectmill:0.1.0 .
#   docker build -f deploy/Dockerfile --target triton-gpu -t aspectmill-triton:0.1.0 .
# Build both from one checkout: the job refuses a server that holds another bundle.

ARG BEAM_VERSION=2.79.0

FROM python:3.14-trixie AS build
ARG BEAM_VERSION
COPY . /source
RUN python -m venv /opt/aspectmill \
    && /opt/aspectmill/bin/pip install --no-cache-dir \
        "/source[s3,gcs,dask]" "apache-beam==${BEAM_VERSION}"

FROM build AS repository
RUN /opt/aspectmill/bin/aspectmill serve --repository /models

# NVIDIA's server, with its own ONNX Runtime back end and the float graph.
FROM nvcr.io/nvidia/tritonserver:25.11-py3 AS triton-gpu
COPY --from=repository /models /models
# The image's triton-server user.
USER 1000:1000
CMD ["tritonserver", "--model-repository=/models", "--disable-auto-complete-config"]

FROM python:3.14-slim-trixie AS runtime
RUN useradd --uid 1000 --user-group --create-home aspectmill
COPY --from=build /opt/aspectmill /opt/aspectmill
ENV PATH=/opt/aspectmill/bin:$PATH
WORKDIR /home/aspectmill

# A Dataflow worker. Its Beam must be the same release as that of the command that starts the job.
FROM apache/beam_python3.14_sdk:${BEAM_VERSION} AS beam
FROM runtime AS dataflow
ARG BEAM_VERSION
RUN pip install --no-cache-dir "apache-beam[gcp]==${BEAM_VERSION}"
COPY --from=beam --chown=1000:1000 /opt/apache/beam /opt/apache/beam
ENV RUN_PYTHON_SDK_IN_DEFAULT_ENVIRONMENT=1
USER 1000:1000
ENTRYPOINT ["/opt/apache/beam/boot"]

FROM runtime AS job
USER 1000:1000
ENTRYPOINT ["aspectmill"]
