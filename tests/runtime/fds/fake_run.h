/* A small FDS run with known values, written from the file formats and not with the reader's code.
 * One mesh takes two blocks, the other is coarser, and the house has a wall on their seam. */
#pragma once

#include "tests/runtime/fds/fixtures.h"

#define OPEN_SKY                                                                                   \
    "&VENT DB='XMIN', SURF_ID='OPEN' /\n&VENT DB='XMAX', SURF_ID='OPEN' /\n"                       \
    "&VENT DB='YMIN', SURF_ID='OPEN' /\n&VENT DB='YMAX', SURF_ID='OPEN' /\n"                       \
    "&VENT DB='ZMAX', SURF_ID='OPEN' /\n"

#define FAKE_DECK                                                                                  \
    "&TIME T_END=2. /\n"                                                                           \
    "&MESH IJK=4,4,4, XB=10,14,0,4,0,4 /\n"                                                        \
    "&MESH IJK=20,8,8, XB=0,10,0,4,0,4 /\n" OPEN_SKY "&OBST XB=8,10,1,3,0,2, SURF_ID='PANEL' /\n"  \
    "&SURF ID='PANEL', IGNITION_TEMPERATURE=300, HRRPUA=100, SPEC_ID='MMA' /\n"                    \
    "&SURF ID='GRASS', HRRPUA=600, SPEC_ID='WOOD', TAU_Q=-2 /\n"                                   \
    "&VENT XB=1,2,1,3,0,0, SURF_ID='GRASS' /\n"                                                    \
    "&WIND SPEED=3, DIRECTION=180 /\n"

typedef struct {
    double x, h; /* of the origin; y and z start at 0 */
    int32_t bounds[6];
    const char *obstruction;
    int patches;
    int32_t patch[5][9];
} FakeMesh;

static const FakeMesh fake_meshes[] = {
    {10,
     1,
     {0, 4, 0, 4, 0, 4},
     "0 0 1 3 0 2",
     2,
     {{0, 4, 0, 4, 0, 0, 3, 0, 1}, {0, 0, 1, 3, 0, 2, 1, 1, 1}}},
    {0,
     0.5,
     {0, 20, 0, 8, 0, 8},
     "16 20 2 6 0 4",
     5,
     {{0, 20, 0, 8, 0, 0, 3, 0, 2},
      {16, 16, 2, 6, 0, 4, -1, 1, 2},
      {16, 20, 2, 2, 0, 4, -2, 1, 2},
      {16, 20, 6, 6, 0, 4, 2, 1, 2},
      {16, 20, 2, 6, 4, 4, 3, 1, 2}}},
};

static inline float fake_gas(const double p[3], double time) {
    return (float)(20 + 31 * p[0] + 7 * p[1] * p[1] + p[2] + 100 * time);
}

/* Rough, as a mean of corners would not be. */
static inline float fake_wall(const double p[3], double time) {
    return (float)(300 + 200 * sin(17 * p[0] + 5 * p[1] + 11 * p[2] + time));
}

static inline void put_record(FILE *file, const void *payload, int32_t bytes) {
    fwrite(&bytes, 4, 1, file);
    fwrite(payload, 1, (size_t)bytes, file);
    fwrite(&bytes, 4, 1, file);
}

static inline void put_labels(FILE *file) {
    for (int i = 0; i < 3; i++) put_record(file, "a label of thirty characters  ", 30);
}

static inline void close_into(Scratch *s, const char *name, FncText *text) {
    fflush(text->stream);
    write_bytes(s, name, text->bytes, text->size);
    fnc_text_close(text, &s->arena);
}

static inline float fake_corner(const FakeMesh *mesh, const int32_t *patch, const int node[3],
                                double time) {
    float sum = 0;
    int count = 0;
    for (int around = 0; around < 8; around++) {
        double p[3];
        bool exposed = true;
        for (int a = 0; a < 3; a++) {
            double at = node[a] + (a == abs(patch[6]) - 1 ? 0 : (around >> a & 1) - 0.5);
            exposed &= at >= patch[2 * a] && at <= patch[2 * a + 1];
            p[a] = (a ? 0 : mesh->x) + at * mesh->h;
        }
        if (p[2] == 0 && p[0] > 8 && p[0] < 10 && p[1] > 1 && p[1] < 3) exposed = false;
        if (exposed) sum += fake_wall(p, time), count++;
    }
    return count ? sum / (float)count : 20;
}

static inline void put_array(FILE *file, const FakeMesh *mesh, const int32_t *bounds, bool boundary,
                             double time) {
    float values[21 * 9 * 9];
    int count = 0;
    for (int k = bounds[4]; k <= bounds[5]; k++)
        for (int j = bounds[2]; j <= bounds[3]; j++)
            for (int i = bounds[0]; i <= bounds[1]; i++)
                values[count++] =
                    boundary ? fake_corner(mesh, bounds, (int[]){i, j, k}, time)
                             : fake_gas((double[]){mesh->x + i * mesh->h, j * mesh->h, k * mesh->h},
                                        time);
    put_record(file, values, 4 * count);
}

static inline void write_frames(Scratch *s, const char *name, const FakeMesh *mesh, bool boundary,
                                const float *times, int frames) {
    FncText text;
    FILE *file = fnc_text_open(&text);
    put_labels(file);
    put_record(file, boundary ? &mesh->patches : mesh->bounds, boundary ? 4 : 24);
    for (int p = 0; boundary && p < mesh->patches; p++) put_record(file, mesh->patch[p], 36);
    for (int frame = 0; frame < frames; frame++) {
        put_record(file, &times[frame], 4);
        for (int p = 0; p < (boundary ? mesh->patches : 1); p++)
            put_array(file, mesh, boundary ? mesh->patch[p] : mesh->bounds, boundary, times[frame]);
    }
    close_into(s, name, &text);
}

/* Writes fake.fds, fake.smv and fake_M.sf and .bf for each mesh M. Returns the folder. */
static inline const char *write_run_at(Scratch *s, const float *times, int frames) {
    FncText text;
    FILE *index = fnc_text_open(&text);
    fputs("INPF\r\n /elsewhere/fake.fds\r\n", index);
    for (int m = 1; m <= FNC_COUNT(fake_meshes); m++) {
        const FakeMesh *mesh = &fake_meshes[m - 1];
        const int32_t *b = mesh->bounds;
        fprintf(index, "GRID  mesh\n %d %d %d 0\nPDIM\n %g %g 0 4 0 4\nOBST\n 1\n bounds\n %s\n",
                b[1], b[3], b[5], mesh->x, mesh->x + b[1] * mesh->h, mesh->obstruction);
        if (m == 2) fputs("VENT\n 1 0\n bounds\n 2 4 2 6 0 0 99 0\n", index);
        fprintf(index, "SLCF %d # STRUCTURED & 0 1 0 1 1 1\n flat.sf\n TEMPERATURE\n t\n C\n", m);
        static const char *const gas[] = {"TEMPERATURE\n t\n C", "WOOD MASS FRACTION\n Y\n kg/kg"};
        for (int q = 0; q < FNC_COUNT(gas); q++)
            fprintf(index, "SLCF %d # STRUCTURED & 0 %d 0 %d 0 %d ! 1\n fake_%d.sf\n %s\n", m, b[1],
                    b[3], b[5], m, gas[q]);
        fprintf(index, "BNDF %d 1\n fake_%d.bf\n WALL TEMPERATURE\n t\n C\n", m, m);
        write_frames(s, fnc_format(&s->arena, "fake_%d.sf", m), mesh, false, times, frames);
        write_frames(s, fnc_format(&s->arena, "fake_%d.bf", m), mesh, true, times, frames);
    }
    write_text(s, "fake.smv", fnc_text_close(&text, &s->arena));
    write_text(s, "fake.fds", FAKE_DECK);
    return s->folder;
}

static inline const char *write_run(Scratch *s) {
    return write_run_at(s, (float[]){0, 0.5F, 1.0625F, 1.5F, 2}, 5);
}
