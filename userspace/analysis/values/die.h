/* SPDX-License-Identifier: GPL-2.0 */
/* Attributes of a DWARF entry, or of the declaration or abstract instance that it refers to. */
#ifndef ANALYSIS_VALUES_DIE_H
#define ANALYSIS_VALUES_DIE_H

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

/* Bounds the recursion and the chains of references that a damaged file could cause. */
#define DIE_DEPTH_MAX	128

#define for_each_child(child, parent) \
	for (int end_ = dwarf_child(parent, child); !end_; end_ = dwarf_siblingof(child, child))

static inline const char *die_string(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* Leaves @number alone unless there is a constant. */
static inline bool die_number(Dwarf_Die *die, unsigned int name, uint64_t *number)
{
	Dwarf_Attribute attribute;

	return !dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), number);
}

static inline bool die_flag(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	bool flag;

	return !dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &flag) && flag;
}

/* @target may be @die. */
static inline bool die_follow(Dwarf_Die *die, unsigned int name, Dwarf_Die *target)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target);
}

/* The abstract instance of which @die is a copy, or else @die */
static inline Dwarf_Die die_origin(Dwarf_Die die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die next;

	for (int i = 0; i < DIE_DEPTH_MAX &&
	     dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute), &next); i++)
		die = next;
	return die;
}

#endif
