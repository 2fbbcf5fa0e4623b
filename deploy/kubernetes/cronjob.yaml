apiVersion: batch/v1
kind: CronJob
metadata:
  name: aspectmill
spec:
  schedule: "30 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 21600
  jobTemplate:
    spec:
      backoffLimit: 3  # each try reuses the work of the last
      activeDeadlineSeconds: 79200
      template:
        metadata:
          labels: {app.kubernetes.io/name: aspectmill}
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            runAsGroup: 1000
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: job
              image: aspectmill:0.1.0
              args:
                - run
                - $(INPUT)
                - --output=$(OUTPUT)
                - --triton=aspectmill-triton:8001
              envFrom:
                - configMapRef: {name: aspectmill}
                # AWS_ACCESS_KEY_ID and the like, unless the pod has an identity of its own.
                - secretRef: {name: aspectmill-bucket, optional: true}
              resources:
                requests: {cpu: "4", memory: 4Gi}
                limits: {cpu: "4", memory: 4Gi}  # one worker is started per CPU
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: scratch, mountPath: /tmp}
          volumes:
            - name: scratch
              emptyDir: {}
