<!-- The jars of Kafka Connect with Debezium's JDBC sink, a peer in scripts/bench. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>dgkafka</groupId>
  <artifactId>bench-connect</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <properties>
    <kafka.version>4.4.0</kafka.version>
    <debezium.version>3.5.0.Final</debezium.version>
  </properties>
  <!-- Debezium names this repository; everything is to come from Maven Central. -->
  <repositories>
    <repository>
      <id>confluent</id>
      <url>https://repo.maven.apache.org/maven2</url>
    </repository>
  </repositories>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>connect-runtime</artifactId>
      <version>${kafka.version}</version>
    </dependency>
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-connector-jdbc</artifactId>
      <version>${debezium.version}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <!-- It must match the slf4j-api that Kafka brings. -->
      <version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
