/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "report.h"

#include <math.h>
#include <stdio.h>

#include "runtime/json.h"

char *printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *out = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        const gunichar c = g_utf8_get_char(at);
        if (g_unichar_iscntrl(c))
            g_string_append_printf(out, "\\x%02x", c);
        else
            g_string_append_unichar(out, c);
    }
    return g_string_free(out, false);
}

void print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = printable(text);
    puts(line);
}

void set_text(JsonObject *object, const char *key, const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    json_object_set_string_member(object, key, valid);
}

void set_number(JsonObject *object, const char *key, double number)
{
    if (isfinite(number))
        json_object_set_double_member(object, key, number);
    else
        json_object_set_null_member(object, key);
}

JsonArray *add_array(JsonObject *object, const char *key)
{
    JsonArray *array = json_array_new();
    json_object_set_array_member(object, key, array);
    return array;
}

JsonObject *add_object(JsonArray *array)
{
    JsonObject *object = json_object_new();
    json_array_add_object_element(array, object);
    return object;
}

static void print_json(JsonNode *root)
{
    g_autofree char *text = nn_json_to_string(root);
    puts(text);
    json_node_unref(root);
}

void print_json_object(JsonObject *object)
{
    print_json(json_node_init_object(json_node_alloc(), object));
}

void print_json_array(JsonArray *array)
{
    print_json(json_node_init_array(json_node_alloc(), array));
}

static void set_shape(JsonObject *object, const NnShape *shape)
{
    if (shape->rank < 0) {
        json_object_set_null_member(object, "shape");
        return;
    }
    JsonArray *sizes = add_array(object, "shape");
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[i] < 0)
            json_array_add_null_element(sizes);
        else
            json_array_add_int_element(sizes, shape->dims[i]);
    }
}

void describe_tensor(JsonObject *object, const char *name, NnType type, const NnShape *shape)
{
    set_text(object, "name", name);
    set_text(object, "type", nn_types[type].name);
    set_shape(object, shape);
}

void describe_step(JsonObject *object, const NnStep *step)
{
    set_text(object, "name", step->name);
    set_text(object, "kernel", step->kernel);
    set_text(object, "backend", step->backend);
    if (step->cpu_reason)
        set_text(object, "cpu_reason", step->cpu_reason);
    set_shape(object, &step->shape);
    set_number(object, "flops", step->flops);
    set_number(object, "bytes", step->bytes);
}

void describe_choice(JsonObject *object, const NnChoice *choice)
{
    set_text(object, "backend", choice->backend->name);
    set_text(object, "renderer", choice->backend->renderer);
    set_text(object, "backend_reason", choice->reason);
    if (choice->backend->shortfall)
        set_text(object, "backend_shortfall", choice->backend->shortfall);
}

void print_choice(const NnChoice *choice)
{
    print_line("Back end: %s on %s, as %s", choice->backend->name, choice->backend->renderer,
               choice->reason);
    if (choice->backend->shortfall)
        print_line("  but %s", choice->backend->shortfall);
}

int count_cpu_steps(const NnPlanInfo *info)
{
    return info->n_steps - info->passes;
}

double count_flops(const NnPlanInfo *info)
{
    double flops = 0;
    for (int i = 0; i < info->n_steps; i++)
        flops += info->steps[i].flops;
    return flops;
}
