// SPDX-License-Identifier: GPL-2.0
/* Stands in for the module around the interpreter. */

#include <cpuid.h>
#include <asm/cpufeature.h>

#include "host.h"

struct cpuinfo_x86 boot_cpu_data;

static void set_feature(unsigned int feature, bool present)
{
	boot_cpu_data.features |= present << feature;
}

void detect_processor(void)
{
	unsigned int a, b = 0, c = 0, d;

	boot_cpu_data.x86_vendor = __builtin_cpu_is("intel") ? X86_VENDOR_INTEL : X86_VENDOR_AMD;
	__get_cpuid_count(7, 0, &a, &b, &c, &d);
	set_feature(X86_FEATURE_BMI1, b & bit_BMI);
	set_feature(X86_FEATURE_BMI2, b & bit_BMI2);
	__get_cpuid(1, &a, &b, &c, &d);
	set_feature(X86_FEATURE_POPCNT, c & bit_POPCNT);
	set_feature(X86_FEATURE_MOVBE, c & bit_MOVBE);
	__get_cpuid(0x80000001, &a, &b, &c, &d);
	set_feature(X86_FEATURE_LAHF_LM, c & bit_LAHF_LM);
	set_feature(X86_FEATURE_ABM, c & bit_LZCNT);
	set_feature(X86_FEATURE_3DNOWPREFETCH, c & bit_PRFCHW);
}

const struct itrace_block *make_block(const u8 *code, unsigned int size, u64 ip,
				      unsigned int options)
{
	static struct itrace_cache cache;

	x86_translate(code, size, ip, options, &cache.draft);
	return itrace_cache_add(&cache, ip, 0, 0);
}

unsigned int run_block(struct x86_cpu *cpu, const struct itrace_block *block)
{
	unsigned int done;

	x86_cpu_begin(cpu);
	done = x86_execute(cpu, block);
	x86_cpu_end(cpu);
	return done;
}

bool sites_match(const struct x86_cpu *cpu, const struct itrace_block *block, unsigned int index,
		 unsigned int site, const struct itrace_accesses *accesses)
{
	if (accesses->unknown || accesses->count != block->insns[index].nr_sites)
		return false;
	for (unsigned int i = 0; i < accesses->count; i++, site++) {
		const struct itrace_access *access = &accesses->list[i];

		if (access->addr != cpu->data[site].addr || access->size != block->sites[site].size ||
		    access->flags != (block->sites[site].store ? ITRACE_ACCESS_STORE : 0))
			return false;
	}
	return true;
}
