// Every bad argument is an error that names it, and writes nothing.

#include "support.h"

#define INVALID(call, words) FAILS(call, MEMCORE_INVALID_INPUT, words)

static struct {
    memcore_store *store;
    memcore_memory *memory;
    memcore_feed *feed;
    memcore_tool *tool;
    memcore_transaction *transaction;
    memcore_visit *visit;
    memcore_admin *admin;
    memcore_record *record;
    memcore_hits *hits;
    memcore_tool_result *result;
    memcore_string *string;
} good, out, untouched;

static const memcore_identity identity = {.agent = {"a", 1}};
static const memcore_draft draft = {.text = {"unwanted", 8}};

// Tries the call with no handle, then with no output.
#define NEEDS_POINTERS(function, handle, output, ...)                                   \
    INVALID(function(NULL, __VA_ARGS__, &out.output, &error), "`" #handle "` is NULL"); \
    INVALID(function(good.handle, __VA_ARGS__, NULL, &error), "`out` is NULL")
#define NEEDS_ONLY_POINTERS(function, handle, output)                      \
    INVALID(function(NULL, &out.output, &error), "`" #handle "` is NULL"); \
    INVALID(function(good.handle, NULL, &error), "`out` is NULL")

static void null_pointers(void) {
    memcore_str write = S("{\"call\": \"remember\", \"text\": \"unwanted\"}");
    INVALID(memcore_store_open(S("unwanted"), ABSENT, NULL, &error), "`out` is NULL");
    FAILS(memcore_store_open(S("unwanted"), S("{\"create\": false}"), &out.store, &error),
          MEMCORE_NOT_FOUND, "");
    NEEDS_POINTERS(memcore_memory_new, store, memory, &identity);
    NEEDS_ONLY_POINTERS(memcore_memory_as_untrusted, memory, memory);
    NEEDS_POINTERS(memcore_memory_remember, memory, record, &draft);
    NEEDS_POINTERS(memcore_memory_supersede, memory, record, memcore_record_id(good.record),
                   &draft);
    NEEDS_POINTERS(memcore_memory_read, memory, record, S("a.md"), ABSENT);
    NEEDS_POINTERS(memcore_memory_recall, memory, hits, S("a"), 1);
    NEEDS_POINTERS(memcore_memory_call, memory, string, write);
    NEEDS_POINTERS(memcore_feed_new, memory, feed, ABSENT);
    NEEDS_ONLY_POINTERS(memcore_feed_briefing, feed, string);
    NEEDS_POINTERS(memcore_feed_surface, feed, string, S("a"));
    NEEDS_ONLY_POINTERS(memcore_feed_state, feed, string);
    NEEDS_POINTERS(memcore_feed_call, feed, string, write);
    INVALID(memcore_feed_mark_shown(NULL, S("abcd"), &error), "`feed` is NULL");
    NEEDS_ONLY_POINTERS(memcore_tool_new, memory, tool);
    NEEDS_POINTERS(memcore_tool_run, tool, result, S("{}"));
    NEEDS_ONLY_POINTERS(memcore_transaction_begin, memory, transaction);
    NEEDS_POINTERS(memcore_transaction_call, transaction, string, write);
    NEEDS_ONLY_POINTERS(memcore_transaction_commit, transaction, string);
    NEEDS_POINTERS(memcore_visit_begin, memory, visit, S("a"));
    NEEDS_POINTERS(memcore_visit_call, visit, string, write);
    NEEDS_ONLY_POINTERS(memcore_admin_new, store, admin);
    NEEDS_POINTERS(memcore_admin_memory, admin, memory, &identity);
    NEEDS_POINTERS(memcore_admin_call, admin, string, write);

    INVALID(memcore_memory_new(good.store, NULL, &out.memory, &error), "`identity` is NULL");
    INVALID(memcore_admin_memory(good.admin, NULL, &out.memory, &error), "`identity` is NULL");
    INVALID(memcore_memory_remember(good.memory, NULL, &out.record, &error), "`draft` is NULL");
    CHECK(memcore_memory_remember(NULL, NULL, NULL, NULL) == MEMCORE_INVALID_INPUT);
}

static void accessors_and_frees_take_null(void) {
    const memcore_str texts[] = {
        memcore_string_get(NULL),  memcore_error_message(NULL),    memcore_error_json(NULL),
        memcore_record_id(NULL),   memcore_record_fact(NULL),      memcore_record_path(NULL),
        memcore_record_text(NULL), memcore_record_scope(NULL),     memcore_record_status(NULL),
        memcore_record_json(NULL), memcore_hits_why(NULL, 0),      memcore_hits_freshness(NULL, 0),
        memcore_hits_text(NULL),   memcore_tool_result_text(NULL), memcore_tool_result_json(NULL),
        memcore_hits_json(NULL),   memcore_store_location(NULL),
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        CHECK(!texts[i].data && !texts[i].len);
    }
    CHECK(!memcore_error_current(NULL) && !memcore_hits_record(NULL, 0) &&
          !memcore_tool_result_record(NULL, 0));
    CHECK(!memcore_hits_count(NULL) && !memcore_hits_score(NULL, 0) &&
          !memcore_tool_result_is_error(NULL));
    memcore_string_free(NULL);
    memcore_error_free(NULL);
    memcore_store_free(NULL);
    memcore_memory_free(NULL);
    memcore_record_free(NULL);
    memcore_hits_free(NULL);
    memcore_feed_free(NULL);
    memcore_tool_free(NULL);
    memcore_tool_result_free(NULL);
    memcore_transaction_free(NULL);
    memcore_visit_free(NULL);
    memcore_admin_free(NULL);
}

static void as_json(memcore_str bad, const char *words) {
    INVALID(memcore_memory_call(good.memory, bad, &out.string, &error), words);
    INVALID(memcore_feed_call(good.feed, bad, &out.string, &error), words);
    INVALID(memcore_transaction_call(good.transaction, bad, &out.string, &error), words);
    INVALID(memcore_admin_call(good.admin, bad, &out.string, &error), words);
}

static void as_object(memcore_str bad, const char *words) {
    memcore_identity extended_identity = {.agent = S("a"), .extra = bad};
    memcore_draft extended_draft = {.text = S("unwanted"), .extra = bad};
    INVALID(memcore_store_open(S("unwanted"), bad, &out.store, &error), words);
    INVALID(memcore_memory_new(good.store, &extended_identity, &out.memory, &error), words);
    INVALID(memcore_memory_remember(good.memory, &extended_draft, &out.record, &error), words);
}

static void as_required_text(memcore_str bad, const char *words) {
    memcore_draft triggered = {.text = S("unwanted"), .triggers = &bad, .trigger_count = 1};
    INVALID(memcore_memory_remember(good.memory, &triggered, &out.record, &error), words);
    INVALID(memcore_memory_supersede(good.memory, bad, &draft, &out.record, &error), words);
    INVALID(memcore_memory_read(good.memory, bad, ABSENT, &out.record, &error), words);
    INVALID(memcore_memory_recall(good.memory, bad, 1, &out.hits, &error), words);
    INVALID(memcore_feed_surface(good.feed, bad, &out.string, &error), words);
    INVALID(memcore_feed_mark_shown(good.feed, bad, &error), words);
    INVALID(memcore_tool_run(good.tool, bad, &out.result, &error), words);
    INVALID(memcore_visit_begin(good.memory, bad, &out.visit, &error), words);
    as_json(bad, words);
}

static void as_any_text(memcore_str bad, const char *words) {
    const memcore_identity identities[] = {
        {.user = bad},  {.workspace = bad}, {.branch = bad}, {.dir = bad},
        {.agent = bad}, {.session = bad},   {.home = bad},   {.root = bad}};
    const memcore_draft drafts[] = {{.text = bad}, {.path = bad}, {.scope = bad}, {.summary = bad}};
    for (size_t i = 0; i < 8; i++) {
        INVALID(memcore_memory_new(good.store, &identities[i], &out.memory, &error), words);
    }
    for (size_t i = 0; i < 4; i++)
        INVALID(memcore_memory_remember(good.memory, &drafts[i], &out.record, &error), words);
    INVALID(memcore_store_open(bad, ABSENT, &out.store, &error), words);
    INVALID(memcore_memory_read(good.memory, S("a.md"), bad, &out.record, &error), words);
    INVALID(memcore_feed_new(good.memory, bad, &out.feed, &error), words);
    as_required_text(bad, words);
    as_object(bad, words);
}

static void bad_text(void) {
    as_required_text(ABSENT, "is NULL");
    as_any_text((memcore_str){NULL, 3}, "is NULL but has a length");
    as_any_text((memcore_str){"a", SIZE_MAX}, "is impossible");
    as_any_text(S("ab\xff"), "not UTF-8, at byte 2");
    as_any_text((memcore_str){"\xc3\xa9", 1}, "not UTF-8, at byte 0");
    as_any_text(S("\xed\xa0\x80"), "not UTF-8");
}

static void bad_json(void) {
    static char deep[100001];
    memset(deep, '[', sizeof deep - 1);
    const char *const malformed[] = {"", "{", "{} {}", "{'call': 1}", "\"\\ud800\"", deep};
    for (size_t i = 0; i < sizeof malformed / sizeof *malformed; i++) {
        as_json(S(malformed[i]), "is not JSON");
        as_object(S(malformed[i]), "is not JSON");
        INVALID(memcore_tool_run(good.tool, S(malformed[i]), &out.result, &error), "is not JSON");
    }
    as_json(S("[]"), "names no call");
    as_json(S("{\"call\": 1}"), "names no call");
    as_json(S("{\"call\": \"remembre\"}"), "has no call \"remembre\"");
    as_object(S("[]"), "not a JSON object");
    as_object(S("{\"pined\": true}"), "pined");
}

static void bad_fields(void) {
    const struct {
        memcore_draft draft;
        const char *words;
    } cases[] = {
        {{.path = S("a.md")}, "`text`"},
        {{.text = S("unwanted"), .scope = S("everyone")}, "everyone"},
        {{.text = S("unwanted"), .path = S("../a.md")}, "../a.md"},
        {{.text = S("unwanted"), .trigger_count = 1}, "`triggers` is NULL"},
        {{.text = S("unwanted"), .extra = S("{\"text\": \"other\"}")}, "set it once"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        INVALID(memcore_memory_remember(good.memory, &cases[i].draft, &out.record, &error),
                cases[i].words);
    }
    FAILS(memcore_memory_recall(good.memory, S("a"), SIZE_MAX, &out.hits, &error),
          MEMCORE_TOO_LARGE, "limit");
    INVALID(memcore_feed_new(good.memory, S("not a state"), &out.feed, &error), "state");
}

void test_bad_arguments(void) {
    good.store = open_store("bad-arguments");
    good.memory = bind_agent(good.store, "a");
    good.record = share(good.memory, "a.md", "The only record.");
    OK(memcore_feed_new(good.memory, ABSENT, &good.feed, &error));
    OK(memcore_tool_new(good.memory, &good.tool, &error));
    OK(memcore_transaction_begin(good.memory, &good.transaction, &error));
    OK(memcore_admin_new(good.store, &good.admin, &error));

    null_pointers();
    accessors_and_frees_take_null();
    bad_text();
    bad_json();
    bad_fields();

    CHECK(memcmp(&out, &untouched, sizeof out) == 0);
    OK(memcore_transaction_commit(good.transaction, &good.string, &error));
    CHECK(holds(good.string, "[]"));
    OK(memcore_admin_call(good.admin, S("{\"call\": \"log\"}"), &good.string, &error));
    CHECK(!holds(good.string, "},{"));

    // Parents first: any order will do.
    memcore_store_free(good.store);
    memcore_memory_free(good.memory);
    memcore_record_free(good.record);
    memcore_feed_free(good.feed);
    memcore_tool_free(good.tool);
    memcore_transaction_free(good.transaction);
    memcore_admin_free(good.admin);
}
