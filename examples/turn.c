// An orchestrator's whole turn: each event goes to the conversation, whose reply says what to do.
//
//     cc turn.c $(pkg-config --cflags --libs memcore) -o turn
//     ./turn NEW_FOLDER

#include <memcore.h>
#include <stdio.h>
#include <stdlib.h>

static memcore_error *error = NULL;

static void check(memcore_status status) {
    if (status != MEMCORE_OK) {
        fprintf(stderr, "%s\n", memcore_error_message(error).data);
        exit(EXIT_FAILURE);
    }
}

// A real host builds the request, and reads the answer, with its own JSON library.
static void send(const memcore_conversation *conversation, const char *request) {
    memcore_string *answer = NULL;
    check(memcore_conversation_call(conversation, memcore_cstr(request), &answer, &error));
    puts(memcore_string_get(answer).data);
    memcore_string_free(answer);
}

#define JSON(...) #__VA_ARGS__

int main(int argc, char **argv) {
    memcore_identity identity = {.workspace = memcore_cstr("shop"), .agent = memcore_cstr("ops")};
    memcore_store *store = NULL;
    memcore_memory *memory = NULL;
    memcore_conversation *chat = NULL;
    memcore_str options = memcore_cstr(JSON({"toolbox": "full"}));
    memcore_str folder = memcore_cstr(argc > 1 ? argv[1] : NULL);
    check(memcore_store_open(folder, memcore_cstr(NULL), &store, &error));
    check(memcore_memory_new(store, &identity, &memory, &error));
    check(memcore_conversation_new(memory, options, &chat, &error));

    // Offer the model these tools, and run the calls that it makes of them.
    send(chat, JSON({"call": "tools"}));
    send(chat, JSON({"call": "run", "name": "remember",
                     "input": {"text": "fleetup strands every cursor.", "intercept": ["fleetup"]}}));

    // The reply is "add": put its text, the briefing, beside the user's message.
    send(chat, JSON({"call": "on", "event": {"kind": "prompt", "text": "Restart the fleet"}}));

    // The first reply is "pause": give the model its text in place of the command's output. If the
    // model insists, the reply is "nothing": run the command.
    for (int attempt = 0; attempt < 2; attempt++) {
        send(chat, JSON({"call": "on", "event": {"kind": "before_tool",
                         "call": {"class": "shell", "text": "fleetup --all"}}}));
    }
    send(chat, JSON({"call": "on", "event": {"kind": "answering", "text": "It is restarted."}}));

    memcore_conversation_free(chat);
    memcore_memory_free(memory);
    memcore_store_free(store);
    return EXIT_SUCCESS;
}
