# What the worker, the trainer and the gateway have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: each
spec:
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9400"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # their variables would begin with JUMPBACK_, as settings do
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: jumpback
          envFrom:
            - configMapRef: { name: jumpback }
            - secretRef: { name: jumpback-servers }
          ports:
            - { name: metrics, containerPort: 9400 }
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
          # The services outlast an outage of Kafka or Redis by themselves, so a restart is a last resort.
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
            periodSeconds: 30
            failureThreshold: 10
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: {} }
