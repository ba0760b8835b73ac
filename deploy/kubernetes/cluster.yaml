# A highly available cluster. It needs etcd, a bucket, and the secret 'weir'; see docs/deploying.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: weir
data:
  config.yaml: |
    # Change these four.
    high-availability.etcd.endpoints: etcd:2379
    execution.checkpointing.dir: s3://my-bucket/weir/checkpoints
    execution.checkpointing.savepoint-dir: s3://my-bucket/weir/savepoints
    s3.region: us-east-1

    high-availability.type: etcd
    jobmanager.bind-host: 0.0.0.0
    rest.bind-address: 0.0.0.0
    metrics.bind-address: 0.0.0.0
    taskmanager.bind-host: 0.0.0.0
    taskmanager.data.port: 6121
    taskmanager.numberOfTaskSlots: 4
    log.format: json
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: weir-jobmanager
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: jobmanager}
  template:
    metadata:
      labels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: jobmanager}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: jobmanager}
      containers:
        - name: weir
          image: weir:0.1.0
          args: [jobmanager, -D, "jobmanager.rpc.address=$(POD_IP)", -D, "rest.address=$(POD_IP)"]
          workingDir: /tmp
          env:
            - {name: WEIR_CONF_DIR, value: /etc/weir}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          envFrom:
            - secretRef: {name: weir}
          ports:
            - {name: rest, containerPort: 8081}
            - {name: rpc, containerPort: 6123}
            - {name: metrics, containerPort: 9249}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/weir, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: weir}}
        - {name: scratch, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: weir-jobmanager
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: jobmanager}
---
# Any JobManager will do, since a standby passes requests on to the leader.
apiVersion: v1
kind: Service
metadata:
  name: weir
spec:
  selector: {app.kubernetes.io/name: weir, app.kubernetes.io/component: jobmanager}
  ports:
    - {name: rest, port: 8081, targetPort: rest}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: weir-taskmanager
spec:
  replicas: 2
  # Replacing them one by one would restart each job several times.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: taskmanager}
  template:
    metadata:
      labels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: taskmanager}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: weir
          image: weir:0.1.0
          args: [taskmanager, -D, "taskmanager.host=$(POD_IP)"]
          workingDir: /tmp
          env:
            - {name: WEIR_CONF_DIR, value: /etc/weir}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          envFrom:
            - secretRef: {name: weir}
          ports:
            - {name: data, containerPort: 6121}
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
        - {name: config, configMap: {name: weir}}
        - {name: scratch, emptyDir: {}}
