/* The commands, and how words on the command line pick one. */
#pragma once

#include "cli/command.h"

/* In the order of their file names, ending with NULL. */
extern const cli_command *const cli_commands[];

/* How many words its name has. */
size_t command_words(const cli_command *command);
/* Whether `group` is the first of the command's two words. */
bool command_in_group(const cli_command *command, const char *group);
bool command_is_group(const char *word);
/* The command that the first of `words` name, or NULL. The list ends with NULL. */
const cli_command *command_find(const char *const *words);
/* The command that they would name but for a slip of the keys, or NULL. */
const cli_command *command_suggest(const char *const *words);
/* Whether `typed` is a slip of the keys away from `meant`. */
bool is_near_miss(const char *typed, const char *meant);
