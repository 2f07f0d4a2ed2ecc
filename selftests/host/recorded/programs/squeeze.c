// SPDX-License-Identifier: GPL-2.0
/* zlib at work: compresses standard input to standard output, and checks that it comes back. */
#include <stdio.h>
#include <string.h>
#include <zlib.h>

static Bytef text[1 << 20], packed[2 << 20], back[1 << 20];

int main(void)
{
	uLongf size = fread(text, 1, sizeof(text), stdin);
	uLongf packed_size = sizeof(packed), back_size = sizeof(back);

	if (compress(packed, &packed_size, text, size) ||
	    uncompress(back, &back_size, packed, packed_size))
		return 1;
	fwrite(packed, 1, packed_size, stdout);
	return back_size != size || memcmp(text, back, size);
}
