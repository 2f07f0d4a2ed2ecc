// SPDX-License-Identifier: GPL-2.0
// Follows a nil pointer, and with an argument recovers from that and fails otherwise.
package main

import "os"

type job struct{ counter *int }

var current = &job{new(int)}

//go:noinline
func forget(old *job) {
	old.counter = nil /* null */
}

//go:noinline
func bump(work *job) {
	*work.counter++ /* bump dies */
}

func main() {
	if len(os.Args) > 1 {
		defer func() {
			recover()
			os.Exit(2)
		}()
	}
	forget(current)
	bump(current)
}
