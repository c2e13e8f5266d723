/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/npy.h"

#include <glib/gstdio.h>

static NnTensor *parse(const char *dictionary, const void *data, size_t size, GError **error)
{
    GString *file = g_string_new_len("\x93NUMPY\1\0", 8);
    g_string_append_c(g_string_append_c(file, (char) strlen(dictionary)), 0);
    g_string_append_len(g_string_append(file, dictionary), data, (gssize) size);
    g_autoptr(GBytes) bytes = g_string_free_to_bytes(file);
    return nn_npy_parse(bytes, error);
}

static void test_round_trip(void)
{
    const NnShape shapes[] = {{0}, NN_SHAPE(5), NN_SHAPE(2, 0, 3), NN_SHAPE(1, 2, 3, 1, 2)};
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(folder, "a.npy", NULL);
    for (NnType type = 0; type < NN_TYPE_COUNT; type++) {
        for (size_t s = 0; s < G_N_ELEMENTS(shapes); s++) {
            g_autoptr(NnTensor) tensor = nn_tensor_new(type, &shapes[s], NULL);
            for (int i = 0; i < nn_tensor_count(tensor); i++)
                nn_store_integer(type, tensor->data, i, i + 1);
            g_assert_true(nn_npy_write(path, tensor, NULL));
            g_autoptr(NnTensor) back = nn_npy_read(path, NULL);
            g_assert_true(nn_tensor_equal(tensor, back));
        }
    }
    g_unlink(path);
    g_rmdir(folder);
}

static void test_foreign_orders(void)
{
    const uint8_t columns[] = {0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 1, 0};
    const int16_t rows[] = {1, 2, 3, 4, 5, 256};
    g_autoptr(NnTensor) tensor = parse("{'shape': (2,3), 'fortran_order': True, \"descr\": '>i2'}",
                                       columns, sizeof columns, NULL);
    g_assert_true(nn_shape_equal(&tensor->shape, &NN_SHAPE(2, 3)));
    g_assert_cmpmem(tensor->data, tensor->size, rows, sizeof rows);
}

static void test_bad_files(void)
{
    static const char *const cases[][2] = {
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }", "takes 8 bytes, but 4"},
        {"{'descr': '<c8', 'fortran_order': False, 'shape': (), }", "'<c8' is not supported"},
        {"{'descr': '|O', 'fortran_order': False, 'shape': (), }", "'|O' is not supported"},
        {"{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (), }", "plain array"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (-1,), }", "plain array"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (1,1,1,1,1,1,1,1,1,1,1), }", "axes"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (4294967296, 4294967296), }", "limit"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(parse(cases[i][0], "1234", 4, &error));
        g_assert_nonnull(strstr(error->message, cases[i][1]));
    }

    static const char whole[] = "\x93NUMPY\2\0\xff\xff\xff\xff{'descr': '<f4'";
    for (size_t size = 0; size < sizeof whole; size++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(GBytes) bytes = g_bytes_new(whole, size);
        g_assert_null(nn_npy_parse(bytes, &error));
        g_assert_error(error, NN_ERROR, NN_ERROR_INVALID);
    }
}

static void test_full_disk(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(NnTensor) tensor = nn_tensor_new(NN_FLOAT32, &NN_SHAPE(3), NULL);
    g_assert_false(nn_npy_write("/dev/full", tensor, &error));
    g_assert_error(error, G_FILE_ERROR, G_FILE_ERROR_NOSPC);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/npy/round-trip", test_round_trip);
    g_test_add_func("/npy/foreign-orders", test_foreign_orders);
    g_test_add_func("/npy/bad-files", test_bad_files);
    g_test_add_func("/npy/full-disk", test_full_disk);
    return g_test_run();
}
