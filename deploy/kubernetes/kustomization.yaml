# Set the images and the two URLs, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [triton.yaml, cronjob.yaml]
images:
  - {name: aspectmill, newName: registry.example.com/aspectmill}
  - {name: aspectmill-triton, newName: registry.example.com/aspectmill-triton}
configMapGenerator:
  - name: aspectmill
    literals:
      - INPUT=s3://example-bucket/exports
      - OUTPUT=s3://example-bucket/tables
