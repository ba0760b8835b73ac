# One job in one pod, which resumes from S3 wherever it is started. It needs no etcd.
apiVersion: v1
kind: ConfigMap
metadata:
  name: paid-orders
data:
  config.yaml: |
    # Change these three.
    execution.checkpointing.dir: s3://my-bucket/weir/checkpoints
    execution.checkpointing.savepoint-dir: s3://my-bucket/weir/savepoints
    s3.region: us-east-1

    metrics.bind-address: 0.0.0.0
    log.format: json
  paid-orders.sql: |
    SET 'execution.checkpointing.interval' = '10s';
    CREATE TABLE orders (id BIGINT, amount DECIMAL(10, 2), status STRING) WITH (
      'connector' = 'kafka', 'topic' = 'orders', 'format' = 'json',
      'properties.bootstrap.servers' = '${KAFKA}', 'scan.startup.mode' = 'earliest-offset');
    CREATE TABLE paid (id BIGINT, amount DECIMAL(10, 2)) WITH (
      'connector' = 'kafka', 'topic' = 'paid', 'format' = 'json',
      'properties.bootstrap.servers' = '${KAFKA}',
      'sink.delivery-guarantee' = 'exactly-once', 'sink.transactional-id-prefix' = 'paid-orders');
    INSERT INTO paid SELECT id, amount FROM orders WHERE status = 'paid';
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: paid-orders
spec:
  replicas: 1
  # A second run is refused while the first lives.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: paid-orders}
  template:
    metadata:
      labels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: paid-orders}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: weir
          image: weir:0.1.0
          args: [run, /etc/weir/paid-orders.sql, -p, "2"]
          workingDir: /tmp
          env:
            - {name: WEIR_CONF_DIR, value: /etc/weir}
            - {name: KAFKA, value: "kafka:9092"}
          envFrom:
            - secretRef: {name: weir, optional: true}
          ports:
            - {name: metrics, containerPort: 9249}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/weir, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: paid-orders}}
        - {name: scratch, emptyDir: {}}
