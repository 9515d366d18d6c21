#!/bin/sh
# Runs a class of tests/kafka/java/, with a JVM that is set for a quick start and not for speed.
# KAFKA_JAVA_OPTIONS replaces those settings. Usage: java.sh CLASS ARGUMENT...
built=$(realpath "$(dirname "$0")/../../build/kafka")
quick='-Xms128m -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData
    -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote -XX:-PrintWarnings'
# shellcheck disable=SC2086 # one word for each option
exec java ${KAFKA_JAVA_OPTIONS:-$quick} -Dorg.slf4j.simpleLogger.defaultLogLevel=warn \
    -cp "$built/tests.jar:$built/lib/*" "$@"
