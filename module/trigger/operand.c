// SPDX-License-Identifier: GPL-2.0

#include <linux/bitops.h>
#include <linux/log2.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "trigger/operand.h"

int itrace_operand_number(const char *text, s64 *number)
{
	return *text == '-' ? kstrtos64(text, 0, number) : kstrtou64(text, 0, (u64 *)number);
}

int itrace_operand_parse(struct itrace_operand *operand, char *text)
{
	const char *prefix = strsep(&text, "@");
	int size;

	if (!text || kstrtoint(prefix, 10, &size) || size < -8 || size > 8 ||
	    !is_power_of_2(abs(size)))
		return -EINVAL;
	*operand = (struct itrace_operand) {
		.address_mask = U64_MAX,
		.base = ITRACE_NO_REGISTER,
		.index = ITRACE_NO_REGISTER,
		.size = abs(size),
		.is_signed = size < 0,
	};
	return itrace_arch_parse_operand(operand, text);
}

static u64 register_at(struct pt_regs *regs, s16 offset)
{
	unsigned long value = 0;

	/* A high-byte register's offset is not aligned. */
	if (offset != ITRACE_NO_REGISTER)
		memcpy(&value, (u8 *)regs + offset, sizeof(value) - offset % sizeof(value));
	return value;
}

int itrace_operand_read(const struct itrace_operand *operand, struct pt_regs *regs, u64 *value)
{
	u64 sum = operand->disp + register_at(regs, operand->base) +
		  (register_at(regs, operand->index) << operand->scale);
	unsigned int top_bit = 8 * operand->size - 1;
	__le64 loaded = 0;

	if (operand->memory) {
		if (operand->segment_base)
			sum += operand->segment_base();
		*value = sum & operand->address_mask;
		if (copy_from_user_nofault(&loaded, u64_to_user_ptr(*value), operand->size))
			return -EFAULT;
		sum = le64_to_cpu(loaded);
	}
	*value = operand->is_signed ? sign_extend64(sum, top_bit) : sum & GENMASK_ULL(top_bit, 0);
	return 0;
}
