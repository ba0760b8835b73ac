<?xml version="1.0" encoding="UTF-8"?>
<!-- The jars of Kafka Streams, a peer of scripts/bench. scripts/lib/java.sh fetches them. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>weir.peers</groupId>
  <artifactId>streams</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka-streams</artifactId>
      <version>4.2.0</version>
    </dependency>
  </dependencies>
</project>
