#include "connectors/kafka/settings.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/secret.h"

static const char PREFIX[] = "config.";

static const kafka_setting COMMON[] = {
    {"client.id", "neap"},
    {"socket.nagle.disable", "true"},
    {"socket.keepalive.enable", "true"},
    {"reconnect.backoff.max.ms", "1000"},
    {"log.connection.close", "false"}, // brokers close idle connections as a matter of course
    {"log.thread.name", "false"},
    {},
};

static const char OWN_POSITIONS[] =
    "neap stores positions with its state, and then tells the group";
static const char OWN_MEMBERSHIP[] = "neap reads every partition itself";
static const char OWN_TRANSACTIONS[] = "the sink's transactions depend on it";

// Each with the reason, or the option to use.
static const kafka_setting RESERVED[] = {
    {"bootstrap.servers", "use the option `brokers`"},
    {"metadata.broker.list", "use the option `brokers`"},
    {"group.id", "use the option `group`"},
    {"auto.offset.reset", "use the option `start`"},
    {"enable.auto.commit", OWN_POSITIONS},
    {"auto.commit.enable", OWN_POSITIONS},
    {"enable.auto.offset.store", OWN_POSITIONS},
    {"offset.store.method", OWN_POSITIONS},
    {"enable.partition.eof", OWN_POSITIONS},
    {"consume.callback.max.messages", OWN_MEMBERSHIP},
    {"group.instance.id", OWN_MEMBERSHIP},
    {"group.protocol", OWN_MEMBERSHIP},
    {"partition.assignment.strategy", OWN_MEMBERSHIP},
    {"transactional.id", OWN_TRANSACTIONS},
    {"enable.idempotence", OWN_TRANSACTIONS},
    {"log.queue", "neap writes the log"},
    {"plugin.library.paths", "a script cannot load native code"},
};

static const char *const CREDENTIAL_WORDS[] = {"password", "passphrase", "secret",
                                               "key.pem",  "jaas",       "oauthbearer.config"};

// The setting's name, if the option is a member of `config`.
static const char *setting_of(const option *one) {
    return strncmp(one->name, PREFIX, strlen(PREFIX)) == 0 ? one->name + strlen(PREFIX) : nullptr;
}

static bool set(rd_kafka_conf_t *conf, const char *name, const char *value, error *err) {
    char reason[512];
    return rd_kafka_conf_set(conf, name, value, reason, sizeof reason) == RD_KAFKA_CONF_OK ||
           error_set(err, "`config`: %s (librdkafka %s)", reason, rd_kafka_version_str());
}

static bool set_all(rd_kafka_conf_t *conf, const kafka_setting *list, error *err) {
    for (; list != nullptr && list->name != nullptr; list++) {
        if (!set(conf, list->name, list->value, err)) return false;
    }
    return true;
}

static bool set_given(rd_kafka_conf_t *conf, const options *given, error *err) {
    buffer brokers = {};
    bool is_set = true;
    for (const option *one = given->items; is_set && one < given->items + given->count; one++) {
        if (setting_of(one) != nullptr) is_set = set(conf, setting_of(one), one->text, err);
        if (strcmp(one->name, "brokers") != 0) continue;
        buffer_printf(&brokers, "%s%s", brokers.length > 0 ? "," : "", one->text);
    }
    is_set = is_set && set(conf, "bootstrap.servers", buffer_text(&brokers), err);
    buffer_free(&brokers);
    return is_set;
}

rd_kafka_conf_t *kafka_configure(const options *given, const kafka_setting *defaults,
                                 const kafka_setting *fixed, error *err) {
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    if (set_all(conf, COMMON, err) && set_all(conf, defaults, err) && set_given(conf, given, err) &&
        set_all(conf, fixed, err)) {
        return conf;
    }
    rd_kafka_conf_destroy(conf);
    return nullptr;
}

const char *kafka_given_setting(const options *given, const char *name, const char *fallback) {
    char *full_name = text_format("%s%s", PREFIX, name);
    const char *value = option_text(given, full_name, fallback);
    free(full_name);
    return value;
}

static bool check_brokers(const options *given, error *err) {
    const option *one = option_next(given, "brokers", nullptr);
    if (one == nullptr) return error_set(err, "it needs `brokers`, such as \"localhost:9092\"");
    for (; one != nullptr; one = option_next(given, "brokers", one)) {
        if (strchr(one->text, '@') != nullptr) {
            return error_set(err,
                             "`brokers` cannot hold credentials; put sasl.username and "
                             "sasl.password in `config`");
        }
        if (strspn(one->text, ", ") == one->length) return error_set(err, "`brokers` is empty");
    }
    return true;
}

static bool check_setting(const char *name, const option *one, error *err) {
    for (size_t i = 0; i < COUNT_OF(CREDENTIAL_WORDS); i++) {
        if (strstr(name, CREDENTIAL_WORDS[i]) != nullptr) secret_register(one->text, one->length);
    }
    const char *plain =
        strncmp(name, "topic.", strlen("topic.")) == 0 ? strchr(name, '.') + 1 : name;
    for (size_t i = 0; i < COUNT_OF(RESERVED); i++) {
        if (strcmp(plain, RESERVED[i].name) != 0) continue;
        return error_set(err, "`config` cannot set %s; %s", name, RESERVED[i].value);
    }
    return strlen(one->text) == one->length ||
           error_set(err, "`config`: the value of %s holds a NUL", name);
}

bool kafka_check_settings(const options *given, error *err) {
    for (const option *one = given->items; one < given->items + given->count; one++) {
        if (setting_of(one) != nullptr && !check_setting(setting_of(one), one, err)) return false;
    }
    rd_kafka_conf_t *conf =
        check_brokers(given, err) ? kafka_configure(given, nullptr, nullptr, err) : nullptr;
    if (conf != nullptr) rd_kafka_conf_destroy(conf);
    return conf != nullptr;
}
