/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Pieces that the commands' reports share. */
#pragma once

#include <json-glib/json-glib.h>

#include "engine/plan/plan.h"
#include "runtime/choice.h"

/* Valid UTF-8 with no control character, so that a model's names cannot drive a terminal. */
char *printable(const char *text);

/* printf() through printable(), and a new line. */
void print_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* These keep the JSON valid: bad UTF-8 is mended, and NULL, NaN and infinities become null. */
void set_text(JsonObject *object, const char *key, const char *text);
void set_number(JsonObject *object, const char *key, double number);

/* Adds a new array or object, and gives it. */
JsonArray *add_array(JsonObject *object, const char *key);
JsonObject *add_object(JsonArray *array);

void print_json_object(JsonObject *object);
void print_json_array(JsonArray *array);

/* A free size is null, and so is an unknown shape. */
void describe_tensor(JsonObject *object, const char *name, NnType type, const NnShape *shape);
void describe_step(JsonObject *object, const NnStep *step);
void describe_choice(JsonObject *object, const NnChoice *choice);

void print_choice(const NnChoice *choice);

int count_cpu_steps(const NnPlanInfo *info);
double count_flops(const NnPlanInfo *info);
