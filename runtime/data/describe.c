#include "runtime/data/describe.h"

#include "runtime/data/contents.h"

/* Decks and paths may hold any bytes, and JSON only UTF-8. */
static json_t *text_of(FncArena *arena, const char *text) {
    json_t *string = json_string(text);
    if (string) return string;
    char *plain = fnc_format(arena, "%s", text);
    for (char *c = plain; *c; c++)
        if (*c & 0x80) *c = '?';
    return json_string(plain);
}

static void set_count(json_t *object, const char *key, int64_t count) {
    json_object_set_new(object, key, json_integer(count));
}

static void set_list(FncArena *arena, json_t *object, const char *key, FncNames names) {
    json_t *list = json_array();
    FNC_EACH(name, names) json_array_append_new(list, text_of(arena, *name));
    json_object_set_new(object, key, list);
}

static void describe_deck(json_t *object, const FncDeck *deck) {
    bool refused = deck->refusal.text[0];
    set_count(object, "meshes", deck->meshes.count);
    set_count(object, "cells", deck->cells);
    json_object_set_new(object, "supported", json_boolean(!refused));
    if (refused) json_object_set_new(object, "reason", text_of(deck->arena, deck->refusal.text));
}

static void describe_geometry(json_t *object, const FncGeometry *geometry) {
    int64_t cells = 0;
    int64_t corners = 0;
    json_t *sizes = json_array();
    FNC_EACH(block, geometry->blocks) {
        cells += block->cells[0] * block->cells[1] * block->cells[2];
        corners += (block->cells[0] + 1) * (block->cells[1] + 1) * (block->cells[2] + 1);
        if (block == geometry->blocks.at || block->h != block[-1].h)
            json_array_append_new(sizes, json_real(block->h));
    }
    int ground = fnc_find_name(geometry->tags.at, geometry->tags.count, "ground");
    int64_t ground_faces = 0;
    FNC_EACH(face, geometry->faces) ground_faces += ground >= 0 && face->tags >> ground & 1;
    set_count(object, "cells", cells);
    json_object_set_new(object, "cell_sizes", sizes);
    set_count(object, "blocks", geometry->blocks.count);
    set_count(object, "corners", corners);
    set_count(object, "faces", geometry->faces.count - ground_faces);
    set_count(object, "ground_faces", ground_faces);
}

static void describe_frames(json_t *object, FncRun *run) {
    set_count(object, "frames", run->frames);
    json_object_set_new(object, "first_time", json_real(run->times[0]));
    json_object_set_new(object, "last_time", json_real(run->times[run->frames - 1]));
    FncNames names[2] = {0};
    FNC_EACH(field, run->fields)
        FNC_PUSH(&run->arena, names[field->on_faces],
                 fnc_format(&run->arena, "%s (%s)", field->name, field->units));
    set_list(&run->arena, object, "corner_fields", names[0]);
    set_list(&run->arena, object, "face_fields", names[1]);
}

json_t *fnc_describe_data(const char *path, FncError *err) {
    FncRun *run = fnc_run_load(path, (FncRunOptions){0}, err);
    if (!run) return NULL;
    json_t *object = json_pack("{ss}", "kind", run->kind);
    if (run->deck) {
        describe_deck(object, run->deck);
    } else {
        json_object_set_new(object, "origin", text_of(&run->arena, run->origin));
        json_object_set_new(object, "tolerance", json_real(run->tolerance));
    }
    if (run->geometry.blocks.count) describe_geometry(object, &run->geometry);
    if (run->frames) describe_frames(object, run);
    if (run->roles.count) set_list(&run->arena, object, "roles", run->roles);
    if (run->notes.count) set_list(&run->arena, object, "notes", run->notes);
    fnc_run_close(run);
    return object;
}
