# shellcheck shell=bash
# Apache Kafka: one KRaft node that is both broker and controller.
# To make it a member of a cluster, put `extra.properties` and `cluster.id` in its folder.

KAFKA_POM=$ROOT/scripts/service/kafka.pom.xml
KAFKA_JARS=$CACHE_DIR/kafka-$(cksum <"$KAFKA_POM" | cut -d' ' -f1)
KAFKA_JAVA=(java -Xmx512m -XX:+UseSerialGC -XX:-UsePerfData -Djava.net.preferIPv4Stack=true
    -cp "$KAFKA_JARS/*")

kafka_install() {
    require_version java 25
    maven_jars "Apache Kafka" "$KAFKA_POM" "$KAFKA_JARS"
}

# kafka_tool CLASS ARGUMENT...
kafka_tool() {
    "${KAFKA_JAVA[@]}" -XX:TieredStopAtLevel=1 -Dorg.slf4j.simpleLogger.defaultLogLevel=error "$@"
}

kafka_new_cluster_id() { kafka_tool kafka.tools.StorageTool random-uuid; }

kafka_start() {
    local folder=$1 broker controller cluster_id
    broker=127.0.0.1:$(claim_port "$folder" broker)
    controller=127.0.0.1:$(claim_port "$folder" controller)
    cat >"$folder/server.properties" <<EOF
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@$controller
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://$broker,CONTROLLER://$controller
advertised.listeners=PLAINTEXT://$broker
log.dirs=$folder/data
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
offsets.topic.replication.factor=1
offsets.topic.num.partitions=2
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=2
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
# The system sizes the sockets' buffers, as it does for the database.
socket.send.buffer.bytes=-1
socket.receive.buffer.bytes=-1
log.cleaner.backoff.ms=1000
# The default of 128 MB would take a quarter of the heap.
log.cleaner.dedupe.buffer.size=16777216
EOF
    # Of two lines with one key, the later counts.
    [[ ! -f $folder/extra.properties ]] || cat "$folder/extra.properties" >>"$folder/server.properties"
    if [[ ! -f $folder/data/meta.properties ]]; then
        # Each cluster has an id of its own, because stored offsets are tied to it.
        cluster_id=$(cat "$folder/cluster.id" 2>/dev/null || kafka_new_cluster_id)
        kafka_tool kafka.tools.StorageTool format --config "$folder/server.properties" \
            --cluster-id "$cluster_id" >"$folder/log" 2>&1 ||
            fail_with_log "$folder" "could not format its storage"
    fi
    launch "$folder" "${KAFKA_JAVA[@]}" -Dorg.slf4j.simpleLogger.showDateTime=true \
        -Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS kafka.Kafka "$folder/server.properties"
    await_log_line "$folder" "Kafka Server started"
}

kafka_stop() { terminate "$1" TERM; }

kafka_env() { echo "export KAFKA_BROKERS=127.0.0.1:$(<"$1/broker.port")"; }
