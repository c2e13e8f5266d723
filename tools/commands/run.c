/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>

#include "commands/commands.h"
#include "report.h"
#include "runtime/npy.h"
#include "specimen.h"

static bool write_outputs(const Specimen *specimen, GPtrArray *outputs, JsonArray *list,
                          GError **error)
{
    const char *folder = specimen->options->output_dir;
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return nn_fail(error, NN_ERROR_INPUT, "cannot make the folder %s: %s", folder,
                       g_strerror(errno));

    for (guint i = 0; i < outputs->len; i++) {
        NnTensor *tensor = outputs->pdata[i];
        const char *name = nn_plan_info(specimen->plan)->graph->outputs[i].name;
        g_autofree char *file = g_strdup_printf("output_%u.npy", i);
        g_autofree char *path = g_build_filename(folder, file, NULL);
        if (!nn_npy_write(path, tensor, error))
            return false;

        JsonObject *entry = add_object(list);
        describe_tensor(entry, name, tensor->type, &tensor->shape);
        set_text(entry, "file", path);
        if (!specimen->options->json)
            print_line("%s: %s, %s %s", path, name, nn_types[tensor->type].name,
                       NN_SHAPE_TEXT(&tensor->shape));
    }
    return true;
}

bool command_run(const Options *options, GError **error)
{
    g_auto(NnChoice) choice = {0};
    g_auto(Specimen) specimen = {0};
    if (!specimen_load(&specimen, options, error) || !specimen_build(&specimen, error) ||
        !options_open_backend(options, 0, &choice, error) ||
        !specimen_settle_choice(&specimen, &choice, false, error) ||
        !specimen_compile(&specimen, &choice, error))
        return false;

    g_autoptr(GPtrArray) outputs = specimen_run(&specimen, specimen.plan, error);
    g_autoptr(JsonObject) report = json_object_new();
    describe_choice(report, &choice);
    json_object_set_int_member(report, "cpu_steps", count_cpu_steps(nn_plan_info(specimen.plan)));
    if (!outputs || !write_outputs(&specimen, outputs, add_array(report, "outputs"), error))
        return false;
    if (options->json)
        print_json_object(report);
    return true;
}
