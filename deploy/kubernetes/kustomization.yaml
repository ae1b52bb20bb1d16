# The three services, for a Kafka and a Redis that you already run. Set the image and the addresses below, then:
#
#   kubectl create secret generic jumpback-servers --from-env-file=servers.env   # user name and passwords
#   kubectl create secret generic jumpback-gateway --from-env-file=gateway.env   # JUMPBACK_SECRET
#   kubectl apply --kustomize deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [worker.yaml, trainer.yaml, gateway.yaml]

images:
  - name: jumpback
    newName: registry.example.edu/jumpback
    newTag: 0.1.0

configMapGenerator:
  - name: jumpback
    literals:
      - JUMPBACK_KAFKA=kafka:9093
      - JUMPBACK_KAFKA_PROTOCOL=SASL_SSL
      - JUMPBACK_REDIS=rediss://redis:6379
      - JUMPBACK_METRICS_HOST=0.0.0.0
      - JUMPBACK_METRICS_PORT=9400

labels:
  - pairs: { app.kubernetes.io/name: jumpback }
    includeSelectors: true

patches:
  - path: service.patch.yaml
    target: { kind: Deployment }
