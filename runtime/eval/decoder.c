#include "runtime/eval/decoder.h"

bool fnc_decoder_start(FncDecoder *decoder, FncCase *c, FncError *err) {
    *decoder = (FncDecoder){.c = c};
    FNC_EACH(output, c->engine->compiled->model->graph->outputs) {
        const char *name = fnc_after(output->name, "physical.");
        FncExtent extent;
        if (!name) continue;
        FNC_TRY(fnc_stage_extent(c->stage, output->node->type.rows, &extent, err));
        fnc_layout_add(&c->held.arena, &decoder->layout, name, output->node, extent.rows);
    }
    decoder->device = fnc_hold(&c->held, (size_t)decoder->layout.size * sizeof(float));
    return fnc_case_program(c, FNC_PROGRAM_PHYSICAL, err) && fnc_device_wait(c->held.device, err);
}

bool fnc_decode(FncDecoder *decoder, float *state, float *forcing, FncError *err) {
    fnc_bound_set_parts(decoder->c->bound[FNC_PROGRAM_PHYSICAL], "physical", &decoder->layout,
                        decoder->device);
    return fnc_case_run(decoder->c, FNC_PROGRAM_PHYSICAL, state, (float *[]){NULL, forcing}, 2,
                        NULL, err);
}

bool fnc_decode_to_host(FncDecoder *decoder, float *state, float *forcing, float *host,
                        FncError *err) {
    FncDevice *device = decoder->c->held.device;
    FNC_TRY(fnc_decode(decoder, state, forcing, err));
    if (decoder->layout.size)
        fnc_device_download(device, host, decoder->device,
                            (size_t)decoder->layout.size * sizeof(float));
    return fnc_device_wait(device, err);
}

FncFieldLabel fnc_field_label(const FncModel *model, const char *name) {
    FNC_EACH(state, model->states) {
        const char *field = fnc_after(name, state->name);
        int index = field && *field == '.'
                        ? fnc_find_name(state->fields.at, state->fields.count, field + 1)
                        : -1;
        if (index >= 0) return (FncFieldLabel){state->quantities.at[index], state->units.at[index]};
    }
    return (FncFieldLabel){"", ""};
}
