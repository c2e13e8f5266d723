/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The stages in which plan.c fills a plan, a file each. */
#pragma once

#include "shader/shader.h"

/* lanes.c: sets each value's `lanes`; and the axis that its users would like, or -1, in `wanted`.
 * Without a schedule, only inputs count as stored. */
void nn_shader_choose_lanes(const NnGraph *graph, const NnSchedule *schedule, NnShaderPlace *places,
                            int *wanted);

/* hosts.c: for each heavy node, the one in whose kernel it should be computed, or NN_NONE. `roots`
 * has for each value the heavy node whose epilogue it could end, or NN_NONE. */
void nn_shader_find_hosts(const NnGraph *graph, const NnShaderCaps *caps, const NnValue *roots,
                          NnValue *hosts);

/* fusion.c */
NnSchedule *nn_shader_schedule(const NnGraph *graph, const NnShaderCaps *caps, bool unfused);

/* draws.c: for fragment shaders, changes the layouts and formats of places that have no storage
 * yet. */
bool nn_shader_lay_out_for_draws(NnShaderPlan *plan, GError **error);

/* formats.c */
void nn_shader_choose_formats(NnShaderPlan *plan);

/* memory.c: gives every stored value its place. */
bool nn_shader_plan_memory(NnShaderPlan *plan, GError **error);

/* dispatches.c */
void nn_shader_assign_levels(NnShaderPlan *plan);

/* outputs.c: gives every output its storage. */
bool nn_shader_place_outputs(NnShaderPlan *plan, const NnCompileOptions *options, GError **error);

/* pack.c */
void nn_shader_add_frame_storages(NnShaderPlan *plan);
