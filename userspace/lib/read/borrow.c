// SPDX-License-Identifier: LGPL-2.1
#include "lib/read/borrow.h"
#include "lib/read/reader.h"

int reader_borrow_symbols(struct itrace_reader *reader, const struct itrace_reader *lender)
{
	const struct vector *lent = &lender->decoder.input.symbols;
	struct vector *own = &reader->decoder.input.symbols;
	struct vector all = {};

	if (!lent->count)
		return 0;
	/* Of two sections for one file, the later counts. */
	if (vector_append(&all, lent->items, lent->count, sizeof(struct extent)) ||
	    (own->count && vector_append(&all, own->items, own->count, sizeof(struct extent)))) {
		free(all.items);
		return out_of_memory();
	}
	free(own->items);
	*own = all;
	return objects_index_symbols(&reader->decoder.objects);
}
