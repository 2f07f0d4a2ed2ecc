// SPDX-License-Identifier: GPL-2.0

// Goroutines build and walk trees while the collector runs, and a loop with no call
// in it can be stopped only by the runtime's signals.
package main

import (
	"fmt"
	"runtime"
)

type tree struct{ left, right *tree }

func build(depth int) *tree {
	if depth == 0 {
		return nil
	}
	return &tree{build(depth - 1), build(depth - 1)}
}

func (t *tree) size() uint64 {
	if t == nil {
		return 0
	}
	return 1 + t.left.size() + t.right.size()
}

func main() {
	const workers = 4
	results := make(chan uint64)

	for i := 0; i < workers; i++ {
		go func(state uint64) {
			for round := 0; round < 4; round++ {
				kept := build(12)
				for j := 0; j < 300000; j++ {
					state = state*6364136223846793005 + 1
				}
				runtime.GC()
				state += kept.size()
			}
			results <- state
		}(uint64(i))
	}
	var sum uint64
	for i := 0; i < workers; i++ {
		sum += <-results
	}
	fmt.Println(sum)
}
