// SPDX-License-Identifier: GPL-2.0

#include <cpuid.h>
#include <linux/types.h>
#include <asm/cpufeature.h>

#include "cpu.h"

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
	set_feature(X86_FEATURE_ADX, b & bit_ADX);
	set_feature(X86_FEATURE_SHA_NI, b & bit_SHA);
	set_feature(X86_FEATURE_AVX2, __builtin_cpu_supports("avx2"));
	__get_cpuid(1, &a, &b, &c, &d);
	set_feature(X86_FEATURE_POPCNT, c & bit_POPCNT);
	set_feature(X86_FEATURE_MOVBE, c & bit_MOVBE);
	set_feature(X86_FEATURE_XMM4_2, c & bit_SSE4_2);
	set_feature(X86_FEATURE_FMA, c & bit_FMA);
	set_feature(X86_FEATURE_AES, c & bit_AES);
	set_feature(X86_FEATURE_PCLMULQDQ, c & bit_PCLMUL);
	__get_cpuid(0x80000001, &a, &b, &c, &d);
	set_feature(X86_FEATURE_LAHF_LM, c & bit_LAHF_LM);
	set_feature(X86_FEATURE_ABM, c & bit_LZCNT);
	set_feature(X86_FEATURE_3DNOWPREFETCH, c & bit_PRFCHW);
}
