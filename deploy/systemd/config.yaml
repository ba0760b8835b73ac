# Goes in /etc/weir. As it stands, it is for a cluster on one machine.
execution.checkpointing.dir: /var/lib/weir/checkpoints
execution.checkpointing.savepoint-dir: /var/lib/weir/savepoints
taskmanager.numberOfTaskSlots: 4
