#include "connectors/kafka/client.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/secret.h"

enum {
    MAX_TOPIC_BYTES = 249,
    FIRST_VERSION_WITH_SOUND_SCRAM = 0x020601ff,
    SYSLOG_WARNING = 4,
    SYSLOG_DEBUG = 7,
};

// A port that expects TLS or SASL just hangs up, of which librdkafka says nothing.
static const char SILENCE[] =
    "no broker answers; check `brokers`, and that security.protocol in `config` suits its port";

// On librdkafka's threads. A failed connection also reaches `on_error`, a broker's first client
// waits for its coordinators to load, and a source and a sink may well share one `config`. Its own
// debug lines come only if `config` asks for them.
static void on_log(const rd_kafka_t *handle, int level, const char *facility, const char *text) {
    const kafka_client *self = rd_kafka_opaque(handle);
    bool is_expected = strcmp(facility, "FAIL") == 0 || strcmp(facility, "CONFWARN") == 0 ||
                       strstr(text, "load in progress") != nullptr;
    log_level ours = level == SYSLOG_DEBUG                   ? LOG_INFO
                     : is_expected || level > SYSLOG_WARNING ? LOG_DEBUG
                                                             : LOG_WARN;
    log_printf(ours, "%s: librdkafka: %s", self->name, text);
}

static const char *remedy_for(const kafka_client *self, rd_kafka_resp_err_t code,
                              const char *reason) {
    if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION && self->uses_scram &&
        rd_kafka_version() < FIRST_VERSION_WITH_SOUND_SCRAM) {
        return "Kafka 4 refuses SCRAM from any librdkafka before 2.6.1, even with the right "
               "password; install a newer librdkafka, or use PLAIN over TLS. With an older Kafka, "
               "check sasl.username and sasl.password in `config`";
    }
    if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION) {
        return "check sasl.mechanism, sasl.username and sasl.password in `config`";
    }
    if (code == RD_KAFKA_RESP_ERR__SSL) return "check the ssl settings in `config`";
    if (strstr(reason, "Disconnected") != nullptr || strstr(reason, "SSL") != nullptr) {
        return "check that the broker runs, and that security.protocol in `config` suits its port";
    }
    return "check `brokers`, and that Kafka runs there";
}

static void on_error(rd_kafka_t *handle, int code, const char *reason, void *opaque) {
    (void)handle;
    kafka_client *self = opaque;
    if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN && code != RD_KAFKA_RESP_ERR__FATAL) {
        // What follows is a time and a count, which differ with each try.
        const char *tail = strstr(reason, " (after ");
        int length = (int)(tail != nullptr ? (size_t)(tail - reason) : strlen(reason));
        pthread_mutex_lock(&self->lock);
        self->cause_code = code;
        error_set(&self->cause, "%.*s; %s", length, reason, remedy_for(self, code, reason));
        pthread_mutex_unlock(&self->lock);
    }
    if (self->on_error != nullptr) self->on_error(self->owner);
}

bool kafka_client_open(kafka_client *self, const char *name, rd_kafka_type_t type,
                       rd_kafka_conf_t *conf, error *err) {
    if (conf == nullptr) return false;
    memory_return_soon(); // librdkafka's large buffers come and go all the time
    char text[512] = "";
    rd_kafka_conf_get(conf, "sasl.mechanisms", text, &(size_t){sizeof text});
    self->uses_scram = strstr(text, "SCRAM") != nullptr;
    self->name = text_copy(name);
    self->cause_code = RD_KAFKA_RESP_ERR_NO_ERROR;
    pthread_mutex_init(&self->lock, nullptr);
    rd_kafka_conf_set_opaque(conf, self);
    rd_kafka_conf_set_log_cb(conf, on_log);
    rd_kafka_conf_set_error_cb(conf, on_error);
    self->handle = rd_kafka_new(type, conf, text, sizeof text);
    if (self->handle != nullptr) return true;
    rd_kafka_conf_destroy(conf);
    pthread_mutex_destroy(&self->lock);
    free(self->name);
    return error_set(err, "`config`: %s", text);
}

void kafka_client_close(kafka_client *self) {
    if (self->handle == nullptr) return;
    rd_kafka_destroy_flags(self->handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    self->handle = nullptr;
    pthread_mutex_destroy(&self->lock);
    free(self->name);
}

rd_kafka_resp_err_t kafka_client_cause(kafka_client *self) {
    rd_kafka_poll(self->handle, 0);
    pthread_mutex_lock(&self->lock);
    rd_kafka_resp_err_t code = self->cause_code;
    pthread_mutex_unlock(&self->lock);
    return code;
}

void kafka_client_works(kafka_client *self) {
    rd_kafka_poll(self->handle, 0);
    pthread_mutex_lock(&self->lock);
    self->cause_code = RD_KAFKA_RESP_ERR_NO_ERROR;
    pthread_mutex_unlock(&self->lock);
}

bool kafka_client_explain(kafka_client *self, rd_kafka_resp_err_t code, error *err) {
    // Codes below 0 are librdkafka's own, and mean that no broker has answered.
    if (code > 0 || kafka_client_cause(self) == RD_KAFKA_RESP_ERR_NO_ERROR) {
        bool is_silence =
            code == RD_KAFKA_RESP_ERR__TIMED_OUT || code == RD_KAFKA_RESP_ERR__TRANSPORT;
        return error_set(err, "%s", is_silence ? SILENCE : rd_kafka_err2str(code));
    }
    buffer text = {};
    pthread_mutex_lock(&self->lock);
    secret_redact(&text, self->cause.message, strlen(self->cause.message));
    pthread_mutex_unlock(&self->lock);
    error_set(err, "cannot connect to Kafka: %s", buffer_text(&text));
    buffer_free(&text);
    return false;
}

bool kafka_is_refusal(rd_kafka_resp_err_t code) {
    return code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__SSL ||
           code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
           code == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED ||
           code == RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED ||
           code == RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
}

static bool is_topic_byte(char byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
           (byte >= '0' && byte <= '9') || byte == '.' || byte == '_' || byte == '-';
}

bool kafka_check_topic(const char *name, size_t length, error *err) {
    size_t valid = 0;
    while (valid < length && is_topic_byte(name[valid])) valid++;
    bool is_dots = length <= 2 && memcmp(name, "..", length) == 0;
    if (valid == length && length <= MAX_TOPIC_BYTES && !is_dots) return true;
    return error_set(err,
                     "\"%.*s\" cannot be a topic, whose name has 1 to %d letters, digits, dots, "
                     "hyphens and underscores",
                     (int)(length < 80 ? length : 80), name, MAX_TOPIC_BYTES);
}
