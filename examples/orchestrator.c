// A coordinator and worker threads on one store.
//
//     cc orchestrator.c -pthread $(pkg-config --cflags --libs memcore) -o orchestrator
//     ./orchestrator NEW_FOLDER

#include <memcore.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { WORKERS = 3 };
static const char *const worker_names[WORKERS] = {"builder", "reviewer", "tester"};

struct worker {
    pthread_t thread;
    const char *name;
    memcore_memory *memory;
};

static void exit_on(const memcore_error *error) {
    if (error) {
        const char *kind = memcore_status_name(memcore_error_status(error)).data;
        fprintf(stderr, "%s: %s\n", kind, memcore_error_message(error).data);
        exit(EXIT_FAILURE);
    }
}

// The host chooses each identity. Nothing that a model sends can change it.
static memcore_memory *bind_agent(const memcore_store *store, const char *name) {
    memcore_identity identity = {.workspace = memcore_cstr("shop"), .agent = memcore_cstr(name)};
    memcore_memory *memory = NULL;
    memcore_error *error = NULL;
    memcore_memory_new(store, &identity, &memory, &error);
    exit_on(error);
    return memory;
}

// Pass on the `input` of a model's tool_use block, and send the result back to it.
static void run_tool(const memcore_memory *memory, const char *input) {
    memcore_tool *tool = NULL;
    memcore_tool_result *result = NULL;
    memcore_error *error = NULL;
    if (memcore_tool_new(memory, &tool, &error) == MEMCORE_OK) {
        memcore_tool_run(tool, memcore_cstr(input), &result, &error);
    }
    exit_on(error);
    printf("%s: %s\n", memcore_tool_result_is_error(result) ? "refused" : "done",
           memcore_tool_result_text(result).data);
    memcore_tool_result_free(result);
    memcore_tool_free(tool);
}

// If someone else corrected the record first, the write fails and is tried again on their version.
static void append(const memcore_memory *memory, const char *path, const char *addition) {
    for (;;) {
        memcore_record *old = NULL, *corrected = NULL;
        memcore_error *error = NULL;
        memcore_memory_read(memory, memcore_cstr(path), memcore_cstr("workspace"), &old, &error);
        exit_on(error);

        char text[256];
        snprintf(text, sizeof text, "%s %s", memcore_record_text(old).data, addition);
        memcore_draft draft = {.text = memcore_cstr(text)};
        memcore_status status =
            memcore_memory_supersede(memory, memcore_record_id(old), &draft, &corrected, &error);
        memcore_record_free(old);
        memcore_record_free(corrected);
        if (status != MEMCORE_CONFLICT) {
            exit_on(error);
            return;
        }
        memcore_error_free(error);
    }
}

static void *work(void *argument) {
    const struct worker *worker = argument;
    run_tool(worker->memory,
             "{\"command\": \"create\", \"path\": \"/memories/plan.md\", "
             "\"file_text\": \"My own plan.\"}");
    append(worker->memory, "rollout.md", worker->name);
    return NULL;
}

// Add this text to the model's next turn.
static void surface(const memcore_feed *feed, const char *prompt) {
    memcore_string *text = NULL;
    memcore_error *error = NULL;
    memcore_feed_surface(feed, memcore_cstr(prompt), &text, &error);
    exit_on(error);
    printf("\nBefore \"%s\", the coordinator is shown:\n%s\n", prompt,
           memcore_string_get(text).data);
    memcore_string_free(text);
}

int main(int count, char **arguments) {
    if (count != 2) {
        fprintf(stderr, "usage: %s NEW_FOLDER\n", arguments[0]);
        return 2;
    }
    memcore_store *store = NULL;
    memcore_error *error = NULL;
    memcore_store_open(memcore_cstr(arguments[1]), memcore_cstr(NULL), &store, &error);
    exit_on(error);
    memcore_memory *coordinator = bind_agent(store, "coordinator");

    memcore_str trigger = memcore_cstr("fleetup");
    memcore_draft draft = {
        .text = memcore_cstr("The rollout is signed off by:"),
        .path = memcore_cstr("rollout.md"),
        .scope = memcore_cstr("workspace"),
        .triggers = &trigger,
        .trigger_count = 1,
    };
    memcore_record *rollout = NULL;
    memcore_memory_remember(coordinator, &draft, &rollout, &error);
    exit_on(error);

    memcore_feed *feed = NULL;
    memcore_feed_new(coordinator, memcore_cstr(NULL), &feed, &error);
    exit_on(error);
    surface(feed, "run fleetup");

    struct worker workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        workers[i].name = worker_names[i];
        workers[i].memory = bind_agent(store, worker_names[i]);
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0) return EXIT_FAILURE;
    }
    for (int i = 0; i < WORKERS; i++) {
        pthread_join(workers[i].thread, NULL);
        memcore_memory_free(workers[i].memory);
    }

    // The workers' corrections arrive whatever the prompt is about.
    surface(feed, "what is next?");

    memcore_hits *hits = NULL;
    memcore_memory_recall(coordinator, memcore_cstr("own plan"), 10, &hits, &error);
    exit_on(error);
    printf("The coordinator can recall %zu of the workers' plans.\n", memcore_hits_count(hits));
    run_tool(coordinator, "{\"command\": \"view\", \"path\": \"/memories/../builder/plan.md\"}");

    memcore_hits_free(hits);
    memcore_feed_free(feed);
    memcore_record_free(rollout);
    memcore_memory_free(coordinator);
    memcore_store_free(store);
    return EXIT_SUCCESS;
}
