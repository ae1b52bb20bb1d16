apiVersion: apps/v1
kind: Deployment
metadata:
  name: jumpback-worker
spec:
  replicas: 2 # at most one for each partition of the events topic
  selector:
    matchLabels: { app.kubernetes.io/component: worker }
  template:
    metadata:
      labels: { app.kubernetes.io/component: worker }
    spec:
      containers:
        - name: jumpback
          image: jumpback
          args: [worker]
          resources:
            requests: { cpu: 500m, memory: 256Mi }
            limits: { memory: 1Gi }
