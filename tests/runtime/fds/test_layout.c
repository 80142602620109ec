#include "runtime/fds/roles.h"
#include "tests/runtime/fds/fixtures.h"

#define ROOM "&MESH IJK=8,8,8, XB=0,8,0,8,0,8 /\n&SURF ID='P', IGNITION_TEMPERATURE=300 /\n"

static const FncGeometry *geometry_of(Scratch *s, const char *head, const char *tail,
                                      FncRunOptions options) {
    const char *path = write_text(s, "a.fds", fnc_format(&s->arena, "%s%s", head, tail));
    return fnc_run_geometry(open_run(s, path, options));
}

static void boxes_snap_as_in_fds(void **state) {
    static const struct {
        const char *records;
        int building, pmma, ground;
    } cases[] = {
        {"", 0, 0, 0},
        {"&OBST XB=1.6,4.4,2,4,0,2 /", 20, 0, 12},
        {"&OBST XB=2,2,2,4,0,2 /", 8, 0, 8},
        {"&OBST XB=2.45,2.55,2,4,0,2 /", 8, 0, 8},
        {"&OBST XB=2,2,2,2,0,2 /", 0, 0, 0},
        {"&OBST XB=2.1,2.2,2,4,0,2, THICKEN=T /", 14, 0, 10},
        {"&OBST XB=2,4,2,4,3,4 /", 16, 0, 16},
        {"&OBST XB=2,5,2,4,0,2 /\n&HOLE XB=3,4,1,5,-1,1 /", 30, 0, 16},
        {"&OBST XB=2,5,2,4,0,2, PERMIT_HOLE=F /\n&HOLE XB=3,4,1,5,-1,1 /", 26, 0, 14},
        {"&OBST XB=2,2,2,5,0,2 /\n&HOLE XB=1.9,2.1,3,4,0,1 /", 10, 0, 10},
        {"&OBST XB=2,4,2,4,0,2, SURF_IDS='P','INERT','INERT' /", 20, 4, 12},
        {"&OBST XB=2,4,2,5,0,2, SURF_ID6(1)='P' /", 26, 6, 14},
        {"&OBST XB=2,4,2,4,0,2 /\n&OBST XB=2,3,2,4,0,2, SURF_ID='P' /", 20, 10, 12},
        {"&OBST XB=2,4,2,4,0,2 /\n&OBST XB=2,3,2,4,0,2, SURF_ID='P', OVERLAY=F /", 20, 0, 12},
        {"&OBST XB=2,4,2,4,0,2 /\n&VENT XB=2,2,2,3,0,2, SURF_ID='P' /", 20, 2, 12},
        {"&OBST XB=2,4,2,4,0,2, DEVC_ID='d' /\n&DEVC ID='d', QUANTITY='TIME', SETPOINT=9 /", 0, 0,
         0},
        /* The wall on the seam has the faces of the coarser mesh, which holds its gas. */
        {"&MESH IJK=4,4,4, XB=8,16,0,8,0,8 /\n&OBST XB=6,8,2,4,0,2 /", 17, 0, 11},
        /* It rounds up to the seam in its own mesh, but does not reach the finer one. */
        {"&MESH IJK=8,32,32, XB=8,10,0,8,0,8 /\n&OBST XB=6,7.6,2,4,0,2 /", 80, 0, 18},
    };
    for (int c = 0; c < FNC_COUNT(cases); c++) {
        const FncGeometry *g = geometry_of(*state, ROOM, cases[c].records, WITH_STRIP);
        int building = count_tagged(g, "building");
        int pmma = count_tagged(g, "pmma");
        int ground = count_tagged(g, "ground");
        if (building != cases[c].building || pmma != cases[c].pmma || ground != cases[c].ground)
            fail_msg("%s gives %d, %d, %d", cases[c].records, building, pmma, ground);
        assert_int_equal(geometry_of(*state, ROOM, cases[c].records, NO_STRIP)->faces.count,
                         building);
    }
}

enum { BOXES = 6 };
static const int domain[3] = {32, 32, 16};

/* Returns the deck's lines. The last two boxes are holes. */
static const char *random_boxes(Scratch *s, uint64_t *draws, FncRange boxes[BOXES]) {
    const char *text = "";
    for (FncRange *b = boxes; b < boxes + BOXES; b++) {
        for (int a = 0; a < 3; a++) {
            b->low[a] = draw(draws, domain[a] / 4) * 4;
            b->high[a] = b->low[a] + 4 + 4 * draw(draws, 4) + (b >= boxes + BOXES - 2);
        }
        text = fnc_format(&s->arena, "%s&%s XB=%d,%d,%d,%d,%d,%d /\n", text,
                          b < boxes + BOXES - 2 ? "OBST" : "HOLE", b->low[0], b->high[0], b->low[1],
                          b->high[1], b->low[2], b->high[2]);
    }
    return text;
}

static bool solid_at(const FncRange boxes[BOXES], const int cell[3]) {
    bool solid = false;
    for (int b = 0; b < BOXES; b++)
        if (fnc_range_holds(&boxes[b], cell)) solid = b < BOXES - 2;
    return solid && cell[0] < domain[0] && cell[1] < domain[1] && cell[2] < domain[2];
}

static void check_by_brute_force(const FncGeometry *g, const FncRange boxes[BOXES]) {
    int faces = 0;
    FncRange tile = {.high = {FNC_CELLS, FNC_CELLS, FNC_CELLS}};
    for (int b = 0; b < g->blocks.count; b++) {
        const FncBlock *block = &g->blocks.at[b];
        FNC_EACH_CELL(c, tile) {
            int cell[3];
            for (int a = 0; a < 3; a++) cell[a] = (int)block->origin[a] + c[a];
            bool solid = solid_at(boxes, cell);
            assert_int_equal(block->solid[c[2]][c[1]][c[0]], solid);
            for (int side = 0; side < 6 && !solid; side++) {
                int next[3] = {cell[0], cell[1], cell[2]};
                next[side / 2] += side % 2 * 2 - 1;
                if (!solid_at(boxes, next)) continue;
                assert_true(faces < g->faces.count);
                const FncFace *f = &g->faces.at[faces++];
                assert_true(f->block == b && f->side == side && f->cell[0] == c[0] &&
                            f->cell[1] == c[1] && f->cell[2] == c[2]);
            }
        }
    }
    assert_int_equal(faces, g->faces.count);
}

static void faces_do_not_depend_on_how_meshes_are_split(void **state) {
    const char *one = "&MESH IJK=32,32,16, XB=0,32,0,32,0,16 /\n";
    const char *four = "&MESH IJK=3*16, XB=0,16,0,16,0,16, MULT_ID='m' /\n"
                       "&MULT ID='m', DX=16, DY=16, I_UPPER=1, J_UPPER=1 /\n";
    uint64_t draws = 0;
    for (int trial = 0; trial < 40; trial++) {
        FncRange boxes[BOXES];
        const char *lines = random_boxes(*state, &draws, boxes);
        check_by_brute_force(geometry_of(*state, one, lines, NO_STRIP), boxes);
        check_by_brute_force(geometry_of(*state, four, lines, NO_STRIP), boxes);
        assert_same_geometry(geometry_of(*state, one, lines, WITH_STRIP),
                             geometry_of(*state, four, lines, WITH_STRIP));
    }
}

/* Each corner stands for the part of the ground around it that lies in its block. */
static double total_release(const FncGeometry *g, const FncFuel *fuel) {
    double total = 0;
    for (int i = 0; i < fuel->rows.count; i++) {
        int row = fuel->rows.at[i];
        const FncBlock *block = &g->blocks.at[row / FNC_TILE_ROWS];
        int x = row % FNC_SIDE;
        int y = row / FNC_SIDE % FNC_SIDE;
        total += fuel->density.at[i] * block->h * block->h * (x % block->cells[0] ? 1 : 0.5) *
                 (y % block->cells[1] ? 1 : 0.5);
    }
    return total;
}

static void a_vent_off_the_grid_releases_what_the_deck_asks(void **state) {
    Scratch *s = *state;
    uint64_t draws = 0;
    for (int trial = 0; trial < 10; trial++) {
        double low = 0.01 * draw(&draws, 700);
        double high = 11 + 0.01 * draw(&draws, 600);
        const char *text =
            fnc_format(&s->arena,
                       "&MESH IJK=20,8,2, XB=0,10,0,4,0,1 /\n"
                       "&MESH IJK=8,4,2, XB=10,18,0,4,0,2 /\n&SURF ID='f', HRRPUA=100 /\n"
                       "&VENT XB=%g,%g,0.7,2.2,0,0, SURF_ID='f' /",
                       low, high);
        FncError err;
        FncLayout *layout =
            fnc_layout_new(fnc_deck_read(&s->arena, write_text(s, "a", text), &err));
        assert_near(total_release(&layout->geometry, fnc_find_fuels(layout).at),
                    100 * 1.5 * (high - low), 1e-3);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(boxes_snap_as_in_fds),
        SCRATCH_TEST(faces_do_not_depend_on_how_meshes_are_split),
        SCRATCH_TEST(a_vent_off_the_grid_releases_what_the_deck_asks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
