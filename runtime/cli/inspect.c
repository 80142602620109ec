#include "runtime/cli/cli.h"
#include "runtime/data/describe.h"
#include "runtime/train/checkpoint.h"

#include <stdlib.h>

static void describe_model(Cli *cli, const FncStoredModel *stored) {
    const FncModel *model = &stored->model;
    FncNames sources = {};
    FNC_EACH(source, model->sources) FNC_PUSH(cli->arena, sources, source->path);
    put_text(cli->result, "model", model->name);
    put_count(cli->result, "parameters", fnc_parameter_count(model));
    put_count(cli->result, "tensors", fnc_inputs_with(model->graph, "parameter.").count);
    put_count(cli->result, "operations", model->graph->nodes.count);
    if (stored->precision) put_text(cli->result, "precision", stored->precision);
    if (stored->target) put_text(cli->result, "target", stored->target);
    json_object_set_new(cli->result, "set", fnc_json_names(stored->overrides));
    if (stored->plugin_passes.count)
        json_object_set_new(cli->result, "plugin_passes", fnc_json_names(stored->plugin_passes));
    json_object_set_new(cli->result, "fields", fnc_json_names(fnc_field_names(model)));
    json_object_set_new(cli->result, "data", fnc_json_names(fnc_data_names(model)));
    json_object_set_new(cli->result, "sources", fnc_json_names(sources));
}

static bool inspect(Cli *cli) {
    const char *path = find_model(cli, cli->args.files.at[0]);
    FncStoredModel stored;
    if (fnc_ends_with(path, ".safetensors")) {
        FNC_TRY(fnc_read_checkpoint(cli->arena, path, &stored, cli->err));
        put_text(cli->result, "kind", "checkpoint");
        const char *step = fnc_note_named(&stored.checkpoint, "fnc.step");
        if (step) put_count(cli->result, "step", strtol(step, NULL, 10));
        const char *conditions = fnc_note_named(&stored.checkpoint, "fnc.conditions");
        if (conditions && cli->args.json)
            json_object_set_new(cli->result, "conditions", json_loads(conditions, 0, NULL));
    } else if (fnc_is_model_path(path)) {
        FNC_TRY(load_model(cli, path, &stored));
        put_text(cli->result, "kind", fnc_ends_with(path, ".fnc") ? "compiled model" : "model");
    } else {
        json_t *description = fnc_describe_data(path, run_options(cli), cli->err);
        FNC_TRY(description);
        json_object_update_new(cli->result, description);
    }
    if (fnc_is_model_path(path)) describe_model(cli, &stored);
    print_object(cli->out, cli->result);
    return true;
}

const Command inspect_command = {
    .name = "inspect",
    .operands = "FILE",
    .summary = "Describe a deck, FDS output, a prepared file, a model or a checkpoint",
    .example = "fnc inspect models/sample.h5",
    .options = " plugin roles ",
    .fewest_files = 1,
    .most_files = 1,
    .run = inspect};
