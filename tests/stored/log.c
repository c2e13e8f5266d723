/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* nnlog's lines only gain keys, and a run leaves an earlier log whole. */
#include <json-glib/json-glib.h>
#include <utime.h>

#include "../log/support.h"
#include "contents.h"

static void assert_includes(JsonNode *now, JsonNode *then)
{
    g_assert_cmpint(JSON_NODE_TYPE(now), ==, JSON_NODE_TYPE(then));
    if (JSON_NODE_HOLDS_OBJECT(then)) {
        g_autoptr(GList) keys = json_object_get_members(json_node_get_object(then));
        for (const GList *key = keys; key; key = key->next) {
            JsonNode *value = json_object_get_member(json_node_get_object(now), key->data);
            if (!value)
                g_error("the key %s is gone", (char *) key->data);
            assert_includes(value, json_object_get_member(json_node_get_object(then), key->data));
        }
    } else if (JSON_NODE_HOLDS_ARRAY(then)) {
        JsonArray *a = json_node_get_array(now), *b = json_node_get_array(then);
        g_assert_cmpuint(json_array_get_length(a), ==, json_array_get_length(b));
        for (guint i = 0; i < json_array_get_length(a); i++)
            assert_includes(json_array_get_element(a, i), json_array_get_element(b, i));
    } else {
        g_autofree char *a = json_to_string(now, FALSE), *b = json_to_string(then, FALSE);
        g_assert_cmpstr(a, ==, b);
    }
}

static void assert_lines_include(const char *now, const char *then)
{
    g_auto(GStrv) a = g_strsplit(now, "\n", -1), b = g_strsplit(then, "\n", -1);
    g_assert_cmpuint(g_strv_length(a), ==, LOGGED_FRAMES + 1);
    g_assert_cmpuint(g_strv_length(b), ==, LOGGED_FRAMES + 1);
    for (int i = 0; i < LOGGED_FRAMES; i++) {
        g_autoptr(JsonNode) new = json_from_string(a[i], NULL), old = json_from_string(b[i], NULL);
        assert_includes(new, old);
    }
}

/* Logs the sample's frames again, and gives the whole file. */
static char *log_again(const char *properties)
{
    g_autoptr(GstHarness) log = log_new("location=log.jsonl %s", properties);
    for (int i = 0; i < LOGGED_FRAMES; i++)
        g_assert_cmpint(gst_harness_push(log, new_logged_frame(i)), ==, GST_FLOW_OK);
    return read_text("log.jsonl");
}

static void test_keys(void)
{
    g_autofree char *sample = read_text(SAMPLES "/log-1.jsonl"), *text = log_again("");
    assert_lines_include(text, sample);
}

static void test_append(void)
{
    g_autofree char *sample = read_text(SAMPLES "/log-1.jsonl");
    write_text("log.jsonl", sample);
    g_autofree char *text = log_again("existing=append");
    g_assert_true(g_str_has_prefix(text, sample));
    assert_lines_include(text + strlen(sample), sample);
}

static void test_keep(void)
{
    g_autofree char *sample = read_text(SAMPLES "/log-1.jsonl");
    write_text("log.jsonl", sample);
    g_assert_no_errno(utime("log.jsonl", &(struct utimbuf){0}));
    g_autofree char *text = log_again(""), *kept = read_text("log.19700101T000000Z.jsonl");
    assert_lines_include(text, sample);
    g_assert_cmpstr(kept, ==, sample);
}

int main(int argc, char **argv)
{
    init_tests(&argc, &argv);
    add_test("/keys-1", test_keys);
    add_test("/append-1", test_append);
    add_test("/keep-1", test_keep);
    return g_test_run();
}
