/* SPDX-License-Identifier: GPL-2.0 */
/* The processor's vendor, which a test may change. */
#ifndef SHIM_ASM_PROCESSOR_H
#define SHIM_ASM_PROCESSOR_H

enum { X86_VENDOR_INTEL, X86_VENDOR_AMD, X86_VENDOR_HYGON };

struct cpuinfo_x86 {
	int x86_vendor;
	unsigned int features;	/* a bit for each X86_FEATURE_* */
};

extern struct cpuinfo_x86 boot_cpu_data;

#endif
