#include "cli/table.h"

#include "base/text.h"

enum { LONGEST_NAME = 40 };

size_t command_words(const cli_command *command) { return strchr(command->name, ' ') ? 2 : 1; }

bool command_in_group(const cli_command *command, const char *group) {
    return text_starts_with(command->name, group) && command->name[strlen(group)] == ' ';
}

bool command_is_group(const char *word) {
    for (const cli_command *const *command = cli_commands; *command; command++)
        if (command_in_group(*command, word))
            return true;
    return false;
}

const cli_command *command_find(const char *const *words) {
    const cli_command *found = NULL;
    for (const cli_command *const *command = cli_commands; *command; command++) {
        if (command_in_group(*command, words[0]) && text_equals((*command)->name + strlen(words[0]) + 1, words[1]))
            return *command;
        if (command_words(*command) == 1 && text_equals((*command)->name, words[0]))
            found = *command;
    }
    return found;
}

/* Insertions, deletions, changes and swaps of neighbours. */
static size_t edit_distance(const char *a, const char *b) {
    size_t rows = strlen(a);
    size_t columns = strlen(b);
    if (rows > LONGEST_NAME || columns > LONGEST_NAME)
        return SIZE_MAX;
    size_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return cost[rows][columns];
}

bool is_near_miss(const char *typed, const char *meant) {
    return edit_distance(typed, meant) <= (strlen(meant) <= 5 ? 1U : 2U);
}

static bool nearly_names(const cli_command *command, const char *const *words) {
    const char *space = strchr(command->name, ' ');
    if (!space)
        return is_near_miss(words[0], command->name);
    char *group = xmemdup(command->name, (size_t)(space - command->name));
    bool near = is_near_miss(words[0], group) && (!words[1] || words[1][0] == '-' || is_near_miss(words[1], space + 1));
    free(group);
    return near || text_equals(words[0], space + 1);
}

const cli_command *command_suggest(const char *const *words) {
    for (const cli_command *const *command = cli_commands; *command; command++)
        if (!(*command)->hidden && nearly_names(*command, words))
            return *command;
    return NULL;
}
