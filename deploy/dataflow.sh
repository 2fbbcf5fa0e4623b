#!/bin/sh
# Mine on Google Cloud Dataflow: deploy/dataflow.sh gs://BUCKET/exports gs://BUCKET/tables [OPTION...]
# IMAGE is the Dockerfile's `dataflow` target, pushed where the project's workers can pull it.
set -eu
: "${PROJECT:?Set PROJECT to the Google Cloud project}"
: "${REGION:?Set REGION, for example to europe-west1}"
: "${IMAGE:?Set IMAGE to the pushed worker image}"
: "${TEMP:?Set TEMP to a gs:// folder outside the input and the output}"
input=${1:?Give the input as a gs:// URL}
output=${2:?Give the output folder as a gs:// URL}
shift 2

exec aspectmill run "$input" --output="$output" "$@" -- \
    --runner=DataflowRunner \
    --project="$PROJECT" \
    --region="$REGION" \
    --temp_location="$TEMP" \
    --sdk_container_image="$IMAGE" \
    --sdk_location=container \
    --number_of_worker_harness_threads=1 \
    --no_use_public_ips
