apiVersion: apps/v1
kind: Deployment
metadata:
  name: jumpback-trainer
spec:
  replicas: 1 # during a rolling update, the new one stands by until the old one stops
  selector:
    matchLabels: { app.kubernetes.io/component: trainer }
  template:
    metadata:
      labels: { app.kubernetes.io/component: trainer }
    spec:
      containers:
        - name: jumpback
          image: jumpback
          args: [trainer]
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 4Gi }
