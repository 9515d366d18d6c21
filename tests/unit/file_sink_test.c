#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

// cmocka needs the headers above.
#include <cmocka.h>

#include "base/log.h"
#include "base/memory.h"
#include "codec/format.h"
#include "connectors/file/sink.h"
#include "connectors/file/sink_path.h"
#include "tests/unit/scratch.h"

static error err;

#define SUCCEEDS(call) \
    if (!(call)) fail_msg("%s", err.message)

static void assert_text(char *made, const char *expected) {
    assert_string_equal(made != nullptr ? made : "(none)", expected);
    free(made);
}

static void refuses_paths_that_leave_the_directory(void **state) {
    (void)state;
    const char *good[] = {"a", "a/b.csv", "./a", "a//b", "..a", "a../...", "a b\n"};
    const char *bad[] = {"", "/a", "..", "../a", "a/../b", "a/..", ".", "a/", "a/."};
    for (size_t i = 0; i < COUNT_OF(good); i++)
        SUCCEEDS(sink_path_check(good[i], strlen(good[i]), &err));
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(sink_path_check(bad[i], strlen(bad[i]), &err));
    assert_false(sink_path_check("a\0b", 3, &err));
    char name[2000];
    memset(name, 'n', sizeof name);
    assert_true(sink_path_check(name, 220, &err));
    assert_false(sink_path_check(name, 221, &err));
    for (size_t i = 100; i < sizeof name; i += 100) name[i] = '/';
    assert_true(sink_path_check(name, 1024, &err));
    assert_false(sink_path_check(name, 1025, &err));
    assert_text(sink_path_normal("./a//./b/.c"), "a/b/.c");
}

static void names_pieces_and_knows_them_again(void **state) {
    (void)state;
    assert_text(sink_path_piece("d.x/a.b.csv.gz", 7, -1), "d.x/a.b-000000007.csv.gz");
    assert_text(sink_path_piece("a", 7, 1706702400500), "a-000000007-20240131T120000Z");
    assert_text(sink_path_part("d/a-000000007.csv"), "d/.a-000000007.csv.part");
    const char *series[] = {"a", ".a", "a.gz", ".gz", "d.x/a", "a.b.csv.ZST", "a-000000001.part"};
    for (size_t i = 0; i < 2 * COUNT_OF(series); i++) {
        char *piece = sink_path_piece(series[i / 2], 12, i % 2 ? -1 : 0);
        char *part = sink_path_part(piece);
        uint64_t number = 0;
        assert_text(sink_path_series(piece, &number), series[i / 2]);
        assert_text(sink_path_series(part, &number), series[i / 2]);
        assert_int_equal(number, 12);
        assert_text(sink_path_piece_of_part(part), piece);
        free(piece);
        free(part);
    }
    uint64_t number;
    assert_null(sink_path_series("a-20240131.csv", &number));
    assert_null(sink_path_series("a-1706702400.csv", &number));
}

// The engine's part, played at random: it keeps notes, and can crash between any two calls.

enum { EVENTS = 300, SEEDS = 3 };

typedef struct scenario {
    const char *path; // NULL to spread the events over `targets` files
    const char *extension;
    int targets;
    double roll_bytes;
} scenario;

typedef struct player {
    connector_host host;
    const scenario *plan;
    notes stored;
    int committed_events;
    uint64_t random;
} player;

static int roll(player *self, int sides) {
    self->random = self->random * 6364136223846793005u + 1442695040888963407u;
    return (int)((self->random >> 33) % (unsigned)sides);
}

static bool save(connector_host *host, const notes *changes, error *failure) {
    (void)failure;
    notes_merge(&((player *)host)->stored, changes);
    return true;
}

static bool may_write(connector_host *host, const char *path, error *why) {
    (void)host, (void)path, (void)why;
    return true;
}

static void *start(player *self) {
    notes_compact(&self->stored);
    notes_clear(&self->host.saved);
    note one;
    for (size_t cursor = 0; notes_next(&self->stored, &cursor, &one);) {
        if (one.value != nullptr) notes_set(&self->host.saved, one.key, one.value, one.length);
    }
    void *sink = FILE_SINK.open(&self->host, &err);
    SUCCEEDS(sink != nullptr);
    return sink;
}

static int write_some(player *self, void *sink, int next) {
    const scenario *plan = self->plan;
    for (int end = next + roll(self, 25); next < end && next < EVENTS; next++) {
        char *text = text_format("%d\n", next * next);
        char *target = text_format("d%d/t%d%s", next % 2, next % plan->targets, plan->extension);
        format kind = format_of_path(plan->extension);
        uint32_t length = (uint32_t)strlen(text);
        sink_events events = {target, kind,   "n\n",   kind == FORMAT_CSV ? 2 : 0,
                              text,   length, &length, 1};
        SUCCEEDS(FILE_SINK.write(sink, &events, &err));
        free(target);
        free(text);
    }
    return next;
}

// Gives true if the run reached the end of the events. Writes go on during a commit.
static bool run_once(player *self, bool disturbed) {
    void *sink = start(self);
    int next = self->committed_events;
    notes marks = {};
    bool ended = false;
    for (bool last = false; !last;) {
        next = write_some(self, sink, next);
        last = next == EVENTS || (disturbed && self->plan->roll_bytes == 0 && roll(self, 10) == 0);
        int crash = disturbed ? roll(self, 12) : -1;
        int prepared = next;
        if (crash == 0) break;
        notes_clear(&marks);
        SUCCEEDS(
            FILE_SINK.prepare(sink, last ? CHECKPOINT_STOPPED : CHECKPOINT_RUNNING, &marks, &err));
        if (!last) next = write_some(self, sink, next);
        if (crash == 1) break;
        notes_merge(&self->stored, &marks);
        self->committed_events = prepared;
        if (crash == 2) break;
        SUCCEEDS(FILE_SINK.committed(sink, &err));
        ended = prepared == EVENTS;
    }
    FILE_SINK.close(sink);
    notes_free(&marks);
    return ended;
}

// Every name and its content. zlib reads plain files as they are.
static char *play(const scenario *plan, uint64_t seed) {
    options given = {};
    if (plan->path) options_add_text(&given, "path", OPTION_TEXT, plan->path, strlen(plan->path));
    if (plan->roll_bytes > 0)
        options_add_number(&given, "roll.bytes", OPTION_SIZE, plan->roll_bytes);
    player self = {
        .host = {.options = &given, .durable = true, .save = save, .may_write = may_write},
        .plan = plan,
        .random = seed};
    while (!run_once(&self, seed != 0)) continue;
    glob_t found;
    buffer all = {};
    assert_int_equal(glob("d?/{.[!.],}*", GLOB_BRACE, nullptr, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        buffer_printf(&all, "== %s\n", found.gl_pathv[i]);
        gzFile file = gzopen(found.gl_pathv[i], "r");
        all.length += gzfread(buffer_reserve(&all, 1 << 16), 1, 1 << 16, file);
        assert_int_equal(gzclose(file), Z_OK);
        unlink(found.gl_pathv[i]);
    }
    globfree(&found);
    notes_free(&self.stored);
    notes_free(&self.host.saved);
    options_free(&given);
    buffer_text(&all);
    return all.data;
}

static void ends_the_same_wherever_it_crashes(void **state) {
    (void)state;
    const scenario plans[] = {
        {"d0/a.csv", ".csv", 1, 0},         {"d0/a.json", ".json", 1, 0},
        {"d0/a.json.gz", ".json.gz", 1, 0}, {"d0/a.csv.gz", ".csv.gz", 1, 90},
        {nullptr, ".json.gz", 22, 0},       {nullptr, ".json", 3, 100},
    };
    log_set_level(LOG_WARN);
    for (size_t i = 0; i < COUNT_OF(plans); i++) {
        char *expected = play(&plans[i], 0);
        assert_non_null(strstr(expected, "\n89401\n"));
        for (uint64_t seed = 1; seed <= SEEDS; seed++) assert_text(play(&plans[i], seed), expected);
        free(expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refuses_paths_that_leave_the_directory),
        cmocka_unit_test(names_pieces_and_knows_them_again),
        IN_SCRATCH(ends_the_same_wherever_it_crashes),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
