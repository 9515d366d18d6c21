import com.fasterxml.jackson.databind.JsonNode;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.admin.ScramCredentialInfo;
import org.apache.kafka.clients.admin.ScramMechanism;
import org.apache.kafka.clients.admin.UserScramCredentialUpsertion;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.errors.GroupIdNotFoundException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/** Topics, groups and users. Lists of offsets are by partition. */
final class Topics {
    private final Admin admin;

    Topics(String address) {
        admin = Admin.create(Map.of("bootstrap.servers", address, "retry.backoff.ms", 10));
    }

    /** The broker learns of a change a moment after the controller has answered. */
    private static void await(Callable<Boolean> condition) throws Exception {
        for (int tries = 0; tries < 6000; tries++) {
            try {
                if (condition.call()) {
                    return;
                }
            } catch (ExecutionException failure) {
                if (!(failure.getCause() instanceof RetriableException)) {
                    throw failure;
                }
            }
            Thread.sleep(10);
        }
        throw new IllegalStateException("the broker did not take the change");
    }

    void create(String topic, int partitions, Map<String, String> settings) throws Exception {
        admin.createTopics(List.of(new NewTopic(topic, partitions, (short) 1).configs(settings))).all().get();
        await(() -> ends(topic).size() == partitions);
    }

    void grow(String topic, int partitions) throws Exception {
        admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(partitions))).all().get();
        await(() -> ends(topic).size() == partitions);
    }

    void configure(String topic, Map<String, String> settings) throws Exception {
        ConfigResource subject = new ConfigResource(ConfigResource.Type.TOPIC, topic);
        for (var setting : settings.entrySet()) {
            ConfigEntry entry = new ConfigEntry(setting.getKey(), setting.getValue());
            admin.incrementalAlterConfigs(Map.of(subject, List.of(new AlterConfigOp(entry, AlterConfigOp.OpType.SET))))
                    .all().get();
            await(() -> admin.describeConfigs(List.of(subject)).all().get().get(subject).get(entry.name()).value()
                    .equals(entry.value()));
        }
    }

    void forgetGroups(String prefix) throws Exception {
        var groups = admin.listGroups().all().get().stream().map(one -> one.groupId());
        admin.deleteConsumerGroups(groups.filter(name -> name.startsWith(prefix)).toList()).all().get();
    }

    void delete(String topic) throws Exception {
        admin.deleteTopics(List.of(topic)).all().get();
        await(() -> !admin.listTopics().names().get().contains(topic));
    }

    void trim(String topic, int partition, long before) throws Exception {
        TopicPartition place = new TopicPartition(topic, partition);
        admin.deleteRecords(Map.of(place, RecordsToDelete.beforeOffset(before))).all().get();
    }

    List<TopicPartition> partitions(String topic) throws Exception {
        return admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions().stream()
                .map(one -> new TopicPartition(topic, one.partition()))
                .toList();
    }

    List<Long> ends(String topic) throws Exception {
        List<TopicPartition> partitions = partitions(topic);
        Map<TopicPartition, OffsetSpec> wanted = new HashMap<>();
        partitions.forEach(one -> wanted.put(one, OffsetSpec.latest()));
        var found = admin.listOffsets(wanted, new ListOffsetsOptions(IsolationLevel.READ_UNCOMMITTED)).all().get();
        return partitions.stream().map(one -> found.get(one).offset()).toList();
    }

    List<Long> offsets(String group, String topic) throws Exception {
        var found = admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get();
        return partitions(topic).stream().map(one -> found.get(one) == null ? -1 : found.get(one).offset()).toList();
    }

    void setOffsets(String group, String topic, JsonNode offsets) throws Exception {
        Map<TopicPartition, OffsetAndMetadata> wanted = new HashMap<>();
        for (int i = 0; i < offsets.size(); i++) {
            wanted.put(new TopicPartition(topic, i), new OffsetAndMetadata(offsets.get(i).asLong()));
        }
        admin.alterConsumerGroupOffsets(group, wanted).all().get();
    }

    List<String> members(String group) throws Exception {
        try {
            var found = admin.describeConsumerGroups(List.of(group)).all().get().get(group);
            return found.members().stream().map(one -> one.consumerId()).toList();
        } catch (ExecutionException failure) {
            if (failure.getCause() instanceof GroupIdNotFoundException) {
                return List.of();
            }
            throw failure;
        }
    }

    void restrict(String kind, String name, String operation) throws Exception {
        AclBinding rule = new AclBinding(
                new ResourcePattern(ResourceType.fromString(kind), name, PatternType.LITERAL),
                new AccessControlEntry("User:*", "*", AclOperation.fromString(operation), AclPermissionType.ALLOW));
        admin.createAcls(List.of(rule)).all().get();
        await(() -> !admin.describeAcls(rule.toFilter()).values().get().isEmpty());
    }

    void addUser(String name, String password) throws Exception {
        ScramCredentialInfo kind = new ScramCredentialInfo(ScramMechanism.SCRAM_SHA_256, 4096);
        admin.alterUserScramCredentials(List.of(new UserScramCredentialUpsertion(name, kind, password))).all().get();
        await(() -> admin.describeUserScramCredentials().users().get().contains(name));
    }
}
