/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel would know of this processor. */
#ifndef CPU_H
#define CPU_H

/* Fills in boot_cpu_data. */
void detect_processor(void);

#endif /* CPU_H */
