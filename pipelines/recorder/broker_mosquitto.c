/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <mosquitto.h>

#include "broker.h"

#define AT_LEAST_ONCE 1
#define KEEP_ALIVE_SECONDS 20
#define MOST_WAITING 10000
#define MOST_UNCONFIRMED 20
#define LONGEST_DELAY 30 /* seconds */
#define FAREWELL (3 * G_TIME_SPAN_SECOND)
#define TICK_MS 50

/* Only its own thread uses the client, since connecting may block. */
struct Broker {
    struct mosquitto *client;
    char *host, *topic;
    int port;
    GThread *thread;
    GAsyncQueue *waiting; /* of Message */
    int closing;          /* atomic */
    bool overflowed;

    /* The thread's. */
    bool connected;
    int unconfirmed, delay;
};

typedef struct Message {
    char *topic, *text;
} Message;

static void message_free(Message *message)
{
    g_free(message->topic);
    g_free(message->text);
    g_free(message);
}

static void on_connect(struct mosquitto *client, void *data, int refusal)
{
    Broker *broker = data;
    broker->connected = !refusal;
    broker->delay = refusal ? broker->delay : 1;
    program_say("mqtt: %s", refusal ? mosquitto_connack_string(refusal) : "connected");
}

static void on_publish(struct mosquitto *client, void *data, int id)
{
    ((Broker *) data)->unconfirmed--;
}

/* The client itself repeats what was not confirmed, once it is connected again. */
static void hand_over(Broker *broker)
{
    for (Message *message; broker->connected && broker->unconfirmed < MOST_UNCONFIRMED &&
                           (message = g_async_queue_try_pop(broker->waiting));) {
        mosquitto_publish(broker->client, NULL, message->topic, (int) strlen(message->text),
                          message->text, AT_LEAST_ONCE, false);
        broker->unconfirmed++;
        message_free(message);
    }
}

static int count_unsent(const Broker *broker)
{
    return broker->unconfirmed + g_async_queue_length(broker->waiting);
}

static void *run(void *data)
{
    Broker *broker = data;
    gint64 retry_at = 0, deadline = G_MAXINT64;
    for (gint64 now; (now = g_get_monotonic_time()) < deadline;) {
        if (g_atomic_int_get(&broker->closing))
            deadline = count_unsent(broker) ? MIN(deadline, now + FAREWELL) : now;
        if (now < retry_at) {
            g_usleep(TICK_MS * G_TIME_SPAN_MILLISECOND);
            continue;
        }
        int status = retry_at >= 0 ? mosquitto_connect_async(broker->client, broker->host,
                                                             broker->port, KEEP_ALIVE_SECONDS)
                                   : MOSQ_ERR_SUCCESS;
        retry_at = -1;
        hand_over(broker);
        if (status || (status = mosquitto_loop(broker->client, TICK_MS, 1))) {
            program_say("mqtt: %s; trying again in %d s", mosquitto_strerror(status),
                        broker->delay);
            broker->connected = false;
            retry_at = now + broker->delay * G_TIME_SPAN_SECOND;
            broker->delay = MIN(2 * broker->delay, LONGEST_DELAY);
        }
    }
    mosquitto_disconnect(broker->client);
    return NULL;
}

static bool configure(Broker *broker, const Config *config, GError **error)
{
    g_autofree char *port = config_text(config, CONFIG_MQTT, "port");
    g_autofree char *user = config_text(config, CONFIG_MQTT, "user");
    g_autofree char *password = config_text(config, CONFIG_MQTT, "password");
    g_autofree char *authority = config_path(config, CONFIG_MQTT, "ca-file");
    guint64 number = authority ? 8883 : 1883;
    if (!broker->host || strpbrk(broker->host, "/@"))
        return fail(error, "host must be the broker's name or address, and no URI");
    if (port && !g_ascii_string_to_unsigned(port, 10, 1, G_MAXUINT16, &number, NULL))
        return fail(error, "port is a number from 1 to 65535");
    broker->port = (int) number;
    if (mosquitto_pub_topic_check(broker->topic) ||
        mosquitto_validate_utf8(broker->topic, (int) strlen(broker->topic)))
        return fail(error, "topic cannot have +, # or control characters");
    if (!broker->client || mosquitto_username_pw_set(broker->client, user, password))
        return fail(error, "a password needs a user");
    if (authority && mosquitto_tls_set(broker->client, authority, NULL, NULL, NULL, NULL))
        return fail(error, "cannot read the ca-file %s", authority);
    mosquitto_connect_callback_set(broker->client, on_connect);
    mosquitto_publish_callback_set(broker->client, on_publish);
    return true;
}

Broker *broker_new(const Config *config, GError **error)
{
    mosquitto_lib_init();
    char *topic = config_text(config, CONFIG_MQTT, "topic");
    g_autoptr(Broker) broker = g_new(Broker, 1);
    *broker =
        (Broker){mosquitto_new(NULL, true, broker), config_text(config, CONFIG_MQTT, "host"),
                 topic ? topic : g_strdup("cameras"),
                 .waiting = g_async_queue_new_full((GDestroyNotify) message_free), .delay = 1};
    if (!configure(broker, config, error))
        return NULL;
    broker->thread = g_thread_new("mqtt", run, broker);
    return g_steal_pointer(&broker);
}

void broker_free(Broker *broker)
{
    g_atomic_int_set(&broker->closing, true);
    g_clear_pointer(&broker->thread, g_thread_join);
    if (count_unsent(broker))
        program_say("mqtt: %d messages were not sent; they are in the logs", count_unsent(broker));
    mosquitto_destroy(broker->client);
    mosquitto_lib_cleanup();
    g_async_queue_unref(broker->waiting);
    g_free(broker->host);
    g_free(broker->topic);
    g_free(broker);
}

void broker_publish(Broker *broker, const char *camera, const char *text, gsize size)
{
    const bool full = g_async_queue_length(broker->waiting) >= MOST_WAITING;
    Message *oldest = full ? g_async_queue_try_pop(broker->waiting) : NULL;
    if (full && !broker->overflowed)
        program_say("mqtt: %d messages are waiting, so the oldest are left to the logs",
                    MOST_WAITING);
    broker->overflowed = full;
    g_clear_pointer(&oldest, message_free);

    const Message message = {g_build_path("/", broker->topic, camera, NULL), g_strndup(text, size)};
    g_async_queue_push(broker->waiting, g_memdup2(&message, sizeof message));
}
