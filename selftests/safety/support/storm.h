/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STORM_H
#define STORM_H

/*
 * Enables and disables busy, self-checking workloads @cycles times with random
 * settings. Every so often a reader is killed or a CPU comes or goes, and every
 * 20th cycle ends with the module reloaded under them.
 */
void weather_storm(unsigned int seed, unsigned int cycles);

#endif
