/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Stored metas. Tensors that pass are decoded, and whatever results there are must store again. */
#include "../../gst/nnfilter/decode/findings.h"
#include "../../gst/nnfilter/results/decoding.h"
#include "target.h"

static void decode(GstBuffer *buffer, const GstNnTensorMeta *meta)
{
    g_autoptr(NnSettings) settings =
        gst_nn_decoding_parse(gst_nn_model_info_get_description(meta->model), NULL);
    if (!settings || !settings->family || meta->frame_width < 1 || meta->frame_height < 1)
        return;
    GstNnFindings *findings = gst_nn_findings_new(
        meta, (NnDecodeParams){settings, .max_detections = 10, .top_k = 2}, NULL, NULL);
    if (!findings)
        return;
    GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(buffer);
    if (!results)
        results = gst_buffer_add_nn_results_meta(buffer, meta->frame_width, meta->frame_height);
    GstNnMirror mirror = gst_nn_mirror_begin(buffer);
    gst_nn_findings_attach(findings, meta, &mirror, results);
    gst_nn_mirror_end(&mirror);
    gst_nn_findings_free(findings);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!gst_is_initialized()) {
        g_setenv("GST_REGISTRY_DISABLE", "yes", TRUE);
        gst_init(NULL, NULL);
    }
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
    g_autoptr(GstBuffer) buffer = gst_buffer_new();
    const GstNnResultsMeta *results = gst_nn_results_meta_deserialize(buffer, bytes);
    if (results) {
        g_autoptr(GBytes) again = gst_nn_results_meta_serialize(results);
        g_autoptr(GstBuffer) other = gst_buffer_new();
        g_assert(gst_nn_results_meta_deserialize(other, again));
    }
    const GstNnTensorMeta *tensors = gst_nn_tensor_meta_deserialize(buffer, bytes);
    if (tensors)
        decode(buffer, tensors);
    return 0;
}
