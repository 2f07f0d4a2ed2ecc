/* SPDX-License-Identifier: GPL-2.0 */
/* The subcommands. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/common/cli.h"

extern const struct command command_record, command_dump, command_info, command_convert,
			    command_report, command_diff, command_stat, command_sdt, command_doctor,
			    command_import, command_verify, command_calls, command_crash, command_check,
			    command_debug, command_gdbserver;

#endif
