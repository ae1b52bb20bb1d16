apiVersion: apps/v1
kind: Deployment
metadata:
  name: jumpback-gateway
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/component: gateway }
  template:
    metadata:
      labels: { app.kubernetes.io/component: gateway }
    spec:
      containers:
        - name: jumpback
          image: jumpback
          args: [gateway]
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
          env:
            - { name: JUMPBACK_HOST, value: 0.0.0.0 }
            - { name: JUMPBACK_PORT, value: "8000" }
            - name: JUMPBACK_SECRET
              valueFrom:
                secretKeyRef: { name: jumpback-gateway, key: JUMPBACK_SECRET }
          ports:
            - { name: http, containerPort: 8000 }
---
# Reachable inside the cluster only. Put an ingress with TLS in front of it.
apiVersion: v1
kind: Service
metadata:
  name: jumpback-gateway
spec:
  selector: { app.kubernetes.io/component: gateway }
  ports:
    - { name: http, port: 80, targetPort: http }
