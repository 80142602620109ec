/* WIND: a uniform, horizontal free stream that may change in time. */
#include "runtime/fds/groups.h"

#include <math.h>

static void read_ramp(FncDeck *deck, const FncRecord *record, const char *name, FncRamp *ramp) {
    const char *id = fnc_get_string(record, name);
    if (id) *ramp = fnc_read_ramp(deck, record, id);
}

void fnc_read_wind(FncDeck *deck) {
    FncWind *wind = &deck->wind;
    wind->direction = 270;
    FncDeckRecords records = fnc_records(&deck->namelist, "WIND");
    FNC_EACH(record, records) {
        fnc_get_reals(record, "SPEED", &wind->speed, 1);
        fnc_get_reals(record, "DIRECTION", &wind->direction, 1);
        fnc_get_reals(record, "U0", &wind->velocity[0], 1);
        fnc_get_reals(record, "V0", &wind->velocity[1], 1);
        /* Later versions of FDS added the _T. */
        read_ramp(deck, record, "RAMP_SPEED", &wind->speed_ramp);
        read_ramp(deck, record, "RAMP_SPEED_T", &wind->speed_ramp);
        read_ramp(deck, record, "RAMP_DIRECTION", &wind->direction_ramp);
        read_ramp(deck, record, "RAMP_DIRECTION_T", &wind->direction_ramp);
        read_ramp(deck, record, "RAMP_U0", &wind->velocity_ramps[0]);
        read_ramp(deck, record, "RAMP_V0", &wind->velocity_ramps[1]);
        read_ramp(deck, record, "RAMP_U0_T", &wind->velocity_ramps[0]);
        read_ramp(deck, record, "RAMP_V0_T", &wind->velocity_ramps[1]);
        const char *other = fnc_record_sets(
            record, "L U_STAR W0 SIGMA_THETA RAMP_SPEED_Z RAMP_DIRECTION_Z RAMP_U0_Z RAMP_V0_Z "
                    "FORCE_VECTOR GEOSTROPHIC_WIND PRESSURE_GRADIENT_FORCE");
        if (other)
            fnc_blame(&deck->refusal, record,
                      "%s is not supported: the wind must be uniform and horizontal", other);
    }
    if (wind->speed <= 0 && wind->direction_ramp.points.count)
        fnc_blame(&deck->refusal, records.at, "a direction ramp needs a SPEED");
}

void fnc_wind_at(const FncWind *wind, double time, double velocity[2]) {
    bool turns = wind->direction_ramp.points.count;
    double angle =
        (turns ? fnc_ramp_at(&wind->direction_ramp, time) : wind->direction) * M_PI / 180;
    double from_speed[2] = {-wind->speed * sin(angle), -wind->speed * cos(angle)};
    for (int axis = 0; axis < 2; axis++)
        velocity[axis] = (wind->speed > 0 ? from_speed : wind->velocity)[axis] *
                         fnc_ramp_at(&wind->speed_ramp, time) *
                         fnc_ramp_at(&wind->velocity_ramps[axis], time);
}
