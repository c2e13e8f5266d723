/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "cpu/fast/lower/code.h"

/* Completes a job that has its kernel, frame, packing and type. */
bool nn_pack_job_prepare(NnPackJob *job, const NnArray *to, NnImageLayout layout, GError **error);

void nn_pack_job_clear(NnPackJob *job);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NnPackJob, nn_pack_job_clear)
