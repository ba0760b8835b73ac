# For both kinds of process. The token comes from WEIR_TOKEN.
execution.checkpointing.dir: /var/lib/weir/checkpoints
execution.checkpointing.savepoint-dir: /var/lib/weir/savepoints
jobmanager.rpc.address: jobmanager
jobmanager.bind-host: 0.0.0.0
rest.bind-address: 0.0.0.0
metrics.bind-address: 0.0.0.0
taskmanager.bind-host: 0.0.0.0
taskmanager.data.port: 6121
taskmanager.numberOfTaskSlots: 4
