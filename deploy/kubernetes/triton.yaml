apiVersion: apps/v1
kind: Deployment
metadata:
  name: aspectmill-triton
spec:
  replicas: 1
  strategy:
    type: Recreate  # a rolling update would wait for a second GPU
  selector:
    matchLabels: {app.kubernetes.io/name: aspectmill-triton}
  template:
    metadata:
      labels: {app.kubernetes.io/name: aspectmill-triton}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8002"
        prometheus.io/path: /metrics
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: triton
          image: aspectmill-triton:0.1.0
          ports:
            - {name: http, containerPort: 8000}
            - {name: grpc, containerPort: 8001}
            - {name: metrics, containerPort: 8002}
          startupProbe:
            httpGet: {path: /v2/health/ready, port: http}
            periodSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /v2/health/ready, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /v2/health/live, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 8Gi, nvidia.com/gpu: 1}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: aspectmill-triton
spec:
  type: ClusterIP
  selector: {app.kubernetes.io/name: aspectmill-triton}
  ports:
    - {name: grpc, port: 8001, targetPort: grpc}
    - {name: metrics, port: 8002, targetPort: metrics}
---
# Triton checks no credentials, so only the job may call it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: aspectmill-triton
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: aspectmill-triton}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: aspectmill}
      ports: [{port: grpc}]
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports: [{port: metrics}]
