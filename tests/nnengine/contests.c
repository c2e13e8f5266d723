/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* NNE_BACKEND_AUTO on a board's GPU, which a handicap of a minute makes the loser. */
#include "common/shared-context.h"
#include "runtime/contest/trial.h"
#include "support.h"

static NneSession *session_new(NneOptions options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(NneBuilder) b = nne_builder_new();
    NneOperand *x = nne_input(b, "x", NNE_FLOAT32, NNE_LIST(2));
    g_autoptr(NneModel) model =
        nne_builder_build(b, &(NneOutput){"y", nne_add(b, x, x)}, 1, &error);
    NneSession *session = model ? nne_model_compile(model, &options, &error) : NULL;
    g_assert_no_error(error);
    return session;
}

static void check_run(NneSession *session, float value)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(NneTensor) x = new_floats(NNE_LIST(2), FLOATS(value, 1));
    g_autoptr(GPtrArray) y = nne_session_run(session, &(NneInput){"x", x}, 1, NULL, &error);
    g_assert_no_error(error);
    assert_floats(y->pdata[0], NNE_LIST(2), FLOATS(2 * value, 2));
}

static void test_sessions_follow_the_verdict(void)
{
    nn_trial_set_handicap(NN_BACKEND_GL, 60 * G_USEC_PER_SEC);
    g_autoptr(NneSession) first = session_new((NneOptions){0});
    check_run(first, 0);
    g_assert_cmpint(nne_session_get_backend(first), ==, NNE_BACKEND_GL);
    const char *reason = nne_session_get_backend_reason(first);
    for (int i = 0; nne_session_get_backend(first) == NNE_BACKEND_GL; i++)
        check_run(first, (float) i);
    g_assert_nonnull(strstr(reason, "not timed"));
    g_assert_nonnull(strstr(nne_session_get_backend_reason(first), "takes"));
    g_clear_pointer(&first, nne_session_unref);

    const NneOptions options[] = {{0}, {NNE_BACKEND_GL}, {.gl_context = shared_context()}};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        g_autoptr(NneSession) later = session_new(options[i]);
        g_assert_cmpint(nne_session_get_backend(later), ==, i ? NNE_BACKEND_GL : NNE_BACKEND_CPU);
        check_run(later, 3);
    }
    shared_context_release();
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
    g_test_add_func("/contests/sessions", test_sessions_follow_the_verdict);
    return g_test_run();
}
