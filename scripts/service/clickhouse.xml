<!-- The engine that scripts/services runs. -->
<clickhouse>
  <logger>
    <level>warning</level>
    <console>1</console>
  </logger>
  <!-- Keeper within the process. A Replicated table can be created, but stays read-only,
       as the embedded engine has no address for other replicas. -->
  <zookeeper>
    <implementation>testkeeper</implementation>
  </zookeeper>
  <!-- A replica with this port is known to be the engine itself, and is reached without the network. -->
  <tcp_port from_env="FRONT_PORT"/>
  <remote_servers>
    <one_shard>
      <shard><replica><host>127.0.0.1</host><port from_env="FRONT_PORT"/></replica></shard>
    </one_shard>
    <two_shards>
      <shard><replica><host>127.0.0.1</host><port from_env="FRONT_PORT"/></replica></shard>
      <shard><replica><host>127.0.0.1</host><port from_env="FRONT_PORT"/></replica></shard>
    </two_shards>
  </remote_servers>
  <!-- For the Kafka engine in scripts/bench, whose blocks are as large as a fetch. -->
  <kafka>
    <consumer>
      <max_partition_fetch_bytes>16000000</max_partition_fetch_bytes>
      <fetch_max_bytes>32000000</fetch_max_bytes>
      <heartbeat_interval_ms>100</heartbeat_interval_ms>
    </consumer>
  </kafka>
</clickhouse>
