# Builds the Kafka Streams side of tests/oracle/.

ORACLE_JAVA := $(wildcard tests/oracle/java/*.java)

.PHONY: oracle

oracle: build/oracle/classes/Oracle.class

build/oracle/lib.stamp: tests/oracle/pom.xml
	@tools/packages.sh install java
	@echo "resolve Kafka Streams"
	@rm -rf build/oracle/lib
	@mvn --batch-mode --quiet --file $< dependency:copy-dependencies -DoutputDirectory="$(CURDIR)/build/oracle/lib"
	@touch $@

build/oracle/classes/Oracle.class: $(ORACLE_JAVA) build/oracle/lib.stamp
	@echo "compile tests/oracle/java"
	@rm -rf $(@D)
	@javac --release 25 -Xlint:all -cp 'build/oracle/lib/*' -d $(@D) $(ORACLE_JAVA)
