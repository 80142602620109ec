/* Limits of control groups, in made-up copies of /proc and /sys. */
#include "runtime/device/host_memory.h"
#include "tests/runtime/fds/fixtures.h"

static void put(Scratch *s, const char *folder, const char *name, const char *text) {
    FncError err;
    assert_true(fnc_make_folders(in_scratch(s, folder), &err));
    write_text(s, fnc_format(&s->arena, "%s/%s", folder, name), text);
}

static void the_least_limit_above_a_task_holds(void **state) {
    Scratch *s = *state;
    size_t all = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    assert_int_equal(fnc_host_memory(s->folder), all);
    put(s, "proc/self", "cgroup", "0::/job/step/task\n");
    put(s, "sys/fs/cgroup/job/step/task", "memory.max", "max\n");
    put(s, "sys/fs/cgroup/other", "memory.max", "4096\n");
    assert_int_equal(fnc_host_memory(s->folder), all);
    put(s, "sys/fs/cgroup/job/step", "memory.max", "3000000\n");
    put(s, "sys/fs/cgroup/job", "memory.max", "2000000\n");
    assert_int_equal(fnc_host_memory(s->folder), 2000000);
}

static void a_container_of_version_1_sees_its_group_at_the_top(void **state) {
    Scratch *s = *state;
    put(s, "proc/self", "cgroup", "5:cpu,cpuacct:/docker/a:b\n4:memory:/docker/a:b\n0::/\n");
    put(s, "sys/fs/cgroup/memory", "memory.limit_in_bytes", "5000000\n");
    assert_int_equal(fnc_host_memory(s->folder), 5000000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_least_limit_above_a_task_holds),
        SCRATCH_TEST(a_container_of_version_1_sees_its_group_at_the_top)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
