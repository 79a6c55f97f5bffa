// Threads that share every kind of object, and a forked child.

#define _POSIX_C_SOURCE 200809L

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

enum { THREADS = 4, ROUNDS = 4 };

static memcore_memory *memory;
static memcore_feed *feed;
static memcore_tool *tool;
static memcore_transaction *transaction;
static memcore_record *notice;

struct thread {
    pthread_t id;
    int number, notices_seen;
};

static int read_count(memcore_record **record) {
    OK(memcore_memory_read(memory, S("count"), ABSENT, record, &error));
    return atoi(memcore_record_text(*record).data);
}

static void increment(void) {
    memcore_status status;
    do {
        memcore_record *old, *next = NULL;
        char text[16];
        snprintf(text, sizeof text, "%d", read_count(&old) + 1);
        memcore_draft draft = {.text = S(text)};
        status = memcore_memory_supersede(memory, memcore_record_id(old), &draft, &next, NULL);
        memcore_record_free(old);
        memcore_record_free(next);
    } while (status == MEMCORE_CONFLICT);
    CHECK(status == MEMCORE_OK);
}

static void check_count(int expected) {
    memcore_record *record;
    CHECK(read_count(&record) == expected);
    memcore_record_free(record);
}

static void *work(void *argument) {
    struct thread *thread = argument;
    char json[128];
    memcore_string *answer;
    memcore_tool_result *result;
    CHECK(contains(memcore_record_json(notice), "needs the VPN"));

    OK(memcore_feed_surface(feed, S("run `fleetup` over the VPN"), &answer, &error));
    thread->notices_seen = holds(answer, "needs the VPN");

    snprintf(json, sizeof json,
        "{\"call\": \"remember\", \"text\": \"part %d\", \"scope\": \"user\"}", thread->number);
    OK(memcore_transaction_call(transaction, S(json), &answer, &error));
    memcore_string_free(answer);

    snprintf(json, sizeof json,
             "{\"command\": \"create\", \"path\": \"/memories/%d\", \"file_text\": \"\"}",
             thread->number);
    OK(memcore_tool_run(tool, S(json), &result, &error));
    CHECK(!memcore_tool_result_is_error(result));
    memcore_tool_result_free(result);

    for (int round = 0; round < ROUNDS; round++) increment();
    return NULL;
}

static void start_counting(const char *folder) {
    memcore_store *store = open_store(folder);
    memory = bind_agent(store, "counter");
    memcore_store_free(store);
    memcore_record_free(share(memory, "count", "0"));
}

void test_threads(void) {
    start_counting("threads");
    memcore_str trigger = S("fleetup");
    memcore_draft draft = {
        .text = S("fleetup needs the VPN."), .triggers = &trigger, .trigger_count = 1};
    OK(memcore_memory_remember(memory, &draft, &notice, &error));
    OK(memcore_feed_new(memory, ABSENT, &feed, &error));
    OK(memcore_tool_new(memory, &tool, &error));
    OK(memcore_transaction_begin(memory, &transaction, &error));

    struct thread threads[THREADS];
    int notices_seen = 0;
    for (int i = 0; i < THREADS; i++) {
        threads[i].number = i;
        CHECK(pthread_create(&threads[i].id, NULL, work, &threads[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++) {
        CHECK(pthread_join(threads[i].id, NULL) == 0);
        notices_seen += threads[i].notices_seen;
    }
    CHECK(notices_seen == 1);
    check_count(THREADS * ROUNDS);

    memcore_string *records;
    memcore_hits *hits;
    OK(memcore_transaction_commit(transaction, &records, &error));
    OK(memcore_memory_recall(memory, S("part"), 10, &hits, &error));
    CHECK(memcore_hits_count(hits) == THREADS);
    memcore_hits_free(hits);
    memcore_string_free(records);
    memcore_transaction_free(transaction);
    memcore_tool_free(tool);
    memcore_feed_free(feed);
    memcore_record_free(notice);
    memcore_memory_free(memory);
}

void test_fork(void) {
    start_counting("fork");
    OK(memcore_transaction_begin(memory, &transaction, &error));
    pid_t child = fork();
    CHECK(child >= 0);
    for (int round = 0; round < ROUNDS; round++) increment();

    memcore_string *records = NULL;
    CHECK((memcore_transaction_commit(transaction, &records, NULL) == MEMCORE_OK) == (child != 0));
    memcore_string_free(records);
    memcore_transaction_free(transaction);
    if (child == 0) {
        memcore_memory_free(memory);
        _exit(EXIT_SUCCESS);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    check_count(2 * ROUNDS);
    memcore_memory_free(memory);
}
