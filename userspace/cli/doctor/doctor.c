// SPDX-License-Identifier: GPL-2.0
#include <linux/capability.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <itrace/version.h>

#include "cli/common/module.h"
#include "cli/doctor/findings.h"
#include "cli/doctor/protections.h"
#include "cli/doctor/self_test.h"

#define DEBUGFS		"/sys/kernel/debug"
#define SECURE_BOOT	"/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
/* The kernel's PROC_USER_INIT_INO */
#define INITIAL_USER_NAMESPACE 0xeffffffdU

static const char help[] =
	"Usage: itrace doctor [--self-test]\n"
	"Say what stands between this machine and tracing, and the fix.\n"
	"\n"
	"      --self-test  then load the module, trace the same work with each engine on this\n"
	"                   processor, and compare every instruction, address and value\n"
	"\n"
	"The exit status is 0 if there is no problem, and else 1.\n"
	"\n"
	"Example:\n"
	"  sudo itrace doctor --self-test\n";

struct machine {
	struct utsname kernel;
	bool loaded;
	char *installed;	/* the version of the module on disk, or NULL */
	char *lockdown;		/* the mode, or NULL if it is unknown */
};

static bool file_says(const char *path, const char *wanted)
{
	char *line = first_line(path);
	bool same = line && !strcmp(line, wanted);

	free(line);
	return same;
}

/* The file lists the modes, with the present one in brackets. */
static char *read_lockdown(void)
{
	char *modes = first_line("/sys/kernel/security/lockdown");
	const char *start = modes ? strchr(modes, '[') : NULL;
	char *mode = start ? text_of("%.*s", (int)strcspn(start + 1, "]"), start + 1) : NULL;

	free(modes);
	return mode;
}

static bool secure_boot_is_on(void)
{
	FILE *file = fopen(SECURE_BOOT, "re");
	uint8_t variable[5];	/* four bytes of attributes, and the value */
	bool on = file && fread(variable, sizeof(variable), 1, file) && variable[4];

	if (file)
		fclose(file);
	return on;
}

static void examine_kernel(const struct machine *machine)
{
	const struct utsname *kernel = &machine->kernel;

	if (!machine->loaded && strstr(kernel->version, "PREEMPT_RT")) {
		finding(GRADE_PROBLEM, "kernel", "the module does not load under PREEMPT_RT");
		advise("boot a kernel that is built without it");
	} else if (!machine->loaded && !file_says("/proc/sys/kernel/modules_disabled", "0")) {
		finding(GRADE_PROBLEM, "kernel", "Linux %s takes no modules", kernel->release);
		advise("boot one with CONFIG_MODULES, and load itrace before kernel.modules_disabled is set");
	} else if (!machine->loaded && !machine->installed &&
		   strverscmp(kernel->release, "6.1") < 0) {
		finding(GRADE_NOTE, "kernel", "Linux %s is too old, unless it has backports",
			kernel->release);
		advise("boot Linux 6.1 or later, if building the module says what it lacks");
	} else {
		finding(GRADE_OK, "kernel", "Linux %s on %s", kernel->release, kernel->machine);
	}
}

static void examine_privilege(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
	struct stat namespace;

	syscall(SYS_capget, &header, sets);
	if (!stat("/proc/self/ns/user", &namespace) && namespace.st_ino != INITIAL_USER_NAMESPACE) {
		finding(GRADE_PROBLEM, "privilege", "this is a user namespace, whose root cannot trace");
		advise("run itrace outside the container, with -p or --cgroup");
	} else if (!(sets[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN))) {
		finding(GRADE_PROBLEM, "privilege", "tracing needs root (CAP_SYS_ADMIN)");
		advise("%s", geteuid() ? "run itrace with sudo" :
					 "give this service or container CAP_SYS_ADMIN");
	} else {
		finding(GRADE_OK, "privilege", "CAP_SYS_ADMIN");
	}
}

static void examine_headers(const struct machine *machine)
{
	const char *release = machine->kernel.release;
	char *makefile = text_of("/lib/modules/%s/build/Makefile", release);

	if (!access(makefile, F_OK)) {
		finding(GRADE_OK, "headers", "/lib/modules/%s/build", release);
	} else if (machine->loaded || machine->installed) {
		finding(GRADE_OK, "headers", "missing, but the module is built already");
	} else {
		finding(GRADE_PROBLEM, "headers", "missing, so the module cannot be built");
		advise("sudo apt install linux-headers-%s, or sudo dnf install kernel-devel-%s",
		       release, release);
	}
	free(makefile);
}

static void examine_module(const struct machine *machine)
{
	if (machine->loaded) {
		finding(GRADE_OK, "module", "loaded");
	} else if (machine->installed) {
		finding(GRADE_NOTE, "module", "installed, but not loaded");
		advise("sudo modprobe itrace; 'itrace record' does that by itself");
	} else {
		finding(GRADE_PROBLEM, "module", "not loaded, and not installed for this kernel");
		advise("install itrace-dkms, or if it is there: sudo dkms autoinstall");
		advise("or in itrace's source: make && sudo make install && sudo modprobe itrace");
	}
}

static void examine_version(const struct machine *machine)
{
	char *loaded = machine->loaded ? module_loaded_version() : NULL;
	const char *version = loaded ?: machine->installed;

	if (version && !strcmp(version, ITRACE_VERSION)) {
		finding(GRADE_OK, "version", "%s, both the module and this tool", version);
	} else if (version) {
		finding(GRADE_PROBLEM, "version", "the %s module is %s, but this tool is %s",
			loaded ? "loaded" : "installed", *version ? version : "unknown",
			ITRACE_VERSION);
		if (!machine->installed || strcmp(machine->installed, ITRACE_VERSION) != 0)
			advise("install itrace and itrace-dkms of one version, or 'make install' both");
		if (loaded)
			advise("sudo rmmod itrace && sudo modprobe itrace");
	}
	free(loaded);
}

static void examine_debugfs(void)
{
	struct statfs filesystem;

	if (statfs(DEBUGFS, &filesystem)) {
		finding(GRADE_PROBLEM, "debugfs", DEBUGFS ": %m");
		advise("boot a kernel that has CONFIG_DEBUG_FS, with debugfs=on");
	} else if (filesystem.f_type != DEBUGFS_MAGIC) {
		finding(GRADE_PROBLEM, "debugfs", "not mounted");
		advise("sudo mount -t debugfs none " DEBUGFS);
	} else {
		finding(GRADE_OK, "debugfs", "mounted");
	}
}

/* Returns why the kernel takes only signed modules, or NULL. */
static const char *demands_signature(const struct machine *machine)
{
	bool locked = machine->lockdown && strcmp(machine->lockdown, "none") != 0;

	/* Secure Boot has this effect only by way of lockdown, which most distributions tie to it. */
	if (secure_boot_is_on() && (locked || !machine->lockdown))
		return "Secure Boot";
	if (locked)
		return "lockdown";
	return file_says("/sys/module/module/parameters/sig_enforce", "Y") ? "sig_enforce" : NULL;
}

static void examine_signature(const struct machine *machine)
{
	const char *reason = demands_signature(machine);
	char *signer;

	if (!reason || machine->loaded) {
		finding(GRADE_OK, "signature", "%s (Secure Boot is %s)",
			reason ? "accepted" : "not needed", secure_boot_is_on() ? "on" : "off");
		return;
	}
	signer = module_installed_field("signer");
	if (signer && *signer) {
		finding(GRADE_NOTE, "signature", "under %s the module loads only if '%s' is enrolled",
			reason, signer);
	} else {
		finding(GRADE_PROBLEM, "signature", "%s allows only signed modules", reason);
		advise("install itrace-dkms, which signs it, or use the kernel's scripts/sign-file");
	}
	advise("enrol the key, for DKMS with: sudo mokutil --import /var/lib/dkms/mok.pub; reboot");
	advise("or boot without %s", reason);
	free(signer);
}

static void examine_lockdown(const struct machine *machine)
{
	if (machine->lockdown && !strcmp(machine->lockdown, "confidentiality")) {
		finding(GRADE_NOTE, "lockdown", "confidentiality, which forbids --kernel");
		advise("boot with lockdown=integrity, or with none");
	} else {
		finding(GRADE_OK, "lockdown", "%s", machine->lockdown ?: "not reported");
	}
}

/* Whatever the rest has missed, such as a security module's veto, shows here. */
static void try_a_group(void)
{
	struct itrace_session *session;

	if (itrace_session_open(&session)) {
		finding(GRADE_PROBLEM, "tracing", "%s", itrace_error());
		return;
	}
	if (itrace_session_set(session, "kernel", "1"))
		finding(GRADE_NOTE, "tracing", "of user code only; %s", itrace_error());
	else
		finding(GRADE_OK, "tracing", "of user code, and of system calls with --kernel");
	itrace_session_close(session);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "self-test", no_argument, NULL, OPTION_OWN }, { "help", no_argument, NULL, 'h' }, {}
	};
	struct machine machine;
	bool test = false;

	while (next_option(argc, argv, ":h", options) != -1)
		test = true;
	if (optind < argc)
		usage_error("doctor takes no argument, so not '%s'", argv[optind]);

	machine = (struct machine){
		.loaded = module_is_loaded(),
		.installed = module_installed_field("version"),
		.lockdown = read_lockdown(),
	};
	uname(&machine.kernel);
	examine_kernel(&machine);
	examine_privilege();
	examine_headers(&machine);
	examine_module(&machine);
	examine_version(&machine);
	examine_debugfs();
	examine_signature(&machine);
	examine_lockdown(&machine);
	examine_protections();
	free(machine.installed);
	free(machine.lockdown);

	fflush(stdout);
	if (!problems_found() && test)
		module_require();
	if (!problems_found() && module_is_loaded())
		try_a_group();
	if (test && problems_found())
		finding(GRADE_NOTE, "self-test", "not run, because of the problems above");
	else if (test)
		self_test();
	return problems_found() ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command command_doctor = {
	"doctor", "say what stands between this machine and tracing", help, run,
};
