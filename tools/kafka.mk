# Builds the broker that tests/services.sh runs, and the client that tests/support/kafka.lua drives.

KAFKA_JAVA := $(wildcard tests/kafka/java/*.java)

.PHONY: kafka

kafka: build/kafka/tests.jar

build/kafka/lib.stamp: tests/kafka/pom.xml
	@tools/packages.sh install java
	@echo "resolve Apache Kafka"
	@rm -rf build/kafka/lib
	@mvn --batch-mode --quiet --file $< dependency:copy-dependencies -DoutputDirectory="$(CURDIR)/build/kafka/lib"
	@touch $@

build/kafka/tests.jar: $(KAFKA_JAVA) build/kafka/lib.stamp
	@echo "compile tests/kafka/java"
	@rm -rf build/kafka/classes
	@javac --release 25 -Xlint:all,-path,-classfile -proc:none -cp 'build/kafka/lib/*' -d build/kafka/classes $(KAFKA_JAVA)
	@jar --create --file $@ -C build/kafka/classes .
