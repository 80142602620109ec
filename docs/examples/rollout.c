/* libfnc from C: starts a model at a run's first frame, steps it with the run's forcing, and prints
 * the largest value of a field after each step.
 *
 *   rollout fnc-runs/m3-1/checkpoint.safetensors models/sample.h5 gas.T */
#include <fnc.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool roll_out(FncSim *sim, const char *field, int64_t rows, float *values, float *valid) {
    if (!fnc_sim_get_geometry(sim, field, "valid", valid, rows) || !fnc_sim_use_frame(sim, 0) ||
        !fnc_sim_start(sim))
        return false;
    for (int frame = 1; frame < fnc_sim_frames(sim); frame++) {
        if (!fnc_sim_use_frame(sim, frame) || !fnc_sim_step(sim) ||
            !fnc_sim_get_field(sim, field, values, rows))
            return false;
        float largest = -INFINITY;
        for (int64_t row = 0; row < rows; row++)
            if (valid[row] != 0 && (values[row] > largest || isnan(values[row])))
                largest = values[row];
        printf("step %d: the largest %s is %g\n", frame, field, largest);
    }
    return true;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fputs("Usage: rollout CHECKPOINT RUN FIELD\n", stderr);
        return 2;
    }
    FncSim *sim = fnc_sim_new();
    bool loaded = fnc_sim_load_model(sim, argv[1]) && fnc_sim_set_scene(sim, argv[2]);
    int64_t rows = loaded ? fnc_sim_rows(sim, argv[3]) : -1;
    float *room = rows < 0 ? NULL : calloc(2 * (size_t)rows + 1, sizeof *room);
    bool good = room && roll_out(sim, argv[3], rows, room, room + rows);
    if (!good) fprintf(stderr, "%s\n", rows < 0 || room ? fnc_sim_error(sim) : "out of memory");
    free(room);
    fnc_sim_free(sim);
    return !good;
}
