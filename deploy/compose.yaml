# One run over the folder REVIEWS, into the folder TABLES. Both must exist.
#   export REVIEWS=$PWD/examples TABLES=$PWD/out RUN_AS=$(id -u):$(id -g)
#   docker compose -f deploy/compose.yaml --profile cpu run --rm job-cpu
#   docker compose -f deploy/compose.yaml --profile gpu run --rm job-gpu
name: aspectmill

x-confined: &confined
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

x-job: &job
  <<: *confined
  image: aspectmill:0.1.0
  build: {context: .., dockerfile: deploy/Dockerfile, target: job}
  user: ${RUN_AS:-1000:1000}
  init: true
  volumes:
    - type: bind
      source: ${REVIEWS:?Set REVIEWS to the folder of exports}
      target: /reviews
      read_only: true
    - type: bind
      source: ${TABLES:?Set TABLES to the output folder}
      target: /tables

services:
  job-cpu:
    <<: *job
    profiles: [cpu]
    command: [run, /reviews, --output=/tables]
    network_mode: none

  job-gpu:
    <<: *job
    profiles: [gpu]
    command: [run, /reviews, --output=/tables, --triton=triton:8001]
    networks: [inference]
    depends_on:
      triton: {condition: service_healthy}

  triton:
    <<: *confined
    profiles: [gpu]
    image: aspectmill-triton:0.1.0
    build: {context: .., dockerfile: deploy/Dockerfile, target: triton-gpu}
    networks: [inference]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8000/v2/health/ready"]
      interval: 5s
      start_period: 2m
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

networks:
  # Triton checks no credentials, so no port is published.
  inference: {internal: true}
