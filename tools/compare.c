/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "compare.h"

#include <inttypes.h>
#include <math.h>

#define ABSOLUTE 1e-5
#define RELATIVE_FP32 1e-4
#define RELATIVE_LOW_PRECISION 3e-2
#define RELATIVE_ELEMENTWISE 1e-3

Tolerance tolerance_for(const NnModel *model, const Options *options)
{
    const bool low = nn_model_is_low_precision(model);
    Tolerance tolerance = {RELATIVE_FP32, options->elementwise, low && !options->elementwise};
    if (options->tolerance >= 0)
        tolerance.relative = options->tolerance;
    else if (options->elementwise)
        tolerance.relative = RELATIVE_ELEMENTWISE;
    else if (low || options->compile.precision == NN_PRECISION_FP16)
        tolerance.relative = RELATIVE_LOW_PRECISION;
    return tolerance;
}

static bool compare_integers(const NnTensor *out, const NnTensor *ref, GError **error)
{
    for (int64_t i = 0, count = nn_tensor_count(ref); i < count; i++) {
        const int64_t got = nn_tensor_integer(out, i), want = nn_tensor_integer(ref, i);
        if (got != want)
            return nn_fail(error, NN_ERROR_INVALID,
                           "element %" PRId64 " is %" PRId64 ", but should be %" PRId64, i, got,
                           want);
    }
    return true;
}

static bool compare_reals(const NnTensor *out, const NnTensor *ref, const Tolerance *tolerance,
                          double *relative_error, GError **error)
{
    const int64_t count = nn_tensor_count(ref);
    long double squared_error = 0, squared_norm = 0; /* wide enough for float64's squares */
    for (int64_t i = 0; i < count; i++) {
        const double got = nn_tensor_real(out, i), want = nn_tensor_real(ref, i);
        bool matches = got == want || (isnan(got) && isnan(want));
        if (isfinite(got) && isfinite(want)) {
            const long double difference = fabsl((long double) got - want);
            squared_error += difference * difference;
            squared_norm += (long double) want * want;
            matches = !tolerance->elementwise ||
                      difference <= tolerance->relative * fabs(want) + ABSOLUTE;
        }
        if (!matches)
            return nn_fail(error, NN_ERROR_INVALID,
                           "element %" PRId64 " is %.9g, but should be %.9g", i, got, want);
    }

    const long double distance = sqrtl(squared_error), norm = sqrtl(squared_norm);
    *relative_error = distance > 0 ? (double) (distance / norm) : 0;
    if (tolerance->elementwise ||
        distance <= tolerance->relative * norm + ABSOLUTE * sqrt((double) count))
        return true;
    return nn_fail(error, NN_ERROR_INVALID, "the relative error is %.2g, where %.2g is allowed",
                   *relative_error, tolerance->relative);
}

bool compare_tensors(const NnTensor *out, const NnTensor *ref, const Tolerance *tolerance,
                     double *relative_error, GError **error)
{
    *relative_error = NAN;
    if (out->type != ref->type || !nn_shape_equal(&out->shape, &ref->shape))
        return nn_fail(error, NN_ERROR_INVALID, "it is %s %s, but should be %s %s",
                       nn_types[out->type].name, NN_SHAPE_TEXT(&out->shape),
                       nn_types[ref->type].name, NN_SHAPE_TEXT(&ref->shape));
    const bool byte = ref->type == NN_INT8 || ref->type == NN_UINT8;
    if (nn_type_is_float(ref->type) || (byte && tolerance->rounded_bytes))
        return compare_reals(out, ref, tolerance, relative_error, error);
    if (!compare_integers(out, ref, error))
        return false;
    *relative_error = 0;
    return true;
}
