// The typed calls, and who owns what.

#define _POSIX_C_SOURCE 200809L

#include <stdlib.h>

#include "support.h"

static void a_fact_is_written_corrected_and_recalled(const memcore_memory *writer,
                                                     const memcore_memory *reader) {
    memcore_record *old = share(writer, "brokers.md", "A restart strands every cursor.");
    memcore_record *corrected, *unwritten = NULL;
    CHECK(equals(memcore_record_path(old), "brokers.md") &&
          equals(memcore_record_scope(old), "workspace"));
    CHECK(equals(memcore_record_status(old), "live") && memcore_record_id(old).len == 64);

    memcore_draft draft = {.text = S("Brokers survive a restart."),
                           .extra = S("{\"pinned\": true}")};
    OK(memcore_memory_supersede(reader, memcore_record_id(old), &draft, &corrected, &error));
    CHECK(equals(memcore_record_fact(corrected), memcore_record_fact(old).data));
    CHECK(contains(memcore_record_json(corrected), "\"pinned\":true"));

    memcore_error *conflict;
    CHECK(memcore_memory_supersede(writer, memcore_record_id(old), &draft, &unwritten,
                                   &conflict) == MEMCORE_CONFLICT);
    CHECK(!unwritten && contains(memcore_error_json(conflict), "\"kind\":\"Conflict\""));
    CHECK(equals(memcore_record_id(memcore_error_current(conflict)),
                 memcore_record_id(corrected).data));
    memcore_error_free(conflict);

    memcore_hits *hits;
    OK(memcore_memory_recall(writer, S("is a restart safe?"), 10, &hits, &error));
    CHECK(memcore_hits_count(hits) == 1 && memcore_hits_score(hits, 0) > 0);
    CHECK(equals(memcore_record_text(memcore_hits_record(hits, 0)), "Brokers survive a restart."));
    CHECK(contains(memcore_hits_why(hits, 0), "restart") &&
          equals(memcore_hits_freshness(hits, 0), "unchecked"));
    CHECK(contains(memcore_hits_text(hits), "Brokers survive") &&
          contains(memcore_hits_json(hits), "\"passage\""));
    CHECK(!memcore_hits_record(hits, 1) && !memcore_hits_why(hits, SIZE_MAX).data &&
          memcore_hits_score(hits, 1) == 0);
    memcore_hits_free(hits);
    memcore_record_free(old);
    memcore_record_free(corrected);
}

static void text_is_taken_by_its_length(const memcore_memory *memory) {
    // Valgrind reports any read past this block.
    char *unterminated = malloc(5);
    CHECK(unterminated);
    memcpy(unterminated, "a\0\xc3\xa9z", 5);
    memcore_draft draft = {.text = {unterminated, 5}, .path = {"nul.md and more", 6}};
    memcore_record *record;
    OK(memcore_memory_remember(memory, &draft, &record, &error));
    free(unterminated);
    memcore_record_free(record);

    OK(memcore_memory_read(memory, S("nul.md"), ABSENT, &record, &error));
    CHECK(memcore_record_text(record).len == 5 &&
          memcmp(memcore_record_text(record).data, "a\0\xc3\xa9z", 6) == 0);
    memcore_record_free(record);
}

static void a_feed_reports_a_correction_to_what_the_tool_read(const memcore_memory *writer,
                                                              const memcore_memory *reader) {
    memcore_record *old = share(writer, "port.md", "The port is 80."), *corrected;
    memcore_tool *tool;
    memcore_tool_result *result;
    memcore_feed *feed;
    memcore_string *text;
    OK(memcore_tool_new(reader, &tool, &error));
    OK(memcore_feed_new(reader, ABSENT, &feed, &error));

    OK(memcore_tool_run(tool, S("{\"command\": \"view\", \"path\": \"/etc/passwd\"}"), &result,
                        &error));
    CHECK(memcore_tool_result_is_error(result) && !memcore_tool_result_record(result, 0));
    memcore_tool_result_free(result);
    OK(memcore_tool_run(tool,
        S("{\"command\": \"view\", \"path\": \"/memories/@workspace/port.md\"}"), &result, &error));
    CHECK(!memcore_tool_result_is_error(result) &&
          contains(memcore_tool_result_text(result), "The port is 80."));
    OK(memcore_feed_mark_shown(feed, memcore_record_id(memcore_tool_result_record(result, 0)),
                               &error));
    memcore_tool_result_free(result);
    memcore_tool_free(tool);

    OK(memcore_feed_state(feed, &text, &error));
    memcore_feed_free(feed);
    OK(memcore_feed_new(reader, memcore_string_get(text), &feed, &error));
    memcore_string_free(text);

    memcore_draft draft = {.text = S("The port is 443.")};
    OK(memcore_memory_supersede(writer, memcore_record_id(old), &draft, &corrected, &error));
    OK(memcore_feed_surface(feed, S("ok, go on"), &text, &error));
    CHECK(holds(text, "The port is 443."));
    OK(memcore_feed_surface(feed, S("ok, go on"), &text, &error));
    CHECK(equals(memcore_string_get(text), ""));
    memcore_string_free(text);
    OK(memcore_feed_briefing(feed, &text, &error));
    CHECK(holds(text, "brokers.md"));
    memcore_feed_free(feed);
    memcore_record_free(old);
    memcore_record_free(corrected);
}

static void a_transaction_counts_only_once_committed(const memcore_memory *memory) {
    for (int commits = 0; commits < 2; commits++) {
        memcore_transaction *transaction;
        memcore_string *answer;
        memcore_record *record = NULL;
        memcore_str request =
            S("{\"call\": \"remember\", \"text\": \"both\", \"path\": \"tx.md\"}");
        OK(memcore_transaction_begin(memory, &transaction, &error));
        OK(memcore_transaction_call(transaction, request, &answer, &error));
        memcore_string_free(answer);
        if (commits) {
            FAILS(memcore_transaction_commit(transaction, NULL, &error), MEMCORE_INVALID_INPUT,
                  "`out`");
            OK(memcore_transaction_commit(transaction, &answer, &error));
            CHECK(holds(answer, "tx.md"));
            FAILS(memcore_transaction_commit(transaction, &answer, &error), MEMCORE_INVALID_INPUT,
                  "has ended");
            FAILS(memcore_transaction_call(transaction, request, &answer, &error),
                  MEMCORE_INVALID_INPUT, "has ended");
        }
        memcore_transaction_free(transaction);
        CHECK(memcore_memory_read(memory, S("tx.md"), ABSENT, &record, NULL) ==
              (commits ? MEMCORE_OK : MEMCORE_NOT_FOUND));
        memcore_record_free(record);
    }
}

static void a_store_takes_options_and_a_default_location(void) {
    memcore_store *store;
    memcore_record *record;
    CHECK(setenv("MEMCORE_STORE", "by-default", 1) == 0);
    FAILS(memcore_store_open(ABSENT, S("{\"create\": false}"), &store, &error), MEMCORE_NOT_FOUND,
          "by-default");
    OK(memcore_store_open(ABSENT, S("{\"max_text_bytes\": 4, \"cache_bytes\": 1000000}"), &store,
                          &error));
    CHECK(contains(memcore_store_location(store), "/by-default"));
    memcore_memory *memory = bind_agent(store, "writer");
    memcore_draft draft = {.text = S("12345")};
    FAILS(memcore_memory_remember(memory, &draft, &record, &error), MEMCORE_TOO_LARGE, "4");
    memcore_memory_free(memory);
    memcore_store_free(store);
}

static void a_purge_waits_for_every_other_handle(void) {
    memcore_store *other;
    memcore_admin *admin;
    memcore_string *answer;
    OK(memcore_store_open(S("everyday"), S("{\"timeout_ms\": 50}"), &other, &error));
    OK(memcore_admin_new(other, &admin, &error));
    FAILS(memcore_admin_call(admin, S("{\"call\": \"purge\"}"), &answer, &error), MEMCORE_BUSY,
          "kept open");
    memcore_admin_free(admin);
    memcore_store_free(other);
}

static void stores_in_memory_share_nothing(void) {
    memcore_store *first, *second;
    OK(memcore_store_in_memory(ABSENT, &first, &error));
    OK(memcore_store_in_memory(S("{\"max_text_bytes\": 8}"), &second, &error));
    memcore_memory *writer = bind_agent(first, "writer"), *other = bind_agent(second, "writer");
    memcore_record_free(share(writer, "brokers.md", "Brokers survive a restart."));

    memcore_string *answer;
    memcore_str read = S("{\"call\": \"read\", \"path\": \"brokers.md\"}");
    OK(memcore_memory_call(writer, read, &answer, &error));
    CHECK(holds(answer, "Brokers survive"));
    FAILS(memcore_memory_call(other, read, &answer, &error), MEMCORE_NOT_FOUND, "brokers.md");

    memcore_record *unwritten;
    memcore_draft draft = {.text = S("More than eight bytes.")};
    FAILS(memcore_memory_remember(other, &draft, &unwritten, &error), MEMCORE_TOO_LARGE, "");
    memcore_memory_free(writer);
    memcore_memory_free(other);
    memcore_store_free(first);
    memcore_store_free(second);
}

static void a_narrowed_handle_keeps_to_its_scopes(void) {
    memcore_store *store = open_store("narrowed");
    memcore_identity identity = {.workspace = S("shop"),
                                 .agent = S("support"),
                                 .extra = S("{\"sees\": [\"agent\", \"workspace\"], "
                                            "\"writes\": [\"agent\"], \"frontmatter\": false}")};
    memcore_memory *memory;
    memcore_record *record, *unwritten;
    OK(memcore_memory_new(store, &identity, &memory, &error));
    memcore_draft draft = {.text = S("---\npinned: true\n---\nHello.")};
    OK(memcore_memory_remember(memory, &draft, &record, &error));
    CHECK(contains(memcore_record_json(record), "\"pinned\":false"));
    draft.scope = S("workspace");
    FAILS(memcore_memory_remember(memory, &draft, &unwritten, &error), MEMCORE_DENIED, "not write");
    draft.scope = S("user");
    FAILS(memcore_memory_remember(memory, &draft, &unwritten, &error), MEMCORE_INVALID_INPUT,
          "does not see");
    memcore_record_free(record);
    memcore_memory_free(memory);
    memcore_store_free(store);
}

void test_everyday(void) {
    memcore_store *store = open_store("everyday");
    memcore_memory *writer = bind_agent(store, "writer"), *reader = bind_agent(store, "reader");
    // The memories keep it open.
    memcore_store_free(store);

    a_fact_is_written_corrected_and_recalled(writer, reader);
    text_is_taken_by_its_length(writer);
    a_feed_reports_a_correction_to_what_the_tool_read(writer, reader);
    a_transaction_counts_only_once_committed(writer);
    a_purge_waits_for_every_other_handle();
    memcore_memory_free(writer);
    memcore_memory_free(reader);
    a_store_takes_options_and_a_default_location();
    stores_in_memory_share_nothing();
    a_narrowed_handle_keeps_to_its_scopes();
}
