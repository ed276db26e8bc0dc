# Three nodes with SCRAM logins. Tested: the broker's flags and variables, by the test suite. Not tested: on Kubernetes.
# There is no TLS, so /metrics and the console take a password only on loopback: from a sidecar, or through
# `kubectl port-forward`. To scrape from elsewhere, mount a certificate and set MILLRACE_TLS_CERT and MILLRACE_TLS_KEY,
# and give the readiness probe `scheme: HTTPS`.
#
# Build the image from the Dockerfile, name it below, and create the two secrets:
#   kubectl create secret generic millrace \
#     --from-file=superuser-password=<(openssl rand -hex 24 | tr -d '\n') --from-file=cluster-secret=<(openssl rand -hex 32)
apiVersion: v1
kind: Service
metadata:
  name: millrace
spec:
  clusterIP: None
  # Founders must find each other before any of them is ready.
  publishNotReadyAddresses: true
  selector:
    app: millrace
  ports:
    - { name: kafka, port: 9092 }
    - { name: admin, port: 9644 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: millrace
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: millrace
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: millrace
spec:
  serviceName: millrace
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app: millrace
  template:
    metadata:
      labels:
        app: millrace
    spec:
      # A service's link variables would be named MILLRACE_PORT and the like, which are flags.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app: millrace
      containers:
        - name: millrace
          image: millrace:0.1.0
          env:
            - name: POD
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - name: NAMESPACE
              valueFrom: { fieldRef: { fieldPath: metadata.namespace } }
            # Kubernetes sets this label from version 1.28 on.
            - name: MILLRACE_NODE_ID
              valueFrom: { fieldRef: { fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']" } }
            - { name: MILLRACE_ADVERTISE, value: "$(POD).millrace.$(NAMESPACE).svc:9092" }
            - { name: MILLRACE_SEEDS, value: "millrace-0.millrace,millrace-1.millrace,millrace-2.millrace" }
            - { name: MILLRACE_SHARDS, value: "3" }
            - { name: MILLRACE_MEMORY, value: 2GiB }
            - { name: MILLRACE_AUTH, value: scram }
            - { name: MILLRACE_SUPERUSER, value: admin }
            - name: MILLRACE_SUPERUSER_PASSWORD
              valueFrom: { secretKeyRef: { name: millrace, key: superuser-password } }
            - { name: MILLRACE_CLUSTER_SECRET_FILE, value: /run/secrets/millrace/cluster-secret }
          ports:
            - { name: kafka, containerPort: 9092 }
            - { name: admin, containerPort: 9644 }
          readinessProbe:
            httpGet: { path: /ready, port: admin }
            periodSeconds: 2
          resources:
            requests: { cpu: "4", memory: 3Gi }
            limits: { memory: 3Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /var/lib/millrace }
            - { name: secrets, mountPath: /run/secrets/millrace, readOnly: true }
      volumes:
        - name: secrets
          secret:
            secretName: millrace
            items: [{ key: cluster-secret, path: cluster-secret }]
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 100Gi }
