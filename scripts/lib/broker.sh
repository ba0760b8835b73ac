# shellcheck shell=bash
# The configuration of the brokers that scripts/kafka starts.

# broker_properties NODE BROKERS FIRST_PORT FIRST_CONTROLLER_PORT DATA_DIR
# Nodes count from 0. The first three are controllers too, so a cluster of three or more survives
# the loss of any one.
broker_properties() {
  local node=$1 brokers=$2 port=$3 controller_port=$4 data=$5
  local replicas=$((brokers < 3 ? brokers : 3)) in_sync=$((brokers < 3 ? 1 : 2))
  local roles=broker listeners=PLAINTEXT://127.0.0.1:$((port + node)) voters='' voter
  for ((voter = 0; voter < replicas; voter++)); do
    voters+=${voters:+,}$voter@127.0.0.1:$((controller_port + voter))
  done
  if ((node < replicas)); then
    roles+=,controller
    listeners+=,CONTROLLER://127.0.0.1:$((controller_port + node))
  fi
  cat <<EOF
node.id=$node
process.roles=$roles
listeners=$listeners
advertised.listeners=$listeners
controller.listener.names=CONTROLLER
controller.quorum.voters=$voters
log.dirs=$data

default.replication.factor=$replicas
min.insync.replicas=$in_sync
offsets.topic.replication.factor=$replicas
transaction.state.log.replication.factor=$replicas
transaction.state.log.min.isr=$in_sync

# As on a production cluster, a misspelt topic is an error.
auto.create.topics.enable=false
# Records with old timestamps stay.
log.retention.ms=-1

# Small, and quick to answer.
offsets.topic.num.partitions=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
transaction.abort.timed.out.transaction.cleanup.interval.ms=1000
log.cleaner.backoff.ms=500
log.cleaner.dedupe.buffer.size=8388608
log.index.size.max.bytes=1048576
num.network.threads=2
num.io.threads=4
EOF
}

# Everything goes to standard output, which scripts/kafka keeps in a file.
broker_logging() {
  cat <<'EOF'
appender.out.type=Console
appender.out.name=out
appender.out.layout.type=PatternLayout
appender.out.layout.pattern=%d %p %m%n
rootLogger.level=INFO
rootLogger.appenderRef.out.ref=out
EOF
}
