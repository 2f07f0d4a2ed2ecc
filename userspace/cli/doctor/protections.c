// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/klog.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cli/common/module.h"
#include "cli/doctor/findings.h"
#include "cli/doctor/protections.h"

#ifndef PR_GET_MDWE
#define PR_GET_MDWE		66
#endif
#define SYSLOG_READ_ALL		3
#define SYSLOG_SIZE		10
#define UNTRIED			"itrace has never been tested there"
#define CHECK_IT		"before you trace anything that matters, run: itrace doctor --self-test"

static bool has_word(const char *words, const char *wanted)
{
	size_t length = strlen(wanted);

	for (const char *at = words; (at = strstr(at, wanted)); at += length) {
		if (at > words && at[-1] == ' ' && strchr("\n ", at[length]))
			return true;
	}
	return false;
}

/* The kernel leaves out what it has turned off. */
static bool cpu_has(const char *feature)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	bool found = false;
	char *line = NULL;
	size_t size = 0;

	while (file && getline(&line, &size, file) > 0) {
		if (!strncmp(line, "flags", 5) || !strncmp(line, "Features", 8)) {
			found = has_word(line, feature);
			break;
		}
	}
	free(line);
	if (file)
		fclose(file);
	return found;
}

/* As in "SEV-ES", or NULL. Only the log tells the older kinds; a host has their CPU flags too. */
static const char *logged_kind_of_sev(void)
{
	static const char *const kinds[] = { "SEV-SNP", "SEV-ES", "SEV" };
	int size = klogctl(SYSLOG_SIZE, NULL, 0);
	/* Lines get longer as they are formatted, and it is the oldest that would not fit. */
	char *log = size > 0 && size < INT32_MAX / 4 ? calloc(4, size) : NULL, *line = NULL;
	const char *kind = NULL;

	if (log && klogctl(SYSLOG_READ_ALL, log, 4 * size - 1) > 0)
		line = strstr(log, "Memory Encryption Features active:");
	if (line)
		*strchrnul(line, '\n') = '\0';
	for (size_t i = 0; line && !kind && i < ARRAY_SIZE(kinds); i++)
		kind = has_word(line, kinds[i]) ? kinds[i] : NULL;
	free(log);
	return kind;
}

static bool number_is_set(const char *path)
{
	char *line = first_line(path);
	bool set = line && *line >= '1' && *line <= '9';

	free(line);
	return set;
}

static const char *confidential_kind(void)
{
	if (cpu_has("tdx_guest"))
		return "TDX";
	if (!access("/sys/devices/platform/sev-guest", F_OK))
		return "SEV-SNP";
	if (!access("/sys/devices/platform/arm-cca-dev", F_OK))
		return "Arm CCA";
	if (number_is_set("/sys/devices/system/cpu/svm"))
		return "POWER PEF";
	return logged_kind_of_sev();
}

static void examine_guest(void)
{
	const char *kind = confidential_kind();

	if (!kind) {
		finding(GRADE_OK, "guest", "no sign of a confidential guest");
		return;
	}
	finding(GRADE_NOTE, "guest",
		"confidential (%s): %strace files hold memory unencrypted, and " UNTRIED, kind,
		strncmp(kind, "SEV-", 4) ? "" : "--kernel is refused, ");
	advise(CHECK_IT);
}

static void examine_fred(void)
{
#ifdef __x86_64__
	if (cpu_has("fred")) {
		finding(GRADE_NOTE, "fred", "on: --kernel is refused, and " UNTRIED);
		advise(CHECK_IT);
		advise("for --kernel, boot with fred=off");
	} else {
		finding(GRADE_OK, "fred", "not in use");
	}
#endif
}

static void examine_shadow_stack(void)
{
	const char *trapping = cpu_has("user_shstk") ? "call and return" :
			       cpu_has("gcs") ? "instruction" : NULL;

	if (!trapping) {
		finding(GRADE_OK, "shadow-stack", "not available to programs");
		return;
	}
	finding(GRADE_NOTE, "shadow-stack",
		"available: in a program that turns it on, nothing is compiled and each %s costs a trap", trapping);
	advise("for speed, start such a program without it");
}

/* Finds a policy that does not show itself, such as a seccomp filter. */
static bool executable_memory_is_refused(void)
{
	void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);

	if (page == MAP_FAILED)
		return errno == EACCES || errno == EPERM;
	munmap(page, 1);
	return false;
}

#define INTERPRETED	"there hot code is not compiled, which is slower"
#define UNAFFECTED	"tracing is unaffected"

static bool restricted_if(bool holds, const char *policy, const char *effect)
{
	if (holds)
		finding(GRADE_NOTE, "exec-memory", "restricted by %s; %s", policy, effect);
	return holds;
}

static void examine_executable_memory(void)
{
	bool selinux = number_is_set("/sys/fs/selinux/enforce");
	bool denies = number_is_set("/sys/fs/selinux/booleans/deny_execmem");
	bool found = false;

	found |= restricted_if(selinux, denies ? "SELinux's deny_execmem" :
						 "SELinux, in domains without execmem", INTERPRETED);
	found |= restricted_if(prctl(PR_GET_MDWE, 0UL, 0UL, 0UL, 0UL) > 0, "MDWE in this process",
			       INTERPRETED);
	/* Not under those, where trying would only leave a denial in the audit log. */
	found = found || restricted_if(executable_memory_is_refused(),
				       "a seccomp filter or a security module",
				       "under a filter tracing is unaffected, and under a module slower");
	found |= restricted_if(number_is_set("/proc/sys/vm/memfd_noexec"), "vm.memfd_noexec",
			       UNAFFECTED);
	if (!found)
		finding(GRADE_OK, "exec-memory", "not restricted");
}

void examine_protections(void)
{
	examine_guest();
	examine_fred();
	examine_shadow_stack();
	examine_executable_memory();
}
